import { setTimeout as sleep } from 'node:timers/promises';
import type { ConnectionFault } from '../../core/faults.js';
import type { Notice } from '../../core/source/feed.js';
import type { SourceEvent } from '../../core/source/reader.js';
import { objectOf, type Channel } from '../channel.js';
import type { Org } from '../org.js';
import type { EventDetails } from '../streaming/entries.js';
import type { Load, SalesforceCheckpoint } from '../streaming/position.js';
import type { Columns } from './columns.js';
import { loadedOf } from './coverage.js';
import { bytesOf } from './page-size.js';
import { RecentChanges } from './recent-changes.js';
import {
  changedSince,
  idsPerQuery,
  type RecordPage,
  type RecordReader,
  type Search,
  type StoredRecord,
} from './records.js';
import { ofChannel, ofObject } from './refusal.js';
import { subjectNamed, type Subject } from './scope.js';
import type { Tables } from './tables.js';
import { hiddenRecordsWarning } from './visibility.js';
import type { Wakeup } from './wakeup.js';

export interface LoadContext {
  org: Org;
  channel: () => Channel;
  tables: Tables;
  /** Resolves when every later change of the org is sure to come as an event. */
  subscribed: () => Promise<void>;
  notify: (notice: Notice) => void;
  /** Logs each text once. */
  warn: (message: string) => void;
  onFault: (fault: ConnectionFault) => void;
  /** The status may have changed. */
  onChange: () => void;
  wakeup: Wakeup;
  signal: AbortSignal;
}

export interface Step {
  /** The load's progress after this step. */
  load: Load;
  page?: LoadedPage;
  /** What the pages that follow have of their object, if they are all its records. */
  begins?: SalesforceCheckpoint['loaded'];
}

const rowsBetweenNotices = 100_000;

/** Reads one load page by page, from where it stands. */
export class Loader {
  /** For the status. */
  progress: string;
  readonly recent: RecentChanges;
  private readonly startedAt = performance.now();

  constructor(
    private readonly context: LoadContext,
    private readonly load: Load,
  ) {
    this.progress = labelOf(load);
    this.recent = new RecentChanges(context.org);
    this.recent.beforeQuery();
  }

  /** Throws a Refusal where waiting would not help. */
  async *run(): AsyncGenerator<Step, void> {
    const { org, tables, channel, signal } = this.context;
    await this.context.subscribed();
    await sleep(org.timings.visibleMs, undefined, { signal });
    const subjects = await ofChannel(channel().kind === 'pushTopic', tables.subjects(this.startedAt, signal));
    let load = { ...this.load, objects: this.load.objects ?? subjects.map(({ object }) => object) };
    for (let object; (object = load.objects[0]); load = restOf(load)) {
      const subject = subjectNamed(subjects, object);
      // It was refused, and has left the channel since.
      if (!subject && load.deferred) continue;
      yield { load };
      yield* this.loadObject(subject ?? { object, conditions: [] }, load);
    }
  }

  /** `at` is the checkpoint before them. */
  eventsOf(records: readonly StoredRecord[], columns: Columns, at: SalesforceCheckpoint): SourceEvent[] {
    const { recent, load } = this;
    const { kind, name: channel } = this.context.channel();
    const { stream, seq: nextSeq } = at;
    const time = Date.now();
    const events: SourceEvent[] = [];
    for (const record of records) {
      const { Id: recordId } = record;
      const isDeleted = record.IsDeleted === true;
      if (recent.contradicts(recordId, isDeleted)) continue;
      const [changeType, eventId] = [isDeleted ? 'delete' : 'snapshot', `${load.reason}:${load.at}:${recordId}`];
      const salesforce: EventDetails = { kind, channel, eventId, changeType, recordId };
      if (kind === 'change') salesforce.entity = columns.object;
      const payload = isDeleted
        ? { Id: recordId }
        : recent.appliedTo(recordId, columns.payloadOf(columns.valuesOf(record)));
      const message = { topic: channel, payload, salesforce };
      events.push({ message, key: recordId, bytes: bytesOf(record), time, stream, nextSeq });
    }
    return events;
  }

  private async *loadObject(subject: Subject, start: Load): AsyncGenerator<Step, void> {
    const { tables, channel, warn, signal } = this.context;
    const { object } = subject;
    let load = start;
    if (isWhole(load)) {
      const coverage = await ofObject(object, tables.coverage(object, this.startedAt, signal));
      if (!coverage.seesAll) warn(hiddenRecordsWarning(object));
      yield { load, begins: { [object.toLowerCase()]: loadedOf(coverage) } };
    }
    for (let more = true; more;) {
      const before = load;
      const read = (reader: RecordReader, columns: Columns): Promise<LoadedPage> =>
        before.ids
          ? pageOfIds(reader, columns, before, subject, objectOf(channel()) !== undefined)
          : nextPage(reader, columns, before, subject);
      this.recent.beforeQuery();
      const page = await ofObject(object, tables.read(object, this.startedAt, read, signal));
      // Not sooner, since a load that is refused starts again and again.
      if (before === start)
        this.report(load, load.read ? 'resumed' : 'started', `Loading ${describe(load, object)}.`, object);
      if (page.hidden) warn(hiddenRecordsWarning(object));
      const rows = (before.read ?? 0) + page.records.length + (page.hidden ?? 0);
      more = page.lastId !== undefined;
      load = {
        ...before,
        total: page.total,
        afterId: page.lastId ?? page.records.at(-1)?.Id ?? before.afterId,
        read: rows,
      };
      const share = load.total ? ` ${Math.min(99, Math.floor((100 * rows) / load.total))}%` : '';
      this.progress = `${labelOf(load)} ${object}${share}`;
      yield { load, page };
      if (!more || Math.floor(rows / rowsBetweenNotices) > Math.floor((before.read ?? 0) / rowsBetweenNotices)) {
        this.report(load, more ? 'progress' : 'loaded', `Read ${rows} ${object} records.`, object);
      }
    }
  }

  private report({ reason, read: rows = 0, total }: Load, state: string, message: string, entity: string): void {
    this.context.notify({ type: 'snapshot', message, warning: false, details: { state, reason, entity, rows, total } });
  }
}

/** The load without its current object. */
export function restOf({
  reason,
  at,
  causedAt,
  since,
  ids,
  deferred,
  objects = [],
}: Load): Load & { objects: string[] } {
  return { reason, at, causedAt, since, ids, deferred, objects: objects.slice(1) };
}

/** Whether it is the kind of load that gives a replica an object in the first place. */
export function isWhole({ reason }: Load): boolean {
  return reason === 'snapshot' || reason === 'backfill';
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

export function labelOf(load: Load): string {
  return isWhole(load) ? load.reason : 'resync';
}

export function isoOf({ since }: Load): string | undefined {
  return since === undefined ? undefined : new Date(since).toISOString();
}

function describe(load: Load, object: string): string {
  if (load.ids) return `the requested ${object} records`;
  return load.since === undefined ? `all ${object} records` : `the ${object} records changed since ${isoOf(load)}`;
}
