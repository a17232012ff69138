import { asConnectionFault } from '../../core/faults.js';
import { changeEventOf, type Channel } from '../channel.js';
import type { Org } from '../org.js';
import { RestFault } from '../rest/rest-fault.js';
import { Columns, type Selection } from './columns.js';
import { QuerySize } from './query-size.js';
import { RecordReader } from './records.js';
import { subjectsOf, type Subject } from './scope.js';

export type Read<T> = (reader: RecordReader, columns: Columns) => Promise<T>;

interface Table {
  columns: Columns;
  size: QuerySize;
  time: number;
}

/** `Org.now` may be this far behind. */
const clockErrorMs = 1000;

/** The objects behind one channel, and how to read them. */
export class Tables {
  private scope: { subjects: Subject[]; time: number } | undefined;
  private readonly known = new Map<string, Table>();
  private failed: { work: (signal: AbortSignal) => Promise<unknown>; code: string } | undefined;

  constructor(
    private readonly org: Org,
    private readonly channel: () => Channel,
    private readonly fullRecord: boolean,
  ) {}

  /** `validAt` is the time for which the answer must hold: a definition that was read earlier is read again. */
  async subjects(validAt: number, signal: AbortSignal): Promise<Subject[]> {
    if (this.scope && this.scope.time >= validAt) return this.scope.subjects;
    const time = this.org.now() + clockErrorMs;
    const subjects = await this.remembering((retry) => subjectsOf(this.org, this.channel(), retry), signal);
    this.scope = { subjects, time };
    return subjects;
  }

  read<T>(object: string, validAt: number, read: Read<T>, signal: AbortSignal): Promise<T> {
    const attempt = async (time: number, current: AbortSignal): Promise<T> => {
      const { columns, size } = await this.table(object, time, current);
      return read(new RecordReader(this.org, columns.object, size, current), columns);
    };
    return this.remembering(
      (current) =>
        attempt(validAt, current).catch((error: unknown) => {
          // A field was deleted, or hidden from the user.
          if (error instanceof RestFault && error.code === 'INVALID_FIELD') return attempt(Infinity, current);
          throw error;
        }),
      signal,
    );
  }

  /** Salesforce counts each delivery, so no subscription is made while the read that ended the last one still fails. */
  async retryFailedRead(signal: AbortSignal): Promise<void> {
    const { failed } = this;
    await failed?.work(signal).catch((error: unknown) => {
      // Another fault is for whoever wanted the read to judge: some loads are given up when they are refused.
      if (asConnectionFault(error).code === failed.code) throw error;
    });
    this.failed = undefined;
  }

  forgetFailedRead(): void {
    this.failed = undefined;
  }

  private async remembering<T>(work: (signal: AbortSignal) => Promise<T>, signal: AbortSignal): Promise<T> {
    try {
      return await work(signal);
    } catch (error) {
      if (!signal.aborted) this.failed = { work, code: asConnectionFault(error).code };
      throw error;
    }
  }

  private async table(object: string, validAt: number, signal: AbortSignal): Promise<Table> {
    const known = this.known.get(object);
    if (known && known.time >= validAt) return known;
    const time = this.org.now() + clockErrorMs;
    const description = await this.org.describe(object, { fresh: true, signal });
    const columns = new Columns(description, await this.selection(description.name, validAt, signal));
    // Learning the size anew could take several timeouts.
    const isUnchanged = known?.columns.lists.join() === columns.lists.join();
    const table = {
      columns,
      time,
      size: isUnchanged ? known.size : new QuerySize(columns.lists, columns.names.length),
    };
    this.known.set(object, table);
    return table;
  }

  private async selection(object: string, validAt: number, signal: AbortSignal): Promise<Selection> {
    if (this.fullRecord) return { kind: 'all' };
    if (this.channel().kind === 'pushTopic') {
      return { kind: 'query', names: (await this.subjects(validAt, signal))[0]?.fields ?? [] };
    }
    const { fields } = await this.org.describe(changeEventOf(object), { fresh: true, signal });
    return { kind: 'change', names: fields.map((field) => field.name) };
  }
}
