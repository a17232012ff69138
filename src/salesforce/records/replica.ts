/**
 * Fills in from the org what a channel leaves out.
 *
 * Whatever is read is newer than the events that are played after it. That is harmless, because those events are an
 * unbroken run up to the present: a field that one of them sets back is set again by a later one.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { SettingError } from '../../core/faults.js';
import type { Batch, SourceEvent } from '../../core/source/reader.js';
import type { Run } from '../../core/source/stream.js';
import type { Channel } from '../channel.js';
import type { Org } from '../org.js';
import type { Row } from '../rest/query.js';
import { messageIn, timeOf, type EventEntry } from '../streaming/entries.js';
import type { SalesforceCheckpoint } from '../streaming/position.js';
import type { Columns } from './columns.js';
import { completeMessage, type Found } from './completion.js';
import { Loader, type LoadListener } from './loader.js';
import { bytesOf } from './page-size.js';
import { roundingMs, seemsBehind } from './query-lag.js';
import { idsPerQuery, type RecordReader } from './records.js';
import { subjectsOf } from './scope.js';
import { Tables } from './tables.js';
import { hiddenRecordsWarning } from './visibility.js';

/** An event as the journal has it. */
export interface Journalled {
  entry: EventEntry;
  seq: number;
  run: Run;
}

/** The waits before a record that seems behind its event is read again, in multiples of `visibleMs`. */
const rereadWaits = [1, 2, 4];
const longestLag = 8;

export class Replica {
  readonly tables: Tables;
  private readonly warnedOf = new Set<string>();

  constructor(
    private readonly org: Org,
    private readonly channel: () => Channel,
    private readonly fullRecord: boolean,
    private readonly warn: (message: string) => void,
  ) {
    this.tables = new Tables(org, channel, fullRecord);
  }

  /** Gives the events in order, a few at a time, each completed from its record where it must be. */
  async *complete(found: readonly Journalled[], stream: string, signal: AbortSignal): AsyncGenerator<SourceEvent[]> {
    for (const batch of this.batches(found)) {
      const wanted = batch.filter(({ entry }) => this.mustFetch(entry));
      const records = wanted.length === 0 ? undefined : await this.currentRecords(batch, wanted, signal);
      yield batch.map(({ entry, seq, run }) => {
        const key = entry.salesforce.recordId;
        const time = Math.min(run.received, run.position.time);
        if (!records || !this.mustFetch(entry))
          return { message: messageIn(entry), key, bytes: run.bytesEach, time, stream, seq };
        const current = records.get(key!)!;
        const { topic, payload, salesforce, incomplete } = entry;
        // Other sources have the same entry.
        const message = { topic, payload: { ...(payload as Row) }, salesforce: { ...salesforce } };
        completeMessage(message, current, { incomplete, fullRecord: this.fullRecord });
        return { message, key, bytes: run.bytesEach + bytesOf(rowOf(current)), time, stream, seq };
      });
    }
  }

  /** Gives the rows of the checkpoint's loads. */
  load(
    at: SalesforceCheckpoint,
    listener: Omit<LoadListener, 'onHidden'>,
  ): AsyncGenerator<Batch<SalesforceCheckpoint>> {
    const onHidden = (object: string): void => this.warnOfHidden(object);
    return new Loader(this.org, this.channel(), this.tables, at, { ...listener, onHidden }).run();
  }

  /** An id of another object would be passed over in silence, so it is refused. */
  async checkIds(ids: readonly string[], signal: AbortSignal): Promise<void> {
    const objects = (await subjectsOf(this.org, this.channel(), signal)).map(({ object }) => object);
    const prefixes = new Set<unknown>();
    for (const object of objects) prefixes.add((await this.org.describe(object, { signal })).keyPrefix);
    const stranger = ids.find((id) => !prefixes.has(id.slice(0, 3)));
    if (stranger) throw new SettingError(`${stranger} is not the id of a record of ${objects.join(', ')}.`);
  }

  private mustFetch({ incomplete, salesforce: { changeType, kind } }: EventEntry): boolean {
    if (incomplete !== undefined) return true;
    if (this.fullRecord) return changeType !== undefined && changeType !== 'delete';
    // The flow has dropped the row, and nothing promises that the event repeats every field.
    return changeType === 'undelete' && kind === 'change';
  }

  /** Runs of events that need about one query each. */
  private *batches(found: readonly Journalled[]): Generator<Journalled[]> {
    let start = 0;
    const ids = new Set<string>();
    for (let index = 0; index < found.length; index++) {
      const { entry } = found[index]!;
      if (this.mustFetch(entry)) ids.add(idOf(entry));
      if (index + 1 < found.length && ids.size < idsPerQuery) continue;
      yield found.slice(start, index + 1);
      start = index + 1;
      ids.clear();
    }
  }

  /** A stale value or a false delete would stay in the replica, so a doubtful record is read again, for a while. */
  private async currentRecords(
    batch: readonly Journalled[],
    wanted: readonly Journalled[],
    signal: AbortSignal,
  ): Promise<Map<string, Found>> {
    const { visibleMs } = this.org.timings;
    const events = wanted.map(({ entry }) => entry);
    await this.untilVisible(wanted.at(-1)!, signal);
    let readAt = this.org.now();
    const records = await this.fetch(events, signal);
    const newest = new Map(batch.map(({ entry }) => [idOf(entry), entry]));
    // A record that the batch goes on to delete or undelete is settled by that event.
    let doubtful = events.filter((event) => isDelete(event) === isDelete(newest.get(idOf(event))!));
    for (const wait of visibleMs > 0 ? rereadWaits : []) {
      const recent = readAt - longestLag * visibleMs - roundingMs;
      doubtful = doubtful.filter(
        (event) => timeOf(event) > recent && seemsBehind(event, rowOf(records.get(idOf(event)))),
      );
      if (doubtful.length === 0) break;
      await sleep(wait * visibleMs, undefined, { signal });
      readAt = this.org.now();
      for (const [id, row] of await this.fetch(doubtful, signal)) records.set(id, row);
    }
    return records;
  }

  private async fetch(events: readonly EventEntry[], signal: AbortSignal): Promise<Map<string, Found>> {
    const payloads = new Map<string, Found>();
    for (const entity of new Set(events.map(({ salesforce }) => salesforce.entity))) {
      const own = events.filter(({ salesforce }) => salesforce.entity === entity);
      const object = entity ?? (await this.tables.subjects(this.recently(), signal))[0]!.object;
      // What an event leaves out may be in a field that was added a moment before it.
      const validAt = own.reduce((time, event) => (event.incomplete ? Math.max(time, timeOf(event)) : time), 0);
      const ids = [...new Set(own.map(idOf))];
      const read = async (reader: RecordReader, columns: Columns): Promise<void> => {
        for (const [id, found] of await reader.lookUp(ids, { hasChangeEvents: entity !== undefined })) {
          payloads.set(id, typeof found === 'string' ? found : columns.payloadOf(columns.valuesOf(found)));
        }
      };
      await this.tables.read(object, Math.max(validAt, this.recently()), read, signal);
      if (ids.some((id) => payloads.get(id) === 'hidden')) this.warnOfHidden(object);
    }
    return payloads;
  }

  /** A record read too soon could be the old one, or seem gone. The wait also lets live events share a query. */
  private async untilVisible({ entry, run }: Journalled, signal: AbortSignal): Promise<void> {
    const { visibleMs } = this.org.timings;
    if (this.org.now() - timeOf(entry) > visibleMs + roundingMs) return;
    const waitMs = Math.min(visibleMs, run.received + visibleMs - Date.now());
    if (waitMs > 0) await sleep(waitMs, undefined, { signal });
  }

  private warnOfHidden(object: string): void {
    if (!this.warnedOf.has(object)) this.warn(hiddenRecordsWarning(object));
    this.warnedOf.add(object);
  }

  private recently(): number {
    return this.org.now() - this.org.timings.definitionMs;
  }
}

function rowOf(found: Found | undefined): Row | undefined {
  return typeof found === 'string' ? undefined : found;
}

function idOf({ salesforce }: EventEntry): string {
  return salesforce.recordId!;
}

function isDelete({ salesforce }: EventEntry): boolean {
  return salesforce.changeType === 'delete';
}
