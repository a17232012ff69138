import { EventEmitter } from 'node:events';
import type { Store } from '../../store/store.js';
import type { StoredBatch, StreamState } from '../../store/streams.js';
import { ConnectionFault } from '../faults.js';
import type { Condition } from '../health.js';
import type { Position } from '../position.js';

/** Entries that arrived together. */
export interface Run<E = unknown> {
  readonly seq: number;
  readonly entries: readonly E[];
  readonly bytesEach: number;
  readonly received: number;
  /** The subscription's position after them. */
  readonly position: Position;
}

/** What the subscription says of itself. Sources on other machines read it from the store. */
export interface StreamStatus extends Condition {
  caughtUp?: boolean;
  channel?: string | undefined;
  /** Since when it has not been subscribed, unless it has let go because the journal is full. */
  downSince?: number | undefined;
}

/** A source that falls further behind than this reads from the store. */
const mostRecentBytes = 8_000_000;
const entriesPerRead = 1000;

/** One stream of the journal as this process knows it, with its newest entries in memory. Emits `change`. */
export class Stream extends EventEmitter {
  /** `head` includes entries that are not written yet. */
  state: StreamState = {
    first: 0,
    head: 0,
    writtenBytes: 0,
    origin: undefined,
    position: undefined,
    status: undefined,
  };
  /** Entries before this number have been handed to the store. */
  sealedUpTo = 0;
  /** Set while this process runs the subscription. */
  flush: (() => Promise<void>) | undefined;
  /** The next entry that each source of this process will read. */
  readonly readers = new Map<object, number>();
  private recent: Run[] = [];
  private recentBytes = 0;

  constructor(
    readonly store: Store,
    readonly id: string,
  ) {
    super();
    this.setMaxListeners(0);
  }

  get status(): StreamStatus | undefined {
    return this.state.status as StreamStatus | undefined;
  }

  /** Takes the state from the store, and forgets what is in memory. */
  async load(): Promise<void> {
    const state = await this.store.streams.state(this.id);
    if (!state) throw new ConnectionFault('The journal has lost this channel.', { code: 'STREAM_GONE', pace: 'soon' });
    this.state = state;
    this.sealedUpTo = state.head;
    this.recent = [];
    this.recentBytes = 0;
    this.emit('change');
  }

  /** The state, with what the pruner has changed. */
  async current(): Promise<StreamState> {
    const stored = await this.store.streams.state(this.id);
    if (stored?.first) Object.assign(this.state, { first: stored.first, origin: stored.origin });
    return this.state;
  }

  add(entries: readonly unknown[], bytes: number, position: Position): void {
    const bytesEach = Math.ceil(bytes / entries.length);
    this.recent.push({ seq: this.state.head, entries, bytesEach, received: Date.now(), position });
    this.recentBytes += bytesEach * entries.length;
    this.state.head += entries.length;
  }

  /** Changes entries in memory as they have been changed in the store. */
  replace(seqs: ReadonlySet<number>, change: (entry: unknown) => unknown): void {
    this.recent = this.recent.map((run) => {
      return { ...run, entries: run.entries.map((entry, at) => (seqs.has(run.seq + at) ? change(entry) : entry)) };
    });
  }

  /** The runs that have not been handed to the store. They count as handed over from now on. */
  takeUnsealed(): Run[] {
    const unsealed = this.recent.slice(this.recent.findLastIndex(({ seq }) => seq < this.sealedUpTo) + 1);
    this.sealedUpTo = this.state.head;
    this.trim();
    return unsealed;
  }

  /** The entries from `seq` on, as far as they are at hand. If those are pruned, the first run starts later. */
  async read<E>(reader: object, seq: number): Promise<Run<E>[]> {
    this.readers.set(reader, seq);
    this.trim();
    if (seq >= this.state.head) return [];
    const start = this.recent.findLastIndex((run) => run.seq <= seq);
    const runs: Run[] = [];
    if (start >= 0) {
      for (let at = start, run; (run = this.recent[at]) && run.seq < seq + entriesPerRead; at++) runs.push(run);
    } else {
      runs.push(...(await this.readStored(seq)));
    }
    const [first] = runs;
    if (first && first.seq < seq) runs[0] = { ...first, seq, entries: first.entries.slice(seq - first.seq) };
    return runs as Run<E>[];
  }

  private async readStored(seq: number): Promise<Run[]> {
    let batches = await this.store.streams.read(this.id, seq);
    if (batches.length === 0) {
      await this.flush?.();
      batches = await this.store.streams.read(this.id, seq);
    }
    if (batches[0] && batches[0].seq <= seq) return batches.map((batch) => runOf(this.store, batch));
    const { first, origin } = await this.current();
    if (first > seq && origin) return [{ seq: first, entries: [], bytesEach: 0, received: 0, position: origin }];
    throw this.store.streams.missing(seq);
  }

  private trim(): void {
    const needed = Math.min(...this.readers.values());
    let count = 0;
    for (const { seq, entries, bytesEach } of this.recent) {
      const next = seq + entries.length;
      if (next > this.sealedUpTo || (next > needed && this.recentBytes <= mostRecentBytes)) break;
      this.recentBytes -= bytesEach * entries.length;
      count++;
    }
    if (count > 0) this.recent.splice(0, count);
  }
}

export function runOf<E>(store: Store, batch: StoredBatch): Run<E> {
  const { seq, received, position } = batch;
  const entries = store.streams.entriesOf<E>(batch);
  return { seq, entries, received, position, bytesEach: Math.ceil(batch.entries.length / entries.length) };
}
