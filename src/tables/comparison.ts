/**
 * Compares one table with the org, a page at a time, and repairs it.
 *
 * A page only yields suspects. Each is read again from both sides while no change can be written, so a repair is never
 * older than what it replaces. Events that are still on their way may set a row back, and then set it right again.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { ContentFault, SettingError } from '../core/faults.js';
import { parseChannel } from '../salesforce/channel.js';
import type { Org } from '../salesforce/org.js';
import { Columns } from '../salesforce/records/columns.js';
import { QuerySize } from '../salesforce/records/query-size.js';
import { idsPerQuery, RecordReader, type StoredRecord } from '../salesforce/records/records.js';
import { subjectsOf } from '../salesforce/records/scope.js';
import { hiddenRecordsWarning } from '../salesforce/records/visibility.js';
import type { Description } from '../salesforce/rest/describe.js';
import { fieldsOf, type RowChange } from './change.js';
import { timestamp } from './column-types.js';
import { quoted } from './names.js';
import { Register } from './register.js';
import type { Query, Schema } from './schema.js';
import type { Table } from './table.js';
import { addDifference, type Difference, type VerifyReport } from './verify-report.js';
import { writeRows } from './write-rows.js';

export interface ComparisonJob {
  org: Org;
  schema: Schema;
  table: Table;
  description: Description;
  repair: boolean;
  /** Filled in as the comparison goes. */
  report: VerifyReport;
  progressed: () => void;
  signal: AbortSignal;
}

interface StoredRow {
  id: string;
  /** Changes with each write of the row. */
  version: string;
  isdeleted: boolean;
  stamp: number | null;
  incomplete: boolean;
}

interface Suspect {
  id: string;
  version: string | undefined;
}

const rowsPerPage = 2500;

export class Comparison {
  /** The field that says when a record last changed, if the table has one. */
  private readonly stamp: string | undefined;
  private readonly columns: Columns;
  private readonly stampReader: RecordReader;
  private readonly recordReader: RecordReader;
  /** Queries can lag behind the events that were written before a page was read, so its suspects wait until `due`. */
  private readonly waiting: { due: number; suspects: Suspect[] }[] = [];

  constructor(private readonly job: ComparisonJob) {
    const { table, description } = job;
    const names = description.fields.map(({ name }) => name).filter((name) => table.columnOf(name));
    this.stamp = ['LastModifiedDate', 'SystemModstamp'].find(
      (name) => names.includes(name) && table.columnOf(name)!.type === timestamp,
    );
    // Only a source with `fullRecord` sends SystemModstamp, and with it all that a query gives.
    const kind = table.followsChanges && !names.includes('SystemModstamp') ? 'change' : 'query';
    this.columns = new Columns(description, { kind, names });
    this.recordReader = this.readerOf(this.columns);
    this.stampReader = this.readerOf(
      new Columns(description, { kind: 'query', names: this.stamp ? [this.stamp] : [] }),
    );
  }

  async run(): Promise<void> {
    this.job.report.idsOnly = this.stamp === undefined;
    const search = { conditions: await this.conditions(), withDeleted: true };
    let afterId: string | undefined;
    do {
      const { records, lastId } = await this.stampReader.page(search, afterId);
      await this.compareRange(records, afterId ?? '', lastId);
      afterId = lastId;
    } while (afterId !== undefined);
    await this.settleUpTo(Infinity);
  }

  /** The records that the table should have: those that any of its channels reports on. */
  private async conditions(): Promise<string[]> {
    const { org, table, signal } = this.job;
    const { channels, object } = table.record;
    const alternatives: string[] = [];
    for (const channel of channels) {
      if (!/^\/topic\/|__chn$/i.test(channel)) return [];
      const subjects = await subjectsOf(org, parseChannel(channel), signal).catch((error: unknown) => {
        // The channel is gone.
        if (error instanceof SettingError) return [];
        throw error;
      });
      const subject = subjects.find((candidate) => candidate.object.toLowerCase() === object.toLowerCase());
      if (subject?.conditions.length === 0) return [];
      if (subject) alternatives.push(`(${subject.conditions.map((condition) => `(${condition})`).join(' AND ')})`);
    }
    if (channels.length === 0) return [];
    if (alternatives.length > 0) return [alternatives.join(' OR ')];
    throw new SettingError(`${channels.join(', ')} no longer reports on ${object}, or the user may not read that.`);
  }

  /** `records` are all that the org has after `afterId`, up to `lastId` or its end. */
  private async compareRange(records: StoredRecord[], afterId: string, lastId: string | undefined): Promise<void> {
    const { org, schema, report, signal, progressed } = this.job;
    const unmatched = new Map(
      records.filter(({ IsDeleted }) => IsDeleted !== true).map((record) => [record.Id, record]),
    );
    report.checked += unmatched.size;
    const range = `id > $2 AND ($3::text IS NULL OR id <= $3) ORDER BY id LIMIT ${rowsPerPage}`;
    for (let from: string | undefined = afterId; from !== undefined;) {
      const bounds: unknown[] = [from, lastId];
      const rows = await schema.transaction('share', signal, (query) => this.rows(query, range, bounds));
      const suspects: Suspect[] = rows.filter((row) => this.differenceOf(row, unmatched.get(row.id)));
      for (const { id } of rows) unmatched.delete(id);
      from = rows[rowsPerPage - 1]?.id;
      if (from === undefined) for (const id of unmatched.keys()) suspects.push({ id, version: undefined });
      if (suspects.length > 0) this.waiting.push({ due: performance.now() + org.timings.visibleMs, suspects });
      await this.settleUpTo(performance.now());
      progressed();
    }
  }

  private async settleUpTo(time: number): Promise<void> {
    const { schema, repair, signal } = this.job;
    const pages = this.waiting.splice(0, this.waiting.findLastIndex(({ due }) => due <= time) + 1);
    const suspects = pages.flatMap((page) => page.suspects);
    const waitMs = (pages.at(-1)?.due ?? 0) - performance.now();
    if (waitMs > 0) await sleep(waitMs, undefined, { signal });
    for (let from = 0; from < suspects.length; from += idsPerQuery) {
      const some = suspects.slice(from, from + idsPerQuery);
      const repaired = await schema.transaction(repair ? 'repair' : 'share', signal, async (query) => {
        const changes = await this.confirm(query, some);
        return repair ? this.write(query, changes) : 0;
      });
      this.job.report.repaired += repaired;
    }
  }

  /** Counts the suspects that still differ, and gives what repairs them. */
  private async confirm(query: Query, suspects: Suspect[]): Promise<RowChange[]> {
    const { table, report } = this.job;
    const ids = suspects.map(({ id }) => id);
    const found = await this.recordReader.lookUp(ids, { hasChangeEvents: table.followsChanges });
    const rows = new Map((await this.rows(query, 'id = ANY($2)', [ids])).map((row) => [row.id, row]));
    const changes: RowChange[] = [];
    for (const { id, version } of suspects) {
      const [row, state] = [rows.get(id), found.get(id)];
      if (state === 'hidden') {
        report.error ??= `${hiddenRecordsWarning(table.record.object)} Rows such as ${id} were kept.`;
        continue;
      }
      const record = state === 'deleted' ? undefined : state;
      const difference = this.differenceOf(row, record);
      if (!difference) continue;
      if (row?.version !== version) {
        report.busy++;
        continue;
      }
      addDifference(report, difference, id);
      const fields = record && fieldsOf(this.columns.payloadOf(this.columns.valuesOf(record)));
      changes.push({ id, fields: fields?.filter(({ name }) => table.columnOf(name)), isWhole: true });
    }
    return changes;
  }

  /** Gives the number of rows written. One that the database refuses is left out. */
  private async write(query: Query, changes: RowChange[]): Promise<number> {
    if (changes.length === 0) return 0;
    try {
      await query('SAVEPOINT repair');
      await writeRows(query, this.job.table, changes);
      await query('RELEASE repair');
      return changes.length;
    } catch (error) {
      if (!(error instanceof ContentFault)) throw error;
      await query('ROLLBACK TO repair; RELEASE repair');
      if (changes.length === 1) {
        this.job.report.error ??= `${changes[0]!.id} could not be repaired. ${error.message}`;
        return 0;
      }
      const half = changes.length >> 1;
      return (await this.write(query, changes.slice(0, half))) + (await this.write(query, changes.slice(half)));
    }
  }

  private differenceOf(row: StoredRow | undefined, record: StoredRecord | undefined): Difference | undefined {
    if (!row || row.isdeleted) return record && 'missing';
    if (!record) return 'extra';
    const stamp = this.stamp && record[this.stamp];
    if (row.stamp !== (typeof stamp === 'string' ? Date.parse(stamp) : null)) return 'changed';
    return row.incomplete ? 'incomplete' : undefined;
  }

  /** The parameters of `condition` start at $2. */
  private rows(query: Query, condition: string, values: unknown[]): Promise<StoredRow[]> {
    const { schema, table } = this.job;
    const stamp = this.stamp ? quoted(table.columnOf(this.stamp)!.name) : 'NULL::timestamptz';
    const addedAt = `SELECT columns_added_at FROM ${new Register(schema.name, query).sql} WHERE name = $1`;
    return query<StoredRow>(
      `SELECT id, xmin::text AS version, isdeleted, round(extract(epoch FROM ${stamp}) * 1000)::float8 AS stamp,
        coalesce(_loaded_at < (${addedAt}), true) AS incomplete
        FROM ${table.sql} WHERE ${condition}`,
      [table.name, ...values],
    );
  }

  private readerOf({ object, lists, names }: Columns): RecordReader {
    return new RecordReader(this.job.org, object, new QuerySize(lists, names.length), this.job.signal);
  }
}
