import type { Message, SourceEvent } from '../../core/source/feed.js';
import type { ReplayId, Transport, WireEvent } from './transport.js';
import { timeAfter, type Period } from './dates.js';
import type { StreamPosition } from './position.js';

export type Token = Pick<ReplayId, 'token'>;

/** What all events of one response share. */
export interface Arrival extends Period {
  readonly transport: Transport['name'];
  /** By `performance.now`. */
  readonly localTime: number;
}

/** One message of a received event. It is the only object that the feed makes per message. */
export class ChannelEvent implements SourceEvent<StreamPosition> {
  // `declare` keeps the fields from being written twice, first as undefined.
  declare readonly wire: WireEvent;
  declare readonly key: string | undefined;
  declare readonly bytes: number;
  declare readonly joinsPrevious: boolean;
  /** Whether another message is known to follow under the same replay id. */
  declare followed: boolean;
  declare readonly arrival: Arrival;
  declare private readonly index: number;
  declare private readonly head: WireEvent;
  declare private readonly count: number;
  declare private readonly after: Token | undefined;

  /** `wire` is number `count` of the events with the replay id of `head`, and `after` is the id before that one. */
  constructor(
    wire: WireEvent,
    index: number,
    head: WireEvent,
    count: number,
    after: Token | undefined,
    arrival: Arrival,
  ) {
    const records = wire.recordIds.length;
    this.wire = wire;
    this.key = records === 0 ? undefined : wire.recordIds[index];
    this.bytes = wire.bytes;
    this.joinsPrevious = index > 0 || count > 1;
    this.followed = index + 1 < records;
    this.index = index;
    this.head = head;
    this.count = count;
    this.after = after;
    this.arrival = arrival;
  }

  message(redelivered: boolean): Message {
    const message = this.wire.message(this.index);
    if (redelivered) (message.salesforce as Message).redelivered = true;
    return message;
  }

  position(): StreamPosition | undefined {
    return this.followed ? undefined : this.place();
  }

  /** The position after the whole of `wire`. */
  place(): StreamPosition {
    const { replayId, time } = this.head;
    return {
      transport: this.arrival.transport,
      time: timeAfter(time, this.arrival),
      replayId: replayId.shown,
      after: this.after?.token,
      last: { token: replayId.token, count: this.count, time },
    };
  }
}
