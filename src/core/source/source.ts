import type { Consumer } from '../../store/consumer.js';
import type { ConsumerName } from '../../store/consumers.js';
import type { OpenOptions, Store } from '../../store/store.js';
import { asConnectionFault, SettingError, type ConnectionFault } from '../faults.js';
import { connecting, type Condition, type Health } from '../health.js';
import type { Checkpoint } from '../position.js';
import { Supervisor } from '../supervisor.js';
import type { Timings } from '../timings.js';
import { Attempt, type Reply } from './attempt.js';
import type { Notice } from './feed.js';
import { Journal } from './journal.js';
import type { Reader, Rereading, SourceEvent } from './reader.js';
import type { Sender } from './sender.js';
import { oldestInFlow, StallWatch } from './stall.js';
import { Window } from './window.js';

export interface SourceOptions<C extends Checkpoint> extends Pick<OpenOptions, 'keepMs' | 'mode' | 'adopts'> {
  nodeId: string;
  reader: Reader<C>;
  store: Store;
  sender: Sender;
  maxInFlight: number;
  /** How long the service keeps an event. */
  retentionMs?: number | undefined;
  /** What to show while someone else holds the source's place. */
  standby?: Condition;
  timings: Timings;
  onNotice(notice: Notice): void;
  /** A fault of the connection that users should hear of. Repeats are left out. */
  onFault(fault: ConnectionFault): void;
  /** The store has no place for the source, so it follows its start setting. */
  onFreshStart?(): void;
  onChange(): void;
}

/** What a source has while it holds its lease. */
export interface Session {
  readonly name: ConsumerName;
  readonly consumer: Consumer;
  readonly journal: Journal;
  readonly window: Window;
  readonly ended: AbortController;
  /** Its first checkpoint is saved, so a crash loses nothing. */
  established: boolean;
}

/** Runs one reader: holds the lease on its place, and passes its events through the window. */
export class Source<C extends Checkpoint = Checkpoint> {
  private session: Session | undefined;
  private readonly supervisor: Supervisor;
  private readonly stall: StallWatch;
  private onStandby = false;
  private paused = false;
  private halted = false;
  private isClosing = false;
  private finishedEarlier = 0;
  private lastError: Health['lastError'];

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
    this.session?.window.flowChanged();
    this.session?.journal.retryNow();
    if (this.supervisor.failing) this.supervisor.interrupt();
  }

  /** Gives up an event that has failed or stalled: the one with this id if it still has, or else the oldest. */
  async skip(id?: number): Promise<void> {
    const { window, consumer } = this.requireSession();
    const oldest = this.obstacle();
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
    window.skip(attempt.stored ? wanted : attempt);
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
      if (attempt.state !== 'parked' && attempt.state !== 'unconfirmed') window.skip(attempt);
    }
    for (const id of window.backlog.ready.splice(0)) window.skip(id);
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
    const { session, supervisor, options } = this;
    if (supervisor.failing) return supervisor.failing;
    if (!session) return this.onStandby ? (options.standby ?? { level: 'idle', state: 'standby' }) : connecting;
    const link = options.reader.condition(session.journal);
    const { load, backlog } = session.window;
    const failure = load.failing.values().next().value?.failure;
    const full = options.store.pruner.refusal(session.consumer.id);
    if (link.level === 'failing') return link;
    if (full) return { level: 'failing', state: 'journal full', detail: full };
    if (this.paused) return { level: 'idle', state: 'paused' };
    if (options.sender.blocked() === 'not wired') return { level: 'waiting', state: 'not wired' };
    if (failure) return { level: 'failing', state: 'retrying', detail: failure.message };
    if (load.refused) return { level: 'failing', state: 'refusing', detail: load.refused.message };
    if (this.stall.reason) return { level: 'waiting', state: 'stalled', detail: this.stall.reason };
    if (!session.established) return connecting;
    if (backlog.parkedCount > 0)
      return { level: 'waiting', state: `${backlog.parkedCount} parked`, detail: load.lastFailure?.message };
    const silence = load.counts.unconfirmed > 0 ? options.sender.silence() : undefined;
    return silence ? { level: 'waiting', state: 'unconfirmed', detail: silence } : link;
  }

  health(): Health {
    const { session, lastError, paused } = this;
    const common = { ...this.condition(), total: this.finishedEarlier, inFlight: 0, lagMs: 0, lastError, paused };
    if (!session) return common;
    const { window, journal } = session;
    const { load, backlog, saver, received } = window;
    const stream = journal.streamOf(received?.stream);
    const [stored, oldest] = [backlog.counts, oldestInFlow(window)?.event ?? window.nextEvent];
    const { retentionMs } = this.options;
    const place = stream?.state.position ?? saver.saved?.position;
    return {
      ...common,
      total: this.finishedEarlier + load.total,
      inFlight: load.size,
      counts: {
        waiting: load.counts.waiting + stored.waiting + Math.max(0, (stream?.state.head ?? 0) - (received?.seq ?? 0)),
        retrying: load.failing.size,
        parked: stored.parked,
        unconfirmed: load.counts.unconfirmed + stored.unconfirmed,
      },
      lagMs: oldest ? Math.max(0, Date.now() - oldest.time) : 0,
      lastError: (load.lastFailure?.time ?? 0) > (lastError?.time ?? 0) ? load.lastFailure : lastError,
      position: saver.saved?.position,
      positionExpiresAt: place && retentionMs !== undefined ? place.time + retentionMs : undefined,
      obstacle: this.obstacle(),
    };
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

  private obstacle(): Health['obstacle'] {
    const window = this.session?.window;
    if (!window) return undefined;
    const attempt = window.load.failing.values().next().value ?? (this.stall.reason ? oldestInFlow(window) : undefined);
    if (attempt) return { id: attempt.id, description: describe(attempt) };
    const id = window.backlog.oldestParked;
    return id === undefined ? undefined : { id, description: 'the oldest parked event' };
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
    const { store, keepMs, mode, adopts, sender, timings, maxInFlight } = this.options;
    const onChange = (): void => this.options.onChange();
    const onStandby = (): void => {
      this.onStandby = true;
      this.supervisor.recovered();
      sender.forgetUnadopted();
      onChange();
    };
    const consumer = await store
      .open(name, { signal, keepMs, mode, adopts, onStandby })
      .finally(() => (this.onStandby = false));
    const ended = new AbortController();
    // Another instance may be delivering these events by now, and ours must not land after its newer ones.
    const onLost = (fault: ConnectionFault): void => {
      if (ended.signal.aborted) return;
      ended.abort();
      void window.close(false);
      this.halt(fault);
    };
    const onNotice = (notice: Notice): void => this.options.onNotice(notice);
    const journal = new Journal(store, keepMs, { onChange, onLost, onNotice, onFault: (fault) => this.report(fault) });
    const window: Window = new Window({
      ...{ maxInFlight, consumer, sender, timings, onChange },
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
    this.finishedEarlier += window.load.total;
    this.stall.reason = undefined;
    await journal.keepOnly();
    await consumer.release(removed);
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
    this.lastError = { message: fault.message, time: Date.now() };
    this.options.onFault(fault);
  }

  private showStall(): void {
    const { reason } = this.stall;
    if (reason) this.options.onNotice({ type: 'stalled', message: `No event is finishing. ${reason}`, warning: true });
    this.session?.window.schedule();
    this.options.onChange();
  }
}

function describe({ event: { message, key } }: Attempt): string {
  const { replayId, messageId } = (message?.salesforce ?? message?.boomi ?? {}) as Record<string, string | undefined>;
  const id = replayId ?? messageId;
  return `${id === undefined ? 'one event' : `event ${id}`}${key === undefined ? '' : ` of ${key}`}`;
}
