import { backoffMs } from '../backoff.js';
import type { Entry } from './entry.js';
import type { Position } from './feed.js';
import type { Timings } from '../timings.js';

const oldestFirst = <P extends Position>(a: Entry<P>, b: Entry<P>): number => a.sequence - b.sequence;
const releasedPerSuccess = 3;
const isNextOfRecord = <P extends Position>(entry: Entry<P>): boolean => entry.earlier?.letsRecordOn ?? true;

/**
 * Decides when the events that are owed go again. Failed ones wait while one of them probes the flow, with back-off,
 * so that an outage of one branch does not flood the others. Each that gets through lets a few
 * more go: soon all of them if the flow is well, and never many more than it takes if it limits their rate.
 */
export class Resender<P extends Position> {
  private readonly failed = new Set<Entry<P>>();
  private due = new Set<Entry<P>>();
  private probe: Entry<P> | undefined;
  /** The rest of this round's failed events, oldest last. */
  private candidates: Entry<P>[] = [];
  private rounds = 0;
  private triedAnother = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly timings: Timings,
    private readonly onDue: () => void,
  ) {}

  /** The events to send now, oldest first. */
  takeDue(): Entry<P>[] {
    if (this.due.size === 0) return [];
    const due = [...this.due].sort(oldestFirst);
    this.due = new Set();
    // A probe can be set back by an earlier event of its record before it is sent.
    if (this.probe?.state === 'owed' && !isNextOfRecord(this.probe)) this.probe = undefined;
    this.scheduleRound();
    return due.filter((entry) => entry.state === 'owed' && isNextOfRecord(entry));
  }

  owe(entry: Entry<P>): void {
    if (entry.tryFailed) this.failed.add(entry);
    else this.wake(entry);
    if (entry === this.probe) {
      this.probe = undefined;
      if (entry.tryFailed && this.rounds > 1 && !this.triedAnother) this.probeAnother(entry);
    }
    this.scheduleRound();
  }

  /** Called when the event before this one in its record has moved on. */
  wake(entry: Entry<P> | undefined): void {
    if (entry?.state !== 'owed' || this.failed.has(entry) || !isNextOfRecord(entry)) return;
    this.due.add(entry);
    this.onDue();
  }

  /** A failed event that waits in a Join cannot get through alone. */
  collecting(entry: Entry<P>): void {
    if (entry === this.probe) this.probeNext();
    else if (entry.failure) this.release(1);
  }

  /** An event that had failed is through, or was skipped. */
  through(entry: Entry<P>): void {
    this.failed.delete(entry);
    clearTimeout(this.timer);
    this.timer = this.probe = undefined;
    this.rounds = 0;
    this.release(releasedPerSuccess);
    this.scheduleRound();
  }

  /** The flow has changed, so everything gets another try. */
  releaseAll(): void {
    const failed = [...this.failed];
    this.stop();
    for (const entry of failed) this.wake(entry);
  }

  stop(): void {
    clearTimeout(this.timer);
    this.timer = this.probe = undefined;
    this.failed.clear();
    this.candidates = [];
    this.rounds = 0;
  }

  /** Those that failed longest ago go first, so that poison events take no more than their turn. */
  private release(count: number): void {
    for (const entry of this.failed) {
      if (count === 0) return;
      this.failed.delete(entry);
      if (isNextOfRecord(entry)) count--;
      this.wake(entry);
    }
  }

  private scheduleRound(): void {
    if (this.timer || this.probe || this.failed.size === 0) return;
    this.timer = setTimeout(
      () => {
        this.timer = undefined;
        this.triedAnother = false;
        this.candidates = [...this.failed].sort(oldestFirst).reverse();
        this.probeNext();
      },
      backoffMs(++this.rounds, { pace: 'soon' }, this.timings),
    );
  }

  /** The oldest event may be poison, which must not hold back others that failed for a passing reason. */
  private probeAnother(oldest: Entry<P>): void {
    this.triedAnother = true;
    this.candidates = [...this.failed]
      .filter((entry) => entry !== oldest)
      .sort((a, b) => b.tries - a.tries || oldestFirst(b, a));
    this.probeNext();
  }

  private probeNext(): void {
    do this.probe = this.candidates.pop();
    while (this.probe && !(this.failed.has(this.probe) && isNextOfRecord(this.probe)));
    if (!this.probe) return this.scheduleRound();
    this.failed.delete(this.probe);
    this.wake(this.probe);
  }
}
