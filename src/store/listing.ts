/** The queries of the event browser. Each is bounded, so that it holds up writes for a few milliseconds. */
import type { Outcome } from '../core/outcome.js';
import { blockOf } from '../core/trail.js';
import { isUnreadSkip, type AttemptSummary } from './consumer.js';
import { contains } from './contains.js';
import { list, sql, type Engine, type Statement } from './engine.js';
import { notesAsJson, type Note } from './history.js';
import { isLeased } from './leases.js';
import { fromColumn } from './schema.js';

export interface ListedConsumer {
  id: string;
  owner: string;
  channel: string;
  nodeId: string;
  active: number;
  adopted: number;
  leased: number;
  saved: number;
  stream: string | null;
  seq: number | null;
  lastId: number | null;
}

export interface ListedStream {
  id: string;
  channel: string;
  first: number;
  head: number;
  bytes: number;
}

export interface ListedAttempt extends AttemptSummary {
  consumer: string;
  tries: number;
  error: string | null;
  changed: number;
  bytes: number;
  /** 1 if it was skipped before its source had read it. */
  unread: number;
}

export interface Span {
  stream: string;
  from: number;
  to: number;
}

/** `texts` are found anywhere in the JSON, whatever the case of the letters A to Z. Any one will do. */
export interface Narrowing {
  consumers: readonly string[];
  outcomes?: readonly Outcome[] | undefined;
  texts?: readonly string[] | undefined;
}

const bytesPerRead = 400_000;
const rowsPerStep = 2000;
const attemptColumns = sql`consumer, id, record AS key, outcome, tries, error, node_id AS "nodeId", seq, received,
  changed, due, bytes, CASE WHEN ${isUnreadSkip} THEN 1 ELSE 0 END AS unread`;

export class Listing {
  constructor(private readonly engine: Engine) {}

  consumers(): Promise<ListedConsumer[]> {
    return this.engine.query(
      sql`SELECT id, owner, channel, node_id AS "nodeId", active, adopted, saved, stream, seq,
        CASE WHEN ${isLeased(sql`c.id`)} THEN 1 ELSE 0 END AS leased,
        (SELECT max(id) FROM salesforce_boomi_attempts WHERE consumer = c.id) AS "lastId"
        FROM salesforce_boomi_consumers AS c ORDER BY id`,
    );
  }

  streams(): Promise<ListedStream[]> {
    return this.engine.query(
      sql`SELECT id, channel, first_seq AS first, head, written_bytes - pruned_bytes AS bytes FROM salesforce_boomi_streams`,
    );
  }

  /** The batches of a span that have one of the texts, and may have events of a period by the service's clock. */
  batchesIn(
    span: Span,
    { texts, since, until }: { texts?: readonly string[] | undefined; since?: number; until?: number },
  ): Promise<{ seq: number; next: number }[]> {
    const within = batchesOf(span);
    // A batch has the time of its end.
    const beginsInTime = sql`(place_time <= ${until} OR next_seq = (SELECT min(next_seq) ${within} AND place_time > ${until}))`;
    return this.engine.query(
      sql`SELECT seq, next_seq AS next ${within} AND ${since === undefined ? always : sql`place_time >= ${since}`}
        AND ${until === undefined ? always : beginsInTime} AND ${this.contains(sql`entries`, texts)}`,
    );
  }

  /** The last batches of a span, as many as make a handy size. */
  async lastBatches(span: Span): Promise<{ seq: number; received: number; entries: unknown[] }[]> {
    const within = batchesOf(span);
    const found = await this.engine.query<{ seq: number; received: number; entries: string }>(
      sql`SELECT seq, received, entries ${within} AND seq < ${span.to} AND written_bytes >
        (SELECT written_bytes ${within} ORDER BY next_seq DESC LIMIT 1) - ${bytesPerRead} ORDER BY next_seq DESC`,
    );
    return found.map((batch) => ({ ...batch, entries: fromColumn(batch.entries, this.engine.label)! }));
  }

  /** The last entry before `seq` that has an attempt. */
  async lastAttempted(stream: string, seq: number): Promise<number | undefined> {
    const [row] = await this.engine.query<{ seq: number }>(
      sql`SELECT seq FROM salesforce_boomi_attempts WHERE stream = ${stream} AND seq < ${seq} ORDER BY seq DESC LIMIT 1`,
    );
    return row?.seq;
  }

  async attempted({ stream, from, to }: Span, narrowing: Narrowing): Promise<number[]> {
    const found = await this.engine.query<{ seq: number }>(
      sql`SELECT seq FROM salesforce_boomi_attempts WHERE stream = ${stream} AND seq >= ${from} AND seq < ${to}
        AND ${this.narrowed(narrowing)}`,
    );
    return found.map(({ seq }) => seq);
  }

  /** Of every consumer. `seqs` are in order, either way. */
  attemptsAt(stream: string, seqs: readonly number[]): Promise<ListedAttempt[]> {
    return this.engine.query(
      sql`SELECT ${attemptColumns} FROM salesforce_boomi_attempts WHERE stream = ${stream} AND ${among(sql`seq`, seqs)}
        ORDER BY id`,
    );
  }

  /**
   * Looks through some of a consumer's rows before `beforeId`, or through `ids`, for those that have no entry in the
   * journal, newest first. `reached` is where to go on, and 0 at the end.
   */
  async looseAttempts(
    consumer: string,
    beforeId: number,
    narrowing: Omit<Narrowing, 'consumers'>,
    ids?: readonly number[],
  ): Promise<{ attempts: ListedAttempt[]; reached: number }> {
    const own = sql`FROM salesforce_boomi_attempts WHERE consumer = ${consumer} AND id < ${beforeId}
      AND ${ids ? sql`id IN ${list(ids)}` : always}`;
    const [last] = await this.engine.query<{ id: number }>(
      sql`SELECT id ${own} ORDER BY id DESC LIMIT 1 OFFSET ${rowsPerStep}`,
    );
    const reached = last?.id ?? 0;
    const attempts = await this.engine.query<ListedAttempt>(
      sql`SELECT ${attemptColumns} ${own} AND id >= ${reached}
        AND (seq IS NULL OR stream NOT IN (SELECT id FROM salesforce_boomi_streams))
        AND ${this.narrowed({ ...narrowing, consumers: [consumer] })} ORDER BY id DESC`,
    );
    return { attempts, reached };
  }

  async dataOf<T>(consumer: string, ids: readonly number[]): Promise<Map<number, T>> {
    const found = await this.engine.query<{ id: number; data: string }>(
      sql`SELECT id, data FROM salesforce_boomi_attempts WHERE consumer = ${consumer} AND id IN ${list(ids)}`,
    );
    return new Map(found.map(({ id, data }) => [id, fromColumn<T>(data, this.engine.label)!]));
  }

  /** The blocks of a span in which the consumers have finished events, with one of the texts in their notes. */
  async notedBlocks({ stream, from, to }: Span, { consumers, texts }: Narrowing): Promise<number[]> {
    const found = await this.engine.query<{ block: number }>(
      sql`SELECT block FROM salesforce_boomi_history WHERE stream = ${stream} AND block >= ${blockOf(from)}
        AND block <= ${blockOf(to - 1)} AND consumer IN ${list(consumers)} AND ${this.contains(sql`notes`, texts)}`,
    );
    return found.map(({ block }) => block);
  }

  async notesAt(stream: string, seqs: readonly number[]): Promise<{ consumer: string; notes: Note[] }[]> {
    const found = await this.engine.query<{ consumer: string; notes: string }>(
      sql`SELECT consumer, notes FROM salesforce_boomi_history WHERE stream = ${stream}
        AND ${among(sql`block`, [...new Set(seqs.map(blockOf))])}`,
    );
    return found.map(({ consumer, notes }) => ({
      consumer,
      notes: fromColumn(notesAsJson(notes), this.engine.label)!,
    }));
  }

  private narrowed({ consumers, outcomes, texts }: Narrowing): Statement {
    return sql`consumer IN ${list(consumers)} AND ${outcomes ? sql`outcome IN ${list(['', ...outcomes])}` : always}
      AND (${this.contains(sql`error`, texts)} OR ${this.contains(sql`data`, texts)})`;
  }

  private contains(column: Statement, texts: readonly string[] | undefined): Statement {
    return texts ? contains(this.engine, column, texts) : always;
  }
}

const always = sql`1 = 1`;

function batchesOf({ stream, from, to }: Span): Statement {
  const own = sql`FROM salesforce_boomi_batches WHERE stream = ${stream}`;
  return sql`${own} AND next_seq > ${from} AND next_seq <= coalesce((SELECT min(next_seq) ${own} AND next_seq >= ${to}), ${to})`;
}

/** A range is quicker than a long list that has no holes. */
function among(column: Statement, sorted: readonly number[]): Statement {
  const ends = [sorted[0]!, sorted.at(-1)!];
  const [least, most] = [Math.min(...ends), Math.max(...ends)];
  return most - least < sorted.length ? sql`${column} BETWEEN ${least} AND ${most}` : sql`${column} IN ${list(sorted)}`;
}
