import { ChurnMap } from './churn-map.js';
import type { Entry } from './entry.js';
import type { Position } from './feed.js';

/** The events that a source holds, in channel order, and the newest position with everything before it finished. */
export class Backlog<P extends Position> {
  /** The oldest event that has not left the window. */
  first: Entry<P> | undefined;
  /** The oldest event that has not entered it. */
  nextWaiting: Entry<P> | undefined;
  /** The newest event that has entered it. */
  lastAdmitted: Entry<P> | undefined;
  waiting = 0;
  waitingBytes = 0;
  admitted = 0;
  admittedBytes = 0;
  /** The position after everything received: where a reconnect resumes. */
  received: P | undefined;

  private last: Entry<P> | undefined;
  /** The position after everything that has left the window. */
  private passed: P | undefined;
  /** Events that left the window unfinished, each with the position to keep until it is finished. */
  private readonly outside = new Map<Entry<P>, P | undefined>();
  private outsideBytes = 0;
  private readonly newestOfRecord = new ChurnMap<string, Entry<P>>();

  constructor(
    start: P | undefined,
    private readonly mostOutsideBytes: number,
  ) {
    this.received = this.passed = start;
  }

  get safePosition(): P | undefined {
    return this.outside.size === 0 ? this.passed : this.outside.values().next().value;
  }

  /** The event that the source lags by. One that is probably finished does not count. */
  get oldest(): Entry<P> | undefined {
    const [outside] = this.outside.keys();
    return outside && outside.state !== 'lingering' ? outside : this.first;
  }

  append(entries: readonly Entry<P>[]): void {
    for (const entry of entries) {
      if (this.last) this.last.next = entry;
      else this.first = entry;
      this.last = entry;
      this.nextWaiting ??= entry;
      this.waitingBytes += entry.event.bytes;
    }
    this.waiting += entries.length;
    this.received = newestPosition(entries) ?? this.received;
  }

  advance(position: P): void {
    this.received = position;
    if (this.last) this.last.advancedTo = position;
    else this.passed = position;
  }

  /** The newest event of the same record in the window. */
  predecessorOf(entry: Entry<P>): Entry<P> | undefined {
    const { key } = entry.event;
    return key === undefined ? undefined : this.newestOfRecord.get(key);
  }

  /** Moves `nextWaiting` into the window. */
  admit(entry: Entry<P>, predecessor: Entry<P> | undefined): void {
    const { key, bytes } = entry.event;
    this.nextWaiting = entry.next;
    this.lastAdmitted = entry;
    this.waiting--;
    this.waitingBytes -= bytes;
    this.admitted++;
    this.admittedBytes += bytes;
    if (key === undefined) return;
    if (predecessor) {
      this.newestOfRecord.delete(key);
      predecessor.later = entry;
      entry.earlier = predecessor;
      entry.newestPast = predecessor.newestPast ??= new Map();
    }
    this.newestOfRecord.add(key, entry);
  }

  /** Lets go of what is finished at the front. Returns how many events left the window. */
  retire(isFull: () => boolean, onLeftUnfinished: (entry: Entry<P>) => void): number {
    for (const entry of this.outside.keys()) {
      if (entry.state !== 'finished') break;
      this.outside.delete(entry);
      this.outsideBytes -= entry.event.bytes;
      this.forgetRecord(entry);
    }
    const before = this.admitted;
    let gone: Entry<P>[] = [];
    for (let entry = this.first; entry; entry = this.first) {
      // A finished event is kept while an earlier one of its record can still fail, since it would have to go again.
      if (entry.state === 'finished' && !entry.earlier) {
        this.forgetRecord(entry);
      } else if (this.mayLeaveUnfinished(entry, isFull)) {
        this.passed = newestPosition(gone) ?? this.passed;
        gone = [];
        this.outside.set(entry, this.passed);
        this.outsideBytes += entry.event.bytes;
        onLeftUnfinished(entry);
      } else {
        break;
      }
      gone.push(entry);
      this.removeFirst(entry);
    }
    this.passed = newestPosition(gone) ?? this.passed;
    return before - this.admitted;
  }

  /** Every event that has entered the window and is still held, oldest first. */
  *held(): Iterable<Entry<P>> {
    yield* this.outside.keys();
    for (let entry = this.first; entry && entry !== this.nextWaiting; entry = entry.next) yield entry;
  }

  private mayLeaveUnfinished({ state, again }: Entry<P>, isFull: () => boolean): boolean {
    if (again || this.outsideBytes > this.mostOutsideBytes) return false;
    // An event that waits in a Join needs new events, which the finished ones behind it would otherwise keep out.
    return state === 'lingering' || state === 'finished' || (state === 'collecting' && isFull());
  }

  private removeFirst(entry: Entry<P>): void {
    this.first = entry.next;
    entry.next = undefined;
    if (this.last === entry) this.last = undefined;
    if (this.lastAdmitted === entry) this.lastAdmitted = undefined;
    this.admitted--;
    this.admittedBytes -= entry.event.bytes;
  }

  private forgetRecord(entry: Entry<P>): void {
    if (entry.later) entry.later.earlier = undefined;
    else if (entry.event.key !== undefined) this.newestOfRecord.delete(entry.event.key);
    entry.later = undefined;
  }
}

function newestPosition<P extends Position>(entries: readonly Entry<P>[]): P | undefined {
  for (let index = entries.length - 1; index >= 0; index--) {
    const entry = entries[index];
    const position = entry?.advancedTo ?? entry?.event.position();
    if (position) return position;
  }
  return undefined;
}
