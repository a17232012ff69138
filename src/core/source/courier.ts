/** What the window needs from whatever carries its events through a flow. */
import type { Message } from './feed.js';
import type { Publications } from './publications.js';

/**
 * Where an unfinished event is.
 *
 * - `working`: a node is, or may be, acting on it. Later events of its record wait.
 * - `queued`: in an output that keeps order.
 * - `collecting`: in a node that waits for more events, such as Join.
 * - `lingering`: probably finished, in a node that cannot say so. It leaves the window, and the position stays behind.
 */
export type Phase = 'working' | 'queued' | 'collecting' | 'lingering';

export interface Failure {
  /** A sentence that names the node. */
  message: string;
  /** The node that a repeat has to pass before it counts as through. */
  nodeId: string | undefined;
}

/** The window's side of one try of an event. */
export interface Progress {
  readonly tries: number;
  /** Its sender waits for the outcome, and not for long. */
  readonly awaited: boolean;
  /** The nodes that it is sent again for. It is not through until it reaches those that have a failure. */
  readonly mustPass: ReadonlyMap<string, Failure | undefined> | undefined;
  /** The last try, if it was superseded. */
  readonly superseded: Journey | undefined;
  readonly publications: Publications;
  moved(phase: Phase): void;
  /** The event must go again once this try has ended. Without a failure, as after a deploy, it goes without a wait. */
  setBack(failure?: Failure, stoppedAt?: string): void;
  /** A node has done its work on the event. */
  passed(nodeId: string, company: Company, journey: Journey): void;
  /** No node is working on it any more. */
  ended(): void;
}

/** The events that travel in one message. */
export interface Company {
  carries(journey: Journey | undefined): boolean;
}

export interface Holder {
  label: string;
  /** How many messages the node waits for, where that is fixed. */
  waitsFor: number | undefined;
}

/** The flow's side of one try of an event. */
export interface Journey {
  /** Nothing is reported afterwards. */
  abandon(): void;
  /** Its messages may still leave a Join, so the next try takes it over: that one is not over while these move. */
  supersede(): void;
  holder(): Holder | undefined;
}

export interface Courier {
  /** Why nothing can be sent now, if so. */
  blocked(): 'deploying' | 'not wired' | undefined;
  /** Reports to `progress` later, never during the call. */
  send(message: Message, progress: Progress): Journey;
}
