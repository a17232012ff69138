import { Backlog } from './backlog.js';
import type { Courier, Failure, Phase } from './courier.js';
import { Entry, type EntryOwner, type EntryState } from './entry.js';
import { messageOf } from '../faults.js';
import type { Position, SourceEvent } from './feed.js';
import { Resender } from './resender.js';
import type { Timings } from '../timings.js';

const leastBytes = 12_000_000;
const bytesPerPlace = 4000;

export interface WindowOptions {
  maxInFlight: number;
  courier: Courier;
  timings: Timings;
  /** Asked before sending. It is for a right that can end without a call, so it must not turn true again. */
  maySend(): boolean;
  /** After each round of changes: the position, the room or the counts may be new. */
  onChange(): void;
  onFailure(failure: Failure): void;
}

/** Sends events into the flow in channel order, as many as fit, and sends each again until it is through. */
export class Window<P extends Position> implements EntryOwner<P> {
  readonly backlog: Backlog<P>;
  finished = 0;
  /** When the front of the window last moved. */
  movedAt = Date.now();

  private readonly resender: Resender<P>;
  private readonly mostBytes: number;
  private sequence = 0;
  /** Events that left the window and have come back to life. */
  private openOutside = 0;
  /** Events that have failed and are not through yet. */
  private readonly troubled = new Set<Entry<P>>();
  private held = false;
  private closed = false;
  private scheduled = false;

  constructor(
    start: P | undefined,
    private readonly options: WindowOptions,
  ) {
    this.mostBytes = Math.max(leastBytes, options.maxInFlight * bytesPerPlace);
    this.backlog = new Backlog(start, 2 * this.mostBytes);
    this.resender = new Resender(options.timings, () => this.schedule());
  }

  get inFlight(): number {
    return this.backlog.admitted + this.openOutside;
  }

  get failure(): Failure | undefined {
    return this.troubled.values().next().value?.failure;
  }

  get full(): boolean {
    return this.inFlight >= this.options.maxInFlight || this.overBytes(this.backlog.admittedBytes);
  }

  get atMostHalfFull(): boolean {
    const { waiting, waitingBytes, admittedBytes } = this.backlog;
    return (
      2 * (this.inFlight + waiting) <= this.options.maxInFlight && 2 * (waitingBytes + admittedBytes) <= this.mostBytes
    );
  }

  room(): number {
    const { waiting, waitingBytes, admitted, admittedBytes } = this.backlog;
    const bytes = waitingBytes + admittedBytes;
    if (!this.open || this.overBytes(bytes)) return 0;
    const byCount = this.options.maxInFlight - this.inFlight - waiting;
    const byBytes = bytes === 0 ? Infinity : Math.ceil(((this.mostBytes - bytes) * (waiting + admitted)) / bytes);
    return Math.max(0, Math.min(byCount, Math.max(1, byBytes)));
  }

  push(events: readonly SourceEvent<P>[]): void {
    const now = Date.now();
    if (this.inFlight === 0) this.movedAt = now;
    this.backlog.append(events.map((event) => this.enter(event, now)));
    this.sendWhatFits();
    this.options.onChange();
  }

  advance(position: P): void {
    this.backlog.advance(position);
    this.options.onChange();
  }

  /** While held, nothing is sent. What is under way can still finish. */
  hold(held: boolean): void {
    if (this.held && !held) this.movedAt = Date.now();
    this.held = held;
    this.schedule();
  }

  flowChanged(): void {
    for (const entry of this.backlog.held()) entry.excuse();
    this.resender.releaseAll();
    this.schedule();
  }

  /** The event that holds the position back: the oldest failed one, or else the oldest unfinished. */
  obstacle(): Entry<P> | undefined {
    let oldest: Entry<P> | undefined;
    for (const entry of this.backlog.held()) {
      if (entry.failure) return entry;
      if (entry.state !== 'finished' && entry.state !== 'lingering') oldest ??= entry;
    }
    return oldest;
  }

  skip(entry: Entry<P>): void {
    entry.event.reply?.settle(new Error('The message was skipped.'));
    this.giveUp(entry);
  }

  /** What is unfinished stays behind the position, and so comes again. */
  close(): void {
    this.retire();
    this.closed = true;
    this.resender.stop();
    const unanswered = (entry: Entry<P>): void => {
      entry.abandon();
      if (entry.state !== 'finished')
        entry.event.reply?.settle(new Error('The node stopped before the flow had finished.'));
    };
    for (const entry of this.backlog.held()) unanswered(entry);
    for (let entry = this.backlog.nextWaiting; entry; entry = entry.next) unanswered(entry);
  }

  moved(entry: Entry<P>, phase: Phase): void {
    this.setState(entry, phase);
    if (entry.again) return this.endIfIdle(entry);
    if (phase === 'working') return;
    this.resender.wake(entry.later);
    if (phase === 'collecting') this.resender.collecting(entry);
    if (phase === 'lingering') this.clearFailure(entry);
    this.schedule();
  }

  setBack(entry: Entry<P>, failure: Failure | undefined, stoppedAt?: string): void {
    if (failure) this.options.onFailure(failure);
    if (entry.event.reply) {
      entry.event.reply.settle(new Error(failure?.message ?? 'The flow was not ready for the message.'));
      return this.giveUp(entry);
    }
    entry.stopped(failure, stoppedAt);
    if (failure) this.troubled.add(entry);
    this.overtaken(entry);
    this.endIfIdle(entry);
    this.schedule();
  }

  /** The newest state of a record must be written last, so whatever went after this event follows it once more. */
  overtaken(entry: Entry<P>): void {
    entry.newestPast?.clear();
    for (let later = entry.later; later && later.state !== 'owed' && !later.again; later = later.later) {
      if (later.state === 'finished') {
        this.finished--;
        this.setState(later, 'owed');
      } else {
        later.again = true;
        this.endIfIdle(later);
      }
    }
  }

  ended(entry: Entry<P>): void {
    entry.journey = undefined;
    if (entry.again) {
      entry.again = false;
      this.setState(entry, 'owed');
      this.resender.owe(entry);
    } else {
      this.finished++;
      entry.event.reply?.settle();
      this.finish(entry);
    }
    this.schedule();
  }

  private get open(): boolean {
    return !this.held && !this.closed && this.options.courier.blocked() === undefined && this.options.maySend();
  }

  /** A Join that has been told to gather large events must still get them, so only the count bounds it. */
  private overBytes(bytes: number): boolean {
    return bytes >= this.mostBytes && this.backlog.lastAdmitted?.state !== 'collecting';
  }

  private enter(event: SourceEvent<P>, now: number): Entry<P> {
    const entry = new Entry(event, this.sequence++, now, this);
    event.reply?.abandoned.addEventListener('abort', () => {
      if (entry.journey && !this.closed) this.setBack(entry, undefined);
    });
    return entry;
  }

  /** A try that does not count is not waited for where nothing works on it: a Join may never get its other parts. */
  private endIfIdle(entry: Entry<P>): void {
    if (entry.state !== 'collecting' && entry.state !== 'lingering') return;
    entry.journey?.supersede();
    entry.superseded = entry.journey;
    this.ended(entry);
  }

  private giveUp(entry: Entry<P>): void {
    entry.again = false;
    this.finish(entry);
    this.schedule();
  }

  private finish(entry: Entry<P>): void {
    entry.abandon();
    this.setState(entry, 'finished');
    this.clearFailure(entry);
    this.resender.wake(entry.later);
  }

  private clearFailure(entry: Entry<P>): void {
    if (!entry.failure || entry.again) return;
    entry.failure = undefined;
    this.troubled.delete(entry);
    this.resender.through(entry);
  }

  private setState(entry: Entry<P>, state: EntryState): void {
    if (entry.outside) this.openOutside += Number(isOpen(state)) - Number(isOpen(entry.state));
    entry.state = state;
  }

  /** Changes come in bursts, so the work that follows them is done once per burst. */
  private schedule(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    process.nextTick(() => {
      this.scheduled = false;
      if (this.closed) return;
      this.retire();
      this.sendWhatFits();
      this.options.onChange();
    });
  }

  private retire(): void {
    const left = this.backlog.retire(
      () => this.full,
      (entry) => {
        entry.outside = true;
        if (isOpen(entry.state)) this.openOutside++;
      },
    );
    if (left > 0) this.movedAt = Date.now();
  }

  private sendWhatFits(): void {
    if (!this.open) return;
    for (const entry of this.resender.takeDue()) this.send(entry);
    for (let entry = this.backlog.nextWaiting; entry; entry = this.backlog.nextWaiting) {
      if (this.full && !entry.event.joinsPrevious) return;
      const predecessor = this.backlog.predecessorOf(entry);
      if (predecessor?.state === 'working' && !predecessor.again) return;
      this.backlog.admit(entry, predecessor);
      // Behind a failed event of its record it steps aside, so that other records can go on.
      if (predecessor && !predecessor.letsRecordOn) entry.state = 'owed';
      else this.send(entry);
    }
  }

  private send(entry: Entry<P>): void {
    this.setState(entry, 'working');
    entry.tryFailed = false;
    if (entry.tries++ > 0) entry.publications.startRepeat();
    try {
      entry.event.reply?.abandoned.throwIfAborted();
      entry.journey = this.options.courier.send(entry.event.message(entry.tries > 1), entry);
    } catch (error) {
      this.setBack(entry, { message: `The event could not be sent: ${messageOf(error)}`, nodeId: undefined });
      if (entry.again) this.ended(entry);
    }
  }
}

function isOpen(state: EntryState): boolean {
  return state !== 'finished' && state !== 'lingering';
}
