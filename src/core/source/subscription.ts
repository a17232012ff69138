import { once } from 'node:events';
import { asConnectionFault, ConnectionFault } from '../faults.js';
import { connecting } from '../health.js';
import type { Position } from '../position.js';
import { Supervisor, untilAborted } from '../supervisor.js';
import type { Feed, Notice, Sink } from './feed.js';
import { StreamWriter } from './stream-writer.js';
import type { Stream, StreamStatus } from './stream.js';

/** A source that wants a stream to be filled. */
export interface Subscriber {
  /** Any subscriber's feed will do. The first one's is used. */
  feed: Feed;
  /** Ends the subscription for good once it holds for the stream's position. */
  isComplete?: ((position: Position) => boolean) | undefined;
  onNotice(notice: Notice): void;
  onFault(fault: ConnectionFault): void;
  /** Deliveries have served it that were made for another subscriber. */
  onShared(deliveries: number): void;
  /** Entries that it may have read were never written, and their numbers will be given to others. */
  onLost(fault: ConnectionFault): void;
}

/** Keeps one stream filled, on whichever instance holds its lease, whatever the flows behind its sources are doing. */
export class Subscription {
  private readonly subscribers: Subscriber[] = [];
  private readonly supervisor: Supervisor;
  private writer: StreamWriter | undefined;
  private link: StreamStatus = { ...connecting, downSince: Date.now() };
  private quietUntil = 0;
  private connection: Promise<unknown> = Promise.resolve();

  constructor(private readonly stream: Stream) {
    this.supervisor = new Supervisor({
      timings: stream.store.options.timings,
      connect: (signal) => {
        const connection = this.connect(signal);
        this.connection = connection.catch(() => undefined);
        return connection;
      },
      onFault: (fault) => this.subscribers.forEach((subscriber) => subscriber.onFault(fault)),
      onChange: this.showStatus,
    });
    stream.store.pruner.on('change', this.showStatus);
  }

  get isEmpty(): boolean {
    return this.subscribers.length === 0;
  }

  get nextTryAt(): number | undefined {
    return this.supervisor.nextTryAt;
  }

  add(subscriber: Subscriber): void {
    this.subscribers.push(subscriber);
  }

  /** Resolves when the subscriber's feed is no longer in use. */
  async remove(subscriber: Subscriber): Promise<void> {
    const index = this.subscribers.indexOf(subscriber);
    this.subscribers.splice(index, 1);
    if (this.isEmpty) return this.close();
    if (index > 0) return;
    const { connection } = this;
    this.supervisor.interrupt();
    await connection;
  }

  /** Cuts short the wait after a fault. */
  retryNow(): void {
    if (this.supervisor.failing) this.supervisor.interrupt();
  }

  private async close(): Promise<void> {
    this.stream.store.pruner.off('change', this.showStatus);
    await this.supervisor.stop();
    await this.writer?.flush().catch(() => undefined);
    await this.writer?.lease.release();
  }

  private async connect(signal: AbortSignal): Promise<void> {
    const { stream } = this;
    if (!this.writer || this.writer.lease.lapsed) await this.acquire(signal);
    await this.writer?.flush();
    const [subscriber] = this.subscribers;
    const position = stream.state.position!;
    if (!subscriber || subscriber.isComplete?.(position)) return untilAborted(signal);
    await this.ready(signal);
    try {
      await subscriber.feed.run(position, this.sinkFor(this.writer!, subscriber, signal), signal);
    } finally {
      this.link = { ...connecting, channel: this.link.channel, downSince: this.link.downSince ?? Date.now() };
      this.showStatus();
    }
  }

  private async acquire(signal: AbortSignal): Promise<void> {
    const { stream } = this;
    await this.writer?.lease.release();
    this.writer = stream.flush = undefined;
    // Another instance fills the stream, and this one learns of new entries by looking.
    const lease = await stream.store.leases.acquire(stream.id, signal, async () => {
      this.supervisor.recovered();
      this.link = { ...connecting, downSince: Date.now() };
      await stream.load();
    });
    try {
      await stream.load();
    } catch (error) {
      await lease.release();
      throw error;
    }
    const writer = (this.writer = new StreamWriter(stream, lease, (fault) => this.supervisor.interrupt(fault)));
    stream.flush = () => writer.flush();
    lease.lost.addEventListener('abort', () => {
      const fault = asConnectionFault(lease.lost.reason);
      this.supervisor.interrupt(fault);
      for (const subscriber of this.subscribers) subscriber.onLost(fault);
    });
    this.showStatus();
  }

  private sinkFor(writer: StreamWriter, subscriber: Subscriber, signal: AbortSignal): Sink {
    const setLink = (link: StreamStatus): void => {
      if (signal.aborted) return;
      this.link = link;
      this.showStatus();
    };
    return {
      subscribed: (detail, channel) => {
        if (!signal.aborted) this.supervisor.recovered();
        setLink({ ...this.link, level: 'ok', state: 'subscribed', detail, channel, downSince: undefined });
      },
      caughtUp: () => void (this.link.caughtUp || setLink({ ...this.link, caughtUp: true })),
      begin: (position) => {
        if (this.stream.state.head === 0) this.stream.state.origin = position;
        writer.append([], 0, position);
      },
      append: (entries, bytes, position) => {
        if (entries.length > 0) this.supervisor.worked();
        writer.append(entries, bytes, position);
        if (subscriber.isComplete?.(position)) this.supervisor.interrupt();
      },
      delivered: (count) => this.subscribers.forEach((each) => each === subscriber || each.onShared(count)),
      flush: () => writer.flush(),
      ready: (waiting) => this.ready(waiting),
      notice: (notice) => void (signal.aborted || this.subscribers.forEach((each) => each.onNotice(notice))),
    };
  }

  private async ready(signal: AbortSignal): Promise<void> {
    const { stream } = this;
    while (this.writer?.isBehind || stream.store.pruner.refusal(stream.id)) await once(stream, 'change', { signal });
  }

  /** Behind a slow flow the channel stops and starts all the time, so this is said only now and then. */
  private reportFull(detail: string): void {
    if (performance.now() < this.quietUntil) return;
    this.quietUntil = performance.now() + this.stream.store.options.timings.retryQuotaMs;
    const fault = new ConnectionFault(`The channel is not read. ${detail}`, { code: 'JOURNAL_FULL', pace: 'soon' });
    for (const subscriber of this.subscribers) subscriber.onFault(fault);
  }

  private readonly showStatus = (): void => {
    const { stream, supervisor, writer } = this;
    // On standby, the status is the other instance's.
    if (!writer && !supervisor.failing) return;
    const detail = stream.store.pruner.refusal(stream.id);
    const failing = supervisor.failing && { ...supervisor.failing, downSince: this.link.downSince };
    const status = failing ?? (detail ? { level: 'failing', state: 'journal full', detail } : this.link);
    if (JSON.stringify(status) === JSON.stringify(stream.state.status)) return void stream.emit('change');
    if (detail) this.reportFull(detail);
    stream.state.status = status;
    if (stream.store.engine.shared && !writer?.lease.lapsed) writer?.writeSoon();
    stream.emit('change');
  };
}
