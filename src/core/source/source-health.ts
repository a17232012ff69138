import type { OpenOptions, Store } from '../../store/store.js';
import { connecting, earliest, lagOf, noTotals, type Condition, type Delays, type Health } from '../health.js';
import type { Supervisor } from '../supervisor.js';
import { describe, type Attempt, type Failure } from './attempt.js';
import type { Reader } from './reader.js';
import type { Sender } from './sender.js';
import type { Session } from './session.js';
import { oldestInFlow, type StallWatch } from './stall.js';

export interface HealthOptions extends Pick<OpenOptions, 'mode'> {
  reader: Pick<Reader, 'condition'>;
  store: Store;
  sender: Sender;
  /** How long the service keeps an event. */
  retentionMs?: number | undefined;
  /** What to show while someone else holds the source's place. */
  standby?: Condition;
}

/** The parts of a source that its health is read from. */
export interface SourceParts {
  supervisor: Supervisor;
  stall: StallWatch;
  session(): Session | undefined;
  isPaused(): boolean;
}

/** Works out how a source is doing, only when it is asked. */
export class SourceHealth {
  readonly totals = noTotals();
  lastError: Health['lastError'];
  private onStandby = false;
  /** Since when the source has been trying to join its subscription. */
  private startedAt = Date.now();

  constructor(
    private readonly options: HealthOptions,
    private readonly parts: SourceParts,
  ) {}

  /** The source has lost its place, or another instance has it. */
  startAfresh({ onStandby = false } = {}): void {
    this.onStandby = onStandby;
    this.startedAt = Date.now();
  }

  leaveStandby(): void {
    if (this.onStandby) this.startAfresh();
  }

  condition(): Condition {
    const { options, parts } = this;
    const { supervisor, stall } = parts;
    const session = parts.session();
    if (supervisor.failing) return supervisor.failing;
    if (!session) return this.onStandby ? (options.standby ?? { level: 'idle', state: 'standby' }) : connecting;
    const link = options.reader.condition(session.journal);
    const { load, backlog } = session.window;
    const [failing] = load.failing;
    const full = options.store.pruner.refusal(session.consumer.id);
    if (link.level === 'failing') return link;
    if (full) return { level: 'failing', state: 'journal full', detail: full };
    if (parts.isPaused()) return { level: 'idle', state: 'paused' };
    if (options.sender.blocked() === 'not wired') return { level: 'waiting', state: 'not wired' };
    if (failing?.failure)
      return { level: 'failing', state: 'retrying', detail: named(failing.failure, describe(failing)) };
    if (load.refused) return { level: 'failing', state: 'refusing', detail: named(load.refused, load.refused.event) };
    if (stall.reason) return { level: 'waiting', state: 'stalled', detail: stall.reason };
    if (!session.established) return connecting;
    if (backlog.parkedCount > 0)
      return {
        level: 'waiting',
        state: `${backlog.parkedCount} parked`,
        detail: load.lastFailure && named(load.lastFailure, load.lastFailure.event),
      };
    const silence = load.counts.unconfirmed > 0 ? options.sender.silence() : undefined;
    return silence ? { level: 'waiting', state: 'unconfirmed', detail: silence } : link;
  }

  health(): Health {
    const { lastError } = this;
    const session = this.parts.session();
    const { level, state, detail } = this.condition();
    const { done: total, ...totals } = this.totals;
    const paused = this.parts.isPaused();
    const common = { level, state, detail, total, totals, inFlight: 0, lastError, paused, ...this.contact(session) };
    if (!session) return common;
    const { load, backlog, saver, received } = session.window;
    const stream = session.journal.streamOf(received?.stream);
    const unread = Math.max(0, (stream?.state.head ?? 0) - (received?.seq ?? 0));
    const stored = backlog.counts;
    const { retentionMs } = this.options;
    const place = stream?.state.position ?? saver.saved?.position;
    return {
      ...common,
      inFlight: load.size,
      counts: {
        waiting: load.counts.waiting + stored.waiting + unread,
        working: Math.max(0, load.size - load.counts.waiting - load.failing.size),
        retrying: load.failing.size,
        parked: stored.parked,
        unconfirmed: load.counts.unconfirmed + stored.unconfirmed,
      },
      lastError: (load.lastFailure?.time ?? 0) > (lastError?.time ?? 0) ? load.lastFailure : lastError,
      position: saver.saved?.position,
      positionExpiresAt: place && retentionMs !== undefined ? place.time + retentionMs : undefined,
      obstacle: this.obstacle(),
    };
  }

  /** Without a session, nothing is known of the source's events, so there is no lag to give. */
  async delays(): Promise<Delays> {
    const { supervisor } = this.parts;
    const session = this.parts.session();
    if (!session) return { nextTryAt: supervisor.nextTryAt };
    const { window, journal } = session;
    const { backlog, saver, received, nextEvent } = window;
    let inMemory = nextEvent?.time;
    let parkedInMemory: number | undefined;
    for (const { id, state, event } of saver.attempts()) {
      if (backlog.isParked(id)) parkedInMemory = Math.min(parkedInMemory ?? Infinity, event.time);
      else if (state !== 'unconfirmed') inMemory = Math.min(inMemory ?? Infinity, event.time);
    }
    const { firstReady, firstParked, nextDue } = backlog.outlook();
    const nextTryAt = earliest(supervisor.nextTryAt, journal.nextTryAt, this.nextRetryAt(session, nextDue));
    // A reader that is loading a snapshot, or has failed, offers none of the journal's events.
    const { stream, seq = 0 } = received ?? {};
    const hasUnread = nextEvent?.seq === undefined && seq < (journal.streamOf(stream)?.state.head ?? Infinity);
    const [ready, parked, journalled] = await Promise.all([
      firstReady === undefined ? undefined : saver.receivedAt(firstReady),
      firstParked === undefined ? undefined : saver.receivedAt(firstParked),
      hasUnread && stream ? journal.store.streams.receivedAt(stream, seq) : undefined,
    ]);
    return { ...lagOf(earliest(inMemory, ready, journalled), earliest(parkedInMemory, parked)), nextTryAt };
  }

  obstacle(): Health['obstacle'] {
    const window = this.parts.session()?.window;
    if (!window) return undefined;
    const stalled = (): Attempt | undefined => (this.parts.stall.reason ? oldestInFlow(window) : undefined);
    const attempt = window.load.failing.values().next().value ?? stalled();
    if (attempt) return { id: attempt.id, description: describe(attempt) };
    const id = window.backlog.oldestParked;
    return id === undefined ? undefined : { id, description: 'the oldest parked event' };
  }

  private nextRetryAt({ window }: Session, nextParked: number | undefined): number | undefined {
    if (!window.isOpen) return undefined;
    const nodeIds = new Set([...window.load.failing].map(({ failure }) => failure?.nodeId));
    return earliest(nextParked, ...[...nodeIds].map((id) => this.options.sender.nextTryAt(id ?? '')));
  }

  /** A webhook has no subscription, and on standby that is another instance's. */
  private contact(session: Session | undefined): Pick<Health, 'connected' | 'noContactSince'> {
    const { mode, reader } = this.options;
    if (mode === 'perInstance' || this.onStandby) return {};
    if (session && reader.condition(session.journal).level === 'ok') return { connected: true };
    const statuses = session?.journal.statuses ?? [];
    const since = statuses.length === 0 ? this.startedAt : earliest(...statuses.map(({ downSince }) => downSince));
    return { connected: false, noContactSince: since };
  }
}

function named({ message }: Failure, event: string): string {
  return `${message} (${event})`;
}
