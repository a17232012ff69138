import { messageOf } from '../../../core/faults.js';
import type { RawBatch } from '../inbox.js';
import type { Channel } from '../../channel.js';
import { decodeJson, isObject, textOf, type EventData, type FieldType } from '../../decode/from-json.js';
import type { Envelope, Fields } from '../../decode/wire-events.js';
import { malformedReply } from '../../rest/rest-fault.js';
import { messageCountOf, type Receiver, type WireEvent } from '../transport.js';
import type { FieldTypes, TypeSource } from './field-types.js';
import { isReply, type MessageList } from './message-list.js';

export interface Destination {
  readonly channel: Channel;
  readonly receiver: Receiver;
  readonly types: FieldTypes;
  readonly signal: AbortSignal;
}

/** The events of one Bayeux response. */
export class ResponseBatch implements RawBatch {
  private decoded: WireEvent[] = [];
  private source: TypeSource = '';
  private lacksTypes = false;

  constructor(
    private readonly messages: MessageList,
    private readonly to: Destination,
  ) {}

  get bytes(): number {
    return this.messages.bytes;
  }

  async handOver(): Promise<number> {
    const { channel, types, signal } = this.to;
    const { messages, bytes } = this.messages.take();
    const bytesEach = Math.ceil(bytes / messages.length);
    let count = 0;
    try {
      for (const message of messages) {
        if (isReply(message)) continue;
        const data = this.dataOf(message);
        // CometD takes back what it shows.
        const shown = String(data.event.replayId);
        const replayId = { shown, token: shown };
        const envelope = { channel, replayId, eventId: textOf(data.event.EventUuid), bytes: bytesEach };
        this.source = channel.kind === 'pushTopic' ? channel : (textOf(data.schema) ?? '');
        this.lacksTypes = false;
        let event = this.decode(envelope, data);
        if (this.lacksTypes) {
          this.flush();
          await types.read(this.source, signal);
          event = this.decode(envelope, data);
        }
        if (typeof event === 'string') this.reportUndecodable(envelope, data, event);
        else this.decoded.push(event);
        count += typeof event === 'string' ? 1 : messageCountOf(event);
      }
    } finally {
      this.flush();
    }
    return count;
  }

  /** Without a replay id on this channel a message is no event of ours, and must not move the position. */
  private dataOf({ channel, data }: Fields): EventData {
    const { name } = this.to.channel;
    const isOurs = channel === name || textOf(channel)?.split('?')[0]?.toLowerCase() === name.toLowerCase();
    const replayId = isObject(data) && isObject(data.event) ? data.event.replayId : undefined;
    const isPlaced =
      typeof replayId === 'string' ? replayId !== '' : Number.isInteger(replayId) && Number(replayId) >= 0;
    if (isOurs && isPlaced) return data as EventData;
    throw malformedReply('a CometD request');
  }

  /** The event, or the reason why there is none. */
  private decode(envelope: Envelope, data: EventData): WireEvent | string {
    try {
      return decodeJson(envelope, data, this.typeOf);
    } catch (error) {
      return messageOf(error);
    }
  }

  private readonly typeOf = (field: string): FieldType | undefined => {
    const type = this.to.types.typeOf(this.source, field);
    if (type !== 'unread') return type;
    this.lacksTypes = true;
    return undefined;
  };

  private reportUndecodable({ replayId }: Envelope, data: EventData, reason: string): void {
    this.flush();
    this.to.receiver.undecodable({
      replayId,
      schemaId: textOf(data.schema),
      raw: Buffer.from(JSON.stringify(data)),
      reason,
    });
  }

  private flush(): void {
    const events = this.decoded;
    this.decoded = [];
    if (events.length > 0) this.to.receiver.events(events);
  }
}
