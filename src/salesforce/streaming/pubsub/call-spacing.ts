import { setTimeout as sleep } from 'node:timers/promises';
import type { Timings } from '../../../core/timings.js';

/** In multiples of `retryFirstMs`. */
const firstGap = 0.2;
const longestGap = 8;

/** Keeps an org's Pub/Sub calls apart after Salesforce has throttled one, until it has been quiet for a while. */
export class CallSpacing {
  private gapMs = 0;
  private changedAt = -Infinity;
  private nextTurnAt = 0;

  constructor(private readonly timings: Timings) {}

  get active(): boolean {
    return this.currentGap() > 0;
  }

  /** Calls that were under way together are throttled together, and count once. */
  throttled(): void {
    const { retryFirstMs } = this.timings;
    const gap = this.currentGap();
    const now = performance.now();
    if (gap > 0 && now - this.changedAt < gap) return;
    this.gapMs = Math.min(Math.max(2 * gap, firstGap * retryFirstMs), longestGap * retryFirstMs);
    this.changedAt = now;
    this.nextTurnAt = Math.max(this.nextTurnAt, now + this.gapMs);
  }

  async turn(signal: AbortSignal): Promise<void> {
    const gap = this.currentGap();
    if (gap === 0) return;
    const now = performance.now();
    const turnAt = Math.max(now, this.nextTurnAt);
    this.nextTurnAt = turnAt + gap;
    await sleep(turnAt - now, undefined, { signal }).catch(() => signal.throwIfAborted());
  }

  /** The gap halves with each `retryLongestMs` that passes without a throttle. */
  private currentGap(): number {
    const { retryFirstMs, retryLongestMs } = this.timings;
    const gap = this.gapMs / 2 ** Math.floor((performance.now() - this.changedAt) / retryLongestMs);
    return gap >= firstGap * retryFirstMs ? gap : 0;
  }
}
