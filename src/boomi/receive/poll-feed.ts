import { setTimeout as sleep } from 'node:timers/promises';
import { asConnectionFault } from '../../core/faults.js';
import type { Feed, Sink, SourceEvent, StreamName } from '../../core/source/feed.js';
import type { HttpReply } from '../../net/reply.js';
import type { Environment } from '../environment.js';
import { nameIn, pathOf } from '../topic-url.js';
import { messagesIn, type ConsumeReply } from './consume-reply.js';
import { messageFrom, propertiesInHeaders } from './received.js';
import type { Spool, SpoolPosition } from './spool.js';

const mostMessagesPerPoll = 100;
/** Short, because a deploy must wait for the poll under way. */
const pollWaitMs = 2000;
/** Within the 15 s that Node-RED gives a node to close. */
const pollTimeoutMs = 12_000;
/** A full batch of the largest messages. */
const mostReplyBytes = 530_000_000;
/** A longer reply is saved before it is even parsed. */
const longestIdleReply = 64_000;

/** REST consume. Boomi forgets a message as it delivers it, so each reply goes to the spool, and the flow reads that. */
export class PollFeed implements Feed<SpoolPosition> {
  readonly topic: string;
  readonly subscription: string;
  /** Whether to use the URL for many messages, which is less well attested than the one for a single message. */
  private batch = true;
  private previousBody: Buffer | undefined;

  constructor(
    private readonly environment: Environment,
    private readonly spool: Spool,
    names: { topic: string; subscription: string },
  ) {
    this.topic = nameIn(names.topic, 'topic', environment.address);
    this.subscription = nameIn(names.subscription, 'subscription', environment.address);
  }

  identify(): Promise<StreamName> {
    const { account, environmentId } = this.environment.address;
    return Promise.resolve({ owner: `${account}/${environmentId}`, channel: `${this.topic}/${this.subscription}` });
  }

  /** On abort it still waits for the poll under way: cutting that short would lose its messages. */
  async run(from: SpoolPosition | undefined, sink: Sink<SpoolPosition>, signal: AbortSignal): Promise<void> {
    let next = { reply: from?.reply ?? 0, index: from?.index ?? 0 };
    while (!signal.aborted) {
      if (sink.room() === 0) await sink.waitForRoom(signal);
      const spooled = await this.spool.read(next.reply);
      if (spooled) {
        this.deliver(spooled.number, spooled.reply, spooled.number === next.reply ? next.index : 0, sink);
        next = { reply: spooled.number + 1, index: 0 };
        continue;
      }
      await this.spool.flush();
      const room = sink.room();
      if (room > 0) await this.poll(Math.min(room, mostMessagesPerPoll), sink, signal);
    }
  }

  private async poll(count: number, sink: Sink<SpoolPosition>, signal: AbortSignal): Promise<void> {
    const started = performance.now();
    const { headers, body } = await this.consume(count, sink);
    const reply = {
      batch: this.batch,
      time: Date.now(),
      contentType: String(headers['content-type'] ?? ''),
      properties: propertiesInHeaders(Object.entries(headers)),
      body,
    };
    const small = body.length <= longestIdleReply ? messagesIn(reply) : undefined;
    if (small?.length !== 0) {
      this.spool.add(reply);
      await this.spool.flush();
    }
    sink.subscribed('poll');
    // A server that does not hold polls, or something else that answers in Boomi's place, must not be asked flat out.
    const repeats = this.previousBody?.equals(body);
    this.previousBody = small && body;
    if (small?.every(({ boomi }) => boomi.unrecognised && repeats)) {
      const leastIntervalMs = 4 * this.environment.timings.retryFirstMs;
      await sleep(Math.max(0, started + leastIntervalMs - performance.now()), undefined, { signal });
    }
  }

  private async consume(count: number, sink: Sink<SpoolPosition>): Promise<HttpReply> {
    let reply = await this.request(count, sink);
    if (reply.status === 404 || reply.status === 405) {
      this.batch = !this.batch;
      reply = await this.request(count, sink);
      if (reply.status >= 300) this.batch = true;
    }
    if (reply.status < 300) return reply;
    const subject = `REST consume for subscription "${this.subscription}" of topic "${this.topic}"`;
    throw this.environment.refusal(reply, 'consume', subject);
  }

  private async request(count: number, sink: Sink<SpoolPosition>): Promise<HttpReply> {
    const { environment, batch } = this;
    const path = pathOf(environment.address, batch ? 'consume-batch' : 'consume', this.topic, this.subscription);
    try {
      return await environment.request({
        method: 'GET',
        path: `${path}?${batch ? `max_messages=${count}&` : ''}timeout_ms=${pollWaitMs}`,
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

  private deliver(number: number, reply: ConsumeReply, start: number, sink: Sink<SpoolPosition>): void {
    const { topic, subscription } = this;
    const messages = messagesIn(reply);
    const before = (index: number): SpoolPosition => ({
      transport: 'poll',
      time: reply.time,
      ...(index < messages.length ? { reply: number, index } : { reply: number + 1, index: 0 }),
    });
    const bytes = Math.ceil(reply.body.length / messages.length);
    const events = messages.map((received, index): SourceEvent<SpoolPosition> => {
      const position = before(index + 1);
      return {
        key: undefined,
        bytes,
        joinsPrevious: false,
        message: (redelivered) => messageFrom(received, { topic, subscription, ...(redelivered && { redelivered }) }),
        position: () => position,
      };
    });
    if (start < events.length) sink.push(events.slice(start));
    else sink.advance(before(messages.length));
  }
}
