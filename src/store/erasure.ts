/** Removes the content of events from the store, under no lease, while their streams and sources go on. */
import { blockOf } from '../core/trail.js';
import { chunks, list, sql, type Engine, type Statement } from './engine.js';
import { notesAsJson, toNotes, type Note } from './history.js';
import { fromColumn } from './schema.js';

export class Erasure {
  constructor(private readonly engine: Engine) {}

  /** Each entry keeps its number, and is replaced by what `remainsOf` leaves of it. */
  async entries(stream: string, seqs: ReadonlySet<number>, remainsOf: (entry: unknown) => unknown): Promise<void> {
    const own = sql`stream = ${stream}`;
    let reached = 0;
    for (const seq of [...seqs].sort((one, other) => one - other)) {
      if (seq < reached) continue;
      const [batch] = await this.engine.query<{ seq: number; next: number }>(
        sql`SELECT seq, next_seq AS next FROM salesforce_boomi_batches WHERE ${own} AND next_seq > ${seq}
          ORDER BY next_seq LIMIT 1`,
      );
      if (!batch) return;
      reached = batch.next;
      await this.rewrite(
        sql`salesforce_boomi_batches`,
        sql`entries`,
        sql`${own} AND next_seq = ${batch.next}`,
        (json) =>
          JSON.stringify(
            this.parse<unknown>(json).map((entry, at) => (seqs.has(batch.seq + at) ? remainsOf(entry) : entry)),
          ),
      );
    }
  }

  /** Removes their errors and receipts from the history. */
  async trails(stream: string, seqs: ReadonlySet<number>): Promise<void> {
    const without = ([time, runs, trails]: Note): Note => [time, runs, trails.filter(([seq]) => !seqs.has(seq))];
    for (const block of new Set([...seqs].map(blockOf))) {
      const own = sql`stream = ${stream} AND block = ${block}`;
      const found = await this.engine.query<{ consumer: string }>(
        sql`SELECT consumer FROM salesforce_boomi_history WHERE ${own}`,
      );
      for (const { consumer } of found) {
        await this.rewrite(sql`salesforce_boomi_history`, sql`notes`, sql`${own} AND consumer = ${consumer}`, (notes) =>
          toNotes(this.parse<Note>(notesAsJson(notes)).map(without)),
        );
      }
    }
  }

  async attempts(consumer: string, ids: readonly number[]): Promise<void> {
    for (const some of chunks(ids)) {
      await this.engine.query(
        sql`DELETE FROM salesforce_boomi_attempts WHERE consumer = ${consumer} AND id IN ${list(some)}`,
      );
    }
  }

  /** Removes the values that sources remember of records. An event's id ends with that of its record. */
  async memories(records: readonly string[]): Promise<void> {
    for (const some of chunks(records, 1000)) {
      const short = list(['', ...some.filter(({ length }) => length === 15)]);
      const long = list(some.map((id) => id.toLowerCase()));
      const isErased = (id: Statement): Statement => sql`substr(${id}, 1, 15) IN ${short} OR lower(${id}) IN ${long}`;
      await this.engine.transact([
        sql`DELETE FROM salesforce_boomi_records WHERE ${isErased(sql`record`)}`,
        sql`DELETE FROM salesforce_boomi_notes WHERE ${isErased(sql`substr(event, length(event) - 17)`)}`,
      ]);
    }
  }

  /** Changes one value, and starts afresh if somebody else has changed it meanwhile. */
  private async rewrite(
    table: Statement,
    column: Statement,
    row: Statement,
    change: (text: string) => string,
  ): Promise<void> {
    for (;;) {
      const [found] = await this.engine.query<{ text: string }>(
        sql`SELECT ${column} AS text FROM ${table} WHERE ${row}`,
      );
      const changed = found && change(found.text);
      if (changed === found?.text) return;
      await this.engine.query(
        sql`UPDATE ${table} SET ${column} = ${changed} WHERE ${row} AND ${column} = ${found!.text}`,
      );
    }
  }

  private parse<T>(json: string): T[] {
    return fromColumn<T[]>(json, this.engine.label)!;
  }
}
