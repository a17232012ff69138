import type { ConnectionFault, ContentFault } from '../faults.js';
import type { Item, Receipt } from './publisher.js';

/** An output's view of the source event that a message belongs to. */
export interface Tracked {
  /** `observed` once the event is acknowledged elsewhere, so that the message is on its own; `withdrawn` if it is given up. */
  standing(): 'tracked' | 'observed' | 'withdrawn';
  /** Whether it can be acknowledged elsewhere. */
  readonly mayEndEarly: boolean;
  /** Keeps what the service has answered with the event. */
  published(receipts: readonly Receipt[]): void;
}

/** Who wants a message published: its source, or the outbox. */
export interface Owner {
  isWithdrawn(): boolean;
  /** If set, it is called when the message has failed for `retryMs`, and the message gets several tries before that. */
  onOverdue?: ((fault: ConnectionFault) => void) | undefined;
}

/** What became of one message. */
export interface Result {
  /** One for each of its events; undefined where the service never took or refused it. */
  readonly outcomes: readonly (Receipt | ContentFault | undefined)[];
  /** The message's events, if it had a list of them. */
  readonly list: readonly unknown[] | undefined;
  /** Why the output gave up: no fault of the content. */
  readonly error: Error | undefined;
  /** Its owner no longer wants it published. */
  readonly withdrawn: boolean;
}

/** One message on its way. */
export interface Job extends Result {
  outcomes: (Receipt | ContentFault | undefined)[];
  list: readonly unknown[] | undefined;
  error: Error | undefined;
  withdrawn: boolean;
  readonly owner: Owner;
  readonly arrived: number;
  /** How many of its events are queued or under way. */
  open: number;
  readonly settle: (result: Result) => void;
}

/** One queued event: a link in its lane's list. */
export interface Queued<I extends Item> {
  readonly job: Job;
  readonly index: number;
  readonly item: I;
  next: Queued<I> | undefined;
}
