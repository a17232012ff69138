/** Runs the `verify` actions of one node, one after another. */
import { messageOf, SettingError } from '../core/faults.js';
import type { Org } from '../salesforce/org.js';
import { Comparison } from './comparison.js';
import type { Definitions } from './definitions.js';
import { sqlNameOf } from './names.js';
import type { Schema } from './schema.js';
import { concluded, emptyReport, type VerifyReport } from './verify-report.js';

export interface VerifyRequest {
  /** Every table if undefined. */
  entity: string | undefined;
  repair: boolean;
}

export interface VerifierHost {
  org: Org;
  schema: Schema;
  definitions: Definitions;
  report: (report: VerifyReport) => void;
  progressed: () => void;
}

export class Verifier {
  /** The report of the table that is being compared. */
  current: VerifyReport | undefined;
  private readonly closing = new AbortController();
  private readonly waiting = new Map<string, Promise<VerifyReport[]>>();
  private last: Promise<unknown> = Promise.resolve();

  constructor(private readonly host: VerifierHost) {}

  /** A request that is like one still waiting shares its run, so that a tight schedule builds no backlog. */
  verify(request: VerifyRequest): Promise<VerifyReport[]> {
    const key = `${request.repair} ${request.entity?.toLowerCase() ?? ''}`;
    let run = this.waiting.get(key);
    if (!run) {
      run = this.last.then(() => {
        this.waiting.delete(key);
        return this.run(request);
      });
      this.waiting.set(key, run);
      this.last = run.catch(() => undefined);
    }
    return run;
  }

  async close(): Promise<void> {
    this.closing.abort(new Error('The node was stopped before verify had finished.'));
    await this.last;
  }

  private async run({ entity, repair }: VerifyRequest): Promise<VerifyReport[]> {
    const { schema, definitions, report } = this.host;
    const all = await definitions.objects(this.closing.signal);
    const objects = all.filter((object) => object.toLowerCase() === (entity ?? object).toLowerCase());
    if (objects.length === 0) {
      throw new SettingError(
        `The schema ${schema.name} has no table for ${entity ?? 'this org'} yet. It is made when a record first arrives.`,
      );
    }
    const reports: VerifyReport[] = [];
    for (const object of objects) {
      reports.push(await this.compare(object, repair));
      report(reports.at(-1)!);
    }
    return reports;
  }

  /** A table that cannot be compared says so in its report, and does not hold up the others. */
  private async compare(object: string, repair: boolean): Promise<VerifyReport> {
    const { org, schema, definitions, progressed } = this.host;
    const { signal } = this.closing;
    const report = (this.current = emptyReport(object, `${schema.name}.${sqlNameOf(object)}`));
    progressed();
    try {
      const stored = await definitions.read(object, signal);
      if (!stored) throw new Error('The table was dropped.');
      // The node that wrote last may be another, or have had another setting. In doubt, rows are kept.
      const record = { ...stored.record, marks: stored.record.marks || definitions.marks };
      const { table, description } = repair
        ? await definitions.update(record, [], signal)
        : { table: stored, description: await org.describe(object, { fresh: true, signal }) };
      await new Comparison({ org, schema, table, description, repair, report, progressed, signal }).run();
    } catch (error) {
      signal.throwIfAborted();
      report.error = messageOf(error);
    } finally {
      this.current = undefined;
      progressed();
    }
    return concluded(report);
  }
}
