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

/** How a source or output is doing: the one input of its status and of its row in the sidebar. */
export interface Health extends Condition {
  /** Events finished or published since the node started. */
  total: number;
  inFlight: number;
  /** Events by outcome. `waiting` includes those in the journal that the source has not read yet. */
  counts?: Record<'waiting' | 'retrying' | 'parked' | 'unconfirmed', number>;
  /** The age of the oldest event that is not finished or published; 0 if there is none. */
  lagMs?: number;
  lastError?: { message: string; time: number };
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
