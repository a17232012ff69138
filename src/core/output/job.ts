import type { ContentFault } from '../faults.js';
import type { Tracked } from '../source/tracked.js';
import type { Item, Receipt } from './publisher.js';

/** What became of one message. */
export interface Result {
  /** One for each of its events; undefined where the service never took or refused it. */
  readonly outcomes: readonly (Receipt | ContentFault | undefined)[];
  /** The message's events, if it had a list of them. */
  readonly list: readonly unknown[] | undefined;
  /** Why the output gave up: no fault of the content. */
  readonly error: Error | undefined;
  /** Its source no longer wants it published, and has either skipped the event or will read it again. */
  readonly withdrawn: boolean;
}

/** One message on its way. */
export interface Job extends Result {
  outcomes: (Receipt | ContentFault | undefined)[];
  list: readonly unknown[] | undefined;
  error: Error | undefined;
  withdrawn: boolean;
  readonly tracked: Tracked | undefined;
  readonly arrived: number;
  /** How many of its events are queued or under way. */
  open: number;
  readonly settle: (result: Result) => void;
}

/** One queued event: a link in its lane's list. */
export interface Entry<I extends Item> {
  readonly job: Job;
  readonly index: number;
  readonly item: I;
  next: Entry<I> | undefined;
}
