import type { Position } from './position.js';

/** What a status shows. */
export interface Condition {
  /** `ok` is green, `waiting` yellow, `failing` red and `idle` grey. */
  level: 'ok' | 'waiting' | 'failing' | 'idle';
  /** One or two words, such as "subscribed", "connecting", "standby", "paused", "not wired" or "retrying". */
  state: string;
  /** The transport, the failing node or the cause. */
  detail?: string;
}

export const connecting: Condition = { level: 'waiting', state: 'connecting' };

/** What has happened since a node started, besides events that are done. */
export interface Totals {
  caught: number;
  skipped: number;
  /** Outputs only: events that were refused for their content. */
  rejected: number;
  /** Tries that failed: of a message at a node, or of an output's request. */
  retries: number;
  /** Sources only: deliveries that a subscription of its own would have cost. */
  deliveriesSaved: number;
}

export type Counters = Totals & { done: number };

export function noTotals(): Counters {
  return { done: 0, caught: 0, skipped: 0, rejected: 0, retries: 0, deliveriesSaved: 0 };
}

/** The figures that can take a look into the store. Each is absent while it is not known. */
export interface Delays {
  /** The age of the oldest event that is not finished; 0 if there is none. An unconfirmed one holds up nothing. */
  lagMs?: number | undefined;
  /** The same without parked events and those that wait behind them. */
  activeLagMs?: number | undefined;
  /** When a connection, a request or a message that has failed is tried next. It has passed during a try. */
  nextTryAt?: number | undefined;
}

export function earliest(...times: (number | undefined)[]): number | undefined {
  const known = times.filter((time) => time !== undefined);
  return known.length === 0 ? undefined : Math.min(...known);
}

/** From the times of the oldest event that is on its way, and of the oldest parked one. */
export function lagOf(active: number | undefined, parked: number | undefined): Delays {
  const now = Date.now();
  const age = (time = now): number => Math.max(0, Math.round(now - time));
  return { lagMs: age(earliest(active, parked)), activeLagMs: age(active) };
}

/** How a source or output is doing: the one input of its status and of its row in the sidebar. */
export interface Health extends Condition, Delays {
  /** Events done or published since the node started. */
  total: number;
  totals?: Totals;
  inFlight: number;
  /** Events by outcome. `waiting` includes those in the journal that the source has not read yet. */
  counts?: Record<'waiting' | 'working' | 'retrying' | 'parked' | 'unconfirmed', number>;
  lastError?: { message: string; time: number };
  /** Sources that subscribe or poll, unless they are on standby. */
  connected?: boolean;
  /** Since when the subscription has been down, in epoch milliseconds. */
  noContactSince?: number | undefined;
  /** Sources only. */
  paused?: boolean;
  /** Sources only: the place up to which every event is finished or stored. */
  position?: Position;
  /** Sources only: when the service may stop honouring the subscription's place, in epoch milliseconds. */
  positionExpiresAt?: number;
  /** Sources only: the attempt that Skip would give up, if one has failed or stalled. */
  obstacle?: { id: number; description: string };
  /** Sources only: the nodes behind it whose work cannot be confirmed. */
  unconfirmable?: { nodeId: string; label: string; cure: string }[];
}

/** A journal or an allocation is near its limit from this share on. */
export const nearLimitShare = 0.8;

export interface JournalSize {
  usedBytes: number;
  /** `journalMB`, or less on a disk that is nearly full. */
  mostBytes: number;
  /** Whether unfinished events take most of that. Finished ones make way, so a journal full of those is well. */
  nearlyFull: boolean;
  diskIsLow: boolean;
}
