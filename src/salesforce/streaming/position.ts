/** A place in a Salesforce channel. It is stored as JSON, so a field may be added but none may change its meaning. */
import type { Position } from '../../core/source/feed.js';
import type { Transport } from './transport.js';

/** `afterShown` is a replay id as a user gave it. */
export type Start = 'latest' | 'earliest' | 'snapshot' | { afterShown: string };

/** The events received so far that carry one replay id. More may follow. */
export interface Group {
  token: string;
  count: number;
  /** Of its first event. Another time under the same id shows that the ids were reset. */
  time: number;
}

/** Records to read from the org before the channel goes on. */
export interface Load {
  reason: 'snapshot' | 'resync' | 'overflow' | 'expired' | 'undecodable';
  /** Only records changed at or after this time. */
  since?: number;
  /** Only these records. */
  ids?: string[];
  /** The objects still to read, the current one first. Absent for all objects of the channel. */
  objects?: string[];
  /** The last record read of the current object. */
  afterId?: string;
  /** Records read, and records expected, of the current object. */
  read?: number;
  total?: number;
}

/** With none of `start`, `after` and `last`, only the time is known, and the place must be searched for. */
export interface StreamPosition extends Position {
  transport: Transport['name'];
  /** Set while nothing has been read from there. */
  start?: Start;
  /** The transport's token up to which everything has been received or passed over. */
  after?: string;
  /** What has been received since `after`. */
  last?: Group;
  /** Set during a search: events are passed over until the first one newer than this, or falsely dated. */
  passUntil?: number;
  /** During a search, an event with a higher replay id than this one, as shown, is new whatever its date. */
  passUpTo?: string;
  loads?: Load[];
}

/** The `passUpTo` of a search that found the channel empty. */
export const belowEveryId = '0';

export function withLoad(position: StreamPosition, load: Load | undefined): StreamPosition {
  return load ? { ...position, loads: [...(position.loads ?? []), load] } : position;
}
