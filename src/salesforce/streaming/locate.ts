/** Finds a place of the Salesforce channel in a stream of the journal. */
import type { Stream } from '../../core/source/stream.js';
import type { StreamState } from '../../store/streams.js';
import { isMarker, replayIdOf, timeOf, type Entry } from './entries.js';
import { compareIds, type Pass, type StreamPosition } from './position.js';

export interface Margins {
  retentionMs: number;
  /** How far the dates of events can be out of order. */
  marginMs: number;
}

export interface Located {
  seq: number;
  pass?: Pass;
}

/** Whether the stream has, or will get, every event after the position. `isFresh` says that its ids cannot have been reset. */
export function covers(
  state: StreamState,
  from: StreamPosition,
  { retentionMs, marginMs }: Margins,
  isFresh = false,
): boolean {
  const origin = state.origin as StreamPosition | undefined;
  if (!origin || origin.start === 'latest' || typeof from.start === 'object') return false;
  const since = from.start === 'earliest' ? from.time - retentionMs : (from.passUntil ?? from.time - marginMs);
  if (origin.start === 'earliest' && since >= origin.time - retentionMs) return true;
  if (hasId(from, origin) && (isFresh || from.time >= origin.time - marginMs)) {
    if ((compareIds(from.replayId, origin.replayId) ?? -1) >= 0) return true;
  }
  // Nothing is known of the time of a replay id that a stream began with.
  return typeof origin.start !== 'object' && since >= (origin.passUntil ?? origin.time);
}

/** Undefined if the stream lacks some of the events after the position. */
export async function locate(
  stream: Stream,
  from: StreamPosition,
  margins: Margins,
  isFresh = false,
): Promise<Located | undefined> {
  await stream.flush?.();
  const { store, id } = stream;
  const state = await stream.current();
  const origin = state.origin as StreamPosition | undefined;
  const beganThere =
    JSON.stringify({ ...origin, replayId: from.replayId }) === JSON.stringify({ ...from, replayId: from.replayId });
  if (state.first === 0 && beganThere) return { seq: 0 };
  if (typeof from.start === 'object') return afterId(stream, from.start.afterShown);
  if (!covers(state, from, margins, isFresh)) return undefined;
  if (from.start === 'earliest') return { seq: state.first };

  const byId = hasId(from, state.position) && compareIds(from.replayId, '0') !== undefined;
  const pass: Pass = byId
    ? {
        until: Math.max(from.time, from.last?.time ?? 0) + margins.marginMs,
        upTo: from.replayId,
        count: from.last?.count,
      }
    : { until: from.passUntil ?? from.time - margins.marginMs };
  // Whatever arrives during the search lies after this.
  const head = (await store.streams.state(id))?.head ?? state.first;
  return { seq: (await store.streams.seqAt(id, Math.min(pass.until, from.time - margins.marginMs))) ?? head, pass };
}

export function isPassed(entry: Entry, { until, upTo, count = Infinity }: Pass): boolean {
  if (isMarker(entry) && entry.marker === 'gap' && until >= (entry.wholeAfter ?? Infinity)) return true;
  if (upTo === undefined) return timeOf(entry) <= until;
  if (isMarker(entry) && entry.marker === 'gap') return false;
  const order = compareIds(replayIdOf(entry), upTo) ?? 1;
  if (isMarker(entry)) return order <= 0;
  return timeOf(entry) <= until && (order < 0 || (order === 0 && (entry.sibling ?? 1) <= count));
}

/** The transports are seen to number events alike, but that is not promised. */
function hasId(from: StreamPosition, other: { transport: string } | undefined): boolean {
  return (
    from.replayId !== undefined &&
    from.start === undefined &&
    from.passUntil === undefined &&
    from.transport === other?.transport
  );
}

/** Ids can be reset, so the newest event with this one counts. */
async function afterId({ store, id, state }: Stream, replayId: string): Promise<Located | undefined> {
  let located: Located | undefined;
  for await (const batch of store.streams.search(id, state.first, state.head, [
    `"replayId":${JSON.stringify(replayId)}`,
  ])) {
    const index = store.streams
      .entriesOf<Entry>(batch)
      .findLastIndex((entry) => replayIdOf(entry) === replayId && !(isMarker(entry) && entry.marker === 'gap'));
    if (index >= 0) located = { seq: batch.seq + index + 1 };
  }
  return located;
}
