import { messageOf } from '../../../core/faults.js';
import { messagesPerTurn, type RawBatch } from '../inbox.js';
import type { Channel } from '../../channel.js';
import { messageCountOf, type Receiver, type WireEvent } from '../transport.js';
import type { Decoders } from './decoders.js';
import type { FetchResponse } from './proto.js';
import { replayIdOf } from './replay-id.js';

export interface Destination {
  readonly channel: Channel;
  readonly receiver: Receiver;
  readonly decoders: Decoders;
  readonly signal: AbortSignal;
}

const noContent = { id: '', schemaId: '', payload: Buffer.alloc(0) };
/** An event's ids and framing. */
const envelopeBytes = 100;

function bytesOf(events: FetchResponse['events']): number {
  let bytes = 0;
  for (const { event } of events) bytes += (event?.payload.length ?? 0) + envelopeBytes;
  return bytes;
}

/** The events of one FetchResponse. */
export class ResponseBatch implements RawBatch {
  bytes: number;
  private decoded: WireEvent[] = [];
  private next = 0;

  constructor(
    private readonly events: FetchResponse['events'],
    private readonly to: Destination,
    private readonly onHandedOver: () => void,
  ) {
    this.bytes = bytesOf(events);
  }

  async handOver(): Promise<number> {
    const { channel, receiver, decoders, signal } = this.to;
    let messages = 0;
    while (this.next < this.events.length && messages < messagesPerTurn) {
      const consumed = this.events[this.next++]!;
      const { id, schemaId, payload } = consumed.event ?? noContent;
      const bytes = payload.length + envelopeBytes;
      this.bytes -= bytes;
      let decode = decoders.get(schemaId);
      if (!decode) {
        this.flush();
        decode = await decoders.load(schemaId, signal);
      }
      const replayId = replayIdOf(consumed.replayId);
      try {
        const event = decode({ channel, replayId, eventId: id || undefined, bytes }, payload);
        this.decoded.push(event);
        messages += messageCountOf(event);
      } catch (error) {
        this.flush();
        receiver.undecodable({ replayId, schemaId: schemaId || undefined, raw: payload, reason: messageOf(error) });
      }
    }
    this.flush();
    if (this.bytes === 0) this.onHandedOver();
    return messages;
  }

  private flush(): void {
    const events = this.decoded;
    this.decoded = [];
    if (events.length > 0) this.to.receiver.events(events);
  }
}
