import type { StoredAttempt } from '../../store/consumer.js';
import { Backlog } from '../backlog.js';
import { asConnectionFault, type ConnectionFault } from '../faults.js';
import type { Counters } from '../health.js';
import type { Checkpoint } from '../position.js';
import { Attempt, type Reply } from './attempt.js';
import { Attempts, type AttemptsOptions } from './attempts.js';
import { Load } from './load.js';
import type { Batch, SourceEvent } from './reader.js';
import type { Repair } from './record-order.js';
import { eventsToFollow } from './repairs.js';
import { Saver } from './saver.js';
import type { Sender } from './sender.js';
import { UnreadSkips } from './unread-skips.js';

export interface WindowOptions extends AttemptsOptions {
  /** They outlive the window. */
  totals: Counters;
  /** Why the store takes no more rows of this source, if so. */
  refusal(): string | undefined;
  /** Resolves when the journal holds every event that was taken. */
  flushJournal(): Promise<void>;
  onChange(): void;
  /** The store or the reader has failed. The window stands still until `hold(false)`. */
  onFault(fault: ConnectionFault): void;
}

const idsPerLoad = 200;

/** Lets a source's events into the flow in order, as many as fit: new ones from the reader, and waiting ones from the store. */
export class Window {
  readonly maxInFlight: number;
  readonly load: Load;
  readonly saver: Saver;
  readonly backlog = new Backlog(() => this.schedule());
  readonly attempts: Attempts;
  readonly unreadSkips: UnreadSkips;
  readonly sender: Sender;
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
    this.maxInFlight = options.maxInFlight;
    this.sender = sender;
    this.load = new Load(options.maxInFlight, options.totals);
    this.batch = { events: [], checkpoint: () => consumer.checkpoint };
    this.saver = new Saver({
      consumer,
      saveMs: timings.saveMs,
      rowOf: (attempt) => this.rowOf(attempt),
      received: () => this.received,
      durable: () => options.flushJournal(),
      onSaved: () => this.schedule(),
      onFault: (fault) => this.halt(fault),
    });
    this.unreadSkips = new UnreadSkips(consumer, this.saver);
    this.attempts = new Attempts(options, this);
    sender.open(this.attempts);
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
    const attempt = this.attempts.newAttempt(event);
    attempt.reply = reply;
    reply.abandoned.addEventListener(
      'abort',
      () => attempt.reply && this.attempts.giveBack(attempt, 'The caller hung up.'),
    );
    this.attempts.admit(attempt);
    this.options.onChange();
  }

  /** Sends events once more, before any new one. The later events of their records follow. */
  sendAgain(events: readonly SourceEvent[], tries = 1): void {
    for (const event of events) {
      const attempt = this.attempts.repeatOf(event, tries);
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

  /** With `clean`, every unfinished attempt is stored first, so that only those come again. */
  async close(clean: boolean): Promise<void> {
    this.closed = true;
    this.backlog.stop();
    try {
      if (clean) await this.sender.drained();
      for (const attempt of [...this.saver.attempts()]) {
        if (attempt.reply) this.attempts.giveBack(attempt, 'The node stopped before the flow had finished.');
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

  /** Changes come in bursts, so the work that follows them is done once per burst. */
  schedule(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    process.nextTick(() => {
      this.scheduled = false;
      this.pump();
    });
  }

  private rowOf(attempt: Attempt): StoredAttempt {
    const { sender } = this;
    const due = attempt.state === 'unconfirmed' ? attempt.unconfirmedUntil : this.backlog.dueOf(attempt.id);
    if (attempt.tracking === undefined) return attempt.toRow(attempt.flow, undefined, due);
    attempt.provisional = !this.closed && attempt.state !== 'parked' && attempt.state !== 'unconfirmed';
    // Rows are written at different times, so an older event of its record may repeat a node that this one has passed.
    // It must then pass that node again too. A late message cannot, since it has nothing but its copy.
    const inPlace = !attempt.provisional || attempt.late || !this.attempts.sharesRecord(attempt);
    return attempt.toRow(sender.flowOf(attempt, inPlace), sender.holderOf(attempt)?.nodeId, due);
  }

  private pump(): void {
    if (this.closed) return;
    if (this.isOpen) {
      const due = this.attempts.records.takeDue();
      for (const attempt of due?.attempts ?? []) this.attempts.start(attempt);
      if (due) this.repairs = this.repairs.concat(due.repairs);
      for (const attempt of this.load.surplusUnconfirmed())
        if (this.sender.isAtRest(attempt)) this.attempts.evict(attempt);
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
      const attempt = this.attempts.newAttempt(batch.events[this.index]!);
      attempt.batch = batch;
      attempt.index = this.index++;
      if (this.unreadSkips.cancel(attempt.event)) this.attempts.passBy(attempt);
      else this.attempts.admit(attempt);
    }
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
      else if (!inMemory) this.attempts.admit(Attempt.from(row));
    }
  }

  private async repair(): Promise<void> {
    const { saver, repairs } = this;
    const { records } = this.attempts;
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
      const attempts = events.map((event) => this.attempts.repeatOf(event));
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
