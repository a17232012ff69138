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

/** Records to read from the org. */
export interface Load {
  reason: 'snapshot' | 'resync' | 'overflow' | 'expired' | 'undecodable' | 'backfill';
  /** When it began. It is part of its rows' event ids. */
  at?: number;
  /** The time of the marker that asked for it. */
  causedAt?: number;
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
  /** The org has refused it once, so nothing waits for it. */
  deferred?: true;
}

/** What a source has loaded of one object, or has a load for. */
export interface Loaded {
  /** A hash of each field's name, one after the other. */
  fields: string;
  /** The user could not see all its records. */
  partial?: true;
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
  /** By the object's name in lower case. Only a source that began with a snapshot has this. */
  loaded?: Record<string, Loaded> | undefined;
  /** The head of the shared stream when a person chose this start. A gap before that does not stop the source. */
  chosenAt?: number | undefined;
  /** `stream` is filled for this source alone, until it reaches the shared one. */
  catchingUp?: true | undefined;
}

/** The `passUpTo` of a search that found the channel empty. */
export const belowEveryId = '0';

export function shown({ transport, time, replayId }: Position): Position {
  return { transport, time, replayId };
}

/** Another place in the journal or the channel, with all that does not depend on the place. */
export function movedTo(
  { position, loads, loaded }: SalesforceCheckpoint,
  place: SalesforceCheckpoint,
): SalesforceCheckpoint {
  return { position, loads, loaded, ...place };
}

/** A snapshot comes before every event. Any other load takes turns with them. */
export function holdsEventsBack({ loads }: SalesforceCheckpoint): boolean {
  return loads?.some(({ reason, deferred }) => reason === 'snapshot' && !deferred) ?? false;
}

/** Whether `load` has yet to read all that `other` asks for. */
export function includes(load: Load, other: Load): boolean {
  const { objects } = load;
  return (
    load.afterId === undefined &&
    load.reason === other.reason &&
    load.ids?.join() === other.ids?.join() &&
    (load.since ?? -Infinity) <= (other.since ?? -Infinity) &&
    (!objects || (other.objects?.every((object) => objects.includes(object)) ?? false))
  );
}

/** Gives the same checkpoint if a load that is waiting will do. The first one may be reading already. */
export function withLoad(checkpoint: SalesforceCheckpoint, load: Load | undefined): SalesforceCheckpoint {
  const { loads = [] } = checkpoint;
  const waiting = loads[0]?.at === undefined ? loads : loads.slice(1);
  return !load || waiting.some((other) => includes(other, load))
    ? checkpoint
    : { ...checkpoint, loads: [...loads, load] };
}

/** Undefined unless both are numbers. */
export function compareIds(one: string | undefined, other: string | undefined): number | undefined {
  return /^\d+$/.test(one ?? '') && /^\d+$/.test(other ?? '') ? Number(BigInt(one!) - BigInt(other!)) : undefined;
}
