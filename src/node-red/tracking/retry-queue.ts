import { backoffMs } from '../../core/backoff.js';
import type { Timings } from '../../core/timings.js';
import type { Hold } from './hold.js';

export interface RetryTarget {
  timings(): Timings;
  /** Whether the hold may be tried now. */
  mayRetry(hold: Hold): boolean;
  retry(hold: Hold): void;
  park(hold: Hold): void;
}

const releasedPerSuccess = 3;
const strikesToPark = 3;

/**
 * The failed messages of one node, and when each goes again. While the node fails everything, one message at a time
 * probes it, with back-off, and they take turns. Each success lets a few more go: soon all of them if the node is well,
 * and never many more than it takes if it limits their rate.
 */
export class RetryQueue {
  successes = 0;
  /** Those that failed longest ago come first. Each has the time before which it is not tried. */
  private waiting = new Map<Hold, number>();
  private readonly underWay = new Set<Hold>();
  /** How many may go without waiting for the next probe. */
  private allowance = 0;
  private probes = 0;
  private probeAt = 0;

  constructor(private readonly target: RetryTarget) {}

  get size(): number {
    return this.waiting.size;
  }

  /** It has passed while a try is under way. */
  get nextTryAt(): number | undefined {
    if (this.underWay.size > 0) return 0;
    let first = Infinity;
    for (const notBefore of this.waiting.values()) first = Math.min(first, notBefore);
    return this.waiting.size === 0 ? undefined : Math.max(first, this.allowance > 0 ? 0 : this.probeAt);
  }

  has(hold: Hold): boolean {
    return this.waiting.has(hold);
  }

  holds(): Iterable<Hold> {
    return this.waiting.keys();
  }

  add(hold: Hold, waitMs?: number): void {
    const timings = this.target.timings();
    const now = Date.now();
    if (this.waiting.size === 0 && this.underWay.size === 0 && this.probes === 0) this.probeAt = now;
    if (this.underWay.delete(hold)) this.probeAt = now + backoffMs(Math.max(1, this.probes), { pace: 'soon' }, timings);
    // A message that fails among successes waits longer each time, so that a brief fault does not park it.
    this.waiting.set(
      hold,
      now + (waitMs ?? backoffMs(1 + 2 * (hold.failure?.strikes ?? 0), { pace: 'soon' }, timings)),
    );
  }

  remove(hold: Hold): void {
    this.waiting.delete(hold);
    this.underWay.delete(hold);
  }

  /** A message has got through the node. */
  succeeded(): void {
    this.successes++;
    if (this.waiting.size === 0 && this.probes === 0) return;
    if (this.probes > 1) this.restoreOrder();
    this.probes = this.probeAt = 0;
    this.allowance = Math.min(this.waiting.size, this.allowance + releasedPerSuccess);
    this.release(Date.now());
  }

  /** The flow has changed, or a person has asked, so the back-off starts afresh. */
  hurry(hold?: Hold): void {
    this.probes = this.probeAt = 0;
    if (hold) return this.send(hold);
    for (const waiting of this.waiting.keys()) this.waiting.set(waiting, 0);
    this.restoreOrder();
  }

  /** Called now and then. Gives the hold that it has sent as a probe, if any. */
  tick(now: number): Hold | undefined {
    this.release(now);
    if (this.underWay.size > 0 || now < this.probeAt) return undefined;
    for (const [hold, notBefore] of this.waiting) {
      if (notBefore > now || !this.target.mayRetry(hold) || this.parks(hold)) continue;
      this.probeAt = now + backoffMs(++this.probes, { pace: 'soon' }, this.target.timings());
      this.send(hold);
      return hold;
    }
    return undefined;
  }

  /** Probes take turns, which mixes the messages up. */
  private restoreOrder(): void {
    this.waiting = new Map([...this.waiting].sort(([one], [other]) => one.serial - other.serial));
  }

  private release(now: number): void {
    let passedOver = 0;
    for (const [hold, notBefore] of this.waiting) {
      if (this.allowance === 0 || passedOver > 100) return;
      if (notBefore > now || !this.target.mayRetry(hold)) passedOver++;
      else if (!this.parks(hold)) this.send(hold, 1);
    }
    if (this.waiting.size === 0) this.allowance = 0;
  }

  /** A failure that was followed by another message's success counts against the message. */
  private parks(hold: Hold): boolean {
    const failure = hold.failure!;
    const isStrictOrder = hold.group.root.origin?.progress.maxInFlight === 1;
    if (failure.passing || isStrictOrder || failure.successes === this.successes) return false;
    failure.successes = this.successes;
    if (++failure.strikes < strikesToPark) return false;
    this.waiting.delete(hold);
    this.target.park(hold);
    return true;
  }

  private send(hold: Hold, cost = 0): void {
    this.allowance -= cost;
    this.waiting.delete(hold);
    this.underWay.add(hold);
    this.target.retry(hold);
  }
}

/** A message that was parked, and has failed its next try, is parked again at once. */
export function isParkedAgain({ failure }: Hold): boolean {
  return failure !== undefined && !failure.passing && failure.strikes >= strikesToPark;
}
