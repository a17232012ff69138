/** The contract between the Salesforce feed and its two transports, CometD and Pub/Sub. */
import type { Message } from '../../core/message.js';
import type { Channel } from '../channel.js';

/** Where one event stands in its channel. */
export interface ReplayId {
  /** Exactly what the transport must send back: CometD's digits, or Pub/Sub's bytes in base64. */
  readonly token: string;
  /** As users see it in `msg.salesforce.replayId`. It tells ids apart too, and is cheaper to read than `token`. */
  readonly shown: string;
}

/** Why a change event cannot be passed on as it is. */
export type Incomplete =
  /** Some field holds a text diff in place of its value. */
  | 'diff'
  /** A `GAP_*` event that names its records. */
  | 'gap'
  /** `GAP_OVERFLOW` or a wildcard id: any record of the entity may have changed. */
  | 'overflow';

/** One event as Salesforce sent it. */
export interface WireEvent {
  readonly replayId: ReplayId;
  /** `commitTimestamp` or `createdDate`, in epoch milliseconds; 0 if unreadable. The same on every delivery. */
  readonly time: number;
  /** About how much memory it keeps alive. */
  readonly bytes: number;
  /** Empty for platform and generic events, which give one message. Any other event gives one message per id. */
  readonly recordIds: readonly string[];
  /** Change events only. */
  readonly entity: string | undefined;
  /** As in the message. PushTopic and change events only. */
  readonly changeType: string | undefined;
  readonly incomplete: Incomplete | undefined;
  /**
   * The message in the design's shape for `recordIds[index]`: new on each call, sharing no object with an earlier one.
   * A field that arrived as a diff is absent from `payload`, though named in `changedFields`.
   */
  message(index: number): Message;
}

export interface UndecodableEvent {
  readonly replayId: ReplayId;
  readonly schemaId: string | undefined;
  readonly raw: Uint8Array;
  readonly reason: string;
}

/** A merged event gives a message for each of its records. */
export function messageCountOf({ recordIds }: WireEvent): number {
  return Math.max(1, recordIds.length);
}

/** The feed's side of one subscription. Calls must be made in channel order. */
export interface Receiver {
  /** Salesforce has accepted the subscription, as far as the transport can tell. Comes before any event. */
  subscribed(): void;
  events(events: readonly WireEvent[]): void;
  undecodable(event: UndecodableEvent): void;
  /** Nothing up to this id is left to deliver. */
  keepalive(replayId: ReplayId): void;
  /** Resolves when more events are wanted. Rejects on abort. */
  ready(signal: AbortSignal): Promise<void>;
  /** The most events to ask for ahead, where the transport can choose. */
  readonly mostAhead: number;
}

/** `after.token` came from this transport. `afterShown` is a number that a user typed. */
export type ReplayFrom = 'latest' | 'earliest' | { after: string } | { afterShown: string };

/** ConnectionFault codes that the feed acts on. It passes every other fault to the supervisor. */
export const replayIdRefused = 'REPLAY_ID_REFUSED';
export const pubsubUnreachable = 'PUBSUB_UNREACHABLE';

export interface Transport {
  readonly name: 'cometd' | 'pubsub';
  /**
   * One subscription, with no reconnecting. It renews a refused token and then rejects, like any other ending, with a
   * ConnectionFault. It resolves when it let go because the receiver was not ready for too long, having first handed over all
   * that it received. On abort it says goodbye to the server, leaves no timer or request, and settles quickly.
   */
  subscribe(channel: Channel, from: ReplayFrom, receiver: Receiver, signal: AbortSignal): Promise<void>;
}
