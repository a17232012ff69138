import { setTimeout as sleep } from 'node:timers/promises';
import { ConnectionFault } from '../../../core/faults.js';
import type { Inbox } from '../inbox.js';
import type { Org } from '../../org.js';
import { malformedReply } from '../../rest/rest-fault.js';
import type { ReplayFrom } from '../transport.js';
import { pubsubOf, type Subscription } from './client.js';
import { Credit, mostBytes, type CreditEstimate } from './credit.js';
import { streamEnded, tooMuchCredit } from './errors.js';
import type { FetchResponse } from './proto.js';
import { replayIdOf, startOf } from './replay-id.js';
import { ResponseBatch, type Destination } from './raw-batch.js';

/** One Subscribe stream. */
export class Subscriber {
  private readonly credit: Credit;
  private stream: Subscription | undefined;
  private watchdog: NodeJS.Timeout | undefined;
  private announced = false;
  private held = false;
  /** Received, and not handed over yet. */
  private queued = 0;

  constructor(
    private readonly org: Org,
    private readonly to: Destination,
    private readonly inbox: Inbox,
    private readonly estimate: CreditEstimate,
  ) {
    this.credit = new Credit(estimate);
    inbox.onProgress = () => this.askForMore();
  }

  /** Rejects when the stream ends, however it does. */
  async receive(from: ReplayFrom): Promise<void> {
    const { channel, receiver } = this.to;
    const start = startOf(from);
    const stream = await pubsubOf(this.org).subscribe(channel.name, this.onResponse, this.inbox.receiving);
    this.stream = stream;
    this.watchdog = setTimeout(this.onSilence, this.org.timings.pubsubSilenceMs);
    try {
      // Only a request fixes the start, and it must ask for at least one event.
      stream.request({ ...start, numRequested: this.credit.take(receiver.mostAhead) });
      this.confirm().catch((error: unknown) => this.announced || stream.cancel(error));
      await stream.ended;
    } catch (error) {
      const code = error instanceof ConnectionFault ? error.code : undefined;
      if (code === tooMuchCredit) this.estimate.mayAskAhead = false;
      // Salesforce ends a stream that has had no credit for a minute.
      if (code === streamEnded && this.credit.starved) this.inbox.letGo();
      throw error;
    } finally {
      clearTimeout(this.watchdog);
      this.stream = undefined;
    }
  }

  /**
   * Pub/Sub does not acknowledge a subscription, and its first response can be minutes away. A call that follows the
   * request on the same connection proves token and topic, and as long again lets the slower stream refuse its start.
   */
  private async confirm(): Promise<void> {
    const signal = this.inbox.receiving;
    const startedAt = performance.now();
    await pubsubOf(this.org).getTopic(this.to.channel.name, signal);
    await sleep(performance.now() - startedAt, undefined, { signal });
    this.announce();
  }

  private announce(): void {
    if (this.announced) return;
    this.announced = true;
    this.to.receiver.subscribed();
  }

  private readonly onResponse = ({ events, latestReplayId, pendingNumRequested }: FetchResponse): void => {
    if (events.some(({ replayId }) => replayId.length === 0)) throw malformedReply('a Pub/Sub subscription');
    this.watchdog?.refresh();
    this.announce();
    const batch = new ResponseBatch(events, this.to, () => (this.queued -= events.length));
    this.credit.received(events.length, batch.bytes, pendingNumRequested);
    this.queued += events.length;
    if (events.length > 0) {
      this.inbox.add(batch);
    } else if (latestReplayId.length > 0) {
      this.inbox.add({ bytes: 0, handOver: () => (this.to.receiver.keepalive(replayIdOf(latestReplayId)), 0) });
    }
    this.askForMore();
  };

  private askForMore(): void {
    if (!this.stream) return;
    // Credit cannot be taken back, so events that are suddenly far larger than those before are left unread.
    const held = this.inbox.bytes > mostBytes;
    if (held !== this.held) {
      this.stream.hold((this.held = held));
      this.watchdog?.refresh();
    }
    if (held) return;
    const { starved } = this.credit;
    const numRequested = this.credit.take(this.to.receiver.mostAhead - this.queued, pubsubOf(this.org).throttled);
    if (numRequested > 0) {
      // A stream without credit owes no keepalive, so its silence counts from here.
      if (starved) this.watchdog?.refresh();
      this.stream.request({ numRequested });
    }
  }

  private readonly onSilence = (): void => {
    if (this.held) return;
    if (this.credit.starved) return this.inbox.letGo();
    const seconds = this.org.timings.pubsubSilenceMs / 1000;
    const message = `Pub/Sub sent nothing on ${this.to.channel.name} for ${seconds} s, not even a keepalive.`;
    this.stream?.cancel(new ConnectionFault(message, { code: 'PUBSUB_SILENT', pace: 'now' }));
    pubsubOf(this.org).reset();
  };
}
