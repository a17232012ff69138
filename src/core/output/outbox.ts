import { getHeapStatistics } from 'node:v8';
import type { Store } from '../../store/store.js';
import { ConnectionFault } from '../faults.js';
import type { Delays, Health } from '../health.js';
import type { Message } from '../message.js';
import type { Timings } from '../timings.js';
import { addError, addReceipts, type Trail } from '../trail.js';
import { EarlyMessages } from './early-messages.js';
import type { Owner, Result } from './job.js';
import { delaysOf, withOutbox } from './outbox-health.js';
import type { OutboxMessage } from './outbox-message.js';
import { OutboxRows } from './outbox-rows.js';
import type { Output } from './output.js';
import type { Item } from './publisher.js';
import { queueLimits } from './queue-limits.js';
import { isRefusal, receiptsOf, rejectionOf } from './rejection.js';
import type { Submission } from './submission.js';
import { anyDestination } from './waiting-lists.js';

export interface OutboxOptions<I extends Item> {
  nodeId: string;
  output: Output<I>;
  /** Without one, messages wait in memory only. */
  store: Store | undefined;
  keepMs: number;
  timings: Timings;
  /** Absent if the output has one destination. It gives undefined for a message that names none. */
  destinationOf: ((msg: Message) => string | undefined) | undefined;
  copyOf(msg: Message): Message;
  /** The message with only those of its events that are not published. */
  restOf(copy: Message, result: Result): Message;
  /** Whether an HTTP caller waits for the message. If one has been answered or has gone, this lets go of it. */
  hasCaller(msg: Message): boolean;
  /** Gives the node a message from the store. */
  resubmit(msg: Message): void;
  onChange(): void;
  warn(message: string): void;
}

interface Held extends OutboxMessage, Owner {
  readonly submission: Submission;
  /** By `performance.now()`. */
  readonly arrived: number;
  isGivenUp: boolean;
}

/** Beyond this, messages wait only in the store. During an outage there is no gain in having many at hand. */
const mostInMemory = { events: queueLimits.events / 4, bytes: queueLimits.bytes / 4, whileFailing: 5000 };
/** A request and its response take about 15 kB, and must stay in memory. */
const mostCallers = Math.floor(getHeapStatistics().heap_size_limit / 250_000);
const loadBelow = 2000;
const messagesPerLoad = 500;

/** Keeps the messages that no source tracks until they are published, in order, through outages, deploys and crashes. */
export class Outbox<I extends Item> {
  readonly rows: OutboxRows | undefined;
  private readonly early = new EarlyMessages();
  /** Those without a row, oldest first. Most are published before they would get one. */
  private readonly young = new Set<Held>();
  private readonly all = new Set<Held>();
  private readonly withCallers = new Set<Held>();
  private readonly counts = new Map<string, number>();
  private readonly fromStore = new WeakMap<Message, OutboxMessage>();
  private timer: NodeJS.Timeout | undefined;
  private isLoading = false;
  private isClosing = false;

  constructor(private readonly options: OutboxOptions<I>) {
    const { store, nodeId, keepMs } = options;
    this.rows =
      store &&
      new OutboxRows({
        ...{ store, nodeId, keepMs },
        hasOneDestination: !options.destinationOf,
        onChange: () => this.rowsChanged(),
        onFault: ({ message }) => options.warn(`Messages that cannot be published at once wait in memory. ${message}`),
      });
  }

  /** How many messages it has that are not published. */
  get size(): number {
    return this.all.size + (this.rows?.waiting.size ?? 0) + (this.rows?.parked.parkedCount ?? 0);
  }

  /** @param msg The message as it arrived. */
  submit(submission: Submission, msg = submission.msg): void {
    const { rows, options, early } = this;
    const refuse = (limit: string): void => void submission.finish(options.output.queueFull(limit));
    const hasCaller = options.hasCaller(submission.msg);
    if (rows?.isOpening && !submission.tracked) {
      if (!early.hasRoom(hasCaller ? mostCallers : queueLimits.events)) return refuse('the journal is not open yet');
      // The flow may change its object meanwhile.
      return early.add(submission, options.copyOf(msg));
    }
    const stored = this.fromStore.get(msg);
    if (stored) return this.publish(stored, submission, msg, false);

    const destination = options.destinationOf ? options.destinationOf(msg) : anyDestination;
    const copy = options.copyOf(msg);
    const message = { copy, destination: destination ?? anyDestination, received: Date.now(), parkings: 0 };
    // One without a destination is refused at once, so it takes no room.
    if (isSources({ submission }) || destination === undefined)
      return this.publish(message, submission, msg, hasCaller);

    const ahead = rows?.waiting.listAhead(destination);
    const mustWait = ahead !== undefined || !this.hasRoom(destination) || (rows?.awaitsOlder === true && !hasCaller);
    const limit = this.limitReached(mustWait, hasCaller, ahead !== undefined);
    if (limit) return refuse(limit);
    if (!mustWait) return this.publish(message, submission, msg, hasCaller);
    this.storeYoung(Infinity);
    rows!.leave({ ...message, destination: ahead ?? destination });
    submission.letGo();
    this.saveSoon();
  }

  /** The node has dealt with a message in another way than by publishing it. */
  forget(msg: Message): void {
    const stored = this.fromStore.get(msg);
    if (!stored) return;
    this.rows?.remove(stored);
    this.saveSoon();
  }

  health(): Health {
    return withOutbox(this.options.output.health(), this.rows);
  }

  delays(): Promise<Delays> {
    return delaysOf(this.options.output.health(), this.rows, this.all);
  }

  /** Tries all that has failed, without waiting any longer. */
  tryNow(): void {
    this.rows?.parked.retry();
    this.options.output.tryNow();
  }

  /** Those in memory. */
  get messages(): Iterable<OutboxMessage> {
    return this.all;
  }

  /** Why nothing can be published now, if so. */
  get outage(): { error: string; tryNow(): void } | undefined {
    const { output } = this.options;
    return output.isFailing ? { error: output.health().detail ?? '', tryNow: () => output.tryNow() } : undefined;
  }

  /** Gives up messages by the ids of their rows. One that is in a request under way may still be published. */
  async skip(ids: ReadonlySet<number>): Promise<void> {
    await this.rows?.skip(ids, () => {
      for (const held of this.all) {
        if (!ids.has(held.id!)) continue;
        Object.assign(held, { id: undefined, isGivenUp: true, onOverdue: undefined, error: undefined });
        if (this.withCallers.has(held)) held.submission.warn(new Error('The message was skipped.'));
      }
    });
  }

  sendAgain(msg: Message): void {
    this.options.resubmit(this.options.copyOf(msg));
  }

  /** Publishes what it can, and stores the rest. */
  async close(): Promise<void> {
    const { rows, options } = this;
    while (rows?.isOpening) await new Promise((resolve) => setTimeout(resolve, 10));
    this.isClosing = true;
    clearTimeout(this.timer);
    this.storeYoung(Infinity);
    await Promise.all([rows?.save(), options.output.close()]);
    await rows?.close();
    const lost = [...this.all].filter((held) => !rows || rows.unsaved.has(held));
    const message = `The node was stopped before the message was published, and it could not be stored. ${rows?.fault?.message ?? ''}`;
    for (const { submission } of lost)
      submission.finish(new ConnectionFault(message.trim(), { code: 'CLOSED', pace: 'soon' }));
    const unknown = (rows?.unsaved.size ?? 0) - lost.length;
    if (unknown > 0) throw new Error(`${unknown} messages are lost. ${message}`);
  }

  private get isFull(): boolean {
    const { queued, isFailing } = this.options.output;
    const most = isFailing && this.rows && !this.rows.fault ? mostInMemory.whileFailing : mostInMemory.events;
    return this.all.size > 0 && (queued.events >= most || queued.bytes >= mostInMemory.bytes);
  }

  /** A destination that is well is not held up by another's queue. */
  private hasRoom(destination: string): boolean {
    return !this.counts.has(destination) || !this.isFull;
  }

  private limitReached(mustWait: boolean, hasCaller: boolean, isBehindStored: boolean): string | undefined {
    const { rows } = this;
    if (hasCaller && mustWait) return 'an HTTP caller cannot wait behind so many messages';
    if (hasCaller && this.withCallers.size >= mostCallers) return 'too many HTTP callers are waiting';
    if (rows?.refusal && (mustWait || this.options.output.isFailing)) return rows.refusal;
    if (!mustWait) return undefined;
    if (!rows) return 'Node-RED is read-only, so nothing can be stored';
    // A store that has none of a destination's messages may never work, and would then hold these up for good.
    if (rows.fault && !isBehindStored) return rows.fault.message;
    const fits = rows.unsaved.size < queueLimits.events && rows.leavingBytes < queueLimits.bytes;
    return fits ? undefined : (rows.fault?.message ?? 'messages come faster than they can be stored');
  }

  private publish(message: OutboxMessage, submission: Submission, msg: Message, hasCaller: boolean): void {
    const { tracked } = submission;
    const held: Held = Object.assign(message, {
      submission,
      arrived: performance.now(),
      isGivenUp: false,
      isWithdrawn: () => held.isGivenUp || tracked?.standing() === 'withdrawn',
      onOverdue: message.error === undefined ? (fault: ConnectionFault) => this.overdue(held, fault) : undefined,
    });
    this.all.add(held);
    if (held.id === undefined) this.young.add(held);
    if (hasCaller) this.withCallers.add(held);
    else this.options.hasCaller(held.copy);
    this.count(held, 1);
    this.saveSoon();
    this.options.output.publish(msg, held, (result) => this.settle(held, result));
  }

  private overdue(held: Held, fault: ConnectionFault): void {
    if (isSources(held)) return;
    held.onOverdue = undefined;
    held.error = fault.message;
    held.isGivenUp = held.submission.warn(fault);
    if (held.isGivenUp || held.id === undefined) return;
    this.rows?.put(held);
    this.saveSoon();
  }

  private settle(held: Held, result: Result): void {
    const { rows, options } = this;
    const { submission } = held;
    const wasOwn = !isSources(held);
    this.young.delete(held);
    this.withCallers.delete(held);
    this.count(held, -1);
    if (wasOwn && this.isClosing && result.error && !options.hasCaller(submission.msg)) {
      held.copy = options.restOf(held.copy, result);
      if (held.id === undefined || result.list) rows?.put(held);
      return;
    }
    this.all.delete(held);
    const error = submission.report(result);
    // A parked message has been reported before, so only its success is news.
    const isTakenOver =
      held.isGivenUp || (error && held.parkings > 0 ? (submission.letGo(), false) : submission.finish(error));
    if (held.isGivenUp) submission.letGo();
    const isUnpublished = result.error !== undefined || result.outcomes.some(isRefusal);
    if (error && isUnpublished && wasOwn && !isTakenOver) this.park(held, error, result);
    else rows?.remove(held);
    if (wasOwn && held.due === undefined) this.remember(held, result);
    this.saveSoon();
    if ((this.counts.get(held.destination) ?? 0) < loadBelow && rows?.waiting.lists.size) this.rowsChanged();
  }

  private remember(held: Held, result: Result): void {
    const { nodeId } = this.options;
    // It was skipped, and has a row that says so, or its source has taken it back.
    if (result.withdrawn && held.error === undefined) return;
    const refusal = (result.error ?? rejectionOf(result))?.message ?? (result.withdrawn ? held.error : undefined);
    const [trail, message] = [{} as Trail, refusal ?? held.error];
    if (message !== undefined) addError(trail, { message, nodeId });
    addReceipts(trail, nodeId, receiptsOf(result));
    this.rows?.remember(held, refusal === undefined ? 'done' : 'caught', trail);
  }

  private park(held: Held, error: Error, result: Result): void {
    const { rows, options } = this;
    const { parkedFirstMs, parkedAgainMs } = options.timings;
    const refusal = rows && held.id === undefined ? this.limitReached(true, false, true) : undefined;
    if (refusal) {
      rows?.remove(held);
      return void held.submission.warn(options.output.queueFull(refusal));
    }
    held.copy = options.restOf(held.copy, result);
    held.error = error.message;
    held.due = Date.now() + (held.parkings++ === 0 ? parkedFirstMs : parkedAgainMs);
    rows?.leave(held);
  }

  private count({ destination }: Held, change: number): void {
    const count = (this.counts.get(destination) ?? 0) + change;
    if (count === 0) this.counts.delete(destination);
    else this.counts.set(destination, count);
  }

  private saveSoon(): void {
    const { saveMs } = this.options.timings;
    if (this.isClosing) return;
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      for (const held of this.withCallers) {
        // Each call lets go of a caller that has gone.
        const waits = [held.submission.msg, held.copy].map((msg) => this.options.hasCaller(msg));
        if (!waits.includes(true)) this.withCallers.delete(held);
      }
      this.storeYoung(performance.now() - saveMs / 2);
      if (this.rows?.hasChanges) void this.rows.save();
      if (this.young.size + this.withCallers.size > 0) this.saveSoon();
    }, saveMs);
  }

  private storeYoung(until: number): void {
    for (const held of this.young) {
      if (held.arrived > until) return;
      if (isSources(held)) continue;
      this.young.delete(held);
      this.rows?.put(held);
    }
  }

  private rowsChanged(): void {
    if (!this.rows?.isOpening) for (const { submission, copy } of this.early.takeAll()) this.submit(submission, copy);
    this.options.onChange();
    if (!this.isLoading) void this.loadWaiting();
  }

  private async loadWaiting(): Promise<void> {
    const rows = this.rows!;
    const resubmit = (message: OutboxMessage): void => {
      if (this.isClosing) return;
      const msg = this.options.copyOf(message.copy);
      this.fromStore.set(msg, message);
      this.options.resubmit(msg);
    };
    const needsMore = (name: string): boolean => (this.counts.get(name) ?? 0) < loadBelow && this.hasRoom(name);
    this.isLoading = true;
    while (!this.isClosing && !rows.fault && !rows.isOpening && !rows.awaitsOlder) {
      const { lists } = rows.waiting;
      const destination = [...lists.keys()].find(needsMore);
      if (destination === undefined && (this.isFull || rows.parked.ready.length === 0)) break;
      await rows.load(destination, Math.ceil(messagesPerLoad / (this.isFull ? lists.size : 1)), resubmit);
    }
    this.isLoading = false;
  }
}

/** Its source still has the event, and answers for it. */
function isSources({ submission }: Pick<Held, 'submission'>): boolean {
  return submission.tracked?.standing() === 'tracked';
}
