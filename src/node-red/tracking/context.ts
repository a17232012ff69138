import type { Timings } from '../../core/timings.js';
import type { FlowMessage, Runtime } from '../compat.js';
import type { EventGroup } from './hold.js';
import type { TokenIndex } from './token-index.js';
import type { Wiring } from './wiring.js';

/** What the parts of tracking share. */
export interface Context {
  readonly runtime: Runtime;
  readonly index: TokenIndex;
  readonly timings: Timings;
  readonly wiring: Wiring;
  /** From the moment that a deploy stops nodes until it has started them. */
  readonly deploying: boolean;
  /** Keeps a message that was sent to a node which is not running. */
  keepFor(nodeId: string, group: EventGroup, copy: FlowMessage): void;
  /** Some node has messages that can be given to it now. */
  resumeSoon(): void;
  /** A node that is closing counts as drained when this resolves. */
  draining(drained: Promise<unknown>): void;
  /** Has the sources load what they have stored as unconfirmed at a node. */
  recall(nodeId: string): void;
}
