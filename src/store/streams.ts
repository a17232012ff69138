/** A stream is what one subscription has received, in order. Each entry has a sequence number, counted from 0. */
import type { Position } from '../core/position.js';
import { chunks, rows, sql, toColumn, type Engine, type Statement } from './engine.js';
import { isLeased, type Lease } from './leases.js';
import { damaged, fromColumn } from './schema.js';

export interface StreamState {
  /** The oldest entry that is kept. */
  first: number;
  /** The number that the next entry gets. */
  head: number;
  writtenBytes: number;
  /** Where in the service's channel the stream stands before `first`, and after its last entry. */
  origin: Position | undefined;
  position: Position | undefined;
  /** What the subscription last said of itself, while some process runs it. */
  status: unknown;
}

export interface StoredBatch {
  seq: number;
  /** The number after its last entry. */
  next: number;
  /** All that the stream has written up to the end of this batch. */
  writtenBytes: number;
  received: number;
  /** Where the subscription stood once it had received these entries. */
  position: Position;
  /** A JSON array. */
  entries: string;
}

type BatchRow = Omit<StoredBatch, 'position'> & { place: string };
type StateRow = Pick<StreamState, 'first' | 'head' | 'writtenBytes'> & Record<'origin' | 'place' | 'status', string>;

const batchColumns = sql`seq, next_seq AS next, written_bytes AS "writtenBytes", received, place, entries`;
/** One read parses in a few milliseconds. */
const bytesPerRead = 400_000;
const batchesPerRead = 200;
/** One step of a search holds up writes for a few milliseconds. */
const entriesPerSearch = 20_000;

export class Streams {
  constructor(
    private readonly engine: Engine,
    private readonly onWritten: (bytes: number) => void,
  ) {}

  /** Does nothing if the stream exists. */
  async create(id: string, channel: string, keepMs: number, position: Position | undefined): Promise<void> {
    const place = toColumn(position);
    await this.engine.query(
      sql`INSERT INTO salesforce_boomi_streams (id, channel, keep_ms, created, origin, place)
        VALUES (${id}, ${channel}, ${keepMs}, NOW_MS, ${place}, ${place})
        ON CONFLICT (id) DO UPDATE SET created = excluded.created`,
    );
  }

  async state(id: string): Promise<StreamState | undefined> {
    const [row] = await this.engine.query<StateRow>(
      sql`SELECT first_seq AS first, head, written_bytes AS "writtenBytes", origin, place,
        CASE WHEN ${isLeased(sql`id`)} THEN status END AS status FROM salesforce_boomi_streams WHERE id = ${id}`,
    );
    if (!row) return undefined;
    const { first, head, writtenBytes } = row;
    const [origin, position, status] = [row.origin, row.place, row.status].map((json) => this.parse<Position>(json));
    return { first, head, writtenBytes, origin, position, status };
  }

  /** Writes entries and the place after them together. It can be repeated when its result is not known. */
  async append(lease: Lease, id: string, batches: readonly StoredBatch[], state: StreamState): Promise<void> {
    const inserts = chunks(batches).map((some) => {
      const values = some.map(({ next, seq, writtenBytes, received, position, entries }) => {
        return [id, next, seq, writtenBytes, received, Math.round(position.time), toColumn(position), entries];
      });
      return sql`INSERT INTO salesforce_boomi_batches VALUES ${rows(values)} ON CONFLICT DO NOTHING`;
    });
    await lease.write([
      ...inserts,
      // Once entries have been pruned, the origin is the pruner's.
      sql`UPDATE salesforce_boomi_streams SET head = ${state.head}, written_bytes = ${state.writtenBytes},
        place = ${toColumn(state.position)}, status = ${toColumn(state.status)},
        origin = CASE WHEN first_seq = 0 THEN ${toColumn(state.origin)} ELSE origin END WHERE id = ${id}`,
    ]);
    this.onWritten(batches.reduce((bytes, { entries }) => bytes + entries.length, 0));
  }

  /** Some batches, from the one that holds `seq` on, or from the oldest if that is gone. */
  async read(id: string, seq: number): Promise<StoredBatch[]> {
    const later = sql`FROM salesforce_boomi_batches WHERE stream = ${id} AND next_seq > ${seq}`;
    return this.batches(
      sql`${later} AND next_seq <= (SELECT max(next_seq) FROM (
        SELECT next_seq, written_bytes - min(written_bytes) OVER () AS bytes
        FROM (SELECT next_seq, written_bytes ${later} ORDER BY next_seq LIMIT ${batchesPerRead}) AS nearest
      ) AS sized WHERE bytes < ${bytesPerRead}) ORDER BY next_seq`,
    );
  }

  /** The batches with entries from `from` up to `to`, and with one of `texts` anywhere in them if any are given. */
  async *search(id: string, from: number, to: number, texts: readonly string[] = []): AsyncGenerator<StoredBatch> {
    const position = this.engine.shared ? sql`strpos` : sql`instr`;
    const matches = texts.reduce((any, text) => sql`${any} OR ${position}(entries, ${text}) > 0`, sql`1 = 0`);
    while (from < to) {
      const until = Math.min(to, from + entriesPerSearch);
      const found =
        texts.length === 0
          ? await this.read(id, from)
          : await this.batches(
              sql`FROM salesforce_boomi_batches WHERE stream = ${id} AND next_seq > ${from} AND next_seq <= coalesce(
                (SELECT min(next_seq) FROM salesforce_boomi_batches WHERE stream = ${id} AND next_seq >= ${until}), ${to})
                AND (${matches}) ORDER BY next_seq LIMIT 4`,
            );
      yield* found.filter(({ seq }) => seq < to);
      from = found.at(-1)?.next ?? (texts.length === 0 ? to : until);
    }
  }

  /** The start of the first batch that ends at or after a time of the service. */
  async seqAt(id: string, time: number): Promise<number | undefined> {
    const [row] = await this.engine.query<{ seq: number }>(
      sql`SELECT seq FROM salesforce_boomi_batches WHERE stream = ${id} AND place_time >= ${Math.floor(time)}
        ORDER BY next_seq LIMIT 1`,
    );
    return row?.seq;
  }

  /** When an entry arrived. Undefined if it has not been written. */
  async receivedAt(id: string, seq: number): Promise<number | undefined> {
    const [row] = await this.engine.query<{ received: number }>(
      sql`SELECT received FROM salesforce_boomi_batches WHERE stream = ${id} AND next_seq > ${seq} ORDER BY next_seq LIMIT 1`,
    );
    return row?.received;
  }

  entriesOf<E>({ entries, seq, next }: StoredBatch): E[] {
    const parsed = this.parse<E[]>(entries);
    if (parsed?.length !== next - seq) throw this.missing(seq);
    return parsed;
  }

  missing(seq: number): Error {
    return damaged(this.engine.label, `entries are missing from number ${seq} on`);
  }

  private async batches(selection: Statement): Promise<StoredBatch[]> {
    const found = await this.engine.query<BatchRow>(sql`SELECT ${batchColumns} ${selection}`);
    return found.map(({ place, ...batch }) => ({ ...batch, position: this.parse<Position>(place)! }));
  }

  private parse<T>(json: string | null): T | undefined {
    return fromColumn<T>(json, this.engine.label);
  }
}
