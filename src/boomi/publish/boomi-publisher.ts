import { types } from 'node:util';
import { ConnectionFault, ContentFault } from '../../core/faults.js';
import type { Message } from '../../core/message.js';
import type { BatchLimits, Item, Publisher, Receipt } from '../../core/output/publisher.js';
import { toText, tooLarge } from '../../core/output/serialise.js';
import { jsonOf, type HttpReply } from '../../net/reply.js';
import type { Environment } from '../environment.js';
import { fieldsOf } from '../fields.js';
import { blamesSetting, isWebPage } from '../refusals.js';
import { nameIn, pathOf } from '../topic-url.js';
import { contentTypeOf } from './content-type.js';
import { asHeaders, propertiesOfMessage, readProperties, type Properties } from './properties.js';

/** Boomi says 5 MB and 10 MB without defining a megabyte; these are the smaller readings. */
const mostMessageBytes = 5_000_000;
/** Less room for the headers and the wrapper. */
const mostRequestBytes = 10_000_000 - 16_000;
/** Boomi states no limit. This one keeps a request short enough to be answered in time. */
const mostMessagesPerRequest = 1000;
const jsonHeaders = { 'content-type': 'application/json' };

export interface BoomiItem extends Item {
  /** Its element of `messages`, as JSON. */
  readonly content: string;
  /** Set for the single-message URL. */
  readonly single?: { body: string; headers: Record<string, string> };
}

export interface PublishSettings {
  mode: 'multi' | 'single';
  /** For single-message mode; '' chooses by the payload. */
  contentType: string;
}

export class BoomiPublisher implements Publisher<BoomiItem> {
  readonly listProperty = 'messages';
  /** How many messages still go one to a request, after a reply that did not account for all of its batch. */
  private loneMessagesLeft = 0;
  private miscountsInARow = 0;
  private hasPublished = false;

  constructor(
    private readonly environment: Environment,
    private readonly settings: PublishSettings,
  ) {}

  destination(name: string): string {
    return nameIn(name, 'topic', this.environment.address);
  }

  list({ messages, payload }: Message): readonly unknown[] | undefined {
    if (messages === undefined || messages === null) return undefined;
    // Sending the payload could leak what a filter took out, and sending nothing could lose it.
    if (Array.isArray(messages) && messages.length === 0 && payload !== undefined && payload !== null) {
      throw new ContentFault(
        'msg.messages is empty, but there is a msg.payload. Delete msg.messages to publish the payload, or msg.payload to publish nothing.',
        'BAD_MESSAGES',
        'messages',
      );
    }
    if (Array.isArray(messages)) return messages as unknown[];
    throw new ContentFault('msg.messages must be an array of { payload, properties }.', 'BAD_MESSAGES', 'messages');
  }

  item(msg: Message): BoomiItem {
    return this.itemOf(msg.payload, propertiesOfMessage(msg, mostMessageBytes));
  }

  listedItem(element: unknown, _topic: string, msg: Message): BoomiItem {
    const { payload, properties } = fieldsOf(element);
    if (payload === undefined) {
      throw new ContentFault('Each element of msg.messages must be { payload, properties }.', 'NO_PAYLOAD', 'payload');
    }
    const inherits = properties === undefined || properties === null;
    return this.itemOf(
      payload,
      inherits ? propertiesOfMessage(msg, mostMessageBytes) : readProperties(properties, mostMessageBytes),
    );
  }

  limits(): BatchLimits {
    const alone = this.settings.mode === 'single' || this.loneMessagesLeft > 0;
    return { count: alone ? 1 : mostMessagesPerRequest, bytes: mostRequestBytes };
  }

  async publish(topic: string, items: readonly BoomiItem[], signal: AbortSignal): Promise<Receipt[]> {
    const { environment } = this;
    await environment.platform?.requireSubscription(topic, signal);
    const single = items[0]?.single;
    const body = single?.body ?? `{"messages":[${items.map((item) => item.content).join(',')}]}`;
    const reply = await environment.request({
      method: 'POST',
      path: pathOf(environment.address, single ? 'single' : 'multi', topic),
      headers: single?.headers ?? jsonHeaders,
      body,
      signal,
    });
    if (reply.status >= 300) throw this.refusal(reply, topic, body, single !== undefined);
    const ids = this.idsIn(reply, items.length);
    this.hasPublished = true;
    return ids.map((messageId) => ({ topic, messageId }));
  }

  private itemOf(payload: unknown, properties: Properties): BoomiItem {
    const body = toText(payload, mostMessageBytes);
    const content = JSON.stringify({ payload: body, properties: Object.fromEntries(properties) });
    const bytes = Buffer.byteLength(content) + ','.length;
    if (bytes > mostMessageBytes && Buffer.byteLength(body + properties.flat().join('')) > mostMessageBytes) {
      throw tooLarge(mostMessageBytes);
    }

    if (this.settings.mode === 'single') {
      const serialised = typeof payload !== 'string' && !types.isUint8Array(payload);
      const contentType = contentTypeOf(body, serialised, this.settings.contentType);
      const headers = asHeaders(properties);
      // Properties that headers would change go by the other URL, which gives Boomi the same payload.
      if (headers) return { content, bytes, single: { body, headers: { ...headers, 'content-type': contentType } } };
    }
    if (bytes <= mostRequestBytes) return { content, bytes };
    throw new ContentFault(
      "Escaped as JSON, the event is larger than Boomi's limit for a request. Single-message mode escapes nothing.",
      'TOO_LARGE',
    );
  }

  private refusal(reply: HttpReply, topic: string, sent: string, single: boolean): Error {
    const said = this.environment.describe(reply);
    if (reply.status === 413) return new ContentFault(`Boomi refused the event as too large (${said}).`, 'TOO_LARGE');
    const blamesContent = reply.status === 400 || reply.status === 422 || (single && reply.status === 415);
    if (blamesContent && !blamesSetting(said, sent) && (this.hasPublished || !isWebPage(reply))) {
      return new ContentFault(`Boomi refused the event (${said}).`, 'REFUSED');
    }
    return this.environment.refusal(reply, 'produce', `topic "${topic}"`);
  }

  private idsIn(reply: HttpReply, count: number): (string | null)[] {
    const { status, messageIds } = fieldsOf(jsonOf(reply));
    if (typeof status !== 'string' || status.toLowerCase() !== 'success') {
      const message = `Boomi's reply did not confirm the publish (${this.environment.describe(reply)}).`;
      throw new ConnectionFault(message, { code: 'UNCONFIRMED', pace: 'soon' });
    }
    const ids = typeof messageIds === 'string' ? (messageIds.match(/[^,\s]+/g) ?? []) : [];
    if (count === 1) {
      this.loneMessagesLeft = Math.max(0, this.loneMessagesLeft - 1);
      return [ids[0] ?? null];
    }
    if (ids.length === count) {
      this.miscountsInARow = 0;
      return ids;
    }
    // Nothing says which were stored. Alone, each gets its own answer; and if this keeps happening, so do ever more.
    this.loneMessagesLeft = count * 10 ** this.miscountsInARow++;
    throw new ConnectionFault(
      `Boomi gave ${ids.length} ids for ${count} messages. They go again one by one, so some may arrive twice.`,
      { code: 'IDS_MISCOUNTED', pace: 'now' },
    );
  }
}
