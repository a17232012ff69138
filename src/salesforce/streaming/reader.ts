import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connecting, type Condition } from '../../core/health.js';
import type { Position } from '../../core/position.js';
import type { Journal } from '../../core/source/journal.js';
import { checkpointOnly, type Batch, type Reader, type Rereading, type SourceEvent } from '../../core/source/reader.js';
import type { Stream } from '../../core/source/stream.js';
import { idOf } from '../../store/schema.js';
import { positionName, retentionMsOf, withLeaf, leafOf, type Channel } from '../channel.js';
import type { Org } from '../org.js';
import { Backfill } from '../records/backfill.js';
import { blindSpotsOf } from '../records/blind-spots.js';
import { LoadQueue } from '../records/load-queue.js';
import type { LoadContext } from '../records/loader.js';
import { Replica, type Journalled } from '../records/replica.js';
import { Wakeup } from '../records/wakeup.js';
import { beforeSecondOf } from './dates.js';
import { isMarker, type Entry } from './entries.js';
import { Follower, type FollowerParts } from './follower.js';
import { covers, locate, type Margins } from './locate.js';
import { Markers, type OnExpired } from './markers.js';
import { movedTo, shown, withLoad, type SalesforceCheckpoint, type Start, type StreamPosition } from './position.js';
import { SalesforceFeed, type FeedSettings } from './salesforce-feed.js';

export interface ReaderSettings extends FeedSettings {
  start: Start;
  onExpired: OnExpired;
  fullRecord: boolean;
}

type Checkpoint = SalesforceCheckpoint;

/** A search of the journal for more records than this parses everything instead. */
const mostSearchTexts = 20;

/**
 * Gives one `salesforce-in` node its events. It finds the node's place in the channel's shared stream, reading from
 * Salesforce on its own up to there if need be, and has a `Follower` read on from it.
 */
export class SalesforceReader implements Reader<Checkpoint> {
  readonly feed: SalesforceFeed;
  readonly replica: Replica;
  private readonly markers: Markers;
  private readonly margins: Margins;
  private sharedId = '';
  private shared: Stream | undefined;
  /** The stream that is filled for this source alone, while there is one. */
  private own: Stream | undefined;
  private loads: LoadQueue | undefined;
  private readonly refusals = new Map<string, string>();
  private hasWarned = false;

  constructor(
    private readonly org: Org,
    private readonly settings: ReaderSettings,
    warn: (message: string) => void,
  ) {
    this.feed = new SalesforceFeed(org, settings);
    this.replica = new Replica(org, () => this.channel, settings.fullRecord, warn);
    this.markers = new Markers(
      org,
      () => this.channel,
      settings.onExpired,
      () => this.here(),
    );
    this.margins = { retentionMs: retentionMsOf(settings.channel), marginMs: org.timings.timeMarginMs };
  }

  /** In the org's own letter case, once any source's subscription has found that out. */
  get channel(): Channel {
    const { channel } = this.feed;
    const name = this.shared?.status?.channel;
    return name === undefined || name === channel.name ? channel : withLeaf(channel, leafOf({ ...channel, name }));
  }

  /** Users see different data, so each has a stream of its own. */
  async identify(signal: AbortSignal): Promise<{ owner: string; channel: string }> {
    const { orgId, userId } = await this.org.session(signal);
    const { channel, transport } = this.settings;
    const filter = channel.subscription.slice(channel.name.length);
    this.sharedId = idOf(orgId, userId, positionName(channel), filter, transport);
    return { owner: orgId, channel: positionName(channel) };
  }

  /** The checkpoint that stands for a start, by default the node's own. */
  startAt(start: Start | { time: number } = this.settings.start): Checkpoint {
    const here = this.here();
    const chosenAt = this.shared?.state.head;
    if (typeof start === 'string') return this.fromHere({ position: here, from: { ...here, start }, chosenAt });
    const from: StreamPosition =
      'time' in start
        ? { ...here, time: start.time, passUntil: beforeSecondOf(start.time) }
        : { ...here, replayId: start.afterShown, start, ...(start === this.settings.start && { typed: true }) };
    return { position: shown(from), from, chosenAt };
  }

  /** Whether the journal has the event with this replay id. */
  async hasEvent(checkpoint: Checkpoint): Promise<boolean> {
    return (
      this.shared !== undefined &&
      (await locate(this.shared, checkpoint.from as StreamPosition, this.margins)) !== undefined
    );
  }

  condition(): Condition {
    const own = this.own?.status;
    const { level, state, detail } = (own?.level === 'failing' ? own : this.shared?.status) ?? connecting;
    const link = { level, state, detail };
    return level === 'ok' && this.loads ? this.loads.condition(link) : link;
  }

  async *read(saved: Checkpoint | undefined, journal: Journal, signal: AbortSignal): AsyncGenerator<Batch<Checkpoint>> {
    const from = saved && (await isCorrected(saved, this.settings.start, journal)) ? undefined : saved;
    this.loads = undefined;
    if (this.shared !== journal.streamOf(this.sharedId)) this.shared = undefined;
    let at = withLoadsOutside(from ?? this.startAt());
    await this.feed.prepare(signal);
    this.warnOfBlindSpots(signal);
    const filling = { channel: this.channel.name, feed: this.feed, from: await this.firstPosition(at, journal) };
    const shared = (this.shared = await journal.join(this.sharedId, filling));
    at = this.fromHere(from ? at : { ...at, chosenAt: shared.state.head });
    const parts = this.startLoading(shared, journal, signal);
    for (;;) {
      if (at.from) at = await this.find(at, shared, journal);
      await journal.keepOnly(shared.id, at.stream);
      const stream = await this.streamOf(at, shared, journal);
      yield checkpointOnly(at);
      at = yield* new Follower(parts, stream, at).run();
    }
  }

  async reread({ stream, from, to, keys }: Rereading, journal: Journal, signal: AbortSignal): Promise<SourceEvent[]> {
    const found: Journalled[] = [];
    const texts = keys && keys.size <= mostSearchTexts ? [...keys] : undefined;
    for await (const run of journal.search<Entry>(stream, from, to, texts)) {
      run.entries.forEach((entry, index) => {
        const seq = run.seq + index;
        if (seq < from || seq >= to || isMarker(entry) || (keys && !keys.has(entry.salesforce.recordId ?? ''))) return;
        found.push({ entry, seq, run });
      });
    }
    const events: SourceEvent[] = [];
    for await (const some of this.replica.complete(found, stream, signal)) events.push(...some);
    return events;
  }

  /** Events do not wait for this. If it fails, it is tried again the next time that reading starts. */
  private warnOfBlindSpots(signal: AbortSignal): void {
    if (this.hasWarned) return;
    this.hasWarned = true;
    blindSpotsOf(this.org, this.channel, signal).then(
      (warnings) => warnings.forEach(this.replica.warnOnce),
      () => (this.hasWarned = false),
    );
  }

  /** Where the shared subscription starts if this source is its first. */
  private async firstPosition({ from, stream, position }: Checkpoint, { store }: Journal): Promise<StreamPosition> {
    // A mistyped replay id must stop this source alone, which therefore tries it on its own.
    if (from?.typed) return { ...this.here(), start: 'latest' };
    if (from) return { ...from, start: from.start === 'snapshot' ? 'latest' : from.start };
    return ((await store.streams.state(stream!))?.position ?? position) as StreamPosition;
  }

  /** Turns a start at the present into a place in the shared stream, once that is joined. */
  private fromHere(at: Checkpoint): Checkpoint {
    const { from } = at;
    const { shared } = this;
    if (!shared || (from?.start !== 'latest' && from?.start !== 'snapshot')) return at;
    const isCurrent = shared.status?.caughtUp || (shared.state.position as StreamPosition).start === 'latest';
    // A subscription that is catching up has yet to receive events that are older than this start.
    const pass = isCurrent ? undefined : { until: beforeSecondOf(from.time) };
    const here = movedTo(at, { stream: shared.id, seq: shared.state.head, pass });
    return from.start === 'snapshot' ? withLoad({ ...here, loaded: {} }, { reason: 'snapshot' }) : here;
  }

  private async find(at: Checkpoint, shared: Stream, journal: Journal): Promise<Checkpoint> {
    const { from, catchingUp, chosenAt } = at;
    const located = await locate(shared, from as StreamPosition, this.margins, catchingUp);
    if (located) return movedTo(at, { stream: shared.id, ...located, chosenAt });
    const stream = idOf(randomUUID());
    await journal.store.streams.create(stream, this.channel.name, 0, from);
    return movedTo(at, { stream, seq: 0, nextStream: shared.id, catchingUp: true, chosenAt });
  }

  /** Any stream but the shared one is read to its end: that of earlier settings, or the source's own. */
  private async streamOf(
    { stream: id, catchingUp, position }: Checkpoint,
    shared: Stream,
    journal: Journal,
  ): Promise<Stream> {
    this.own = undefined;
    if (id === shared.id || !catchingUp) return journal.join(id!);
    const isComplete = (reached: Position): boolean =>
      covers(shared.state, reached as StreamPosition, this.margins, true);
    const feed = new SalesforceFeed(this.org, this.settings);
    return (this.own = await journal.join(id!, { channel: this.channel.name, from: position!, feed, isComplete }));
  }

  /** The loads and backfills of one reading. They end with its signal. */
  private startLoading(shared: Stream, journal: Journal, signal: AbortSignal): FollowerParts {
    const { org, replica, markers, margins } = this;
    const { onNotice: notify, onFault, onChange } = journal.listener;
    // Every change that a row lacks must follow it as an event, so the subscription's place is fixed first.
    const subscribed = async (): Promise<void> => {
      while ((shared.state.position as StreamPosition).start === 'latest') await once(shared, 'change', { signal });
      await journal.flush();
    };
    const wakeup = new Wakeup();
    const context: LoadContext = {
      ...{ org, tables: replica.tables, channel: () => this.channel, warn: replica.warnOnce },
      ...{ notify, onFault, onChange, subscribed, wakeup, signal },
    };
    const loads = (this.loads = new LoadQueue(context, this.refusals));
    const backfill = new Backfill(context, this.settings.start === 'snapshot');
    return { journal, shared, margins, replica, loads, backfill, markers, wakeup, signal };
  }

  private here(): StreamPosition {
    return { transport: this.feed.transports.current.name, time: this.org.now() };
  }
}

/** A position of format 1 has its loads inside. */
function withLoadsOutside(at: Checkpoint): Checkpoint {
  if (!at.from?.loads) return at;
  const { loads, ...from } = at.from;
  return { ...at, from, loads: [...loads, ...(at.loads ?? [])] };
}

/** Nothing has come of the replay id that the node was set to start from, and the setting has changed since. */
async function isCorrected({ stream, catchingUp }: Checkpoint, start: Start, { store }: Journal): Promise<boolean> {
  const state = catchingUp && stream !== undefined ? await store.streams.state(stream) : undefined;
  const { typed, replayId } = (state?.position ?? {}) as Partial<StreamPosition>;
  return typed === true && (typeof start !== 'object' || start.afterShown !== replayId);
}
