import type { Sink } from '../../core/source/feed.js';
import type { Channel } from '../channel.js';
import type { Org } from '../org.js';
import { Cursor } from './cursor.js';
import { credibleDates, datedBySalesforce } from './dates.js';
import type { Entry, EventEntry } from './entries.js';
import type { StreamPosition } from './position.js';
import { transportLabels } from './transport-choice.js';
import {
  messageCountOf,
  type Receiver,
  type ReplayFrom,
  type ReplayId,
  type Transport,
  type UndecodableEvent,
  type WireEvent,
} from './transport.js';

export interface ReceiverParts {
  org: Org;
  channel: Channel;
  transport: Transport;
  sink: Sink<StreamPosition, Entry>;
  onAccepted: () => void;
}

/** What `msg.salesforce` adds to the size of an event, and what each record's id takes in a merged one. */
const detailBytes = 300;
const idBytes = 19;
const looksPerSilence = 4;

/** One connection of a transport, from what it receives to the journal's entries. */
export class JournalReceiver implements Receiver {
  readonly mostAhead = 1000;
  private accepted = false;
  private readonly cursor: Cursor;
  private readonly stop = new AbortController();
  private silence: NodeJS.Timeout | undefined;
  /** For how long nothing has come, although events were wanted. */
  private silentMs = 0;
  private waitingForJournal = 0;

  constructor(
    private readonly parts: ReceiverParts,
    private readonly replayFrom: ReplayFrom,
    private readonly from: StreamPosition,
  ) {
    const { org, channel } = parts;
    const credible = credibleDates(channel, org.now(), org.timings);
    this.cursor = new Cursor(from, replayFrom === 'earliest' ? org.timings.timeMarginMs : 0, credible);
  }

  /** Settles as the transport does. */
  async run(signal: AbortSignal): Promise<void> {
    const { transport, channel } = this.parts;
    const ending = AbortSignal.any([signal, this.stop.signal]);
    const [result] = await Promise.allSettled([transport.subscribe(channel, this.replayFrom, this, ending)]);
    clearInterval(this.silence);
    const wasCutShort = ending.aborted;
    this.stop.abort();
    if (wasCutShort) throw ending.reason;
    if (result.status === 'rejected') throw result.reason;
  }

  /** Where to go on after `run`. */
  position(): StreamPosition {
    return this.accepted ? this.cursor.position() : this.from;
  }

  subscribed(): void {
    const { org, channel, transport, sink } = this.parts;
    const { caughtUpMs, timeMarginMs } = org.timings;
    const show = (): void =>
      void (this.stop.signal.aborted || sink.subscribed(transportLabels[transport.name], channel.name));
    this.accepted = true;
    this.parts.onAccepted();
    const lookMs = Math.min(caughtUpMs, timeMarginMs / 2) / looksPerSilence;
    this.silence = setInterval(() => this.guarded(() => this.afterSilence(lookMs)), lookMs);
    if (this.replayFrom !== 'latest') return show();
    // Green promises that a crash loses nothing, so the starting place goes to disk first.
    sink.begin(this.from);
    sink.caughtUp();
    sink.flush().then(show, (error: unknown) => this.stop.abort(error));
  }

  events(events: readonly WireEvent[]): void {
    this.guarded(() => this.append(events));
  }

  keepalive(replayId: ReplayId): void {
    this.guarded(() => {
      this.cursor.caughtUp(replayId, this.parts.org.now());
      this.parts.sink.append([], 0, this.cursor.position());
      this.parts.sink.caughtUp();
    });
  }

  undecodable({ replayId, schemaId, reason, raw: bytes }: UndecodableEvent): void {
    const { cursor, parts } = this;
    this.guarded(() => {
      const since = cursor.time();
      this.silentMs = 0;
      if (!cursor.stepOver(replayId)) return;
      const [time, raw] = [parts.org.now(), Buffer.from(bytes).toString('base64')];
      const marker: Entry = { marker: 'undecodable', time, since, replayId: replayId.shown, schemaId, reason, raw };
      parts.sink.append([marker], raw.length + detailBytes, cursor.position());
    });
  }

  async ready(signal: AbortSignal): Promise<void> {
    this.waitingForJournal++;
    await this.parts.sink.ready(signal).finally(() => this.waitingForJournal--);
  }

  private append(events: readonly WireEvent[]): void {
    const { cursor } = this;
    const { org, sink } = this.parts;
    const arrival = cursor.period(org.now());
    const entries: Entry[] = [];
    let bytes = 0;
    this.silentMs = 0;
    sink.delivered(events.length);
    for (const wire of events) {
      if (cursor.passesOver(wire)) continue;
      const { incomplete, recordIds } = wire;
      if (incomplete === 'overflow') {
        const [since, wildcard] = [
          Math.min(cursor.position().time, wire.time),
          recordIds.some((id) => id.endsWith('*')),
        ];
        entries.push({
          marker: 'overflow',
          time: wire.time,
          since,
          replayId: wire.replayId.shown,
          entity: wire.entity!,
          wildcard,
        });
      }
      const sibling = cursor.take(wire, arrival);
      const count = incomplete === 'overflow' ? 0 : messageCountOf(wire);
      bytes += Math.max(1, count) * (detailBytes + Math.max(0, wire.bytes - idBytes * recordIds.length));
      for (let index = 0; index < count; index++) {
        const entry = wire.message(index) as EventEntry;
        if (incomplete && incomplete !== 'overflow') entry.incomplete = incomplete;
        if (sibling > 1) entry.sibling = sibling;
        entries.push(entry);
      }
    }
    sink.append(entries, bytes, cursor.position());
  }

  /** Nothing marks the end of a replay. A search that stayed open would pass over a new event with an old date. */
  private afterSilence(ms: number): void {
    const { cursor } = this;
    const { org, channel, sink } = this.parts;
    this.silentMs = this.waitingForJournal > 0 ? 0 : this.silentMs + ms;
    if (this.silentMs >= org.timings.caughtUpMs) sink.caughtUp();
    const endsSearch =
      this.silentMs >= org.timings.timeMarginMs / 2 && this.silentMs - ms < org.timings.timeMarginMs / 2;
    if (!endsSearch || !cursor.searching || datedBySalesforce(channel)) return;
    cursor.replayEnded();
    sink.append([], 0, cursor.position());
  }

  /** A throw must end the connection, wherever in the transport the call came from. */
  private guarded(work: () => void): void {
    try {
      if (!this.stop.signal.aborted) work();
    } catch (error) {
      this.stop.abort(error);
    }
  }
}
