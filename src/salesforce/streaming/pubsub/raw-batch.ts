import { messageOf } from '../../../core/faults.js';
import type { RawBatch } from '../inbox.js';
import type { Channel } from '../../channel.js';
import type { Receiver, WireEvent } from '../transport.js';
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

  constructor(
    private readonly events: FetchResponse['events'],
    private readonly to: Destination,
    private readonly onHandedOver: () => void,
  ) {
    this.bytes = bytesOf(events);
  }

  async handOver(): Promise<void> {
    const { channel, receiver, decoders, signal } = this.to;
    for (const consumed of this.events) {
      const { id, schemaId, payload } = consumed.event ?? noContent;
      let decode = decoders.get(schemaId);
      if (!decode) {
        this.flush();
        decode = await decoders.load(schemaId, signal);
      }
      const replayId = replayIdOf(consumed.replayId);
      try {
        this.decoded.push(
          decode({ channel, replayId, eventId: id || undefined, bytes: payload.length + envelopeBytes }, payload),
        );
      } catch (error) {
        this.flush();
        receiver.undecodable({ replayId, schemaId: schemaId || undefined, raw: payload, reason: messageOf(error) });
      }
    }
    this.flush();
    this.bytes = 0;
    this.onHandedOver();
  }

  private flush(): void {
    const events = this.decoded;
    this.decoded = [];
    if (events.length > 0) this.to.receiver.events(events);
  }
}
