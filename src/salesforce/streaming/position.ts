/** A place in a Salesforce channel. It is stored as JSON, so a field may be added but none may change its meaning. */
import type { Checkpoint, Position } from '../../core/position.js';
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
  /** When it began. It is part of its rows' event ids. */
  at?: number;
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
  start?: Exclude<Start, 'snapshot'>;
  /** The replay id in `start` was given by a user, so a refusal means a mistake and not a gap. */
  typed?: true;
  /** The transport's token up to which everything has been received or passed over. */
  after?: string;
  /** What has been received since `after`. */
  last?: Group;
  /** Set during a search: events are passed over until the first one newer than this, or falsely dated. */
  passUntil?: number;
  /** During a search, an event with a higher replay id than this one, as shown, is new whatever its date. */
  passUpTo?: string;
}

/** Entries of the journal that a source has had by another way, or does not want. It ends at the first that is neither. */
export interface Pass {
  /** Events dated up to this time. */
  until: number;
  /** With this, only those up to a replay id, and of that id only the first `count`. */
  upTo?: string | undefined;
  count?: number | undefined;
}

/** Where a `salesforce-in` node goes on. */
export interface SalesforceCheckpoint extends Checkpoint {
  /** A place in the channel that has yet to be found in the journal. One of format 1 has its loads inside. */
  from?: (Omit<StreamPosition, 'start'> & { start?: Start; loads?: Load[] }) | undefined;
  pass?: Pass | undefined;
  loads?: Load[] | undefined;
  /** The head of the shared stream when a person chose this start. A gap before that does not stop the source. */
  chosenAt?: number | undefined;
  /** `stream` is filled for this source alone, until it reaches the shared one. */
  catchingUp?: true | undefined;
}

/** The `passUpTo` of a search that found the channel empty. */
export const belowEveryId = '0';

export function withLoad(checkpoint: SalesforceCheckpoint, load: Load | undefined): SalesforceCheckpoint {
  return load ? { ...checkpoint, loads: [...(checkpoint.loads ?? []), load] } : checkpoint;
}

/** Undefined unless both are numbers. */
export function compareIds(one: string | undefined, other: string | undefined): number | undefined {
  return /^\d+$/.test(one ?? '') && /^\d+$/.test(other ?? '') ? Number(BigInt(one!) - BigInt(other!)) : undefined;
}
