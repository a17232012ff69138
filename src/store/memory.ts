/**
 * What a source remembers: a state for each record, and a note for each event that has changed one, so that the event
 * is treated alike when it comes again. A memory belongs to one consumer, and goes where that consumer's checkpoint goes.
 */
import { randomUUID } from 'node:crypto';
import type { Checkpoint } from '../core/position.js';
import type { Consumer } from './consumer.js';
import { chunks, list, rows, sql, type Engine, type Statement, type Value } from './engine.js';
import { isLeased } from './leases.js';
import { fromColumn, idOf } from './schema.js';

export interface Remembered<T> {
  record: string;
  state: T;
  /** When it may be forgotten. */
  expires?: number | undefined;
}

/** It is kept for as long as the journal has its entry. */
export interface Noted<T> {
  event: string;
  stream: string;
  seq: number;
  note: T;
}

/** One step holds up other writes for a few milliseconds. */
const rowsPerStep = 1000;

export class Memory<State, Note> {
  private constructor(
    private readonly engine: Engine,
    private readonly consumer: Consumer,
    readonly id: string,
  ) {}

  static async of<S, N>(engine: Engine, consumer: Consumer): Promise<Memory<S, N> | undefined> {
    const id = await memoryOf(engine, consumer.id);
    return id === undefined ? undefined : new Memory(engine, consumer, id);
  }

  static async create<S, N>(engine: Engine, consumer: Consumer): Promise<Memory<S, N>> {
    const id = idOf(randomUUID());
    await consumer.lease.write(giveMemory(id, consumer.id));
    return new Memory(engine, consumer, id);
  }

  /** Leaves the consumer's memory to the pruner. */
  static abandon(consumer: Consumer): Promise<void> {
    return consumer.lease.write([abandonMemory(consumer.id)]);
  }

  states(records: readonly string[]): Promise<Map<string, State>> {
    return this.read(sql`salesforce_boomi_records`, sql`record`, records);
  }

  notes(events: readonly string[]): Promise<Map<string, Note>> {
    return this.read(sql`salesforce_boomi_notes`, sql`event`, events);
  }

  /** One transaction. No record or event may be given twice. */
  write(states: readonly Remembered<State>[], notes: readonly Noted<Note>[] = []): Promise<void> {
    return this.consumer.lease.write([
      ...putStates(states.map(({ record, state, expires }) => [this.id, record, expires, JSON.stringify(state)])),
      ...putNotes(notes.map(({ event, stream, seq, note }) => [this.id, event, stream, seq, JSON.stringify(note)])),
    ]);
  }

  private async read<T>(table: Statement, key: Statement, keys: readonly string[]): Promise<Map<string, T>> {
    const found = new Map<string, T>();
    for (const some of chunks(keys, rowsPerStep)) {
      const page = await this.engine.query<{ key: string; data: string }>(
        sql`SELECT ${key} AS key, data FROM ${table} WHERE memory = ${this.id} AND ${key} IN ${list(some)}`,
      );
      for (const row of page) found.set(row.key, fromColumn<T>(row.data, this.engine.label)!);
    }
    return found;
  }
}

async function memoryOf(engine: Engine, consumer: string): Promise<string | undefined> {
  const [row] = await engine.query<{ id: string }>(
    sql`SELECT id FROM salesforce_boomi_memories WHERE consumer = ${consumer}`,
  );
  return row?.id;
}

function abandonMemory(consumer: string): Statement {
  return sql`UPDATE salesforce_boomi_memories SET consumer = '' WHERE consumer = ${consumer}`;
}

function giveMemory(id: string, consumer: string): Statement[] {
  return [
    abandonMemory(consumer),
    sql`INSERT INTO salesforce_boomi_memories VALUES (${id}, ${consumer})
      ON CONFLICT (id) DO UPDATE SET consumer = excluded.consumer`,
  ];
}

/** It is not copied, as it can be large. A consumer that finds its memory gone makes a new one. */
export function handOverMemory(from: string, to: string): Statement[] {
  return [abandonMemory(to), sql`UPDATE salesforce_boomi_memories SET consumer = ${to} WHERE consumer = ${from}`];
}

function putStates(all: readonly Value[][]): Statement[] {
  return chunks(all).map(
    (some) => sql`INSERT INTO salesforce_boomi_records VALUES ${rows(some)}
      ON CONFLICT (memory, record) DO UPDATE SET expires = excluded.expires, data = excluded.data`,
  );
}

function putNotes(all: readonly Value[][]): Statement[] {
  return chunks(all).map(
    (some) => sql`INSERT INTO salesforce_boomi_notes VALUES ${rows(some)}
      ON CONFLICT (memory, event) DO UPDATE SET stream = excluded.stream, seq = excluded.seq, data = excluded.data`,
  );
}

export interface MemoryPlace {
  engine: Engine;
  consumer: string;
  checkpoint: Checkpoint;
}

/** Copies a consumer's memory to another store. The statements that it gives make the copy that consumer's. */
export async function copyMemory(from: MemoryPlace, to: MemoryPlace, signal: AbortSignal): Promise<Statement[]> {
  const id = await memoryOf(from.engine, from.consumer);
  if (id === undefined) return [];
  async function copy(select: (after: string) => Statement, put: (all: Value[][]) => Statement[]): Promise<void> {
    for (let after = ''; ;) {
      signal.throwIfAborted();
      const page = await from.engine.query<Record<string, Value>>(sql`${select(after)} LIMIT ${rowsPerStep}`);
      if (page.length === 0) return;
      await to.engine.transact(put(page.map((row) => Object.values(row))));
      after = String(page.at(-1)!.key);
    }
  }
  await copy(
    (after) => sql`SELECT memory, record AS key, expires, data FROM salesforce_boomi_records
      WHERE memory = ${id} AND record > ${after} ORDER BY record`,
    putStates,
  );
  await copy(
    (after) => sql`SELECT memory, event AS key, CAST(${to.checkpoint.stream} AS text) AS stream, seq, data
      FROM salesforce_boomi_notes WHERE memory = ${id} AND event > ${after}
        AND stream = ${from.checkpoint.stream} AND seq >= ${from.checkpoint.seq} ORDER BY event`,
    putNotes,
  );
  return giveMemory(id, to.consumer);
}

/**
 * Deletes, a step at a time, what no source can need any more. A deleted or disabled source keeps its memory for as
 * long as its finished events, and for `absenceMs` at least.
 */
export async function pruneMemories(engine: Engine, absenceMs: number, isStopped: () => boolean): Promise<void> {
  async function remove(table: Statement, key: Statement, condition: Statement): Promise<void> {
    const step = sql`DELETE FROM ${table} WHERE (memory, ${key}) IN (
      SELECT memory, ${key} FROM ${table} WHERE ${condition} LIMIT ${rowsPerStep}) RETURNING 1 AS one`;
    while (!isStopped() && (await engine.query(step)).length > 0);
  }
  const removeStates = (condition: Statement): Promise<void> =>
    remove(sql`salesforce_boomi_records`, sql`record`, condition);
  const removeNotes = (condition: Statement): Promise<void> =>
    remove(sql`salesforce_boomi_notes`, sql`event`, condition);

  await engine.query(
    sql`UPDATE salesforce_boomi_memories SET consumer = '' WHERE consumer IN (SELECT id FROM salesforce_boomi_consumers
      WHERE active = 0 AND saved < NOW_MS - keep_ms AND saved < NOW_MS - ${absenceMs} AND NOT ${isLeased(sql`id`)})`,
  );
  const memories = await engine.query<{ id: string; consumer: string }>(sql`SELECT * FROM salesforce_boomi_memories`);
  for (const { id, consumer } of memories) {
    if (consumer === '') {
      await removeStates(sql`memory = ${id}`);
      await removeNotes(sql`memory = ${id}`);
      if (!isStopped()) await engine.query(sql`DELETE FROM salesforce_boomi_memories WHERE id = ${id}`);
      continue;
    }
    await removeStates(sql`memory = ${id} AND expires < ${Date.now()}`);
    // A disabled source may yet get from Salesforce what the journal has dropped. Rows after a stream's last entry
    // go once the source has left it.
    const streams = await engine.query<{ id: string; first: number }>(
      sql`SELECT s.id, CASE WHEN c.stream = s.id AND c.seq < first_seq THEN c.seq
          WHEN c.stream <> s.id AND first_seq = head THEN head + 1 ELSE first_seq END AS first
        FROM salesforce_boomi_streams AS s, salesforce_boomi_consumers AS c WHERE c.id = ${consumer}`,
    );
    for (const stream of streams) {
      await removeNotes(sql`memory = ${id} AND stream = ${stream.id} AND seq < ${stream.first}`);
    }
  }
}
