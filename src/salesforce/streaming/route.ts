/** How to subscribe so as to get everything after a position. */
import { objectOf, type Channel } from '../channel.js';
import type { ReplayFrom, Transport } from './transport.js';
import type { Group, StreamPosition } from './position.js';

export interface Route {
  replayFrom: ReplayFrom;
  /** The position that the subscription starts with. */
  position: StreamPosition;
  /** Whether it replays what is retained in order to find the place. */
  searches: boolean;
  /** A token that Salesforce must still honour for the search to find the place. */
  verify?: string;
}

export interface Circumstances {
  channel: Channel;
  transport: Transport['name'];
  now: number;
  marginMs: number;
  /** The last subscription let go on purpose a moment ago, so its replay ids need no proof. */
  continuing: boolean;
}

export function routeFrom(position: StreamPosition, circumstances: Circumstances): Route {
  const { transport, now, marginMs } = circumstances;
  const { start, time, after, last } = position;
  if (start === 'latest') return { replayFrom: 'latest', position: { transport, time: now }, searches: false };
  if (start !== undefined) return { replayFrom: start, position: { ...position, transport }, searches: false };
  if (position.transport === transport) {
    if (last) return routeAfterGroup(position, last, circumstances);
    if (after !== undefined) return { replayFrom: { after }, position, searches: false };
  }
  // Both transports are seen to number an event alike. That is not promised, so the number can only end a search early.
  const { passUntil, passUpTo } =
    position.passUntil === undefined ? { passUntil: time - marginMs, passUpTo: position.replayId } : position;
  return { replayFrom: 'earliest', position: { transport, time, passUntil, passUpTo }, searches: true };
}

/**
 * Resuming from the id before the last one brings any siblings that had not arrived. It also brings the last event
 * again, which shows whether the ids still mean what they did.
 */
function routeAfterGroup(position: StreamPosition, last: Group, { channel, continuing }: Circumstances): Route {
  const { after } = position;
  // A changed filter may hide the last event.
  const filtered = channel.subscription !== channel.name;
  const needsProof = channel.kind === 'change' || !(continuing || filtered);
  if (after !== undefined && needsProof) return { replayFrom: { after }, position, searches: false };
  // Enrichment, which splits an event into siblings, is a setting of multi-object channels.
  const mayHaveSiblings = channel.kind === 'change' && (last.count > 1 || objectOf(channel) === undefined);
  if (mayHaveSiblings) return { replayFrom: 'earliest', position, searches: true, verify: last.token };
  const own = { ...position, after: last.token, last: undefined };
  return { replayFrom: { after: last.token }, position: own, searches: false };
}

/** What is left to try when Salesforce refuses `after`, which is older than the place itself; else undefined. */
export function withoutRefusedToken(position: StreamPosition): StreamPosition | undefined {
  const hasMore = position.last !== undefined || position.passUntil !== undefined;
  return hasMore && position.after !== undefined ? { ...position, after: undefined } : undefined;
}
