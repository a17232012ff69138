import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { backoffMs } from '../backoff.js';
import { asConnectionFault, ConnectionFault, ContentFault } from '../faults.js';
import type { Timings } from '../timings.js';
import type { Job, Queued } from './job.js';
import type { Item, Outcome, Publisher, Receipt } from './publisher.js';
import type { Slots } from './slots.js';

/** Brief throttling must not shrink batches, since large ones are its cure. */
const failuresAtFullSize = 3;

/** What the lanes of one output share. Each entry is handed back exactly once, by `answered` or `givenUp`. */
export interface LaneHost<I extends Item> {
  readonly publisher: Publisher<I>;
  readonly retryMs: number;
  readonly timings: Timings;
  readonly slots: Slots;
  /** Aborted when the output starts to close: nothing is retried from then on. */
  readonly closing: AbortSignal;
  /** Aborted when the output can wait no longer for a reply. */
  readonly closed: AbortSignal;
  answered(entry: Queued<I>, outcome: Receipt | ContentFault): void;
  /** Without an error, the entry's owner has withdrawn it. */
  givenUp(entry: Queued<I>, error?: Error): void;
  /** After each request. */
  tried(lane: Lane<I>): void;
  /** The lane is empty and has ended: it takes no more entries. */
  drained(lane: Lane<I>): void;
}

/** The queue of one channel or topic. One request at a time keeps its order; what arrives meanwhile is the next batch. */
export class Lane<I extends Item> {
  /** Set from a failed request until one goes through whole. */
  fault: ConnectionFault | undefined;
  /** While there is a fault: when the next request is made, or the present one was. */
  nextTryAt = 0;
  readonly ended: Promise<void>;
  private hurry: AbortController | undefined;
  private head: Queued<I> | undefined;
  private tail: Queued<I> | undefined;
  private underWay: Queued<I>[] = [];
  private failures = 0;
  private failingSince = 0;
  /** Halved when a whole request is refused or may be too large, and doubled when one is taken. */
  private mostItems = Infinity;

  constructor(
    readonly destination: string,
    private readonly host: LaneHost<I>,
  ) {
    this.ended = this.run();
  }

  get oldest(): Job | undefined {
    return (this.underWay[0] ?? this.head)?.job;
  }

  add(entry: Queued<I>): void {
    if (this.tail) this.tail.next = entry;
    else this.head = entry;
    this.tail = entry;
  }

  /** Cuts short the wait after a fault. */
  tryNow(): void {
    this.hurry?.abort();
  }

  /** Gives up everything, the request under way included. */
  abandon(error: Error): void {
    this.putBack(this.underWay.splice(0));
    this.sweep(error);
  }

  private async run(): Promise<void> {
    // Messages sent in one turn of the event loop arrive one by one. They share a request, and no timer delays it.
    await nextTurn();
    while (this.head) {
      await this.host.slots.take();
      await this.sendBatch();
      this.host.slots.give();
      if (this.fault) await this.waitOut(this.fault);
      this.nextTryAt = 0;
      if (this.fault && this.host.closing.aborted) return;
      await nextTurn();
    }
    this.host.drained(this);
  }

  private async sendBatch(): Promise<void> {
    const items = this.takeBatch();
    if (items.length === 0) return;
    let outcomes: readonly Outcome[] = [];
    let fault: ConnectionFault | undefined;
    try {
      outcomes = await this.host.publisher.publish(this.destination, items, this.host.closed);
      if (!outcomes.some(Boolean)) throw new Error('The service gave no result for any event.');
      this.mostItems *= 2;
    } catch (error) {
      if (!(error instanceof ContentFault)) fault = asConnectionFault(error);
      else if (items.length === 1) outcomes = [error];
      if (!fault || this.mayBeTooLarge(fault)) this.mostItems = Math.ceil(items.length / 2);
    }
    if (this.host.closed.aborted) return;

    const again: Queued<I>[] = [];
    this.underWay.splice(0).forEach((entry, index) => {
      const outcome = outcomes[index];
      if (outcome instanceof ConnectionFault) fault ??= outcome;
      if (outcome === undefined || outcome instanceof ConnectionFault) again.push(entry);
      else this.host.answered(entry, outcome);
    });
    this.putBack(again);
    if (fault && !this.fault) this.failingSince = performance.now();
    this.failures = fault ? this.failures + 1 : 0;
    this.fault = fault;
    this.host.tried(this);
  }

  /** A request too large for a slow link or a gateway fails like an outage, and would do so for ever. */
  private mayBeTooLarge({ code }: ConnectionFault): boolean {
    return code.endsWith('TIMEOUT') || this.failures >= failuresAtFullSize;
  }

  private takeBatch(): I[] {
    const limits = this.host.publisher.limits(this.destination);
    const count = Math.min(limits.count, this.mostItems);
    const items: I[] = [];
    let bytes = 0;
    for (let entry = this.head; entry && items.length < count; entry = this.head) {
      if (items.length > 0 && bytes + entry.item.bytes > limits.bytes) break;
      this.head = entry.next;
      entry.next = undefined;
      if (!this.head) this.tail = undefined;
      if (isWithdrawn(entry)) {
        this.host.givenUp(entry);
      } else {
        bytes += entry.item.bytes;
        items.push(entry.item);
        this.underWay.push(entry);
      }
    }
    return items;
  }

  private putBack(entries: Queued<I>[]): void {
    for (const entry of entries.reverse()) {
      entry.next = this.head;
      this.head = entry;
      this.tail ??= entry;
    }
  }

  /** Until the next try is due, or the queue has emptied, tells the owners of the messages that are overdue. */
  private async waitOut(fault: ConnectionFault): Promise<void> {
    const { retryMs, timings, closing } = this.host;
    const start = performance.now();
    const patientWait = backoffMs(this.failures, fault, timings);
    // A message with a deadline gets several tries, however slow the back-off has become.
    const shortest = Math.max(timings.retryFirstMs, fault.retryAfterMs ?? 0);
    const hurriedWait = Math.min(patientWait, Math.max(shortest, retryMs / 4));
    const sweepMs = Math.min(timings.statusMs, Math.max(timings.retryFirstMs, retryMs / 4));
    const hurry = (this.hurry = new AbortController());
    while (!closing.aborted && !hurry.signal.aborted) {
      const now = performance.now();
      let wait = patientWait;
      const overdue = new Set<Job>();
      for (let entry = this.head; entry; entry = entry.next) {
        const { job } = entry;
        if (!job.owner.onOverdue) continue;
        if (now - Math.max(job.arrived, this.failingSince) >= retryMs) overdue.add(job);
        else wait = hurriedWait;
      }
      for (const { owner } of overdue) owner.onOverdue?.(fault);
      this.sweep();
      const left = start + wait - now;
      if (!this.head || left <= 0) return;
      this.nextTryAt = Date.now() + Math.round(left);
      await sleep(Math.min(left, sweepMs), undefined, { signal: hurry.signal }).catch(() => undefined);
    }
  }

  /** Removes each entry that is withdrawn and, with `reason`, all others too. */
  private sweep(reason?: Error): void {
    const removed: [Queued<I>, Error | undefined][] = [];
    let entry = this.head;
    this.head = this.tail = undefined;
    while (entry) {
      const { next } = entry;
      entry.next = undefined;
      const withdrawn = isWithdrawn(entry);
      const error = withdrawn ? undefined : reason;
      if (withdrawn || error) removed.push([entry, error]);
      else this.add(entry);
      entry = next;
    }
    // Only now, since a Catch node may hand a message straight back.
    for (const [gone, error] of removed) this.host.givenUp(gone, error);
  }
}

function isWithdrawn({ job }: Queued<Item>): boolean {
  return job.owner.isWithdrawn();
}
