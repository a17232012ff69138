import type { Message } from '../message.js';
import type { Result, Tracked } from './job.js';

/** One message that has been given to the node, and the ways to answer for it. */
export interface Submission {
  readonly msg: Message;
  /** For a message of a source, whose event may be acknowledged while it waits here. */
  readonly tracked: Tracked | undefined;
  /** Sends the message on as its result says. Gives the error, if there is one and no output or setting deals with it. */
  report(result: Result): Error | undefined;
  /** Ends the node's work on it. With an error, it says whether the flow or a waiting caller has taken that over. */
  finish(error?: Error): boolean;
  /** Reports an error while the node keeps the message. Says the same. */
  warn(error: Error): boolean;
  /** The node no longer has this object, though it is neither published nor given up. */
  letGo(): void;
}
