import { setTimeout as sleep } from 'node:timers/promises';
import { asConnectionFault } from '../../core/faults.js';
import { storeMessage, type Message } from '../../core/message.js';
import type { Position } from '../../core/position.js';
import type { Feed, Sink } from '../../core/source/feed.js';
import type { HttpReply } from '../../net/reply.js';
import type { Environment } from '../environment.js';
import { nameIn, pathOf } from '../topic-url.js';
import { messagesIn } from './consume-reply.js';
import { deleteSpool, spooledReplies, spoolFolder } from './format-1-spool.js';
import { messageFrom, propertiesInHeaders, type Received } from './received.js';

interface PollPosition extends Position {
  /** During the import of a spool of format 1: the last reply that is in the journal. */
  imported?: number;
}

type PollSink = Sink<PollPosition, Message>;

const mostMessagesPerPoll = 100;
/** Short, because a deploy must wait for the poll under way. */
const pollWaitMs = 2000;
/** Within the 15 s that Node-RED gives a node to close. */
const pollTimeoutMs = 12_000;
/** A full batch of the largest messages. */
const mostReplyBytes = 530_000_000;
/** A longer reply is not compared with the next. */
const longestIdleReply = 64_000;

/** REST consume. Boomi forgets a message as it delivers it, so no poll leaves until the last reply is in the journal. */
export class PollFeed implements Feed<PollPosition, Message> {
  readonly topic: string;
  readonly subscription: string;
  readonly name: { owner: string; channel: string };
  /** Whether to use the URL for many messages, which is less well attested than the one for a single message. */
  private batch = true;
  private previousBody: Buffer | undefined;
  /** The last reply, until it is known to be durable. */
  private unsaved: { entries: Message[]; bytes: number; position: PollPosition } | undefined;

  /** @param spools Where the first release kept its spools, if this Node-RED has such a place. */
  constructor(
    private readonly environment: Environment,
    names: { topic: string; subscription: string },
    private readonly spools: string | undefined,
  ) {
    const { address } = environment;
    this.topic = nameIn(names.topic, 'topic', address);
    this.subscription = nameIn(names.subscription, 'subscription', address);
    this.name = { owner: `${address.account}/${address.environmentId}`, channel: `${this.topic}/${this.subscription}` };
  }

  /** On abort it still waits for the poll under way: cutting that short would lose its messages. */
  async run(from: PollPosition, sink: PollSink, signal: AbortSignal): Promise<void> {
    const { unsaved } = this;
    // The journal has lost it, along with its lease.
    if (unsaved && unsaved.position.time > from.time) sink.append(unsaved.entries, unsaved.bytes, unsaved.position);
    await sink.flush();
    await this.importSpool(from, sink);
    while (!signal.aborted) {
      await sink.ready(signal);
      await this.poll(sink, signal);
    }
  }

  private async importSpool({ imported }: PollPosition, sink: PollSink): Promise<void> {
    if (this.spools === undefined) return;
    const folder = spoolFolder(this.spools, `${this.name.owner}/${this.name.channel}`);
    for await (const { number, time, bytes, messages } of spooledReplies(folder, imported)) {
      sink.append(this.entriesOf(messages), bytes, { transport: 'poll', time, imported: (imported = number) });
      await sink.flush();
    }
    await deleteSpool(folder);
    if (imported !== undefined) sink.append([], 0, { transport: 'poll', time: Date.now() });
  }

  private async poll(sink: PollSink, signal: AbortSignal): Promise<void> {
    const started = performance.now();
    const { headers, body } = await this.consume(sink);
    const [time, contentType] = [Date.now(), String(headers['content-type'] ?? '')];
    const properties = propertiesInHeaders(Object.entries(headers));
    const messages = messagesIn({ batch: this.batch, time, contentType, properties, body });
    if (messages.length > 0) {
      const position = { transport: 'poll', time: Math.max(time, (this.unsaved?.position.time ?? 0) + 1) };
      this.unsaved = { entries: this.entriesOf(messages), bytes: body.length, position };
      sink.append(this.unsaved.entries, body.length, position);
      await sink.flush();
      this.unsaved.entries = [];
    }
    sink.subscribed('poll');
    // A server that does not hold polls, or something else that answers in Boomi's place, must not be asked flat out.
    const repeats = this.previousBody?.equals(body);
    this.previousBody = body.length <= longestIdleReply ? body : undefined;
    if (messages.every(({ boomi }) => boomi.unrecognised && repeats)) {
      const leastIntervalMs = 4 * this.environment.timings.retryFirstMs;
      await sleep(Math.max(0, started + leastIntervalMs - performance.now()), undefined, { signal });
    }
  }

  private entriesOf(messages: Received[]): Message[] {
    const { topic, subscription } = this;
    return messages.map((received) => storeMessage(messageFrom(received, { topic, subscription })).value);
  }

  private async consume(sink: PollSink): Promise<HttpReply> {
    let reply = await this.request(sink);
    if (reply.status === 404 || reply.status === 405) {
      this.batch = !this.batch;
      reply = await this.request(sink);
      if (reply.status >= 300) this.batch = true;
    }
    if (reply.status < 300) return reply;
    const subject = `REST consume for subscription "${this.subscription}" of topic "${this.topic}"`;
    throw this.environment.refusal(reply, 'consume', subject);
  }

  private async request(sink: PollSink): Promise<HttpReply> {
    const { environment, batch } = this;
    const path = pathOf(environment.address, batch ? 'consume-batch' : 'consume', this.topic, this.subscription);
    try {
      return await environment.request({
        method: 'GET',
        path: `${path}?${batch ? `max_messages=${mostMessagesPerPoll}&` : ''}timeout_ms=${pollWaitMs}`,
        headers: { accept: 'application/json' },
        timeoutMs: pollTimeoutMs,
        maxBytes: mostReplyBytes,
      });
    } catch (error) {
      if (['CONNECTION_BROKE', 'TIMEOUT', 'REPLY_TOO_LARGE'].includes(asConnectionFault(error).code)) {
        const message = 'The reply to a poll was lost. Boomi does not deliver again any messages that were in it.';
        sink.notice({ type: 'gap', message, warning: true });
      }
      throw error;
    }
  }
}
