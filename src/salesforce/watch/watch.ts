/** The stage behind `watch`: it passes the changes of chosen fields, with their earlier values. */
import { once } from 'node:events';
import type { Condition } from '../../core/health.js';
import type { Journal } from '../../core/source/journal.js';
import { checkpointOnly, type Batch, type Reader, type Rereading, type SourceEvent } from '../../core/source/reader.js';
import type { Session } from '../../core/source/session.js';
import { Stage, untilSaved, withEvents } from '../../core/source/stage.js';
import { chunks } from '../../store/engine.js';
import { Memory } from '../../store/memory.js';
import type { Org } from '../org.js';
import type { IsWanted } from '../streaming/change-filter.js';
import type { OnExpired } from '../streaming/markers.js';
import type { Load, SalesforceCheckpoint, StreamPosition } from '../streaming/position.js';
import { compare, compareAgain, type Watching } from './compare.js';
import { watchedFields } from './fields.js';
import { loadValues, type FirstLoad, type LoadProgress, type WatchMemory } from './first-load.js';
import { readTime } from './values.js';

/** What the memory holds at a checkpoint. A rewind makes a checkpoint without it, so the fields are loaded again. */
interface Watched {
  memory: string;
  fields: string[];
  loading?: LoadProgress;
}

type Checkpoint = SalesforceCheckpoint & { watched?: Watched | undefined };

export interface WatchSettings {
  object: string;
  /** As they were typed. */
  fields: readonly string[];
  onExpired: OnExpired;
  isWanted: IsWanted;
}

/** Comparing this many holds up the event loop for a few milliseconds. */
const eventsPerStep = 500;

export class Watch extends Stage<Checkpoint> {
  private fields: readonly string[] | undefined;
  /** The status until the fields are loaded. */
  private loadingState: string | undefined;

  constructor(
    inner: Reader<Checkpoint>,
    private readonly session: () => Session,
    private readonly org: Org,
    private readonly settings: WatchSettings,
  ) {
    super(inner);
  }

  override condition(journal: Journal): Condition {
    const condition = this.inner.condition(journal);
    return this.loadingState && condition.level === 'ok' ? { level: 'waiting', state: this.loadingState } : condition;
  }

  override async *read(
    from: Checkpoint | undefined,
    journal: Journal,
    signal: AbortSignal,
  ): AsyncGenerator<Batch<Checkpoint>> {
    const { settings } = this;
    let watched = from?.watched;
    let load: FirstLoad | undefined;
    let wasPassing = Boolean(from?.pass);
    let savedLoad: number | undefined;
    this.loadingState = 'connecting';
    for await (const batch of this.inner.read(from, journal, signal)) {
      const at = batch.checkpoint(0)!;
      // No resync follows the events that `latest` passes over at a gap.
      const hasSkipped = settings.onExpired === 'latest' && at.pass && !wasPassing;
      wasPassing = Boolean(at.pass);
      if (!load || hasSkipped) {
        if (hasSkipped) watched = undefined;
        // The place is saved first, so that events wait in the journal if a field is mistyped.
        yield checkpointOnly({ ...at, watched });
        load = await this.prepare(journal, signal);
        watched = yield* this.loadMissing(load, { ...at, watched }, journal, signal);
      }
      const rows = batch.events[0]?.nextSeq === undefined ? undefined : at.loads![0];
      if (rows && rows.at !== savedLoad) {
        // Rows are noted by their event ids, which stay the same only once the start of their load is saved.
        yield checkpointOnly({ ...at, watched });
        await untilSaved(this.session(), this.org.timings, signal);
        savedLoad = rows.at;
      }
      const watching = { fields: load.watched, memory: load.memory, isWanted: settings.isWanted };
      yield* this.compared(withWatched(batch, watched), watching, rows, journal);
    }
  }

  override async reread(request: Rereading, journal: Journal, signal: AbortSignal): Promise<SourceEvent[]> {
    const { object, fields: typed } = this.settings;
    const fields = this.fields ?? (await watchedFields(this.org, object, typed, signal)).fields;
    const memory: WatchMemory | undefined = await Memory.of(journal.store.engine, this.session().consumer);
    const events: SourceEvent[] = [];
    for (const some of chunks(await this.inner.reread(request, journal, signal), eventsPerStep)) {
      for (const event of await compareAgain(fields, memory, some)) if (event) events.push(event);
    }
    return events;
  }

  private async prepare({ store }: Journal, signal: AbortSignal): Promise<FirstLoad> {
    const { org, settings } = this;
    const { fields, description } = await watchedFields(org, settings.object, settings.fields, signal);
    this.fields = fields;
    const { consumer } = this.session();
    const memory: WatchMemory =
      (await Memory.of(store.engine, consumer)) ?? (await Memory.create(store.engine, consumer));
    return { org, description, memory, watched: fields };
  }

  /** Loads the fields that the memory lacks. Events wait in the journal meanwhile. */
  private async *loadMissing(
    load: FirstLoad,
    at: Checkpoint,
    journal: Journal,
    signal: AbortSignal,
  ): AsyncGenerator<Batch<Checkpoint>, Watched> {
    const show = (state: string | undefined): void => {
      this.loadingState = state;
      journal.listener.onChange();
    };
    const memory = load.memory.id;
    const saved = at.watched?.memory === memory ? at.watched : undefined;
    const known = load.watched.filter((field) => saved?.fields.includes(field));
    const missing = load.watched.filter((field) => !known.includes(field));
    if (missing.length > 0) {
      show('loading fields');
      // Every change that the load lacks must follow it as an event, so the subscription's place is fixed first.
      const stream = journal.streamOf(at.stream)!;
      while ((stream.state.position as StreamPosition).start === 'latest') await once(stream, 'change', { signal });
      await journal.flush();
      const start = saved?.loading?.fields.join() === missing.join() ? saved.loading : { fields: missing };
      for await (const loading of loadValues(load, start, signal)) {
        const { read = 0, total } = loading;
        if (total) show(`loading fields ${Math.min(99, Math.floor((100 * read) / total))}%`);
        yield checkpointOnly({ ...at, watched: { memory, fields: known, loading } });
      }
    }
    const watched = { memory, fields: [...load.watched] };
    yield checkpointOnly({ ...at, watched });
    // Green promises that a crash loses nothing, and a second load could not tell what had changed since this one.
    if (missing.length > 0) await untilSaved(this.session(), this.org.timings, signal);
    show(undefined);
    return watched;
  }

  private async *compared(
    batch: Batch<Checkpoint>,
    watching: Watching,
    load: Load | undefined,
    journal: Journal,
  ): AsyncGenerator<Batch<Checkpoint>> {
    const context = { load, readAt: readTime(this.org.now()), durable: () => journal.flush() };
    if (batch.events.length === 0) yield batch;
    for (let start = 0; start < batch.events.length; start += eventsPerStep) {
      const results = await compare(watching, batch.events.slice(start, start + eventsPerStep), context);
      yield withEvents(batch, results, start);
    }
  }
}

function withWatched(batch: Batch<Checkpoint>, watched: Watched | undefined): Batch<Checkpoint> {
  return { events: batch.events, checkpoint: (index) => ({ ...batch.checkpoint(index), watched }) };
}

/** For a source that watches nothing. What it once remembered would go stale, so it is given up. */
export class NoWatch extends Stage<Checkpoint> {
  constructor(
    inner: Reader<Checkpoint>,
    private readonly session: () => Session,
  ) {
    super(inner);
  }

  override async *read(
    from: Checkpoint | undefined,
    journal: Journal,
    signal: AbortSignal,
  ): AsyncGenerator<Batch<Checkpoint>> {
    if (from?.watched) await Memory.abandon(this.session().consumer);
    yield* this.inner.read(from && { ...from, watched: undefined }, journal, signal);
  }
}
