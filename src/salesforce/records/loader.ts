import { setTimeout as sleep } from 'node:timers/promises';
import { SettingError } from '../../core/faults.js';
import type { Sink } from '../../core/source/feed.js';
import type { Channel } from '../channel.js';
import type { Load, StreamPosition } from '../streaming/position.js';
import type { Org } from '../org.js';
import { RestFault } from '../rest/rest-fault.js';
import type { Columns } from './columns.js';
import { LoadedRecord } from './record-events.js';
import { changedSince, idsPerQuery, type RecordPage, type RecordReader, type Search } from './records.js';
import type { Subject } from './scope.js';
import type { Tables } from './tables.js';

export interface LoadTarget {
  sink: Sink<StreamPosition>;
  /** The place in the channel at which the loads stand. */
  place: () => StreamPosition;
  show: (progress: string) => void;
  signal: AbortSignal;
}

const rowsBetweenNotices = 100_000;

/** Works through loads page by page. Each row's position holds the progress, so a restart goes on from there. */
export class Loader {
  private readonly startedAt: number;
  private waiting: Load[] = [];

  constructor(
    private readonly org: Org,
    private readonly channel: Channel,
    private readonly tables: Tables,
    private readonly target: LoadTarget,
  ) {
    this.startedAt = org.now();
  }

  async run(loads: readonly Load[]): Promise<void> {
    for (const [index, load] of loads.entries()) {
      this.waiting = loads.slice(index + 1);
      this.target.sink.advance(this.positionAt(load));
      this.target.show(labelOf(load));
      await sleep(this.org.timings.visibleMs, undefined, { signal: this.target.signal });
      await this.unlessRefused(load, this.channel.name, () => this.loadObjects(load));
    }
    this.target.sink.advance(this.target.place());
  }

  private async loadObjects(load: Load): Promise<void> {
    const { sink, signal } = this.target;
    const subjects = await this.tables.subjects(this.startedAt, signal);
    const objects = load.objects ?? subjects.map(({ object }) => object);
    const { reason, since, ids } = load;
    for (const [index, object] of objects.entries()) {
      const part = { ...(index === 0 ? load : { reason, since, ids }), objects: objects.slice(index) };
      const subject = subjects.find((candidate) => candidate.object === object) ?? { object, conditions: [] };
      sink.advance(this.positionAt(part));
      await this.unlessRefused(load, object, () => this.loadObject(subject, part));
    }
    this.report(load, 'finished', `Finished the ${labelOf(load)} of ${this.channel.name}.`);
  }

  private async loadObject(subject: Subject, start: Load): Promise<void> {
    const { sink, show, signal } = this.target;
    const { object } = subject;
    let load = start;
    this.report(load, load.read ? 'resumed' : 'started', `Loading ${describe(load, object)}.`, object);
    for (let more = true; more;) {
      if (sink.room() === 0) await sink.waitForRoom(signal);
      const before = load;
      const read = (reader: RecordReader, columns: Columns): Promise<LoadedPage> =>
        (before.ids ? pageOfIds : nextPage)(reader, columns, before, subject);
      const page = await this.tables.read(object, this.startedAt, read, signal);
      more = page.lastId !== undefined;
      load = this.push(page, { ...before, total: page.total });
      const rows = load.read ?? 0;
      const share = load.total ? ` ${Math.min(99, Math.floor((100 * rows) / load.total))}%` : '';
      show(`${labelOf(load)} ${object}${share}`);
      if (!more || Math.floor(rows / rowsBetweenNotices) > Math.floor((before.read ?? 0) / rowsBetweenNotices)) {
        this.report(load, more ? 'progress' : 'loaded', `Read ${rows} ${object} records.`, object);
      }
    }
  }

  /** Gives the load as it stands after the page. */
  private push({ records, columns, lastId }: LoadedPage, load: Load): Load {
    const { waiting } = this;
    const read = load.read ?? 0;
    // The list of ids is in the user's order, so only a whole page of them is progress.
    const positionAfter = (afterId: string, index: number): StreamPosition | undefined =>
      load.ids ? undefined : this.positionAt({ ...load, afterId, read: read + index + 1 }, waiting);
    const context = { channel: this.channel, columns, positionAfter };
    const events = records.map((record, index) => new LoadedRecord(record, index, context));
    const next = { ...load, afterId: lastId, read: read + records.length };
    this.target.sink.push(events);
    if (lastId !== undefined) this.target.sink.advance(this.positionAt(next));
    return next;
  }

  private positionAt(load: Load, waiting = this.waiting): StreamPosition {
    return { ...this.target.place(), loads: [load, ...waiting] };
  }

  /** A repair that the user has no right to make must not stop the channel for good. A snapshot or overflow must. */
  private async unlessRefused(load: Load, what: string, work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      const refused = error instanceof SettingError || (error instanceof RestFault && error.pace === 'slow');
      if (!refused || load.reason === 'snapshot' || load.reason === 'overflow') throw error;
      this.tables.forgetFailedRead();
      const message = `${what} could not be resynchronised. Mend this, then send a resync action: ${error.message}`;
      this.target.sink.notice({
        type: 'gap',
        message,
        warning: true,
        details: { reason: 'refused', since: isoOf(load) },
      });
    }
  }

  private report(load: Load, state: string, message: string, entity?: string): void {
    const progress = entity === undefined ? {} : { entity, rows: load.read ?? 0, total: load.total };
    const details = { state, reason: load.reason, ...progress };
    this.target.sink.notice({ type: 'snapshot', message, warning: false, details });
  }
}

interface LoadedPage extends RecordPage {
  columns: Columns;
  total: number | undefined;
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

/** A record that is not found, or that the channel does not report on, becomes a delete. */
async function pageOfIds(reader: RecordReader, columns: Columns, load: Load, subject: Subject): Promise<LoadedPage> {
  const own = (load.ids ?? []).filter((id) => id.slice(0, 3) === columns.keyPrefix);
  const from = load.read ?? 0;
  const ids = own.slice(from, from + idsPerQuery);
  const found = new Map(
    (ids.length > 0 ? await reader.byIds(ids, subject.conditions) : []).map((record) => [record.Id, record]),
  );
  const records = ids.map((Id) => found.get(Id) ?? { Id, IsDeleted: true });
  return { records, columns, total: own.length, lastId: from + ids.length < own.length ? ids.at(-1) : undefined };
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
