import type { Sink } from '../../core/source/feed.js';
import type { Channel } from '../channel.js';
import type { Org } from '../org.js';
import type { Replica } from '../records/replica.js';
import type { Receiver, ReplayFrom, ReplayId, Transport, UndecodableEvent, WireEvent } from './transport.js';
import type { ChannelEvent } from './channel-event.js';
import { Cursor } from './cursor.js';
import { credibleDates, datedBySalesforce } from './dates.js';
import type { Load, StreamPosition } from './position.js';
import { Sequencer } from './sequencer.js';
import { SilenceWatch } from './silence-watch.js';
import { transportLabels } from './transport-choice.js';
import type { UndecodableEvents } from './undecodable-events.js';

export interface SubscriptionParts {
  org: Org;
  channel: Channel;
  transport: Transport;
  replica: Replica;
  undecodable: UndecodableEvents;
  sink: Sink<StreamPosition>;
  onAccepted: () => void;
}

/** One subscription, from what its transport receives to what the sink is given. */
export class Subscription implements Receiver {
  private accepted = false;
  private live = false;
  private progress: string | undefined;
  /** The newest position with no event taken before it, which is what the first loads save their progress with. */
  private anchor: StreamPosition;
  private tookAny = false;
  /** The load that an undecodable event asked for, until it begins. */
  private repair: Load | undefined;
  private silence: SilenceWatch | undefined;
  private readonly cursor: Cursor;
  private readonly sequencer: Sequencer;
  private readonly stop = new AbortController();

  constructor(
    private readonly parts: SubscriptionParts,
    private readonly replayFrom: ReplayFrom,
    private readonly from: StreamPosition,
  ) {
    this.anchor = { ...from, loads: undefined };
    const { org, channel } = parts;
    const credible = credibleDates(channel, org.now(), org.timings);
    this.cursor = new Cursor(this.anchor, replayFrom === 'earliest' ? org.timings.timeMarginMs : 0, credible);
    this.sequencer = new Sequencer(parts.sink, parts.replica, this.stop.signal, (error) => this.stop.abort(error));
  }

  /** Settles as the transport does, but only when all that it received has been handed on. */
  async run(signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const abort = (): void => this.stop.abort(signal.reason);
    signal.addEventListener('abort', abort);
    const { transport, channel } = this.parts;
    const [ending] = await Promise.allSettled([transport.subscribe(channel, this.replayFrom, this, this.stop.signal)]);
    this.silence?.stop();
    if (this.sequencer.busy) this.draining();
    await this.sequencer.drained();
    signal.removeEventListener('abort', abort);
    this.stop.signal.throwIfAborted();
    if (ending.status === 'rejected') throw ending.reason;
  }

  /** Where to go on after `run`. If it was cut short, the loads that it began with may not be done. */
  position(): StreamPosition {
    return this.accepted && !this.stop.signal.aborted ? this.cursor.position() : this.from;
  }

  subscribed(): void {
    const { org, channel, sink } = this.parts;
    this.accepted = this.live = true;
    this.parts.onAccepted();
    if (this.replayFrom === 'latest' || this.from.start !== undefined) {
      // Green promises that a crash loses nothing, so the starting place goes to disk first.
      sink.advance(this.from);
      this.sequencer.addBriefTask(() => sink.flush().then(() => this.show()));
    } else if (!this.from.loads) {
      this.show();
    }
    const { loads } = this.from;
    if (loads) this.sequencer.addTask(() => this.load(loads, () => this.anchor));
    if (this.cursor.searching && !datedBySalesforce(channel)) {
      // Nothing marks the end of a replay, and a search that stayed open would pass over a new event with an old date.
      this.silence = new SilenceWatch(this, org.timings.timeMarginMs / 2, () => this.guarded(() => this.endSearch()));
    }
  }

  draining(): void {
    this.live = false;
    this.silence?.stop();
    this.show();
  }

  events(events: readonly WireEvent[]): void {
    this.silence?.heard();
    this.guarded(() => this.sort(events));
  }

  keepalive(replayId: ReplayId): void {
    this.guarded(() => {
      this.cursor.caughtUp(replayId, this.parts.org.now());
      this.advance();
    });
  }

  undecodable(event: UndecodableEvent): void {
    const { undecodable, replica, sink } = this.parts;
    this.silence?.heard();
    const since = this.cursor.time();
    if (this.stop.signal.aborted || !this.cursor.stepOver(event.replayId)) return;
    this.tookAny = true;
    const position = this.cursor.position();
    this.sequencer.addTask(async () => sink.notice(await undecodable.keep(event)), event.raw.length);
    // One load repairs every event that was received before it began.
    const repair = this.repair ? undefined : replica.loadAfterGap('undecodable', since);
    if (!repair) return this.sequencer.addPosition(position);
    this.repair = repair;
    this.sequencer.addTask(() => {
      this.repair = undefined;
      return this.load([repair], () => position);
    });
  }

  room(): number {
    return this.sequencer.room();
  }

  waitForRoom(signal: AbortSignal): Promise<void> {
    return this.sequencer.waitForRoom(signal);
  }

  private sort(events: readonly WireEvent[]): void {
    const { cursor, sequencer } = this;
    const { org, transport, replica } = this.parts;
    const arrival = { ...cursor.period(org.now()), transport: transport.name, localTime: performance.now() };
    let taken: ChannelEvent[] = [];
    let incomplete = false;
    for (const wire of events) {
      if (cursor.passesOver(wire)) continue;
      this.tookAny = true;
      if (wire.incomplete !== 'overflow') {
        incomplete ||= replica.mustFetch(wire);
        cursor.take(wire, arrival, taken);
        continue;
      }
      sequencer.addEvents(taken, incomplete);
      taken = [];
      const load = replica.loadAfterOverflow(wire, cursor.position().time);
      cursor.take(wire, arrival, []);
      const position = cursor.position();
      sequencer.addTask(() => this.load([load], () => position));
    }
    if (taken.length > 0) sequencer.addEvents(taken, incomplete);
    else if (!this.tookAny) this.advance();
  }

  private endSearch(): void {
    if (!this.cursor.searching) return;
    this.cursor.replayEnded();
    this.advance();
  }

  private advance(): void {
    const position = this.cursor.position();
    if (!this.tookAny) this.anchor = position;
    this.sequencer.addPosition(position);
  }

  private async load(loads: Load[], place: () => StreamPosition): Promise<void> {
    const { replica, sink } = this.parts;
    const show = (progress: string | undefined): void => {
      this.progress = progress;
      this.show();
    };
    await replica.load(loads, { sink, place, show, signal: this.stop.signal });
    show(undefined);
  }

  private show(): void {
    const { sink, transport } = this.parts;
    if (this.stop.signal.aborted) return;
    if (this.live) sink.subscribed(this.progress ?? transportLabels[transport.name]);
    else sink.waiting(this.progress ?? 'working off received events');
  }

  /** A throw must end the subscription, wherever in the transport the call came from. */
  private guarded(work: () => void): void {
    try {
      if (!this.stop.signal.aborted) work();
    } catch (error) {
      this.stop.abort(error);
    }
  }
}
