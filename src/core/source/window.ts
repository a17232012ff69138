import type { Consumer } from '../../store/consumer.js';
import { asConnectionFault, type ConnectionFault } from '../faults.js';
import type { Counters } from '../health.js';
import type { Checkpoint } from '../position.js';
import { Recent } from '../recent.js';
import type { Timings } from '../timings.js';
import { addError } from '../trail.js';
import { Attempt, type Failure, type Reply, type State } from './attempt.js';
import { Backlog } from '../backlog.js';
import type { FailureLog } from './failure-log.js';
import { Load } from './load.js';
import type { Batch, Rereading, SourceEvent } from './reader.js';
import { RecordOrder, type Repair } from './record-order.js';
import { eventsToFollow } from './repairs.js';
import { Saver } from './saver.js';
import type { Progress, Sender } from './sender.js';
import { UnreadSkips } from './unread-skips.js';

export interface WindowOptions {
  maxInFlight: number;
  consumer: Consumer;
  sender: Sender;
  timings: Timings;
  /** They outlive the window. */
  totals: Counters;
  failureLog?: FailureLog;
  /** Whether the store outlives the process. */
  isDurable: boolean;
  /** Why the store takes no more rows of this source, if so. */
  refusal(): string | undefined;
  /** Resolves when the journal holds every event that was taken. */
  flushJournal(): Promise<void>;
  reread(request: Rereading): Promise<SourceEvent[]>;
  onChange(): void;
  /** The store or the reader has failed. The window stands still until `hold(false)`. */
  onFault(fault: ConnectionFault): void;
}

const idsPerLoad = 200;

/** Sends a source's events into the flow in order, as many as fit, and keeps each until it has an outcome. */
export class Window implements Progress {
  readonly consumerId: string;
  readonly maxInFlight: number;
  readonly load: Load;
  readonly saver: Saver;
  readonly backlog = new Backlog(() => this.schedule());
  readonly recent = new Recent();
  readonly unreadSkips: UnreadSkips;
  readonly sender: Sender;
  private readonly records = new RecordOrder();
  /** The batch that is being taken, or was taken last, and the index of its next event. */
  private batch: Batch;
  private index = 0;
  private onTaken: (() => void) | undefined;
  private repairs: Repair[] = [];
  /** A load from the store, or a search of the journal, is under way. */
  private busy = false;
  private restoring = true;
  private held = true;
  private closed = false;
  private scheduled = false;

  constructor(private readonly options: WindowOptions) {
    const { consumer, sender, timings } = options;
    this.consumerId = consumer.id;
    this.maxInFlight = options.maxInFlight;
    this.sender = sender;
    this.load = new Load(options.maxInFlight, options.totals);
    this.batch = { events: [], checkpoint: () => consumer.checkpoint };
    this.saver = new Saver({
      consumer,
      saveMs: timings.saveMs,
      rowOf: (attempt) => {
        const due = attempt.state === 'unconfirmed' ? attempt.unconfirmedUntil : this.backlog.dueOf(attempt.id);
        const inFlow = attempt.tracking !== undefined;
        const holderId = inFlow ? sender.holderOf(attempt)?.nodeId : undefined;
        return attempt.toRow(inFlow ? sender.flowOf(attempt) : attempt.flow, holderId, due);
      },
      received: () => this.received,
      durable: () => options.flushJournal(),
      onSaved: () => this.schedule(),
      onFault: (fault) => this.halt(fault),
    });
    this.unreadSkips = new UnreadSkips(consumer, this.saver);
    sender.open(this);
  }

  /** The checkpoint after every event that has been taken. */
  get received(): Checkpoint | undefined {
    return this.batch.checkpoint(this.index);
  }

  get nextEvent(): SourceEvent | undefined {
    return this.onTaken && this.batch.events[this.index];
  }

  get isOpen(): boolean {
    return !this.held && !this.closed && !this.options.consumer.lease.lapsed && !this.sender.blocked();
  }

  get takesEvents(): boolean {
    return (
      this.isOpen && this.load.hasRoom && !this.saver.isBehind && !this.sender.overload() && !this.options.refusal()
    );
  }

  /** Takes note of the attempts that the store has, after `afterId`. */
  async restore(afterId?: number): Promise<void> {
    if (afterId === undefined) await this.unreadSkips.restore();
    for await (const page of this.options.consumer.summaries(afterId)) {
      for (const row of page)
        if (row.outcome !== 'unconfirmed' || (row.due ?? 0) > Date.now()) this.backlog.restore(row);
    }
    this.schedule();
  }

  /** Resolves when every event of the batch has been taken, or on abort. */
  take(batch: Batch, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      if (signal.aborted) return resolve();
      const end = (): void => {
        signal.removeEventListener('abort', end);
        this.onTaken = undefined;
        resolve();
      };
      signal.addEventListener('abort', end);
      Object.assign(this, { batch, index: 0, onTaken: end });
      this.saver.saveSoon();
      this.pump();
    });
  }

  /** Moves the checkpoint. The reader must be restarted, since the rest of its batch is dropped. */
  moveTo(checkpoint: Checkpoint): void {
    Object.assign(this, { batch: { events: [], checkpoint: () => checkpoint }, index: 0 });
    this.saver.saveSoon();
  }

  /** Takes an event whose sender waits for the outcome. */
  offer(event: SourceEvent, reply: Reply): void {
    const attempt = this.newAttempt(event);
    attempt.reply = reply;
    reply.abandoned.addEventListener('abort', () => attempt.reply && this.giveBack(attempt, 'The caller hung up.'));
    this.admit(attempt);
    this.options.onChange();
  }

  /** Sends events once more, before any new one. The later events of their records follow. */
  sendAgain(events: readonly SourceEvent[], tries = 1): void {
    for (const event of events) {
      const attempt = this.repeatOf(event, tries);
      this.saver.forget(attempt);
      this.backlog.restore({ id: attempt.id, key: event.key, outcome: 'waiting', received: event.time });
    }
    this.schedule();
  }

  /** While held, nothing is sent. What is under way can still finish. */
  hold(held: boolean): void {
    const opens = this.held && !held;
    this.held = held;
    if (opens) this.flowChanged();
  }

  /** Whatever has failed is worth another try now. */
  flowChanged(): void {
    this.load.movedAt = Date.now();
    this.sender.retry();
    this.schedule();
  }

  retry(ids: readonly number[]): void {
    this.backlog.retry(ids);
    for (const id of ids) {
      const attempt = this.saver.stored.get(id);
      if (attempt?.tracking && attempt.state !== 'parked') this.sender.retry(attempt);
    }
  }

  /** Gives an attempt up, and keeps it in the store. Takes the id of one that is not in memory. */
  skip(which: Attempt | number): void {
    const attempt = typeof which === 'number' ? this.saver.stored.get(which) : which;
    if (attempt?.reply) return this.giveBack(attempt, 'The message was skipped.');
    if (attempt) return this.moved(attempt, 'skipped');
    this.saver.plan(which as number, 'skip');
    this.load.totals.skipped++;
    this.backlog.release(which as number);
    this.schedule();
  }

  /** With `clean`, every unfinished attempt is stored first, so that only those come again. */
  async close(clean: boolean): Promise<void> {
    this.closed = true;
    this.backlog.stop();
    try {
      if (clean) await this.sender.drained();
      for (const attempt of [...this.saver.attempts()]) {
        if (attempt.reply) this.giveBack(attempt, 'The node stopped before the flow had finished.');
      }
      if (!clean) this.sender.close(false);
      await this.saver.close(clean);
      // What finished during that write need not come again.
      if (clean) this.sender.close(true);
      if (clean) await this.saver.flush();
    } catch (error) {
      this.sender.close(false);
      throw error;
    }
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
    this.schedule();
  }

  failed(attempt: Attempt, failure: Failure): void {
    const isFirst = !attempt.trail?.errors;
    attempt.failure = failure;
    addError((attempt.trail ??= {}), failure);
    if (isFirst) this.options.failureLog?.note('failed', attempt);
    this.load.totals.retries++;
    this.load.failed(attempt, failure);
    this.saver.note(attempt);
    this.schedule();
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
    this.schedule();
  }

  recall(nodeId: string): void {
    this.backlog.recall(nodeId);
  }

  private newAttempt(event: SourceEvent, tries = 0): Attempt {
    const attempt = new Attempt(this.options.consumer.takeIds(), event);
    attempt.tries = tries;
    return attempt;
  }

  private repeatOf(event: SourceEvent, tries = 1): Attempt {
    const attempt = Object.assign(this.newAttempt(event, tries), { overtaken: true });
    this.saver.put(attempt);
    return attempt;
  }

  /** Changes come in bursts, so the work that follows them is done once per burst. */
  schedule(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    process.nextTick(() => {
      this.scheduled = false;
      this.pump();
    });
  }

  private pump(): void {
    if (this.closed) return;
    if (this.isOpen) {
      const due = this.records.takeDue();
      for (const attempt of due?.attempts ?? []) this.start(attempt);
      if (due) this.repairs = this.repairs.concat(due.repairs);
      for (const attempt of this.load.surplusUnconfirmed()) if (this.sender.isAtRest(attempt)) this.evict(attempt);
      if (!this.busy && this.repairs.length > 0) this.inBackground(() => this.repair());
      if (!this.busy && this.backlog.ready.length > 0 && this.load.hasRoom) this.inBackground(() => this.loadReady());
    }
    if (this.backlog.ready.length === 0) this.takeEvents();
    if (this.index >= this.batch.events.length) this.onTaken?.();
    this.options.onChange();
  }

  private takeEvents(): void {
    if (this.restoring && this.isOpen) this.sender.forgetUnadopted();
    this.restoring &&= !this.isOpen;
    if (!this.onTaken || !this.takesEvents) return;
    const { batch, load, saver } = this;
    while (this.index < batch.events.length && load.hasRoom && !saver.isBehind) {
      const attempt = this.newAttempt(batch.events[this.index]!);
      attempt.batch = batch;
      attempt.index = this.index++;
      if (this.unreadSkips.cancel(attempt.event)) this.passBy(attempt);
      else this.admit(attempt);
    }
  }

  private passBy(attempt: Attempt): void {
    this.load.count(attempt, 1);
    this.finish(attempt, 'skipped');
  }

  private admit(attempt: Attempt): void {
    this.load.count(attempt, 1);
    if (attempt.stored) this.saver.stored.set(attempt.id, attempt);
    else this.saver.note(attempt);
    if (attempt.failure) this.load.failed(attempt, attempt.failure);
    if (attempt.flow && this.sender.adopt(attempt)) this.setState(attempt, 'working');
    else if (this.backlog.holdBack(attempt.id, attempt.event.key)) this.evict(attempt);
    else if (this.records.mayStart(attempt)) this.start(attempt);
  }

  private start(attempt: Attempt): void {
    this.setState(attempt, 'working');
    this.load.started();
    // An event that goes once more from the source may be older than others of its record that have finished.
    if (attempt.overtaken && !attempt.flow) this.records.handed(attempt, '', true);
    this.sender.send(attempt);
    attempt.flow = undefined;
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

  /** Leaves the attempt to the store. */
  private evict(attempt: Attempt): void {
    const isRecent = attempt.state === 'unconfirmed' && attempt.unconfirmedUntil! > Date.now();
    const nodeId = isRecent && this.sender.holderOf(attempt)?.nodeId;
    if (nodeId) this.backlog.addUnconfirmed(attempt.id, nodeId);
    if (!attempt.stored || attempt.state !== 'waiting') this.saver.put(attempt);
    this.count(attempt, -1);
    this.forget(attempt);
  }

  private forget(attempt: Attempt): void {
    this.saver.forget(attempt);
    if (attempt.failure) this.load.failing.delete(attempt);
    if (attempt.tracking) this.sender.withdraw(attempt);
    this.records.settle(attempt.event.key);
    this.schedule();
  }

  /** The attempt's sender still has the event, and sends it again. */
  private giveBack(attempt: Attempt, reason: string): void {
    attempt.reply?.settle(new Error(reason));
    attempt.reply = undefined;
    this.load.givenBack(attempt);
    if (attempt.failure?.message !== reason) addError((attempt.trail ??= {}), { message: reason, nodeId: undefined });
    this.recent.add(attempt.toEnded('refused'));
    this.count(attempt, -1);
    this.forget(attempt);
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

  private inBackground(work: () => Promise<void>): void {
    this.busy = true;
    work()
      .catch((error: unknown) => this.halt(asConnectionFault(error)))
      .finally(() => {
        this.busy = false;
        this.schedule();
      });
  }

  private halt(fault: ConnectionFault): void {
    this.held = true;
    if (!this.closed) this.options.onFault(fault);
  }

  private async loadReady(): Promise<void> {
    const { backlog, saver } = this;
    const ids = backlog.ready.slice(0, Math.min(idsPerLoad, this.load.room));
    await saver.flush();
    const { attempts, count } = await this.options.consumer.load(ids);
    // The list has changed meanwhile, and now starts with an earlier event.
    if (!this.isOpen || ids.some((id, index) => backlog.ready[index] !== id)) return;
    backlog.ready.splice(0, count);
    const rows = new Map(attempts.map((row) => [row.id, row]));
    for (const id of ids.slice(0, count)) {
      const [inMemory, row] = [saver.stored.get(id), rows.get(id)];
      if (inMemory?.tracking) this.sender.retry(inMemory);
      else if (!row || saver.isSkipping(id)) backlog.release(id);
      else if (!inMemory) this.admit(Attempt.from(row));
    }
  }

  private async repair(): Promise<void> {
    const { saver, records, repairs } = this;
    const following = await eventsToFollow(repairs, {
      received: this.received,
      reread: (request) => this.options.reread(request),
      unsent: async (keys) => {
        await saver.flush();
        const rows = await this.options.consumer.summariesOf(keys);
        const finished = new Set(repairs.flatMap((repair) => repair.finished));
        const waiting = keys.flatMap((key) => records.waitingOf(key).map(({ event }) => event));
        return [...rows.filter(({ id }) => !saver.stored.has(id) && !finished.has(id)), ...waiting];
      },
    });
    if (this.closed) return;
    this.repairs = this.repairs.slice(repairs.length);
    for (const [repair, events] of following) {
      const attempts = events.map((event) => this.repeatOf(event));
      for (const attempt of attempts) {
        this.load.count(attempt, 1);
        // Only a restart could bring these out of order, and their rows say so.
        attempt.overtaken = false;
      }
      for (const id of repair.finished) saver.plan(id, 'remove');
      records.repaired(repair, attempts);
    }
  }
}
