import { setTimeout as sleep } from 'node:timers/promises';
import { SettingError } from '../../core/faults.js';
import type { Notice } from '../../core/source/feed.js';
import { checkpointOnly, type Batch, type SourceEvent } from '../../core/source/reader.js';
import { objectOf, type Channel } from '../channel.js';
import type { Org } from '../org.js';
import { RestFault } from '../rest/rest-fault.js';
import type { EventDetails } from '../streaming/entries.js';
import type { Load, SalesforceCheckpoint } from '../streaming/position.js';
import type { Columns } from './columns.js';
import { bytesOf } from './page-size.js';
import {
  changedSince,
  idsPerQuery,
  type RecordPage,
  type RecordReader,
  type Search,
  type StoredRecord,
} from './records.js';
import type { Subject } from './scope.js';
import type { Tables } from './tables.js';

export interface LoadListener {
  show: (progress: string) => void;
  notify: (notice: Notice) => void;
  /** A requested record was not found by a user who cannot see them all. */
  onHidden: (object: string) => void;
  signal: AbortSignal;
}

type Loading = AsyncGenerator<Batch<SalesforceCheckpoint>>;

const rowsBetweenNotices = 100_000;
/** No two loads of a process begin at the same time, so that their rows' event ids differ. */
let lastStart = 0;

/** Works through a checkpoint's loads page by page. Each row's checkpoint holds the progress, so a restart goes on from there. */
export class Loader {
  private readonly startedAt: number;
  private waiting: Load[] = [];

  constructor(
    private readonly org: Org,
    private readonly channel: Channel,
    private readonly tables: Tables,
    private readonly at: SalesforceCheckpoint,
    private readonly listener: LoadListener,
  ) {
    this.startedAt = org.now();
  }

  async *run(): Loading {
    const { loads = [] } = this.at;
    for (const [index, asked] of loads.entries()) {
      const load = { at: (lastStart = Math.max(Date.now(), lastStart + 1)), ...asked };
      this.waiting = loads.slice(index + 1);
      this.listener.show(labelOf(load));
      yield checkpointOnly(this.checkpointAt(asked));
      await sleep(this.org.timings.visibleMs, undefined, { signal: this.listener.signal });
      yield* this.unlessRefused(load, this.channel.name, this.loadObjects(load));
    }
  }

  private async *loadObjects(load: Load): Loading {
    const subjects = await this.tables.subjects(this.startedAt, this.listener.signal);
    const objects = load.objects ?? subjects.map(({ object }) => object);
    const { reason, at, since, ids } = load;
    for (const [index, object] of objects.entries()) {
      const part = { ...(index === 0 ? load : { reason, at, since, ids }), objects: objects.slice(index) };
      const subject = subjects.find((candidate) => candidate.object === object) ?? { object, conditions: [] };
      yield checkpointOnly(this.checkpointAt(part));
      yield* this.unlessRefused(load, object, this.loadObject(subject, part));
    }
    this.report(load, 'finished', `Finished the ${labelOf(load)} of ${this.channel.name}.`);
  }

  private async *loadObject(subject: Subject, start: Load): Loading {
    const { show, signal } = this.listener;
    const { object } = subject;
    let load = start;
    this.report(load, load.read ? 'resumed' : 'started', `Loading ${describe(load, object)}.`, object);
    for (let more = true; more;) {
      const before = load;
      const read = (reader: RecordReader, columns: Columns): Promise<LoadedPage> =>
        before.ids
          ? pageOfIds(reader, columns, before, subject, objectOf(this.channel) !== undefined)
          : nextPage(reader, columns, before, subject);
      const page = await this.tables.read(object, this.startedAt, read, signal);
      if (page.hidden) this.listener.onHidden(object);
      const rows = (before.read ?? 0) + page.records.length + (page.hidden ?? 0);
      more = page.lastId !== undefined;
      load = {
        ...before,
        total: page.total,
        afterId: page.lastId ?? page.records.at(-1)?.Id ?? before.afterId,
        read: rows,
      };
      const share = load.total ? ` ${Math.min(99, Math.floor((100 * rows) / load.total))}%` : '';
      show(`${labelOf(load)} ${object}${share}`);
      yield this.batchOf(page, before, load);
      if (!more || Math.floor(rows / rowsBetweenNotices) > Math.floor((before.read ?? 0) / rowsBetweenNotices)) {
        this.report(load, more ? 'progress' : 'loaded', `Read ${rows} ${object} records.`, object);
      }
    }
  }

  private batchOf({ records, columns }: LoadedPage, before: Load, after: Load): Batch<SalesforceCheckpoint> {
    const { waiting } = this;
    const events = records.map((record) => this.eventOf(record, columns, after));
    const loadAt = (index: number): Load => {
      if (index === events.length) return after;
      return index === 0 ? before : { ...after, afterId: events[index - 1]!.key, read: (before.read ?? 0) + index };
    };
    return { events, checkpoint: (index) => this.checkpointAt(loadAt(index), waiting) };
  }

  private eventOf(record: StoredRecord, columns: Columns, { reason, at }: Load): SourceEvent {
    const { kind, name: channel } = this.channel;
    const { Id: recordId } = record;
    const isDeleted = record.IsDeleted === true;
    const changeType = isDeleted ? 'delete' : 'snapshot';
    const salesforce: EventDetails = { kind, channel, eventId: `${reason}:${at}:${recordId}`, changeType, recordId };
    if (kind === 'change') salesforce.entity = columns.object;
    const payload = isDeleted ? { Id: recordId } : columns.payloadOf(columns.valuesOf(record));
    const { stream, seq: nextSeq } = this.at;
    return {
      message: { topic: channel, payload, salesforce },
      key: recordId,
      bytes: bytesOf(record),
      time: Date.now(),
      stream,
      nextSeq,
    };
  }

  private checkpointAt(load: Load, waiting = this.waiting): SalesforceCheckpoint {
    return { ...this.at, loads: [load, ...waiting] };
  }

  /** A repair that the user has no right to make must not stop the channel for good. A snapshot or overflow must. */
  private async *unlessRefused(load: Load, what: string, work: Loading): Loading {
    try {
      yield* work;
    } catch (error) {
      const refused = error instanceof SettingError || (error instanceof RestFault && error.pace === 'slow');
      if (!refused || load.reason === 'snapshot' || load.reason === 'overflow') throw error;
      const message = `${what} could not be resynchronised. Mend this, then send a resync action: ${error.message}`;
      this.listener.notify({ type: 'gap', message, warning: true, details: { reason: 'refused', since: isoOf(load) } });
    }
  }

  private report(load: Load, state: string, message: string, entity?: string): void {
    const progress = entity === undefined ? {} : { entity, rows: load.read ?? 0, total: load.total };
    this.listener.notify({
      type: 'snapshot',
      message,
      warning: false,
      details: { state, reason: load.reason, ...progress },
    });
  }
}

interface LoadedPage extends RecordPage {
  columns: Columns;
  total: number | undefined;
  /** How many of the requested records were left out, since they may exist unseen. */
  hidden?: number;
}

async function nextPage(reader: RecordReader, columns: Columns, load: Load, subject: Subject): Promise<LoadedPage> {
  const search: Search = {
    conditions: [...subject.conditions, ...changedSince(columns, load.since)],
    withDeleted: load.reason !== 'snapshot',
  };
  const page = await reader.page(search, load.afterId);
  const wantsCount = load.afterId === undefined && page.lastId !== undefined;
  // Counting a very large object can time out, and only the status needs it.
  const total = wantsCount ? await reader.count(search).catch(() => undefined) : load.total;
  return { ...page, columns, total };
}

/** A record that is gone, or that the channel does not report on, becomes a delete. */
async function pageOfIds(
  reader: RecordReader,
  columns: Columns,
  load: Load,
  { conditions }: Subject,
  hasChangeEvents: boolean,
): Promise<LoadedPage> {
  const own = (load.ids ?? []).filter((id) => id.slice(0, 3) === columns.keyPrefix);
  const from = load.read ?? 0;
  const ids = own.slice(from, from + idsPerQuery);
  const found = ids.length > 0 ? await reader.lookUp(ids, { conditions, hasChangeEvents }) : undefined;
  const records = ids.flatMap((Id) => {
    const record = found!.get(Id)!;
    return record === 'hidden' ? [] : [record === 'deleted' ? { Id, IsDeleted: true } : record];
  });
  const lastId = from + ids.length < own.length ? ids.at(-1) : undefined;
  return { records, columns, total: own.length, hidden: ids.length - records.length, lastId };
}

function labelOf({ reason }: Load): string {
  return reason === 'snapshot' ? 'snapshot' : 'resync';
}

function isoOf({ since }: Load): string | undefined {
  return since === undefined ? undefined : new Date(since).toISOString();
}

function describe(load: Load, object: string): string {
  if (load.ids) return `the requested ${object} records`;
  return load.since === undefined ? `all ${object} records` : `the ${object} records changed since ${isoOf(load)}`;
}
