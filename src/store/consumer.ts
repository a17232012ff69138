/** A consumer is a source or an outbox. It stores its checkpoint, and a row for each event that is not simply done. */
import type { Checkpoint } from '../core/position.js';
import type { Outcome } from '../core/outcome.js';
import { chunks, list, rows, sql, toColumn, type Engine, type Statement } from './engine.js';
import { appendNotes, type BlockNote } from './history.js';
import type { Lease } from './leases.js';

/** What is needed to schedule a stored attempt without loading it. */
export interface AttemptSummary {
  /** Rises in the order in which the consumer took its events. */
  id: number;
  /** The record, or an outbox's destination. */
  key?: string | null;
  outcome: Outcome;
  /** The node that failed or holds it. */
  nodeId?: string | null;
  /** When a parked one is tried next, or until when an unconfirmed one may be sent again. */
  due?: number | null;
  received: number;
  /** The event's entry in the journal, if it has one. */
  seq?: number | null;
}

export interface StoredAttempt extends AttemptSummary {
  stream?: string | null;
  tries: number;
  error?: string | null;
  /** JSON: the event, and the copies of its messages that wait at nodes. */
  data: string;
}

export interface Changes {
  checkpoint?: Checkpoint | undefined;
  put: readonly StoredAttempt[];
  remove: readonly number[];
  /** Stored attempts that only change their outcome to `skipped`. */
  skip?: readonly number[];
  notes?: readonly BlockNote[];
}

const summaryColumns = sql`id, record AS key, outcome, node_id AS "nodeId", due, received, seq`;
export const attemptColumns = sql`${summaryColumns}, stream, tries, error, data`;
export const isUnfinished = sql`outcome NOT IN ('caught', 'skipped', 'done')`;
/** The `data` of an event that was skipped before its source had read it. */
const unreadData = '{"unread":true}';
export const isUnreadSkip = sql`outcome = 'skipped' AND tries = 0 AND data = ${unreadData}`;
const summariesPerRead = 2000;
const bytesPerLoad = 2_000_000;
/** A row's other columns and its index entry. */
const rowOverheadBytes = 150;

/** One consumer's rows, while this process holds its lease. */
export class Consumer {
  /** What was saved when the lease was acquired. */
  checkpoint: Checkpoint | undefined;
  /** A sentence for the user, if the checkpoint came from elsewhere. */
  notice: string | undefined;
  private readonly own: Statement;

  constructor(
    private readonly engine: Engine,
    readonly id: string,
    readonly lease: Lease,
    private nextId: number,
    private readonly onWritten: (bytes: number) => void,
  ) {
    this.own = sql`consumer = ${id}`;
  }

  /** Reserves `count` ids, and gives the first. */
  takeIds(count = 1): number {
    return (this.nextId += count) - count;
  }

  async save({ checkpoint, put, remove, skip = [], notes = [] }: Changes): Promise<void> {
    await this.lease.write([
      ...putAttempts(this.id, put),
      ...chunks(remove).map(
        (ids) => sql`DELETE FROM salesforce_boomi_attempts WHERE ${this.own} AND id IN ${list(ids)}`,
      ),
      ...chunks(skip).map(
        (ids) => sql`UPDATE salesforce_boomi_attempts SET outcome = 'skipped', due = NULL, changed = NOW_MS
          WHERE ${this.own} AND id IN ${list(ids)}`,
      ),
      ...appendNotes(this.id, notes),
      ...(checkpoint ? [setCheckpoint(this.id, checkpoint)] : []),
    ]);
    this.onWritten(put.reduce((bytes, { data }) => bytes + data.length, 0));
  }

  /** The unfinished attempts after `afterId`, in order. */
  async *summaries(afterId = 0): AsyncGenerator<AttemptSummary[]> {
    for (;;) {
      const page = await this.engine.query<AttemptSummary>(
        sql`SELECT ${summaryColumns} FROM salesforce_boomi_attempts WHERE ${this.own} AND id > ${afterId}
          AND ${isUnfinished} ORDER BY id LIMIT ${summariesPerRead}`,
      );
      yield page;
      if (page.length < summariesPerRead) return;
      afterId = page.at(-1)!.id;
    }
  }

  /** Loads as many of `ids`, from the front, as make a handy size. Those that are finished or gone are left out. */
  async load(ids: readonly number[]): Promise<{ attempts: StoredAttempt[]; count: number }> {
    const among = (some: readonly number[]): Statement =>
      sql`FROM salesforce_boomi_attempts WHERE ${this.own} AND id IN ${list(some)} AND ${isUnfinished}`;
    const sizes = await this.engine.query<{ id: number; bytes: number }>(sql`SELECT id, bytes ${among(ids)}`);
    const bytesOf = new Map(sizes.map(({ id, bytes }) => [id, bytes]));
    let count = 0;
    for (let bytes = 0; count < ids.length && bytes < bytesPerLoad;) bytes += bytesOf.get(ids[count++]!) ?? 0;
    const wanted = ids.slice(0, count);
    const found = await this.engine.query<StoredAttempt>(sql`SELECT ${attemptColumns} ${among(wanted)}`);
    const byId = new Map(found.map((attempt) => [attempt.id, attempt]));
    return { attempts: wanted.flatMap((id) => byId.get(id) ?? []), count };
  }

  async receivedAt(id: number): Promise<number | undefined> {
    const [row] = await this.engine.query<{ received: number }>(
      sql`SELECT received FROM salesforce_boomi_attempts WHERE ${this.own} AND id = ${id}`,
    );
    return row?.received;
  }

  /** A row for an event that is skipped before it is read. */
  unreadSkip(entry: Pick<StoredAttempt, 'stream' | 'seq' | 'received'>, id = this.takeIds()): StoredAttempt {
    return { ...entry, id, outcome: 'skipped', tries: 0, data: unreadData };
  }

  unreadSkips(): Promise<{ id: number; stream: string; seq: number }[]> {
    return this.engine.query(
      sql`SELECT id, stream, seq FROM salesforce_boomi_attempts WHERE ${this.own} AND ${isUnreadSkip}`,
    );
  }

  /** The unfinished attempts of some records. */
  async summariesOf(keys: readonly string[]): Promise<AttemptSummary[]> {
    const pages = chunks(keys, 1000).map((some) =>
      this.engine.query<AttemptSummary>(
        sql`SELECT ${summaryColumns} FROM salesforce_boomi_attempts WHERE ${this.own} AND record IN ${list(some)} AND ${isUnfinished}`,
      ),
    );
    return (await Promise.all(pages)).flat();
  }

  /** `removed` says that its node was deleted or disabled, so that it no longer keeps events from being pruned. */
  async release(removed = false): Promise<void> {
    const leaving = sql`UPDATE salesforce_boomi_consumers SET active = ${removed ? 0 : 1}, saved = NOW_MS WHERE id = ${this.id}`;
    await this.lease.write([leaving]).catch(() => undefined);
    await this.lease.release();
  }
}

export function setCheckpoint(id: string, checkpoint: Checkpoint): Statement {
  return sql`UPDATE salesforce_boomi_consumers SET checkpoint = ${toColumn(checkpoint)}, stream = ${checkpoint.stream},
    seq = ${checkpoint.seq}, next_stream = ${checkpoint.nextStream}, active = 1, saved = NOW_MS WHERE id = ${id}`;
}

export function putAttempts(consumer: string, attempts: readonly StoredAttempt[]): Statement[] {
  const now = Date.now();
  // PostgreSQL's text cannot hold NUL.
  const text = (value: string | null | undefined): string | undefined => value?.replaceAll('\0', '');
  return chunks(attempts, 50).map((some) => {
    const values = some.map(({ id, key, outcome, tries, error, nodeId, stream, seq, received, due, data }) => [
      ...[consumer, id, text(key), outcome, tries, text(error), nodeId, stream, seq, Math.round(received), now],
      ...[due && Math.round(due), data.length + rowOverheadBytes, data],
    ]);
    return sql`INSERT INTO salesforce_boomi_attempts VALUES ${rows(values)} ON CONFLICT (consumer, id) DO UPDATE
      SET outcome = excluded.outcome, tries = excluded.tries, error = excluded.error, node_id = excluded.node_id,
        changed = excluded.changed, due = excluded.due, bytes = excluded.bytes, data = excluded.data`;
  });
}
