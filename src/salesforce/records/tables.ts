import { abortable } from '../../net/abortable.js';
import { changeEventOf, objectOf, type Channel } from '../channel.js';
import type { Org } from '../org.js';
import { RestFault } from '../rest/rest-fault.js';
import { Columns, type Selection } from './columns.js';
import type { Coverage } from './coverage.js';
import { QuerySize } from './query-size.js';
import { RecordReader } from './records.js';
import { subjectsOf, type Subject } from './scope.js';
import { Visibility } from './visibility.js';

export type Read<T> = (reader: RecordReader, columns: Columns) => Promise<T>;

interface Table {
  columns: Columns;
  size: QuerySize;
  time: number;
}

/**
 * The objects behind one channel, and how to read them.
 *
 * `validAt` is the time for which an answer must hold: a definition that was asked for earlier is read again. Times are
 * those of `performance.now`, since the org's clock is known too roughly to tell which came first.
 */
export class Tables {
  private scope: { subjects: Subject[]; time: number } | undefined;
  private readonly known = new Map<string, Table>();

  constructor(
    private readonly org: Org,
    private readonly channel: () => Channel,
    private readonly fullRecord: boolean,
  ) {}

  async subjects(validAt: number, signal: AbortSignal): Promise<Subject[]> {
    if (this.scope && this.scope.time >= validAt) return this.scope.subjects;
    const time = performance.now();
    const subjects = await subjectsOf(this.org, this.channel(), signal);
    if (time > (this.scope?.time ?? 0)) this.scope = { subjects, time };
    return subjects;
  }

  /** Whether rows have this field, by the definition that is at hand. */
  has(object: string, field: string): boolean {
    return this.known.get(object)?.columns.names.includes(field) ?? false;
  }

  async coverage(object: string, validAt: number, signal: AbortSignal): Promise<Coverage> {
    const { columns } = await this.table(object, validAt, signal);
    const channel = this.channel();
    // Sharing applies to a PushTopic's events too, so its rows are not meant to be all.
    if (channel.kind === 'pushTopic') return { fields: columns.names, seesAll: true };
    const seeing = this.org.shared(Visibility).seesAll(object, objectOf(channel) !== undefined);
    return { fields: columns.names, seesAll: await abortable(seeing, signal) };
  }

  read<T>(object: string, validAt: number, read: Read<T>, signal: AbortSignal): Promise<T> {
    const attempt = async (time: number): Promise<T> => {
      const { columns, size } = await this.table(object, time, signal);
      return read(new RecordReader(this.org, columns.object, size, signal), columns);
    };
    return attempt(validAt).catch((error: unknown) => {
      // A field was deleted, or hidden from the user.
      if (error instanceof RestFault && error.code === 'INVALID_FIELD') return attempt(Infinity);
      throw error;
    });
  }

  private async table(object: string, validAt: number, signal: AbortSignal): Promise<Table> {
    const known = this.known.get(object);
    if (known && known.time >= validAt) return known;
    const time = performance.now();
    const description = await this.org.describe(object, { fresh: true, signal });
    const columns = new Columns(description, await this.selection(description.name, time, signal));
    // Learning the size anew could take several timeouts.
    const isUnchanged = known?.columns.lists.join() === columns.lists.join();
    const table = {
      columns,
      time,
      size: isUnchanged ? known.size : new QuerySize(columns.lists, columns.names.length),
    };
    if (time > (this.known.get(object)?.time ?? 0)) this.known.set(object, table);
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
