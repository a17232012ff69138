/** The requests and answers of the event browser. All are plain JSON, and the editor shares this file. */
import type { Outcome } from '../outcome.js';
import type { TrailError } from '../trail.js';

type Message = Record<string, unknown>;

/**
 * An outcome, or:
 *
 * - `passed`: the source is past the event, and has no record of sending it.
 * - `refused`: a webhook has answered with an error, so the sender still has the message.
 */
export type Standing = Outcome | 'passed' | 'refused';

export const unfinished: readonly Standing[] = ['waiting', 'working', 'retrying', 'parked', 'unconfirmed'];
export const standings: readonly Standing[] = [...unfinished, 'caught', 'skipped', 'done', 'passed', 'refused'];

export const changes = ['retry', 'sendAgain', 'skip', 'erase'] as const;
export type Change = (typeof changes)[number];

export interface EventFilter {
  /** A source, or an output. */
  nodeId?: string | undefined;
  outcome?: Standing | Standing[] | undefined;
  /** ISO 8601, or epoch milliseconds. */
  from?: string | number | undefined;
  to?: string | number | undefined;
  text?: string | undefined;
  /** The record's own events, and the messages of no record that mention it. */
  recordId?: string | undefined;
  ids?: string[] | undefined;
  /** From a count. It leaves out the events that have come since. */
  upTo?: string | undefined;
}

/** One event, in one source or outbox. */
export interface EventRow {
  id: string;
  /** The same in the rows of all sources. */
  event: string;
  time: number;
  /** Absent if no source has a place in the event's channel. */
  nodeId?: string | undefined;
  channel: string;
  outcome: Standing;
  tries: number;
  error?: string | undefined;
  /** The node that has failed it, or holds it. */
  holderId?: string | undefined;
  /** When a parked one is tried next. */
  due?: number | undefined;
  /** When it got its outcome, where that is known. */
  changed?: number | undefined;
  recordId?: string | undefined;
  /** Salesforce's replay id, or Boomi's message id. */
  serviceId?: string | undefined;
  entity?: string | undefined;
  changeType?: string | undefined;
  /** The first few fields of its payload, cut short. One that has the searched text comes first. */
  fields: [name: string, value: string][];
  /** What can be done with it. */
  changes: Change[];
}

export interface SearchAnswer {
  /** Newest first. The rows of one event are never parted, so there can be a few more than the limit. */
  events: EventRow[];
  /** Gives the next page. Absent at the end. */
  cursor?: string | undefined;
  /** Why a store could not be read. */
  problems: string[];
  now: number;
}

export interface Delivery extends EventRow {
  errors: TrailError[];
  receipts: { nodeId: string; receipt: Message }[];
  /** Its messages as they wait at nodes, where the flow has made them from the event. */
  copies: { nodeId: string; message: Message }[];
}

export interface ShowAnswer {
  /** Absent, with no deliveries, if the event is no longer kept. */
  message?: Message | undefined;
  deliveries: Delivery[];
}

export interface CountAnswer {
  count: number;
  outcomes: Partial<Record<Standing, number>>;
  upTo: string;
}

export interface ChangeAnswer {
  count: number;
  /** Those that only another instance could change, or none since their node is not running. */
  elsewhere: number;
  /** Only for `sendAgain`: those that their source's filters drop, or that the journal has dropped meanwhile. */
  leftOut?: number;
}

export interface DownloadAnswer {
  /** JSON Lines, oldest first. The next page belongs before this one. */
  lines: string;
  count: number;
  cursor?: string | undefined;
}
