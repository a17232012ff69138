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

  constructor(
    private readonly org: Org,
    private readonly channel: () => Channel,
    private readonly fullRecord: boolean,
  ) {}

  /** `validAt` is the time for which the answer must hold: a definition that was read earlier is read again. */
  async subjects(validAt: number, signal: AbortSignal): Promise<Subject[]> {
    if (this.scope && this.scope.time >= validAt) return this.scope.subjects;
    const time = this.org.now() + clockErrorMs;
    const subjects = await subjectsOf(this.org, this.channel(), signal);
    this.scope = { subjects, time };
    return subjects;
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
