import type { Consumer } from '../../store/consumer.js';
import type { Backlog } from '../backlog.js';
import { asConnectionFault } from '../faults.js';
import { Recent } from '../recent.js';
import type { Timings } from '../timings.js';
import { addError } from '../trail.js';
import { Attempt, type Failure, type Reply, type State } from './attempt.js';
import type { FailureLog } from './failure-log.js';
import type { Load } from './load.js';
import type { Rereading, SourceEvent } from './reader.js';
import { RecordOrder } from './record-order.js';
import type { Saver } from './saver.js';
import type { Progress, Sender } from './sender.js';

export interface AttemptsOptions {
  maxInFlight: number;
  consumer: Consumer;
  sender: Sender;
  timings: Timings;
  failureLog?: FailureLog;
  /** Whether the store outlives the process. */
  isDurable: boolean;
  reread(request: Rereading): Promise<SourceEvent[]>;
}

/** The window that the attempts are in. */
interface Owner {
  readonly load: Load;
  readonly saver: Saver;
  readonly backlog: Backlog;
  readonly isOpen: boolean;
  schedule(): void;
}

/** Takes a window's attempts from their admission to their outcome, as the sender reports on them. */
export class Attempts implements Progress {
  readonly consumerId: string;
  readonly maxInFlight: number;
  readonly records = new RecordOrder();
  readonly recent = new Recent();
  private readonly load: Load;
  private readonly saver: Saver;
  private readonly backlog: Backlog;
  private readonly sender: Sender;

  constructor(
    private readonly options: AttemptsOptions,
    private readonly window: Owner,
  ) {
    this.consumerId = options.consumer.id;
    this.maxInFlight = options.maxInFlight;
    this.sender = options.sender;
    this.load = window.load;
    this.saver = window.saver;
    this.backlog = window.backlog;
  }

  get isOpen(): boolean {
    return this.window.isOpen;
  }

  newAttempt(event: SourceEvent, tries = 0): Attempt {
    const attempt = new Attempt(this.options.consumer.takeIds(), event);
    attempt.tries = tries;
    return attempt;
  }

  repeatOf(event: SourceEvent, tries = 1): Attempt {
    const attempt = Object.assign(this.newAttempt(event, tries), { overtaken: true });
    this.saver.put(attempt);
    return attempt;
  }

  admit(attempt: Attempt): void {
    this.load.count(attempt, 1);
    if (attempt.stored) this.saver.stored.set(attempt.id, attempt);
    else this.saver.note(attempt);
    if (attempt.failure) this.load.failed(attempt, attempt.failure);
    if (attempt.flow && this.sender.adopt(attempt)) this.setState(attempt, 'working');
    else if (this.backlog.holdBack(attempt.id, attempt.event.key)) this.evict(attempt);
    else if (this.records.mayStart(attempt)) this.start(attempt);
  }

  start(attempt: Attempt): void {
    this.setState(attempt, 'working');
    this.load.started();
    // An event that repeats part of its way may be older than others of its record that have finished.
    if (attempt.overtaken && (!attempt.flow || attempt.provisional)) this.records.handed(attempt, '', true);
    this.sender.send(attempt);
    attempt.flow = undefined;
  }

  passBy(attempt: Attempt): void {
    this.load.count(attempt, 1);
    this.finish(attempt, 'skipped');
  }

  /** Gives an attempt up, and keeps it in the store. Takes the id of one that is not in memory. */
  skip(which: Attempt | number): void {
    const attempt = typeof which === 'number' ? this.saver.stored.get(which) : which;
    if (attempt?.reply) return this.giveBack(attempt, 'The message was skipped.');
    if (attempt) return this.moved(attempt, 'skipped');
    this.saver.plan(which as number, 'skip');
    this.load.totals.skipped++;
    this.backlog.release(which as number);
    this.window.schedule();
  }

  moved(attempt: Attempt, state: State): void {
    if (state === 'done' || state === 'caught' || state === 'skipped') return this.finish(attempt, state);
    if (attempt.reply && (state === 'retrying' || state === 'parked' || state === 'unconfirmed')) {
      const isKept = this.options.isDurable && (state === 'unconfirmed' || attempt.partlyDone);
      if (!isKept) return this.giveBack(attempt, attempt.failure?.message ?? 'No node has confirmed the message.');
    }
    if (state === 'unconfirmed') attempt.unconfirmedUntil ??= Date.now() + this.options.timings.unconfirmedMs;
    this.setState(attempt, state);
    this.saver.note(attempt);
    if (state === 'parked') this.park(attempt);
    else if (!attempt.blocksRecord) this.through(attempt);
    if (attempt.reply && (state === 'retrying' || state === 'unconfirmed'))
      this.answerOnceStored(attempt, attempt.reply);
    if (state === 'retrying' && !attempt.event.message) this.readMessage(attempt);
    this.records.settle(attempt.event.key);
    this.window.schedule();
  }

  failed(attempt: Attempt, failure: Failure): void {
    const isFirst = !attempt.trail?.errors;
    attempt.failure = failure;
    addError((attempt.trail ??= {}), failure);
    if (isFirst) this.options.failureLog?.note('failed', attempt);
    this.load.totals.retries++;
    this.load.failed(attempt, failure);
    this.saver.note(attempt);
    this.window.schedule();
  }

  handed(attempt: Attempt, nodeId: string, late: boolean): void {
    this.records.handed(attempt, nodeId, late);
  }

  sharesRecord(attempt: Attempt): boolean {
    return this.records.sharesRecord(attempt);
  }

  revive(event: SourceEvent): Attempt {
    const attempt = Object.assign(this.newAttempt(event, 1), { late: true, overtaken: true });
    this.load.count(attempt, 1);
    this.setState(attempt, 'working');
    this.saver.note(attempt);
    return attempt;
  }

  probing(): void {
    this.load.allowOneMore();
    this.window.schedule();
  }

  recall(nodeId: string): void {
    this.backlog.recall(nodeId);
  }

  /** Leaves the attempt to the store. */
  evict(attempt: Attempt): void {
    const isRecent = attempt.state === 'unconfirmed' && attempt.unconfirmedUntil! > Date.now();
    const nodeId = isRecent && this.sender.holderOf(attempt)?.nodeId;
    if (nodeId) this.backlog.addUnconfirmed(attempt.id, nodeId);
    if (!attempt.stored || attempt.state !== 'waiting') this.saver.put(attempt);
    this.count(attempt, -1);
    this.forget(attempt);
  }

  /** The attempt's sender still has the event, and sends it again. */
  giveBack(attempt: Attempt, reason: string): void {
    attempt.reply?.settle(new Error(reason));
    attempt.reply = undefined;
    this.load.givenBack(attempt);
    if (attempt.failure?.message !== reason) addError((attempt.trail ??= {}), { message: reason, nodeId: undefined });
    this.recent.add(attempt.toEnded('refused'));
    this.count(attempt, -1);
    this.forget(attempt);
  }

  private setState(attempt: Attempt, state: State): void {
    this.count(attempt, -1);
    attempt.state = state;
    this.count(attempt, 1);
  }

  private count(attempt: Attempt, change: 1 | -1): void {
    this.load.count(attempt, change);
    if (attempt.state !== 'waiting') this.records.count(attempt, change);
  }

  private finish(attempt: Attempt, outcome: 'done' | 'caught' | 'skipped'): void {
    if (attempt.state === 'waiting') this.records.removeWaiting(attempt);
    const repair = this.records.repairOf(attempt);
    this.count(attempt, -1);
    attempt.state = outcome;
    if (outcome !== 'done') this.saver.put(attempt);
    else if (attempt.stored && repair) repair.finished.push(attempt.id);
    else if (attempt.stored) this.saver.plan(attempt.id, 'remove');
    if (outcome === 'done') this.recordDone(attempt);
    this.through(attempt);
    this.load.finished(attempt, outcome);
    this.forget(attempt);
    attempt.reply?.settle();
    attempt.reply = undefined;
  }

  /** A late message that gets through is no news of its event. */
  private recordDone(attempt: Attempt): void {
    const { stream, seq, message } = attempt.event;
    if (attempt.late && !attempt.trail?.errors) return;
    if (attempt.tries > 1) (attempt.trail ??= {}).tries = attempt.tries;
    if (stream !== undefined && seq !== undefined) this.saver.finished.add(stream, seq, attempt.trail);
    else if (message) this.recent.add(attempt.toEnded('done'));
  }

  private through(attempt: Attempt): void {
    if (!attempt.failure && !attempt.stored) return;
    attempt.failure = undefined;
    this.load.failing.delete(attempt);
    this.backlog.release(attempt.id);
  }

  private park(attempt: Attempt): void {
    const { backlog } = this;
    const { parkedFirstMs, parkedAgainMs } = this.options.timings;
    if (attempt.parkings === 0) this.options.failureLog?.note('parked', attempt);
    const due = backlog.dueOf(attempt.id) ?? Date.now() + (attempt.parkings++ === 0 ? parkedFirstMs : parkedAgainMs);
    backlog.park(attempt.id, attempt.event.key, due);
    this.load.failing.delete(attempt);
    for (const later of this.records.takeWaiting(attempt)) {
      if (backlog.holdBack(later.id, later.event.key)) this.evict(later);
      else attempt.overtaken = !this.records.mayStart(later);
    }
    if (this.sender.isAtRest(attempt)) this.evict(attempt);
    else this.saver.put(attempt);
  }

  private forget(attempt: Attempt): void {
    this.saver.forget(attempt);
    if (attempt.failure) this.load.failing.delete(attempt);
    if (attempt.tracking) this.sender.withdraw(attempt);
    this.records.settle(attempt.event.key);
    this.window.schedule();
  }

  private answerOnceStored(attempt: Attempt, reply: Reply): void {
    attempt.reply = undefined;
    this.saver.put(attempt);
    this.saver.flush().then(
      () => reply.settle(),
      (error: unknown) => reply.settle(asConnectionFault(error)),
    );
  }

  /** A late message does not carry its event, which is needed if the retry has to start at the source. */
  private readMessage({ event }: Attempt): void {
    const { stream, seq } = event;
    if (stream === undefined || seq === undefined) return;
    this.options.reread({ stream, from: seq, to: seq + 1 }).then(
      ([found]) => (event.message ??= found?.message),
      () => undefined,
    );
  }
}
