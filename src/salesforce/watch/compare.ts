/**
 * Compares events with the remembered values. The values are written before the events are sent, and so can be ahead of
 * the saved checkpoint. Each event's note is written with them, and decides in their place when the event comes again.
 */
import type { SourceEvent } from '../../core/source/reader.js';
import type { Noted } from '../../store/memory.js';
import type { Row } from '../rest/query.js';
import { detailsOf, type IsWanted } from '../streaming/change-filter.js';
import type { Load } from '../streaming/position.js';
import type { WatchMemory } from './first-load.js';
import { changeOf, deleted, passes, pick, remembered, valuesBefore, withValues } from './values.js';
import type { Change, EventNote, RecordState } from './values.js';

export interface Watching {
  fields: readonly string[];
  memory: WatchMemory;
  /** Whether the flow will get an event that passes. */
  isWanted: IsWanted;
}

/** For each event, what to send in its place, if anything. */
type Results = (SourceEvent | undefined)[];

/** Also brings the remembered values up to date. `readAt` is a time after the fetches for these events. */
export async function compare(
  { fields, memory, isWanted }: Watching,
  events: readonly SourceEvent[],
  { load, readAt, durable }: { load: Load | undefined; readAt: number; durable: () => Promise<void> },
): Promise<Results> {
  const changes = events.map((event) => changeOf(event, fields, load));
  const relevant = events.filter((_, index) => changes[index]);
  if (relevant.length === 0) return events.map(() => undefined);
  const records = [...new Set(relevant.map(({ key }) => key!))].sort();
  // A value must not outlive a crash that its event does not.
  const [states, notes] = await Promise.all([memory.states(records), memory.notes(relevant.map(idOf)), durable()]);
  const changed = new Set<string>();
  const noted = new Map<string, Noted<EventNote>>();

  const results = events.map((event, index) => {
    if (!changes[index]) return undefined;
    const [id, record] = [idOf(event), event.key!];
    const earlier = notes.get(id);
    // A row that comes again can follow newer events than before, so it has the values as they are now.
    const change = load && earlier ? { ...changes[index], certain: true } : asNoted(changes[index], earlier);
    let state: RecordState = states.get(record) ?? [];
    const previous = earlier?.previous ?? valuesBefore(state, change);
    const result = resultOf(event, change, previous, fields);
    // Most rows of a resync only confirm what is remembered.
    if (!result && load) return undefined;

    const by = isWanted(event) ? 'told' : 'silently';
    state = withValues(state, { by: 'event', time: change.time }, change.own, fields);
    states.set(record, withValues(state, { by, time: readAt, stamp: change.fetchedStamp }, change.fetched, fields));
    changed.add(record);
    const note = { previous, ...(!load && Object.keys(change.fetched).length > 0 && { fetched: change.fetched }) };
    notes.set(id, note);
    noted.set(id, { event: id, stream: event.stream!, seq: event.seq ?? event.nextSeq!, note });
    return result;
  });
  // In order of id, neighbours share the pages of the store.
  const written = records
    .filter((record) => changed.has(record))
    .map((record) => remembered(record, states.get(record)!));
  if (written.length > 0) await memory.write(written, [...noted.values()]);
  return results;
}

/** For events that are read from the journal once more. It changes nothing. */
export async function compareAgain(
  fields: readonly string[],
  memory: WatchMemory | undefined,
  events: readonly SourceEvent[],
): Promise<Results> {
  const notes = await memory?.notes(events.map(idOf));
  return events.map((event) => {
    const [change, note] = [changeOf(event, fields), notes?.get(idOf(event))];
    return change && resultOf(event, asNoted(change, note), note?.previous ?? {}, fields);
  });
}

/** The record may have changed since it was first fetched, and the event must still tell of the same transition. */
function asNoted(change: Change, note: EventNote | undefined): Change {
  if (!note?.fetched) return change;
  const fields = Object.keys(change.fetched).filter((field) => field !== deleted);
  return { ...change, fetched: { ...change.fetched, ...pick(note.fetched, fields) } };
}

function resultOf(
  event: SourceEvent,
  change: Change,
  previous: Row,
  fields: readonly string[],
): SourceEvent | undefined {
  if (!passes(change, previous)) return undefined;
  const message = event.message!;
  const payload = { ...(message.payload as Row), ...pick(change.fetched, fields) };
  const salesforce = { ...detailsOf(event), previous: pick(previous, fields) };
  return { ...event, message: { ...message, payload, salesforce } };
}

function idOf(event: SourceEvent): string {
  return detailsOf(event).eventId as string;
}
