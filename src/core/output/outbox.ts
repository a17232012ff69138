import { getHeapStatistics } from 'node:v8';
import type { Store } from '../../store/store.js';
import { ConnectionFault } from '../faults.js';
import { earliest, lagOf, type Delays, type Health } from '../health.js';
import type { Message } from '../message.js';
import type { Timings } from '../timings.js';
import type { Owner, Result, Tracked } from './job.js';
import { OutboxRows, type OutboxMessage } from './outbox-rows.js';
import type { Output } from './output.js';
import type { Item } from './publisher.js';
import { queueLimits } from './queue-limits.js';

/** One message that has been given to the node, and the ways to answer for it. */
export interface Submission {
  readonly msg: Message;
  /** For a message of a source, whose event may be acknowledged while it waits here. */
  readonly tracked: Tracked | undefined;
  /** Sends the message on as its result says. Gives the error, if there is one and no output or setting deals with it. */
  report(result: Result): Error | undefined;
  /** Ends the node's work on it. With an error, it says whether the flow or a waiting caller has taken that over. */
  finish(error?: Error): boolean;
  /** Reports an error while the node keeps the message. Says the same. */
  warn(error: Error): boolean;
  /** The node no longer has this object, though it is neither published nor given up. */
  letGo(): void;
}

export interface OutboxOptions<I extends Item> {
  nodeId: string;
  output: Output<I>;
  /** Without one, messages wait in memory only. */
  store: Store | undefined;
  keepMs: number;
  timings: Timings;
  /** Undefined if the message names none. */
  destinationOf(msg: Message): string | undefined;
  copyOf(msg: Message): Message;
  /** The message with only those of its events that are not published. */
  restOf(copy: Message, result: Result): Message;
  /** Whether an HTTP caller waits for the message. If one has been answered or has gone, this lets go of it. */
  hasCaller(msg: Message): boolean;
  /** Gives the node a message from the store. */
  resubmit(msg: Message): void;
  onChange(): void;
}

interface Held extends OutboxMessage, Owner {
  readonly submission: Submission;
  isGivenUp: boolean;
}

/** Beyond this, messages wait only in the store. During an outage there is no gain in having many at hand. */
const mostInMemory = { events: queueLimits.events / 4, bytes: queueLimits.bytes / 4, whileFailing: 5000 };
/** A request and its response take about 15 kB, and must stay in memory. */
const mostCallers = Math.floor(getHeapStatistics().heap_size_limit / 250_000);
const loadBelow = 2000;

/** Keeps the messages that no source tracks until they are published, in order, through outages, deploys and crashes. */
export class Outbox<I extends Item> {
  readonly rows: OutboxRows | undefined;
  /** Messages that have arrived while it is not yet known whether older ones are stored. */
  private early: { submission: Submission; copy: Message }[] = [];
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
    this.rows = store && new OutboxRows({ store, nodeId, keepMs, onChange: () => this.rowsChanged() });
  }

  /** @param msg The message as it arrived. */
  submit(submission: Submission, msg = submission.msg): void {
    const { rows, options } = this;
    const { tracked } = submission;
    if (rows?.isOpening && !tracked && this.early.length < mostInMemory.events) {
      // The flow may change its object meanwhile.
      return void this.early.push({ submission, copy: options.copyOf(msg) });
    }
    const stored = this.fromStore.get(msg);
    const destination = stored?.destination ?? options.destinationOf(msg) ?? '';
    const message = stored ?? { copy: options.copyOf(msg), destination, received: Date.now(), parkings: 0 };
    const hasCaller = options.hasCaller(submission.msg) || options.hasCaller(message.copy);
    if (stored || tracked?.standing() === 'tracked') return this.publish(message, submission, msg, hasCaller);

    const mustWait = this.isFull || rows?.waiting.has(destination) === true || rows?.leaving.has(destination) === true;
    const limit = this.limitReached(mustWait, hasCaller);
    if (limit) return void submission.finish(options.output.queueFull(limit));
    if (!mustWait) return this.publish(message, submission, msg, hasCaller);
    this.storeYoung(Infinity);
    rows!.put(message, true);
    submission.letGo();
    this.saveSoon();
  }

  health(health: Health): Health {
    const { rows } = this;
    let waiting = 0;
    for (const ids of rows?.waiting.values() ?? []) waiting += ids.length;
    for (const count of rows?.leaving.values() ?? []) waiting += count;
    const parked = rows?.parked.parkedCount ?? 0;
    const isFailing = health.level === 'failing';
    const retrying = isFailing ? health.inFlight : 0;
    const counts = { waiting, working: health.inFlight - retrying, retrying, parked, unconfirmed: 0 };
    const totals = health.totals && { ...health.totals, skipped: rows?.skipped ?? 0 };
    const own = { ...health, inFlight: health.inFlight + waiting, totals, counts };
    const trouble = rows && (rows.unsaved.size > 0 || waiting > 0) ? (rows.fault?.message ?? rows.refusal) : undefined;
    if (trouble)
      return {
        ...own,
        level: 'failing',
        state: 'cannot store',
        detail: `${trouble} ${isFailing ? health.detail : ''}`.trim(),
      };
    return parked > 0 && !isFailing
      ? { ...own, level: 'waiting', state: `${parked} parked`, detail: health.lastError?.message }
      : own;
  }

  async delays(): Promise<Delays> {
    const { rows, options } = this;
    const { lagMs = 0, nextTryAt } = options.output.health();
    let active = Date.now() - lagMs;
    for (const { received, parkings } of this.all) if (parkings === 0) active = Math.min(active, received);
    let firstStored: number | undefined;
    for (const [id] of rows?.waiting.values() ?? []) firstStored = earliest(firstStored, id);
    const { firstParked, nextDue } = rows?.parked.outlook() ?? {};
    const hasActive = lagMs > 0 || this.all.size > 0;
    const [stored, parked] = await Promise.all([rows?.receivedAt(firstStored), rows?.receivedAt(firstParked)]);
    return {
      ...lagOf(earliest(hasActive ? active : undefined, stored), parked),
      nextTryAt: earliest(nextTryAt, nextDue),
    };
  }

  /** Tries all that has failed, without waiting any longer. */
  tryNow(): void {
    this.rows?.parked.retry();
    this.options.output.tryNow();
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

  private limitReached(mustWait: boolean, hasCaller: boolean): string | undefined {
    const { rows } = this;
    if (hasCaller && (mustWait || this.withCallers.size >= mostCallers)) return 'too many HTTP callers are waiting';
    if (rows?.refusal && (mustWait || this.options.output.isFailing)) return rows.refusal;
    if (
      !mustWait ||
      (rows && rows.unsaved.size < (rows.fault ? 1 : 2) * mostInMemory.events && !(rows.fault && this.isFull))
    )
      return undefined;
    return rows?.fault?.message ?? 'messages come faster than they can be stored';
  }

  private publish(message: OutboxMessage, submission: Submission, msg: Message, hasCaller: boolean): void {
    const { tracked } = submission;
    const held: Held = Object.assign(message, {
      submission,
      isGivenUp: false,
      isWithdrawn: () => held.isGivenUp || tracked?.standing() === 'withdrawn',
      onOverdue: message.error === undefined ? (fault: ConnectionFault) => this.overdue(held, fault) : undefined,
    });
    this.all.add(held);
    if (held.id === undefined) this.young.add(held);
    if (hasCaller) this.withCallers.add(held);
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
    if (wasOwn && this.isClosing && result.error) {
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
    if (!error || isTakenOver || !wasOwn || result.error) rows?.remove(held);
    else this.park(held, error, result);
    this.saveSoon();
    if ((this.counts.get(held.destination) ?? 0) < loadBelow && rows?.waiting.size) this.rowsChanged();
  }

  private park(held: Held, error: Error, result: Result): void {
    const { parkedFirstMs, parkedAgainMs } = this.options.timings;
    held.copy = this.options.restOf(held.copy, result);
    held.error = error.message;
    held.due = Date.now() + (held.parkings++ === 0 ? parkedFirstMs : parkedAgainMs);
    this.rows?.put(held, true);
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
        if (!this.options.hasCaller(held.submission.msg) && !this.options.hasCaller(held.copy))
          this.withCallers.delete(held);
      }
      this.storeYoung(Date.now() - saveMs / 2);
      if (this.rows?.hasChanges) void this.rows.save();
      if (this.young.size + this.withCallers.size > 0) this.saveSoon();
    }, saveMs);
  }

  private storeYoung(until: number): void {
    for (const held of this.young) {
      if (held.received > until) return;
      if (isSources(held)) continue;
      this.young.delete(held);
      this.rows?.put(held);
    }
  }

  private rowsChanged(): void {
    if (!this.rows?.isOpening) for (const { submission, copy } of this.early.splice(0)) this.submit(submission, copy);
    this.options.onChange();
    if (this.isLoading) return;
    this.isLoading = true;
    void this.loadWaiting().finally(() => (this.isLoading = false));
  }

  private async loadWaiting(): Promise<void> {
    const rows = this.rows!;
    const hasRoom = (destination: string): boolean =>
      !this.counts.has(destination) || (this.counts.get(destination)! < loadBelow && !this.isFull);
    while (!this.isClosing && !rows.fault && !rows.isOpening) {
      const [destination, ids = rows.parked.ready] = [...rows.waiting].find(([name]) => hasRoom(name)) ?? [];
      if (ids.length === 0 || (destination === undefined && this.isFull)) return;
      const messages = await rows.load(ids);
      if (destination !== undefined && rows.waiting.get(destination)?.length === 0) rows.waiting.delete(destination);
      for (const message of this.isClosing ? [] : messages) {
        const msg = this.options.copyOf(message.copy);
        this.fromStore.set(msg, message);
        this.options.resubmit(msg);
      }
    }
  }
}

/** Its source still has the event, and answers for it. */
function isSources({ submission }: Held): boolean {
  return submission.tracked?.standing() === 'tracked';
}
