import type { Courier, Failure } from './courier.js';
import { type ConnectionFault, SettingError } from '../faults.js';
import type { Feed, Notice, Position, Sink, StreamName } from './feed.js';
import type { Health } from '../health.js';
import type { PositionStore } from './position-store.js';
import { RoomWatch } from './room-watch.js';
import { StallWatch } from './stall.js';
import { Supervisor } from './supervisor.js';
import { Tenure } from './tenure.js';
import type { Timings } from '../timings.js';
import { Window } from './window.js';

export interface SourceOptions<P extends Position> {
  nodeId: string;
  feed: Feed<P>;
  /** Without one, no position is kept. */
  store: PositionStore | undefined;
  courier: Courier;
  maxInFlight: number;
  /** How long the service keeps an event. */
  retentionMs: number | undefined;
  timings: Timings;
  nodeExists: (nodeId: string) => boolean;
  onNotice(notice: Notice): void;
  /** A fault of the connection that users should hear of. Repeats are left out. */
  onFault(fault: ConnectionFault): void;
  /** `level` is given when the change may end a green status. */
  onHealth(level?: Health['level']): void;
}

type Condition = Pick<Health, 'level' | 'state' | 'detail'>;

const connecting: Condition = { level: 'waiting', state: 'connecting' };

/** Runs one feed: keeps it connected, passes its events through the window, and saves its position. */
export class Source<P extends Position> {
  private window: Window<P>;
  private tenure: Tenure | undefined;
  private readonly supervisor: Supervisor;
  private readonly roomWatch: RoomWatch;
  private readonly stall: StallWatch<P>;

  private link = connecting;
  private paused = false;
  private cannotSave = false;
  private finishedEarlier = 0;
  private lastError: Health['lastError'];
  private reportedFault: string | undefined;

  constructor(private readonly options: SourceOptions<P>) {
    const { timings } = options;
    this.window = this.openWindow(undefined);
    this.roomWatch = new RoomWatch(() => this.window, timings.retryFirstMs);
    this.stall = new StallWatch(
      () => (this.paused ? undefined : this.window),
      options,
      () => this.showStall(),
    );
    this.supervisor = new Supervisor({
      timings,
      connect: (signal, worked) => this.connect(signal, worked),
      onFault: (fault, failures) => this.showFault(fault, failures),
    });
  }

  pause(): void {
    this.paused = true;
    this.applyHold();
  }

  /** Also cuts short the wait after a fault, and starts a source that has stopped. */
  resume(): void {
    this.paused = false;
    this.applyHold();
    if (this.link.level === 'failing') this.supervisor.interrupt();
  }

  /** Gives up the event that holds the position back. The notice carries it, so that a flow can keep it. */
  skip(): void {
    const entry = this.window.obstacle();
    if (!entry) throw new SettingError('There is no unfinished event to skip.');
    const reason = entry.failure ? ` It had failed: ${entry.failure.message}` : '';
    const replayId = entry.event.position()?.replayId;
    this.window.skip(entry);
    this.options.onNotice({
      type: 'position',
      message: `Skipped ${replayId === undefined ? 'one event' : `event ${replayId}`} on request.${reason}`,
      warning: true,
      details: { skipped: entry.event.message(true) },
    });
  }

  /** Drops what is in flight and starts again from `position`, or else from the node's start setting. */
  async rewind(position: P | undefined): Promise<void> {
    const tenure = this.requireTenure();
    this.replaceWindow(position);
    tenure.saveSoon(position);
    this.supervisor.interrupt();
    await tenure.flush();
  }

  /** Keeps the window, and reconnects from an amended position. */
  reconnect(amend: (received: P | undefined) => P): void {
    this.requireTenure();
    this.window.advance(amend(this.window.backlog.received));
    this.supervisor.interrupt();
  }

  /** Called when the courier's `blocked` may have changed; `redeployed` when that is because flows have started. */
  flowChanged(redeployed: boolean): void {
    if (redeployed) this.window.flowChanged();
    this.options.onHealth(this.condition().level);
  }

  health(): Health {
    const { backlog, inFlight, finished } = this.window;
    const { retentionMs } = this.options;
    const position = backlog.safePosition;
    const oldest = backlog.oldest;
    return {
      ...this.condition(),
      total: this.finishedEarlier + finished,
      inFlight,
      lagMs: oldest ? Math.max(0, Date.now() - (oldest.event.position()?.time ?? oldest.receivedAt)) : 0,
      lastError: this.lastError,
      paused: this.paused,
      position,
      positionExpiresAt: position && retentionMs !== undefined ? position.time + retentionMs : undefined,
    };
  }

  async close(): Promise<void> {
    this.stall.stop();
    this.window.close();
    this.tenure?.saveSoon(this.window.backlog.safePosition);
    // The position must not wait for a slow goodbye. If this write fails, the one that follows reports it.
    await Promise.all([this.tenure?.flush().catch(() => undefined), this.supervisor.stop()]);
    await this.endTenure();
  }

  private condition(): Condition {
    const failure = this.window.failure;
    if (this.link.level === 'failing') return this.link;
    if (this.paused) return { level: 'idle', state: 'paused' };
    if (this.options.courier.blocked() === 'not wired') return { level: 'waiting', state: 'not wired' };
    if (failure) return { level: 'failing', state: 'retrying', detail: failure.message };
    if (this.stall.reason) return { level: 'waiting', state: 'stalled', detail: this.stall.reason };
    return this.link;
  }

  private setLink(link: Condition): void {
    this.link = link;
    this.options.onHealth(link.level);
  }

  private async connect(signal: AbortSignal, worked: () => void): Promise<void> {
    if (this.link.level !== 'failing') this.setLink(connecting);
    await this.ensureTenure(await this.options.feed.identify(signal), signal);
    await this.tenure?.flush();
    this.cannotSave = false;
    this.applyHold();
    // The first subscription goes ahead regardless: it fixes the place from which nothing may be lost.
    if (this.window.backlog.received && this.window.room() === 0) {
      this.setLink({ level: 'waiting', state: 'waiting', detail: 'for the flow to catch up' });
      await this.roomWatch.wait(signal);
      this.setLink(connecting);
    }
    signal.throwIfAborted();

    let steady: NodeJS.Timeout | undefined;
    const proven = (): void => {
      this.reportedFault = undefined;
      worked();
    };
    const onSubscribed = (): void => {
      steady ??= setTimeout(proven, 20 * this.options.timings.retryFirstMs);
    };
    try {
      await this.options.feed.run(this.window.backlog.received, this.sinkFor(signal, onSubscribed, proven), signal);
    } finally {
      clearTimeout(steady);
      if (this.link.level === 'ok') this.setLink(connecting);
    }
  }

  private sinkFor(signal: AbortSignal, onSubscribed: () => void, onEvents: () => void): Sink<P> {
    const whileConnected =
      <A>(act: (argument: A) => void) =>
      (argument: A): void => {
        if (!signal.aborted) act(argument);
      };
    return {
      subscribed: whileConnected((label) => {
        onSubscribed();
        this.setLink({ level: 'ok', state: 'subscribed', detail: label });
      }),
      waiting: whileConnected((reason) => this.setLink({ level: 'waiting', state: 'waiting', detail: reason })),
      push: whileConnected((events) => {
        if (events.length > 0) onEvents();
        this.window.push(events);
      }),
      advance: whileConnected((position) => this.window.advance(position)),
      notice: whileConnected((notice) => this.options.onNotice(notice)),
      flush: async () => this.tenure?.flush(),
      room: () => (signal.aborted ? 0 : this.window.room()),
      waitForRoom: (waitSignal) => this.roomWatch.wait(waitSignal),
    };
  }

  private async ensureTenure(name: StreamName, signal: AbortSignal): Promise<void> {
    const { store, nodeId, nodeExists, timings } = this.options;
    if (!store || this.tenure?.covers(name)) return;
    this.window.close();
    await this.endTenure();

    const onStandby = (): void => this.setLink({ level: 'idle', state: 'standby' });
    const claim = await store.claim({ ...name, nodeId }, { signal, nodeExists, onStandby });
    if (signal.aborted || claim.lost.aborted) {
      await claim.release();
      throw signal.aborted ? signal.reason : claim.lost.reason;
    }
    this.replaceWindow(claim.position as P | undefined);
    this.tenure = new Tenure(name, claim, { saveMs: timings.saveMs, onCannotSave: (fault) => this.halt(fault) });
    if (this.link.state === 'standby') this.setLink(connecting);
    if (claim.adopted) this.options.onNotice({ type: 'position', message: claim.adopted, warning: true });
  }

  private halt(fault: ConnectionFault): void {
    // Another instance may be delivering these events by now, and ours must not land after its newer ones.
    if (this.tenure?.lost) this.window.close();
    this.cannotSave = true;
    this.applyHold();
    this.supervisor.interrupt(fault);
  }

  private async endTenure(): Promise<void> {
    const { tenure } = this;
    this.tenure = undefined;
    const fault = await tenure?.end();
    if (fault) this.options.onFault(fault);
  }

  private requireTenure(): Tenure {
    if (this.tenure && !this.tenure.lost) return this.tenure;
    throw new SettingError(`The position cannot be changed while the source shows "${this.link.state}".`);
  }

  private openWindow(start: P | undefined): Window<P> {
    const { maxInFlight, courier, timings } = this.options;
    const window: Window<P> = new Window(start, {
      maxInFlight,
      courier,
      timings,
      maySend: () => !this.tenure?.lapsed,
      onChange: () => {
        this.tenure?.saveSoon(window.backlog.safePosition);
        this.roomWatch.check();
        this.options.onHealth(window.failure && 'failing');
      },
      onFailure: ({ message }: Failure) => {
        this.lastError = { message, time: Date.now() };
      },
    });
    return window;
  }

  private replaceWindow(start: P | undefined): void {
    this.window.close();
    this.finishedEarlier += this.window.finished;
    this.window = this.openWindow(start);
    this.stall.reason = undefined;
    this.applyHold();
  }

  private applyHold(): void {
    this.window.hold(this.paused || this.cannotSave);
    this.options.onHealth(this.condition().level);
  }

  private showFault(fault: ConnectionFault, failures: number): void {
    if (fault.pace === 'now' && failures === 1) return this.setLink(connecting);
    this.lastError = { message: fault.message, time: Date.now() };
    this.setLink({ level: 'failing', state: fault.pace === 'never' ? 'stopped' : 'retrying', detail: fault.message });
    const kind = `${fault.code} ${fault.pace}`;
    if (kind === this.reportedFault) return;
    this.reportedFault = kind;
    this.options.onFault(fault);
  }

  private showStall(): void {
    const stall = this.stall.reason;
    if (stall) this.options.onNotice({ type: 'stalled', message: `No event is finishing. ${stall}`, warning: true });
    this.options.onHealth(this.condition().level);
  }
}
