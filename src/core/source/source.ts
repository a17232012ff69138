import type { ConsumerName } from '../../store/consumers.js';
import type { OpenOptions } from '../../store/store.js';
import { asConnectionFault, SettingError, type ConnectionFault } from '../faults.js';
import type { Condition, Delays, Health } from '../health.js';
import type { Checkpoint } from '../position.js';
import { Supervisor } from '../supervisor.js';
import type { Timings } from '../timings.js';
import { Attempt, describe, type Reply } from './attempt.js';
import type { FailureLog } from './failure-log.js';
import type { Notice } from './feed.js';
import { Journal } from './journal.js';
import type { Reader, Rereading, SourceEvent } from './reader.js';
import type { Session } from './session.js';
import { SourceHealth, type HealthOptions } from './source-health.js';
import { StallWatch } from './stall.js';
import { Window } from './window.js';

export interface SourceOptions<C extends Checkpoint> extends HealthOptions, Pick<OpenOptions, 'keepMs' | 'adopts'> {
  nodeId: string;
  reader: Reader<C>;
  maxInFlight: number;
  timings: Timings;
  failureLog: FailureLog;
  onNotice(notice: Notice): void;
  /** A fault of the connection that users should hear of. Repeats are left out. */
  onFault(fault: ConnectionFault): void;
  /** The store has no place for the source, so it follows its start setting. */
  onFreshStart?(): void;
  onChange(): void;
}

/** Runs one reader: holds the lease on its place, and passes its events through the window. */
export class Source<C extends Checkpoint = Checkpoint> {
  private session: Session | undefined;
  private readonly supervisor: Supervisor;
  private readonly stall: StallWatch;
  private readonly figures: SourceHealth;
  private paused = false;
  private halted = false;
  private isClosing = false;

  constructor(private readonly options: SourceOptions<C>) {
    const { timings, sender } = options;
    this.stall = new StallWatch(
      () => (this.paused ? undefined : this.session?.window),
      sender,
      timings,
      () => this.showStall(),
    );
    this.supervisor = new Supervisor({
      timings,
      connect: (signal) => this.read(signal),
      onFault: (fault) => this.report(fault),
      onChange: () => options.onChange(),
    });
    this.figures = new SourceHealth(options, {
      supervisor: this.supervisor,
      stall: this.stall,
      session: () => this.session,
      isPaused: () => this.paused,
    });
    options.store.pruner.on('change', this.onRoomChanged);
  }

  /** Whether `offer` may be called. */
  get takesEvents(): boolean {
    return this.session?.window.takesEvents ?? false;
  }

  offer(event: SourceEvent, reply: Reply): void {
    this.requireSession().window.offer(event, reply);
  }

  /** Throws a SettingError while the source does not hold its place. */
  requireSession(): Session {
    if (this.session && !this.session.ended.signal.aborted) return this.session;
    throw new SettingError(`That cannot be done while the source shows "${this.condition().state}".`);
  }

  pause(): void {
    this.paused = true;
    this.applyHold();
  }

  /** Also cuts short the wait after a fault, and starts a source that has stopped. */
  resume(): void {
    this.paused = false;
    this.applyHold();
    this.endBackOffs();
  }

  /** Tries all that has failed, without waiting any longer: the connection, and retrying and parked events. */
  tryNow(): void {
    this.session?.window.backlog.retry();
    this.endBackOffs();
  }

  /** Gives up an event that has failed or stalled: the one with this id if it still has, or else the oldest. */
  async skip(id?: number): Promise<void> {
    const { window, consumer } = this.requireSession();
    const oldest = this.figures.obstacle();
    if (id === undefined && oldest === undefined)
      throw new SettingError('No event has failed or stalled, so none is skipped.');
    const wanted = id ?? oldest!.id;
    let attempt = [...window.saver.attempts()].find((candidate) => candidate.id === wanted);
    if (!attempt && window.backlog.isParked(wanted)) {
      await window.saver.flush();
      attempt = (await consumer.load([wanted])).attempts.map((row) => Attempt.from(row))[0];
    }
    if (!attempt || !(attempt.failure || wanted === oldest?.id)) return;
    const message = `Skipped ${describe(attempt)} on request.${attempt.failure ? ` It had failed: ${attempt.failure.message}` : ''}`;
    window.attempts.skip(attempt.stored ? wanted : attempt);
    this.options.onNotice({
      type: 'position',
      message,
      warning: true,
      details: { skipped: structuredClone(attempt.event.message) },
    });
    await window.saver.flush();
  }

  /** Goes on from another place. What is in the window is skipped; what is parked or unconfirmed stays so. */
  async rewind(checkpoint: C): Promise<void> {
    const { window } = this.requireSession();
    for (const attempt of [...window.saver.attempts()]) {
      if (attempt.state !== 'parked' && attempt.state !== 'unconfirmed') window.attempts.skip(attempt);
    }
    for (const id of window.backlog.ready.splice(0)) window.attempts.skip(id);
    await this.amend(() => checkpoint);
  }

  /** Keeps the window, and reads on from an amended checkpoint. */
  async amend(change: (received: C | undefined) => C): Promise<void> {
    const { window } = this.requireSession();
    window.moveTo(change(window.received as C | undefined));
    this.supervisor.interrupt();
    await window.saver.flush();
  }

  reread(
    request: Rereading,
    { journal, ended }: Pick<Session, 'journal' | 'ended'> = this.requireSession(),
  ): Promise<SourceEvent[]> {
    return this.options.reader.reread(request, journal, ended.signal);
  }

  /** Called when the flows have been deployed. */
  flowChanged(): void {
    this.session?.window.flowChanged();
    this.options.onChange();
  }

  condition(): Condition {
    return this.figures.condition();
  }

  health(): Health {
    return this.figures.health();
  }

  delays(): Promise<Delays> {
    return this.figures.delays();
  }

  /** `removed` says that the node was deleted or disabled. */
  async close(removed: boolean): Promise<void> {
    this.isClosing = true;
    this.stall.stop();
    this.options.store.pruner.off('change', this.onRoomChanged);
    this.session?.window.hold(true);
    await this.supervisor.stop();
    await this.endSession(removed);
  }

  private async read(signal: AbortSignal): Promise<void> {
    const { reader, nodeId } = this.options;
    if (this.session?.ended.signal.aborted) await this.endSession();
    const name = { nodeId, ...(await reader.identify(signal)) };
    if (this.session && JSON.stringify(name) !== JSON.stringify(this.session.name)) await this.endSession();
    const session = this.session ?? (await this.openSession(name, signal));
    const { window, journal } = session;
    await window.saver.flush();
    this.halted = false;
    this.applyHold();
    for await (const batch of reader.read(window.received as C | undefined, journal, signal)) {
      this.supervisor.recovered();
      if (batch.events.length > 0) this.supervisor.worked();
      await window.take(batch, signal);
      signal.throwIfAborted();
      if (session.established) continue;
      await window.saver.flush();
      session.established = true;
      this.options.onChange();
    }
  }

  private async openSession(name: ConsumerName, signal: AbortSignal): Promise<Session> {
    const { store, keepMs, mode, adopts, sender, timings, maxInFlight, failureLog } = this.options;
    const onChange = (): void => this.options.onChange();
    const onStandby = (): void => {
      this.figures.startAfresh({ onStandby: true });
      this.supervisor.recovered();
      sender.forgetUnadopted();
      onChange();
    };
    const consumer = await store
      .open(name, { signal, keepMs, mode, adopts, onStandby })
      .finally(() => this.figures.leaveStandby());
    const ended = new AbortController();
    // Another instance may be delivering these events by now, and ours must not land after its newer ones.
    const onLost = (fault: ConnectionFault): void => {
      if (ended.signal.aborted) return;
      ended.abort();
      void window.close(false);
      this.halt(fault);
    };
    const onNotice = (notice: Notice): void => this.options.onNotice(notice);
    const { totals } = this.figures;
    const journal = new Journal(store, keepMs, {
      ...{ onChange, onLost, onNotice },
      onFault: (fault) => this.report(fault),
      onShared: (deliveries) => void (totals.deliveriesSaved += deliveries),
    });
    const window: Window = new Window({
      ...{ maxInFlight, consumer, sender, timings, totals, failureLog, onChange },
      isDurable: store.engine.durable,
      refusal: () => store.pruner.refusal(consumer.id),
      flushJournal: () => journal.flush(),
      reread: (request) => this.reread(request, { journal, ended }),
      onFault: (fault) => this.halt(fault),
    });
    const session = (this.session = { name, consumer, journal, window, ended, established: false });
    consumer.lease.lost.addEventListener('abort', () => onLost(asConnectionFault(consumer.lease.lost.reason)));
    await window.restore().catch((error: unknown) => onLost(asConnectionFault(error)));
    signal.throwIfAborted();
    if (consumer.notice) onNotice({ type: 'position', message: consumer.notice, warning: true });
    else if (!consumer.checkpoint) this.options.onFreshStart?.();
    if (mode === 'perInstance')
      void store.consumers.watchAbandoned(consumer, name, ended.signal, (id) => window.restore(id));
    return session;
  }

  private async endSession(removed = false): Promise<void> {
    const { session } = this;
    if (!session) return;
    const { window, journal, consumer, ended } = session;
    const isClean = !ended.signal.aborted && !consumer.lease.lapsed;
    ended.abort();
    await window.close(isClean).catch((error: unknown) => this.options.onFault(asConnectionFault(error)));
    this.session = undefined;
    this.figures.startAfresh();
    this.stall.reason = undefined;
    await journal.keepOnly();
    await consumer.release(removed);
  }

  private endBackOffs(): void {
    this.session?.window.flowChanged();
    this.session?.journal.retryNow();
    if (this.supervisor.failing) this.supervisor.interrupt();
  }

  private halt(fault: ConnectionFault): void {
    this.halted = true;
    this.applyHold();
    this.supervisor.interrupt(fault);
  }

  private applyHold(): void {
    this.session?.window.hold(this.paused || this.halted);
    this.options.onChange();
  }

  private readonly onRoomChanged = (): void => this.session?.window.schedule();

  private report(fault: ConnectionFault): void {
    if (this.isClosing) return;
    this.figures.lastError = { message: fault.message, time: Date.now() };
    this.options.onFault(fault);
  }

  private showStall(): void {
    const { reason } = this.stall;
    if (reason) this.options.onNotice({ type: 'stalled', message: `No event is finishing. ${reason}`, warning: true });
    this.session?.window.schedule();
    this.options.onChange();
  }
}
