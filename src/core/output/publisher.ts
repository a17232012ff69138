/** What a service must provide to be published to. The output core does everything else. */
import type { ConnectionFault, ContentFault } from '../faults.js';
import type { Message } from '../message.js';

/** One event, copied out of its message on arrival. The same object comes back on each retry, so it can keep an id. */
export interface Item {
  /** What it adds to a request, and counts for in the queue. */
  readonly bytes: number;
}

/** The service's ids for one event, as plain data. It becomes `msg.published`, or one element of it. */
export type Receipt = Readonly<Record<string, unknown>>;

/** After a ConnectionFault the item goes again with back-off. `undefined` means not tried: it goes next, at once. */
export type Outcome = Receipt | ContentFault | ConnectionFault | undefined;

export interface BatchLimits {
  count: number;
  /** An item larger than this goes alone. */
  bytes: number;
}

/** Any error thrown while reading a message is a fault in its content. */
export interface Publisher<I extends Item = Item> {
  /** Shown in the status while nothing fails, such as the transport in use. */
  readonly detail?: string | undefined;

  /** The one spelling of a channel or topic, since order is kept per spelling. Throws if it cannot be one. */
  destination(name: string): string;

  /** The message property that can hold several events. A rejected message has only the failed ones there. */
  readonly listProperty: string;
  /** The events of a message that has several; undefined if it is one event. */
  list(msg: Message, destination: string): readonly unknown[] | undefined;
  item(msg: Message, destination: string): I;
  listedItem(element: unknown, destination: string, msg: Message): I;

  limits(destination: string): BatchLimits;
  /**
   * Prepares and sends one batch, and gives an outcome for each item, in order. There is one call at a time for a
   * destination. Rejecting with a ContentFault says that the service took nothing and did not name the guilty item:
   * smaller batches then find it. Any other rejection is a fault of the connection.
   */
  publish(destination: string, items: readonly I[], signal: AbortSignal): Promise<readonly Outcome[]>;
}
