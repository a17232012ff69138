import { noTotals } from '../health.js';
import { describe, type Attempt, type Failure, type State } from './attempt.js';

const leastBytes = 12_000_000;
const bytesPerPlace = 4000;
const leastUnconfirmed = 30_000;

/** How full a window is. Parked and unconfirmed attempts are outside it. */
export class Load {
  readonly counts: Record<State, number> = {
    ...{ waiting: 0, working: 0, queued: 0, collecting: 0, retrying: 0 },
    ...{ parked: 0, unconfirmed: 0, caught: 0, skipped: 0, done: 0 },
  };
  size = 0;
  /** When an event last finished, or the window was last empty. */
  movedAt = Date.now();
  /** The attempts that have failed, and are neither through nor parked. */
  readonly failing = new Set<Attempt>();
  lastFailure: (Failure & { event: string; time: number }) | undefined;
  /** Why the last event was given back to its sender, until another one finishes. */
  refused: (Failure & { event: string }) | undefined;

  private bytes = 0;
  private readonly mostBytes: number;
  private readonly unconfirmed = new Set<Attempt>();
  private unconfirmedBytes = 0;
  private oneMore = false;

  constructor(
    private readonly maxInFlight: number,
    readonly totals = noTotals(),
  ) {
    this.mostBytes = Math.max(leastBytes, maxInFlight * bytesPerPlace);
  }

  get isFull(): boolean {
    return this.size >= this.maxInFlight || this.bytes >= this.mostBytes;
  }

  get hasRoom(): boolean {
    return !this.isFull || (this.oneMore && this.counts.waiting < 2 * this.maxInFlight);
  }

  /** How many events to load at once. */
  get room(): number {
    return Math.max(1, this.maxInFlight - this.size);
  }

  count(attempt: Attempt, change: 1 | -1): void {
    const { state } = attempt;
    const bytes = change * attempt.event.bytes;
    this.counts[state] += change;
    if (state === 'unconfirmed') {
      this.unconfirmedBytes += bytes;
      if (change > 0) this.unconfirmed.add(attempt);
      else this.unconfirmed.delete(attempt);
    } else if (state !== 'parked') {
      if (this.size === 0) this.movedAt = Date.now();
      this.size += change;
      // A Join that has been told to gather large events must still get them, so only the count bounds it.
      if (state !== 'collecting') this.bytes += bytes;
    }
  }

  /** A window full of bad messages looks like an outage, until another event gets through. Strict order allows none. */
  allowOneMore(): void {
    this.oneMore = this.maxInFlight > 1 && this.failing.size > 0 && this.counts.working === 0;
  }

  started(): void {
    this.oneMore = false;
  }

  failed(attempt: Attempt, failure: Failure): void {
    this.failing.add(attempt);
    this.lastFailure = { ...failure, event: describe(attempt), time: Date.now() };
  }

  givenBack(attempt: Attempt): void {
    if (attempt.failure) this.refused = { ...attempt.failure, event: describe(attempt) };
  }

  finished({ late }: Attempt, outcome: 'done' | 'caught' | 'skipped'): void {
    if (!late) this.totals[outcome]++;
    this.refused = undefined;
    this.movedAt = Date.now();
    this.allowOneMore();
  }

  /** The oldest unconfirmed attempts, for as long as memory holds too many or they are too old to be sent again. */
  *surplusUnconfirmed(): Generator<Attempt> {
    const most = Math.max(leastUnconfirmed, 10 * this.maxInFlight);
    for (const attempt of this.unconfirmed) {
      const fits = this.unconfirmed.size <= most && this.unconfirmedBytes <= 2 * this.mostBytes;
      if (fits && attempt.unconfirmedUntil! > Date.now()) return;
      yield attempt;
    }
  }
}
