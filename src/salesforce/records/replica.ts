/**
 * Fills in from the org what a channel leaves out.
 *
 * Whatever is read is newer than the events that are played after it. That is harmless, because those events are an
 * unbroken run up to the present: a field that one of them sets back is set again by a later one.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { SettingError } from '../../core/faults.js';
import type { Sink, SourceEvent } from '../../core/source/feed.js';
import type { Channel, ChannelKind } from '../channel.js';
import type { ChannelEvent } from '../streaming/channel-event.js';
import type { Load, StreamPosition } from '../streaming/position.js';
import type { Org } from '../org.js';
import type { Row } from '../rest/query.js';
import type { WireEvent } from '../streaming/transport.js';
import { Loader, type LoadTarget } from './loader.js';
import { roundingMs, seemsBehind } from './query-lag.js';
import { CompletedEvent } from './record-events.js';
import { idsPerQuery } from './records.js';
import { subjectsOf } from './scope.js';
import { Tables } from './tables.js';

/** The waits before a record that seems behind its event is read again, in multiples of `visibleMs`. */
const rereadWaits = [1, 2, 4];
const longestLag = 8;
const recycleBinMs = 15 * 86_400_000;

export function hasRecords(kind: ChannelKind): boolean {
  return kind === 'change' || kind === 'pushTopic';
}

export class Replica {
  readonly tables: Tables;

  constructor(
    private readonly org: Org,
    private readonly channel: () => Channel,
    private readonly fullRecord: boolean,
  ) {
    this.tables = new Tables(org, channel, fullRecord);
  }

  mustFetch(wire: WireEvent): boolean {
    if (wire.incomplete !== undefined) return true;
    if (this.fullRecord) return wire.changeType !== undefined && wire.changeType !== 'delete';
    // The flow has dropped the row, and nothing promises that the event repeats every field.
    return wire.changeType === 'undelete' && wire.entity !== undefined;
  }

  /** Hands the events on in order, each completed where it must be. */
  async complete(events: readonly ChannelEvent[], sink: Sink<StreamPosition>, signal: AbortSignal): Promise<void> {
    for (const batch of this.batches(events)) {
      if (sink.room() === 0) await sink.waitForRoom(signal);
      const records = await this.currentRecords(batch, signal);
      const completed = (event: ChannelEvent): SourceEvent<StreamPosition> =>
        this.mustFetch(event.wire) ? new CompletedEvent(event, records.get(event.key!), this.fullRecord) : event;
      sink.push(batch.map(completed));
    }
  }

  load(loads: readonly Load[], target: LoadTarget): Promise<void> {
    return new Loader(this.org, this.channel(), this.tables, target).run(loads);
  }

  /** What repairs the loss of events after `time`; undefined for a channel that is not about records. */
  loadAfterGap(reason: 'expired' | 'undecodable', time: number): Load | undefined {
    return hasRecords(this.channel().kind) ? { reason, since: time - this.org.timings.stampMarginMs } : undefined;
  }

  loadAfterOverflow(wire: WireEvent, lastKnownTime: number): Load {
    const objects = [wire.entity!];
    // A wildcard stands for a change to every record, which need not have touched their stamps.
    if (wire.recordIds.some((id) => id.endsWith('*'))) return { reason: 'overflow', objects };
    return { reason: 'overflow', objects, since: Math.min(lastKnownTime, wire.time) - this.org.timings.stampMarginMs };
  }

  mayMissDeletes({ since }: Load): boolean {
    return since !== undefined && since < this.org.now() - recycleBinMs;
  }

  /** An id of another object would be passed over in silence, so it is refused. */
  async checkIds(ids: readonly string[], signal: AbortSignal): Promise<void> {
    const objects = (await subjectsOf(this.org, this.channel(), signal)).map(({ object }) => object);
    const prefixes = new Set<unknown>();
    for (const object of objects) prefixes.add((await this.org.describe(object, { signal })).keyPrefix);
    const stranger = ids.find((id) => !prefixes.has(id.slice(0, 3)));
    if (stranger) throw new SettingError(`${stranger} is not the id of a record of ${objects.join(', ')}.`);
  }

  /** Runs of whole events that need about one query each. */
  private *batches(events: readonly ChannelEvent[]): Generator<ChannelEvent[]> {
    let start = 0;
    const ids = new Set<string | undefined>();
    for (const [index, { wire, key, followed }] of events.entries()) {
      if (this.mustFetch(wire)) ids.add(key);
      if (index + 1 < events.length && (followed || ids.size < idsPerQuery)) continue;
      yield events.slice(start, index + 1);
      start = index + 1;
      ids.clear();
    }
  }

  /** A stale value or a false delete would stay in the replica, so a doubtful record is read again, for a while. */
  private async currentRecords(batch: readonly ChannelEvent[], signal: AbortSignal): Promise<Map<string, Row>> {
    const { visibleMs } = this.org.timings;
    const wanted = batch.filter(({ wire }) => this.mustFetch(wire));
    await this.untilVisible(wanted.at(-1), signal);
    let readAt = this.org.now();
    const records = await this.fetch(wanted, signal);
    const newest = new Map(batch.map((event) => [event.key, event]));
    // A record that the batch goes on to delete or undelete is settled by that event.
    let doubtful = wanted.filter((event) => isDelete(event) === isDelete(newest.get(event.key)!));
    for (const wait of visibleMs > 0 ? rereadWaits : []) {
      const recent = readAt - longestLag * visibleMs - roundingMs;
      doubtful = doubtful.filter((event) => event.wire.time > recent && seemsBehind(event, records.get(event.key!)));
      if (doubtful.length === 0) break;
      await sleep(wait * visibleMs, undefined, { signal });
      readAt = this.org.now();
      for (const { key } of doubtful) records.delete(key!);
      for (const [id, row] of await this.fetch(doubtful, signal)) records.set(id, row);
    }
    return records;
  }

  private async fetch(events: readonly ChannelEvent[], signal: AbortSignal): Promise<Map<string, Row>> {
    const payloads = new Map<string, Row>();
    for (const entity of new Set(events.map(({ wire }) => wire.entity))) {
      const own = events.filter(({ wire }) => wire.entity === entity);
      const object = entity ?? (await this.tables.subjects(this.recently(), signal))[0]!.object;
      // What an event leaves out may be in a field that was added a moment before it.
      const validAt = own.reduce((time, { wire }) => (wire.incomplete ? Math.max(time, wire.time) : time), 0);
      const ids = [...new Set(own.map(({ key }) => key!))];
      for (let from = 0; from < ids.length; from += idsPerQuery) {
        const some = ids.slice(from, from + idsPerQuery);
        const rows = await this.tables.read(
          object,
          Math.max(validAt, this.recently()),
          async (reader, columns) =>
            (await reader.byIds(some)).map((record) => columns.payloadOf(columns.valuesOf(record))),
          signal,
        );
        for (const row of rows) payloads.set(row.Id as string, row);
      }
    }
    return payloads;
  }

  /** A record read too soon could be the old one, or seem gone. The wait also lets live events share a query. */
  private async untilVisible(event: ChannelEvent | undefined, signal: AbortSignal): Promise<void> {
    const { visibleMs } = this.org.timings;
    if (!event || event.arrival.time - event.wire.time > visibleMs + roundingMs) return;
    const waitMs = event.arrival.localTime + visibleMs - performance.now();
    if (waitMs > 0) await sleep(waitMs, undefined, { signal });
  }

  private recently(): number {
    return this.org.now() - this.org.timings.definitionMs;
  }
}

function isDelete({ wire }: ChannelEvent): boolean {
  return wire.changeType === 'delete';
}
