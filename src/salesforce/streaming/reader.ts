import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connecting, type Condition } from '../../core/health.js';
import type { Position } from '../../core/position.js';
import type { Journal } from '../../core/source/journal.js';
import { checkpointOnly, type Batch, type Reader, type Rereading, type SourceEvent } from '../../core/source/reader.js';
import type { Run, Stream } from '../../core/source/stream.js';
import { idOf } from '../../store/schema.js';
import { positionName, retentionMsOf, withLeaf, leafOf, type Channel } from '../channel.js';
import type { Org } from '../org.js';
import { blindSpotsOf } from '../records/blind-spots.js';
import { Replica, type Journalled } from '../records/replica.js';
import { beforeSecondOf } from './dates.js';
import { isMarker, replayIdOf, timeOf, type Entry, type Marker } from './entries.js';
import { covers, isPassed, locate, type Margins } from './locate.js';
import { Markers, type OnExpired } from './markers.js';
import { withLoad, type SalesforceCheckpoint, type Start, type StreamPosition } from './position.js';
import { SalesforceFeed, type FeedSettings } from './salesforce-feed.js';

export interface ReaderSettings extends FeedSettings {
  start: Start;
  onExpired: OnExpired;
  fullRecord: boolean;
}

type Checkpoint = SalesforceCheckpoint;
type Reading = AsyncGenerator<Batch<Checkpoint>, Checkpoint>;

/** A search of the journal for more records than this parses everything instead. */
const mostSearchTexts = 20;

/**
 * Gives one `salesforce-in` node its events. It finds the node's place in the channel's shared stream, reading from
 * Salesforce on its own up to there if need be, and loads records where the checkpoint or a marker asks for that.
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
  private progress: string | undefined;
  private hasWarned = false;

  constructor(
    private readonly org: Org,
    private readonly settings: ReaderSettings,
    private readonly warn: (message: string) => void,
  ) {
    this.feed = new SalesforceFeed(org, settings);
    this.replica = new Replica(org, () => this.channel, settings.fullRecord, warn);
    this.markers = new Markers(org, () => this.channel, settings.onExpired);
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
    const here = { transport: this.feed.transports.current.name, time: this.org.now() };
    const chosenAt = this.shared?.state.head;
    if (typeof start === 'string') return this.fromHere({ position: here, from: { ...here, start }, chosenAt });
    const from: StreamPosition =
      'time' in start
        ? { ...here, time: start.time, passUntil: beforeSecondOf(start.time) }
        : { ...here, replayId: start.afterShown, start, typed: true };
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
    return { level, state, detail: level === 'ok' ? (this.progress ?? detail) : detail };
  }

  async *read(from: Checkpoint | undefined, journal: Journal, signal: AbortSignal): AsyncGenerator<Batch<Checkpoint>> {
    this.markers.reset();
    this.progress = undefined;
    if (this.shared !== journal.streamOf(this.sharedId)) this.shared = undefined;
    let at = withLoadsOutside(from ?? this.startAt());
    await this.feed.prepare(signal);
    this.warnOfBlindSpots(signal);
    const filling = { channel: this.channel.name, feed: this.feed, from: await this.firstPosition(at, journal) };
    const shared = (this.shared = await journal.join(this.sharedId, filling));
    at = this.fromHere(from ? at : { ...at, chosenAt: shared.state.head });
    for (;;) {
      if (at.from) at = await this.find(at, shared, journal);
      await journal.keepOnly(shared.id, at.stream);
      const stream = await this.streamOf(at, shared, journal);
      yield checkpointOnly(at);
      at = yield* at.loads ? this.load(at, stream, journal, signal) : this.follow(at, stream, journal, signal);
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
      (warnings) => warnings.forEach(this.warn),
      () => (this.hasWarned = false),
    );
  }

  /** Where the shared subscription starts if this source is its first. */
  private async firstPosition({ from, stream, position }: Checkpoint, { store }: Journal): Promise<StreamPosition> {
    if (from) return { ...from, start: from.start === 'snapshot' ? 'latest' : from.start };
    return ((await store.streams.state(stream!))?.position ?? position) as StreamPosition;
  }

  /** Turns a start at the present into a place in the shared stream, once that is joined. */
  private fromHere(at: Checkpoint): Checkpoint {
    const { from, position, loads } = at;
    const { shared } = this;
    if (!shared || (from?.start !== 'latest' && from?.start !== 'snapshot')) return at;
    const isCurrent = shared.status?.caughtUp || (shared.state.position as StreamPosition).start === 'latest';
    // A subscription that is catching up has yet to receive events that are older than this start.
    const pass = isCurrent ? undefined : { until: beforeSecondOf(from.time) };
    const here = { stream: shared.id, seq: shared.state.head, position, pass, loads };
    return withLoad(here, from.start === 'snapshot' ? { reason: 'snapshot' } : undefined);
  }

  private async find(
    { from, position, loads, catchingUp, chosenAt }: Checkpoint,
    shared: Stream,
    journal: Journal,
  ): Promise<Checkpoint> {
    const located = await locate(shared, from as StreamPosition, this.margins, catchingUp);
    if (located) return { stream: shared.id, ...located, position, loads, chosenAt };
    const stream = idOf(randomUUID());
    await journal.store.streams.create(stream, this.channel.name, 0, from);
    return { stream, seq: 0, nextStream: shared.id, catchingUp: true, position, loads, chosenAt };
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

  private async *load(at: Checkpoint, stream: Stream, journal: Journal, signal: AbortSignal): Reading {
    // Every change that a row lacks must follow it as an event, so the subscription's place is fixed first.
    while ((stream.state.position as StreamPosition).start === 'latest') await once(stream, 'change', { signal });
    await journal.flush();
    const show = (progress: string | undefined): void => {
      this.progress = progress;
      journal.listener.onChange();
    };
    yield* this.replica.load(at, { show, notify: (notice) => journal.listener.onNotice(notice), signal });
    show(undefined);
    return { ...at, loads: undefined };
  }

  /** Reads events until something else is to be done. */
  private async *follow(start: Checkpoint, stream: Stream, journal: Journal, signal: AbortSignal): Reading {
    const shared = this.shared!;
    for (let at: Checkpoint = { ...start, nextStream: stream === shared ? undefined : shared.id }; ;) {
      signal.throwIfAborted();
      const runs = await stream.read<Entry>(journal, at.seq!);
      if (runs[0] && runs[0].seq > at.seq!) return this.afterPruning(at, runs[0].seq, journal);
      if (runs.length > 0) {
        const marker = yield* this.emit(runs, at, signal, (next) => (at = next));
        if (marker) return this.markers.apply(marker, at, (notice) => journal.listener.onNotice(notice));
        continue;
      }
      const position = stream.state.position as StreamPosition;
      if (at.seq! < stream.state.head) continue;
      if (stream !== shared && (!at.catchingUp || covers(shared.state, position, this.margins, true))) {
        return { from: position, position: at.position, catchingUp: at.catchingUp, chosenAt: at.chosenAt };
      }
      // A start by time is over once the subscription has caught up, so that no new event is passed over for its date.
      const pass = at.pass?.upTo === undefined && stream.status?.caughtUp ? undefined : at.pass;
      const next = { ...at, pass, position: pass || position.start ? at.position : shown(position) };
      if (JSON.stringify(next) !== JSON.stringify(at)) yield checkpointOnly((at = next));
      else await changeOf(signal, stream, shared);
    }
  }

  /** Yields the events of the runs up to the first marker, which it returns. `moveTo` gets the checkpoint after both. */
  private async *emit(
    runs: Run<Entry>[],
    at: Checkpoint,
    signal: AbortSignal,
    moveTo: (next: Checkpoint) => void,
  ): AsyncGenerator<Batch<Checkpoint>, Marker | undefined> {
    const found: Journalled[] = [];
    let { pass } = at;
    let marker: Marker | undefined;
    let [seq, last] = [at.seq!, runs[0]!];
    for (const run of runs) {
      for (const entry of run.entries) {
        if (marker) break;
        last = run;
        seq++;
        if (pass && isPassed(entry, pass)) continue;
        pass = undefined;
        if (isMarker(entry)) marker = entry;
        else found.push({ entry, seq: seq - 1, run });
      }
    }
    const after = ({ entry, seq: own, run }: Pick<Journalled, 'seq' | 'run'> & { entry: Entry }): Checkpoint => {
      const { transport } = run.position;
      const time = Math.min(run.position.time, timeOf(entry) || Infinity);
      return { ...at, seq: own + 1, pass, position: { transport, time, replayId: replayIdOf(entry) } };
    };
    let taken = 0;
    for await (const events of this.replica.complete(found, at.stream!, signal)) {
      const offset = taken;
      taken += events.length;
      yield { events, checkpoint: (index) => (offset + index === 0 ? at : after(found[offset + index - 1]!)) };
    }
    const end = pass ? { ...at, seq } : after({ entry: last.entries[seq - 1 - last.seq]!, seq: seq - 1, run: last });
    if (taken === 0 && !marker) yield checkpointOnly(end);
    moveTo(end);
    return marker;
  }

  /** The source was disabled while the journal dropped its next events. Salesforce may still have them. */
  private afterPruning(at: Checkpoint, first: number, journal: Journal): Checkpoint {
    const { transport, time, replayId } = (at.position ?? this.startAt().position) as StreamPosition;
    const from: StreamPosition = { transport, time, replayId, ...(replayId && { start: { afterShown: replayId } }) };
    const cause = 'The journal no longer has the saved place: it has dropped those events for their age or its size.';
    const marker: Marker = { marker: 'gap', cause, time: this.org.now(), since: time, replayId };
    return this.markers.apply(marker, { ...at, seq: first, from, catchingUp: undefined }, (notice) =>
      journal.listener.onNotice(notice),
    );
  }
}

function shown({ transport, time, replayId }: Position): Position {
  return { transport, time, replayId };
}

/** A position of format 1 has its loads inside. */
function withLoadsOutside(at: Checkpoint): Checkpoint {
  if (!at.from?.loads) return at;
  const { loads, ...from } = at.from;
  return { ...at, from, loads: [...loads, ...(at.loads ?? [])] };
}

async function changeOf(signal: AbortSignal, stream: Stream, other: Stream): Promise<void> {
  if (stream === other) return void (await once(stream, 'change', { signal }));
  const done = new AbortController();
  const either = AbortSignal.any([signal, done.signal]);
  await Promise.race([stream, other].map((each) => once(each, 'change', { signal: either }))).finally(() =>
    done.abort(),
  );
}
