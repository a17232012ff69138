/**
 * Fills in from the org what a channel leaves out.
 *
 * Whatever is read is newer than the events that are played after it. That is harmless, because those events are an
 * unbroken run up to the present: a field that one of them sets back is set again by a later one.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { SettingError } from '../../core/faults.js';
import type { SourceEvent } from '../../core/source/reader.js';
import type { Run } from '../../core/source/stream.js';
import type { Channel } from '../channel.js';
import type { Org } from '../org.js';
import type { Row } from '../rest/query.js';
import { messageIn, timeOf, type EventEntry } from '../streaming/entries.js';
import { eventTimes } from '../streaming/event-times.js';
import type { Load } from '../streaming/position.js';
import type { Columns } from './columns.js';
import { completeMessage, type Found } from './completion.js';
import { bytesOf } from './page-size.js';
import { longestLag, roundingMs, seemsBehind } from './query-lag.js';
import { idsPerQuery, type RecordReader } from './records.js';
import { ofObject, orRefusal, Refusal } from './refusal.js';
import { subjectNamed, subjectsOf } from './scope.js';
import { Tables } from './tables.js';
import { hiddenRecordsWarning } from './visibility.js';

/** An event as the journal has it. */
export interface Journalled {
  entry: EventEntry;
  seq: number;
  run: Run;
}

/** An event that may have been completed from its record. */
export interface FetchedEvent extends SourceEvent {
  /** What its message was made of. */
  readonly fetched?: { entry: EventEntry; record: Row | undefined };
}

/** The waits before a record that seems behind its event is read again, in multiples of `visibleMs`. */
const rereadWaits = [1, 2, 4];

export class Replica {
  readonly tables: Tables;
  private readonly warnings = new Set<string>();

  constructor(
    private readonly org: Org,
    private readonly channel: () => Channel,
    private readonly fullRecord: boolean,
    private readonly warn: (message: string) => void,
  ) {
    this.tables = new Tables(org, channel, fullRecord);
  }

  /** Gives the events in order, a few at a time, each completed from its record where it must be. */
  async *complete(found: readonly Journalled[], stream: string, signal: AbortSignal): AsyncGenerator<FetchedEvent[]> {
    const hadAt = performance.now();
    const timeOfEvent = eventTimes(this.org, this.channel());
    for (const batch of this.batches(found)) {
      const wanted = batch.filter(({ entry }) => this.mustFetch(entry));
      const records = wanted.length === 0 ? undefined : await this.currentRecords(batch, wanted, hadAt, signal);
      yield batch.map(({ entry, seq, run }) => {
        const key = entry.salesforce.recordId;
        const time = timeOfEvent(entry, run.received);
        if (!records || !this.mustFetch(entry))
          return { message: messageIn(entry), key, bytes: run.bytesEach, time, stream, seq };
        const current = records.get(key!)!;
        const { topic, payload, salesforce, incomplete } = entry;
        // Other sources have the same entry.
        const message = { topic, payload: { ...(payload as Row) }, salesforce: { ...salesforce } };
        completeMessage(message, current, { incomplete, fullRecord: this.fullRecord });
        const fetched = { entry, record: rowOf(current) };
        return { message, key, bytes: run.bytesEach + bytesOf(fetched.record), time, stream, seq, fetched };
      });
    }
  }

  /** Gives the load with its objects as the channel spells them. Another object, or its id, would be passed over in silence. */
  async checked(load: Load, signal: AbortSignal): Promise<Load> {
    if (!load.objects && !load.ids) return load;
    const subjects = await subjectsOf(this.org, this.channel(), signal);
    const all = subjects.map(({ object }) => object);
    const objects = load.objects?.map((name) => {
      const subject = subjectNamed(subjects, name);
      if (subject) return subject.object;
      throw new SettingError(`msg.entity is "${name.slice(0, 80)}", but ${this.channel().name} has ${all.join(', ')}.`);
    });
    return { ...load, objects: load.ids ? await this.ownersOf(load.ids, objects ?? all, signal) : objects };
  }

  readonly warnOnce = (message: string): void => {
    if (!this.warnings.has(message)) this.warn(message);
    this.warnings.add(message);
  };

  private async ownersOf(ids: readonly string[], objects: readonly string[], signal: AbortSignal): Promise<string[]> {
    const owners: string[] = [];
    let strangers = ids;
    let refusal: Refusal | undefined;
    for (const object of objects) {
      const described = await orRefusal(ofObject(object, this.org.describe(object, { signal })));
      if (described instanceof Refusal) refusal = described;
      else if (strangers.some((id) => id.slice(0, 3) === described.keyPrefix)) {
        owners.push(object);
        strangers = strangers.filter((id) => id.slice(0, 3) !== described.keyPrefix);
      }
      if (strangers.length === 0) return owners;
    }
    throw new SettingError(refusal?.message ?? `${strangers[0]} is not the id of a record of ${objects.join(', ')}.`);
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
    hadAt: number,
    signal: AbortSignal,
  ): Promise<Map<string, Found>> {
    const { visibleMs } = this.org.timings;
    const events = wanted.map(({ entry }) => entry);
    await this.untilVisible(wanted.at(-1)!, signal);
    let readAt = this.org.now();
    const records = await this.fetch(events, hadAt, signal);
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
      for (const [id, row] of await this.fetch(doubtful, hadAt, signal)) records.set(id, row);
    }
    return records;
  }

  private async fetch(events: readonly EventEntry[], hadAt: number, signal: AbortSignal): Promise<Map<string, Found>> {
    const payloads = new Map<string, Found>();
    for (const entity of new Set(events.map(({ salesforce }) => salesforce.entity))) {
      const own = events.filter(({ salesforce }) => salesforce.entity === entity);
      const object = entity ?? (await this.tables.subjects(this.recently(), signal))[0]!.object;
      const validAt = own.reduce((time, event) => Math.max(time, this.validAtFor(event, object, hadAt)), -Infinity);
      const ids = [...new Set(own.map(idOf))];
      const read = async (reader: RecordReader, columns: Columns): Promise<void> => {
        for (const [id, found] of await reader.lookUp(ids, { hasChangeEvents: entity !== undefined })) {
          payloads.set(id, typeof found === 'string' ? found : columns.payloadOf(columns.valuesOf(found)));
        }
      };
      await this.tables.read(object, validAt, read, signal);
      if (ids.some((id) => payloads.get(id) === 'hidden')) this.warnOnce(hiddenRecordsWarning(object));
      for (const field of own.flatMap(diffsOf)) {
        if (this.tables.has(object, field)) continue;
        this.warnOnce(
          `${object}.${field} has changed, but its value is missing: the field is deleted or hidden from the user.`,
        );
      }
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

  /**
   * The time for which a definition must hold, to have all that the event leaves out: its field may be a moment older
   * than the event. The event was at hand at `hadAt`.
   */
  private validAtFor(event: EventEntry, object: string, hadAt: number): number {
    const { incomplete, salesforce } = event;
    const needsEveryField = incomplete === 'gap' || salesforce.changeType === 'undelete';
    if (!needsEveryField && diffsOf(event).every((field) => this.tables.has(object, field))) return this.recently();
    const certainAge = this.org.now() - (timeOf(event) || Infinity) - this.org.timings.timeMarginMs;
    return Math.min(hadAt, Math.max(performance.now() - certainAge, this.recently()));
  }

  private recently(): number {
    return performance.now() - this.org.timings.definitionMs;
  }
}

/** The fields that have changed, and whose values the event does not have. */
function diffsOf({ incomplete, salesforce, payload }: EventEntry): string[] {
  return incomplete === 'diff' ? salesforce.changedFields!.filter((field) => !(field in (payload as Row))) : [];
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
