import type { Position } from './source/feed.js';

/** How a source or output is doing: the one input of its status and of its row in the sidebar. */
export interface Health {
  /** `ok` is green, `waiting` yellow, `failing` red and `idle` grey. */
  level: 'ok' | 'waiting' | 'failing' | 'idle';
  /** One or two words, such as "subscribed", "connecting", "standby", "paused", "not wired" or "retrying". */
  state: string;
  /** The transport, the failing node or the cause. */
  detail?: string;
  /** Events finished or published since the node started. */
  total: number;
  inFlight: number;
  /** The age of the oldest event that is not finished or published; 0 if there is none. */
  lagMs?: number;
  lastError?: { message: string; time: number };
  /** Sources only. */
  paused?: boolean;
  /** Sources only: the newest position with everything before it finished. */
  position?: Position;
  /** Sources only: when the service may stop honouring that position, in epoch milliseconds. */
  positionExpiresAt?: number;
}
