import { setMaxListeners } from 'node:events';
import { ConnectionFault, ContentFault, messageOf } from '../faults.js';
import type { Message } from '../message.js';
import { noTotals, type Health } from '../health.js';
import type { Timings } from '../timings.js';
import type { Job, Owner, Queued, Result } from './job.js';
import { Lane, type LaneHost } from './lane.js';
import type { Item, Publisher, Receipt } from './publisher.js';
import { queueLimits } from './queue-limits.js';
import { Slots } from './slots.js';

const requestsAtOnce = 16;
/** Well within the 15 s that Node-RED gives a node to close. */
const closeGraceMs = 5000;

export interface OutputOptions<I extends Item> {
  publisher: Publisher<I>;
  /** The channel or topic of a message, as the publisher spells it. Throws if it has none. */
  destinationOf(msg: Message): string;
  retryMs: number;
  timings: Timings;
  /** The health may have changed. */
  changed(level: Health['level']): void;
  /** Called when publishing starts to fail, or fails for a new reason. */
  warn(message: string): void;
}

/** Takes messages, and gives each exactly one result. */
export class Output<I extends Item> {
  private readonly lanes = new Map<string, Lane<I>>();
  private readonly failing = new Set<Lane<I>>();
  private readonly closing = new AbortController();
  private readonly closed = new AbortController();
  private readonly host: LaneHost<I>;
  readonly queued = { events: 0, bytes: 0 };
  readonly totals = noTotals();
  /** Why the newest request failed. It outlives its lane, so that the status stays red until something goes through. */
  private fault: ConnectionFault | undefined;
  private lastError: Health['lastError'];
  /** The codes that were logged since publishing last worked. */
  private readonly warned = new Set<string>();

  constructor(private readonly options: OutputOptions<I>) {
    setMaxListeners(0, this.closing.signal, this.closed.signal);
    this.host = {
      publisher: options.publisher,
      retryMs: options.retryMs,
      timings: options.timings,
      slots: new Slots(requestsAtOnce),
      closing: this.closing.signal,
      closed: this.closed.signal,
      answered: (entry, outcome) => this.answered(entry, outcome),
      givenUp: (entry, error) => this.givenUp(entry, error),
      tried: (lane) => this.tried(lane),
      drained: (lane) => this.drained(lane),
    };
  }

  /** `settle` is called once, perhaps before this returns, and must not throw. */
  publish(msg: Message, owner: Owner, settle: (result: Result) => void): void {
    const job: Job = {
      outcomes: [],
      list: undefined,
      error: this.closing.signal.aborted ? closedFault() : undefined,
      withdrawn: owner.isWithdrawn(),
      owner,
      arrived: performance.now(),
      open: 0,
      settle,
    };
    try {
      if (!job.error && !job.withdrawn) this.admit(msg, job);
    } catch (error) {
      if (error instanceof ConnectionFault) job.error = this.noted(error);
      else job.outcomes = [this.refusal(error)];
    }
    if (job.open === 0) settle(job);
  }

  health(): Health {
    const now = performance.now();
    let oldest = now;
    for (const lane of this.lanes.values()) oldest = Math.min(oldest, lane.oldest?.arrived ?? now);
    const [stuck] = this.failing;
    const level = this.level();
    const { done: total, ...totals } = this.totals;
    return {
      level,
      state: level === 'failing' ? (stuck ? 'retrying' : 'failed') : level === 'ok' ? 'publishing' : 'ready',
      detail: (stuck?.fault ?? this.fault)?.message ?? this.options.publisher.detail,
      total,
      totals,
      inFlight: this.queued.events,
      lagMs: Math.round(now - oldest),
      nextTryAt: stuck && [...this.failing].reduce((first, lane) => Math.min(first, lane.nextTryAt), Infinity),
      lastError: this.lastError,
    };
  }

  get isFailing(): boolean {
    return this.failing.size > 0;
  }

  /** Cuts short the waits after faults. */
  tryNow(): void {
    for (const lane of this.failing) lane.tryNow();
  }

  /** The error for a message that there is no room for. */
  queueFull(limit: string): ConnectionFault {
    const cause = this.fault?.message ?? 'Send messages more slowly.';
    return this.noted(
      new ConnectionFault(`Not published: the queue is full (${limit}). ${cause}`, {
        code: 'QUEUE_FULL',
        pace: 'soon',
      }),
    );
  }

  /** Publishes what it can in a few seconds, and fails the rest. */
  async close(): Promise<void> {
    this.closing.abort();
    this.tryNow();
    let timer: NodeJS.Timeout | undefined;
    await Promise.race([
      Promise.all([...this.lanes.values()].map((lane) => lane.ended)),
      new Promise((resolve) => (timer = setTimeout(resolve, closeGraceMs))),
    ]);
    clearTimeout(timer);
    this.closed.abort();
    for (const lane of this.lanes.values()) lane.abandon(closedFault(lane.fault));
  }

  private level(): Health['level'] {
    if (this.fault || this.failing.size > 0) return 'failing';
    return this.totals.done > 0 ? 'ok' : 'idle';
  }

  /** Queues all of a message's sound events, or throws and queues none. */
  private admit(msg: Message, job: Job): void {
    const { publisher } = this.options;
    const destination = this.options.destinationOf(msg);
    const list = publisher.list(msg, destination);
    const items = list ? this.listedItems(list, destination, msg) : [publisher.item(msg, destination)];
    let lane = this.lanes.get(destination);
    if (!lane && this.lanes.size >= queueLimits.destinations)
      throw this.queueFull(`at most ${format(queueLimits.destinations)} destinations`);

    // A copy, since the flow may change its array while the events wait.
    job.list = list?.slice();
    job.outcomes = items.map((item, index) => {
      if (item instanceof ContentFault) return item;
      if (!lane) this.lanes.set(destination, (lane = new Lane(destination, this.host)));
      const entry = { job, index, item, next: undefined };
      this.count(entry, 1);
      lane.add(entry);
      return undefined;
    });
    this.options.changed(this.level());
  }

  private listedItems(list: readonly unknown[], destination: string, msg: Message): (I | ContentFault)[] {
    const tooMuch = (limit: 'events' | 'bytes', code: string): ContentFault =>
      new ContentFault(`The message has more than ${format(queueLimits[limit])} ${limit}. Split it.`, code);
    if (list.length > queueLimits.events) throw tooMuch('events', 'TOO_MANY');
    const items: (I | ContentFault)[] = [];
    let bytes = 0;
    for (const element of list) {
      try {
        const item = this.options.publisher.listedItem(element, destination, msg);
        bytes += item.bytes;
        items.push(item);
      } catch (error) {
        items.push(this.refusal(error));
      }
      if (bytes > queueLimits.bytes) throw tooMuch('bytes', 'TOO_LARGE');
    }
    return items;
  }

  private count({ job, item }: Queued<I>, change: 1 | -1): void {
    job.open += change;
    this.queued.events += change;
    this.queued.bytes += change * item.bytes;
  }

  private answered(entry: Queued<I>, outcome: Receipt | ContentFault): void {
    entry.job.outcomes[entry.index] = outcome;
    if (outcome instanceof ContentFault) this.noted(outcome);
    else this.totals.done++;
    this.leave(entry);
  }

  private givenUp(entry: Queued<I>, error: Error | undefined): void {
    if (error) entry.job.error = error;
    else entry.job.withdrawn = true;
    this.leave(entry);
    this.options.changed(this.level());
  }

  private leave(entry: Queued<I>): void {
    this.count(entry, -1);
    if (entry.job.open === 0) entry.job.settle(entry.job);
  }

  private tried(lane: Lane<I>): void {
    const { fault } = lane;
    if (fault) {
      if (!this.warned.has(fault.code)) this.options.warn(fault.message);
      this.warned.add(fault.code);
      this.noted(fault);
      this.totals.retries++;
      this.failing.add(lane);
    } else {
      this.failing.delete(lane);
      if (this.failing.size === 0) this.warned.clear();
    }
    this.fault = fault;
    this.options.changed(this.level());
  }

  private drained(lane: Lane<I>): void {
    this.lanes.delete(lane.destination);
    this.failing.delete(lane);
    this.options.changed(this.level());
  }

  private refusal(error: unknown): ContentFault {
    return this.noted(error instanceof ContentFault ? error : new ContentFault(messageOf(error), 'INVALID_MESSAGE'));
  }

  private noted<E extends Error>(error: E): E {
    if (error instanceof ContentFault) this.totals.rejected++;
    this.lastError = { message: error.message, time: Date.now() };
    this.options.changed(this.level());
    return error;
  }
}

function closedFault(cause?: ConnectionFault): ConnectionFault {
  const message = `The node was stopped before the message was confirmed as published. ${cause?.message ?? ''}`;
  return new ConnectionFault(message.trim(), { code: 'CLOSED', pace: 'soon' });
}

function format(count: number): string {
  return count.toLocaleString('en');
}
