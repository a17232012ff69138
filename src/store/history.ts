/** What sources have finished, so that `done` is a record and not a guess. Each save appends a note to a block's row. */
import { blockOf, type Trail } from '../core/trail.js';
import { chunks, rows, sql, type Statement } from './engine.js';

/** The events that a source finished between two saves. It is stored as JSON, so no field may change its meaning. */
export type Note = [time: number, runs: [from: number, to: number][], trails: [seq: number, trail: Trail][]];

export interface BlockNote {
  stream: string;
  block: number;
  note: Note;
}

/** Each note begins with a comma, so that the database can append one without reading the row. */
export function toNotes(notes: readonly Note[]): string {
  return notes.map((note) => `,${JSON.stringify(note)}`).join('');
}

export function notesAsJson(notes: string): string {
  return `[${notes.slice(1)}]`;
}

/** There may be one note for a block. */
export function appendNotes(consumer: string, notes: readonly BlockNote[]): Statement[] {
  return chunks(notes, 50).map((some) => {
    const values = some.map(({ stream, block, note }) => {
      const text = toNotes([note]);
      return [stream, block, consumer, note[1].at(-1)![1], text.length, text];
    });
    return sql`INSERT INTO salesforce_boomi_history AS h VALUES ${rows(values)} ON CONFLICT (stream, block, consumer)
      DO UPDATE SET notes = h.notes || excluded.notes, bytes = h.bytes + excluded.bytes,
        next_seq = CASE WHEN excluded.next_seq > h.next_seq THEN excluded.next_seq ELSE h.next_seq END`;
  });
}

/** Deletes the notes on entries before `first`. */
export function pruneHistory(stream: string, first: number): Statement {
  return sql`DELETE FROM salesforce_boomi_history WHERE stream = ${stream} AND block <= ${blockOf(first)}
    AND next_seq <= ${first}`;
}
