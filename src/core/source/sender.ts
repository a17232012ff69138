/** What the window needs from whatever carries its events through a flow, and what it is told in return. */
import type { Attempt, Failure, State } from './attempt.js';
import type { SourceEvent } from './reader.js';

export interface Holder {
  nodeId: string;
  label: string;
  /** How many messages the node waits for, where that is fixed. */
  waitsFor: number | undefined;
}

/** The window's side. Nothing is reported during a call to the sender. */
export interface Progress {
  /** Names the source in the tokens of its messages. */
  readonly consumerId: string;
  readonly maxInFlight: number;
  /** False while the source is paused, or has lost its lease. */
  readonly isOpen: boolean;
  moved(attempt: Attempt, state: State): void;
  failed(attempt: Attempt, failure: Failure): void;
  /** A message of the attempt that had waited is given to its node. If `late`, later events of its record may be ahead. */
  handed(attempt: Attempt, nodeId: string, late: boolean): void;
  /** Whether another event of its record is in the flow. */
  sharesRecord(attempt: Attempt): boolean;
  /** A new attempt for a message whose event seemed finished. */
  revive(event: SourceEvent): Attempt;
  /** A failing node is being probed. One event may enter a full window, to show whether others fail too. */
  probing(): void;
  /** Loads the stored attempts that are unconfirmed at a node, since that has changed. */
  recall(nodeId: string): void;
}

export interface Sender {
  /** Why nothing can be sent now, if so. */
  blocked(): 'deploying' | 'not wired' | undefined;
  /** Why no new event should be sent, though those in the flow go on. */
  overload(): string | undefined;
  /** A sentence about a node whose answer is overdue. */
  silence(): string | undefined;

  open(progress: Progress): void;
  /** Sends the event, or resumes it where `attempt.flow` says. */
  send(attempt: Attempt): void;
  /** After a deploy: goes on following a stored attempt whose messages are still in the flow. False if there are none. */
  adopt(attempt: Attempt): boolean;
  /** No further attempt will be adopted. */
  forgetUnadopted(): void;
  /** JSON data from which `send` can resume the attempt: at its nodes if `inPlace`, or else from the source. */
  flowOf(attempt: Attempt, inPlace: boolean): unknown;
  holderOf(attempt: Attempt): Holder | undefined;
  /** Whether the attempt can be withdrawn now and resumed later, with nothing repeated. */
  isAtRest(attempt: Attempt): boolean;
  /** Stops following the attempt, and drops its waiting messages. */
  withdraw(attempt: Attempt): void;
  /** Tries waiting messages now: those of one attempt, or else all that are not parked. */
  retry(attempt?: Attempt): void;
  /** When a node next gets one of the messages that it has failed. */
  nextTryAt(nodeId: string): number | undefined;
  /** Resolves when the nodes that a deploy is stopping have finished what they can. */
  drained(): Promise<void>;
  /** Stops reporting. With `adoptable`, the node's next life may adopt what is in the flow. */
  close(adoptable: boolean): void;
}
