/** Deletes what is finished when it is too old or the journal too large, and says who must stop when that is not enough. */
import { EventEmitter } from 'node:events';
import { ConnectionFault } from '../core/faults.js';
import { nearLimitShare, type JournalSize } from '../core/health.js';
import { isUnfinished } from './consumer.js';
import { sql, type Engine, type Statement } from './engine.js';
import { pruneHistory } from './history.js';
import { isLeased } from './leases.js';
import { pruneMemories } from './memory.js';

export interface PrunerOptions {
  mostBytes: number;
  intervalMs: number;
  /** Whether a node is in the flows and enabled. */
  nodeRuns(nodeId: string): boolean;
}

interface StreamRow {
  id: string;
  keepMs: number;
  first: number;
  pruned: number;
  bytes: number;
  /** The first entry that an active source has yet to take. */
  needed: number;
}

interface BatchRow {
  next: number;
  written: number;
  received: number;
  place: string;
}

/** The journal leaves this much of a disk to others. */
const diskReserveBytes = 100_000_000;
/** A stream or consumer may always have this much, so that events which finish at once still flow on a full disk. */
const leastBytes = 500_000;
/** Pruning for size goes a little further than it must, so that it is not needed again at once. */
const prunedShare = 0.9;
/** A journal that grows on to this, with its largest part stopped, stops the other large ones too. */
const overrunShare = 1.25;
/** What a file takes with all its tables empty. */
const emptyFileBytes = 400_000;
/** One deletion holds up writes for a few milliseconds. */
const batchesPerStep = 40;
/** A node that this instance does not have may belong to another one that shares the database, and be away for a while. */
const absenceMs = 7 * 86_400_000;

/** Emits `change` after each round. */
export class Pruner extends EventEmitter {
  /** The size of the journal at the last round. */
  usedBytes = 0;
  private full = new Set<string>();
  private diskIsLow = false;
  /** Damage that keeps old events from being deleted. */
  private damage: ConnectionFault | undefined;
  private writtenBytes = 0;
  private mostBytes: number;
  private running: Promise<void> | undefined;
  private timer: NodeJS.Timeout | undefined;
  private stopped = false;

  constructor(
    private readonly engine: Engine,
    private readonly options: PrunerOptions,
  ) {
    super();
    this.setMaxListeners(0);
    this.mostBytes = options.mostBytes;
  }

  /** Why a stream or consumer may store no more, if so. */
  refusal(id: string): string | undefined {
    if (this.damage || !this.full.has(id)) return this.damage?.message;
    return this.diskIsLow
      ? `The disk of ${this.engine.label} is nearly full. Free some space.`
      : `The journal is full of unfinished events (${Math.round(this.mostBytes / 1e6)} MB). Let the flow finish ` +
          'them, or raise salesforceBoomi.journalMB in settings.js.';
  }

  /** Counts a write. Rounds begin with the first, and a burst brings the next round forward. */
  written(bytes: number): void {
    this.writtenBytes += bytes;
    if (this.writtenBytes > this.mostBytes / 20) void this.run();
    else if (!this.running) this.schedule();
  }

  /** Never rejects. Whoever writes next reports a store that fails, but nobody else may come upon damage. */
  run(): Promise<void> {
    if (this.stopped) return Promise.resolve();
    return (this.running ??= this.round()
      .catch((error: unknown) => error)
      .then((error) => {
        this.damage = error instanceof ConnectionFault && error.code === 'JOURNAL_DAMAGED' ? error : undefined;
        this.running = undefined;
        this.emit('change');
        this.written(0);
      }));
  }

  /** Measured afresh. It reads the rows only of a journal that is large. */
  async size(): Promise<JournalSize> {
    const { usedBytes, mostBytes, diskIsLow } = await this.space();
    const isNear = (bytes: number): boolean => bytes >= mostBytes * nearLimitShare;
    return { usedBytes, mostBytes, diskIsLow, nearlyFull: isNear(usedBytes) && isNear(await this.unfinishedBytes()) };
  }

  async stop(): Promise<void> {
    this.stopped = true;
    clearTimeout(this.timer);
    await this.running;
  }

  private schedule(): void {
    if (this.stopped) return;
    const waitMs = this.options.intervalMs / (this.full.size > 0 ? 10 : 1);
    this.timer ??= setTimeout(() => void this.run(), waitMs).unref();
  }

  private async round(): Promise<void> {
    const { engine } = this;
    clearTimeout(this.timer);
    this.timer = undefined;
    this.writtenBytes = 0;
    await this.retireAbsentNodes();
    const streams = await this.streams();
    let pruned = false;
    for (const stream of streams) {
      while (await this.pruneStep(stream, ({ received }) => received <= Date.now() - stream.keepMs)) pruned = true;
      if (stream.first > 0) await engine.query(pruneHistory(stream.id, stream.first));
    }
    await this.pruneAttempts(
      sql`changed <= ${Date.now()} - (SELECT keep_ms FROM salesforce_boomi_consumers WHERE id = consumer)`,
    );
    await pruneMemories(engine, absenceMs, () => this.stopped);
    await this.deleteUnusedStreams();

    ({ usedBytes: this.usedBytes, mostBytes: this.mostBytes, diskIsLow: this.diskIsLow } = await this.space());
    if (this.usedBytes > this.mostBytes * prunedShare) await this.makeRoom(streams);
    else this.full.clear();
    // At the size bound, freed pages are used again at once, so only these two cases shrink the file.
    if (pruned || this.diskIsLow) await engine.compact();
  }

  private async space(): Promise<Omit<JournalSize, 'nearlyFull'>> {
    const { usedBytes, freeBytes } = await this.engine.space();
    const [wanted, diskBytes] = [this.options.mostBytes, usedBytes + freeBytes - diskReserveBytes];
    return { usedBytes, mostBytes: Math.max(leastBytes, Math.min(wanted, diskBytes)), diskIsLow: diskBytes < wanted };
  }

  private async unfinishedBytes(): Promise<number> {
    let total = 0;
    for (const { id, needed, pruned, bytes } of await this.streams()) {
      const [finished] = await this.engine.query<Pick<BatchRow, 'written'>>(
        sql`SELECT written_bytes AS written FROM salesforce_boomi_batches WHERE stream = ${id} AND next_seq <= ${needed}
          ORDER BY next_seq DESC LIMIT 1`,
      );
      total += bytes + pruned - (finished?.written ?? pruned);
    }
    return (await this.sizeOfConsumers(isUnfinished)).reduce((sum, { bytes }) => sum + bytes, total);
  }

  private sizeOfConsumers(condition: Statement): Promise<{ id: string; bytes: number }[]> {
    return this.engine.query(
      sql`SELECT consumer AS id, CAST(sum(bytes) AS bigint) AS bytes FROM salesforce_boomi_attempts
        WHERE ${condition} GROUP BY consumer`,
    );
  }

  private async sizeOfHistory(): Promise<number> {
    const [row] = await this.engine.query<{ bytes: number | null }>(
      sql`SELECT CAST(sum(bytes) AS bigint) AS bytes FROM salesforce_boomi_history`,
    );
    return row?.bytes ?? 0;
  }

  private async retireAbsentNodes(): Promise<void> {
    const idle = await this.engine.query<{ id: string; nodeId: string }>(
      sql`SELECT id, node_id AS "nodeId" FROM salesforce_boomi_consumers WHERE active = 1 AND node_id <> ''
        AND saved <= NOW_MS - ${this.engine.shared ? absenceMs : 0} AND NOT ${isLeased(sql`id`)}`,
    );
    for (const { id, nodeId } of idle) {
      if (this.options.nodeRuns(nodeId)) continue;
      await this.engine.query(sql`UPDATE salesforce_boomi_consumers SET active = 0 WHERE id = ${id}`);
    }
  }

  /** The longest `keepDays` of a stream's sources wins, and still holds when they are gone. */
  private async streams(): Promise<StreamRow[]> {
    const ofReaders = sql`FROM salesforce_boomi_consumers AS c WHERE c.active = 1 AND s.id IN (c.stream, c.next_stream)`;
    await this.engine.query(
      sql`UPDATE salesforce_boomi_streams AS s SET keep_ms = (SELECT max(c.keep_ms) ${ofReaders})
        WHERE keep_ms <> (SELECT max(c.keep_ms) ${ofReaders})`,
    );
    // A source that has only just joined a stream may not have saved its place in it yet.
    return this.engine.query<StreamRow>(
      sql`SELECT id, keep_ms AS "keepMs", first_seq AS first, pruned_bytes AS pruned, written_bytes - pruned_bytes AS bytes,
        coalesce((SELECT min(CASE WHEN c.stream = s.id THEN c.seq ELSE 0 END) ${ofReaders}),
          CASE WHEN ${isLeased(sql`s.id`)} THEN 0 ELSE head END) AS needed FROM salesforce_boomi_streams AS s`,
    );
  }

  /** Deletes some of a stream's oldest finished batches, for as long as `mayGo` holds. False if there were none. */
  private async pruneStep(
    stream: StreamRow,
    mayGo: (batch: BatchRow, freedBytes: number) => boolean,
  ): Promise<boolean> {
    let last: BatchRow | undefined;
    for (const batch of await this.oldestFinished(stream, batchesPerStep)) {
      if (!mayGo(batch, (last?.written ?? stream.pruned) - stream.pruned)) break;
      last = batch;
    }
    if (!last) return false;
    await this.engine.transact([
      sql`UPDATE salesforce_boomi_streams SET first_seq = ${last.next}, pruned_bytes = ${last.written},
        origin = ${last.place} WHERE id = ${stream.id} AND first_seq < ${last.next}`,
      sql`DELETE FROM salesforce_boomi_batches WHERE stream = ${stream.id} AND next_seq <= ${last.next}`,
    ]);
    Object.assign(stream, {
      first: last.next,
      pruned: last.written,
      bytes: stream.bytes + stream.pruned - last.written,
    });
    return true;
  }

  private async oldestFinished({ id, first, needed }: StreamRow, count: number): Promise<BatchRow[]> {
    if (this.stopped || first >= needed) return [];
    return this.engine.query<BatchRow>(
      sql`SELECT next_seq AS next, written_bytes AS written, received, place FROM salesforce_boomi_batches
        WHERE stream = ${id} AND next_seq <= ${needed} ORDER BY next_seq LIMIT ${count}`,
    );
  }

  /** An unconfirmed event is sent again for a day, and only listed after that. */
  private async pruneAttempts(condition: Statement): Promise<void> {
    const listedOnly = sql`outcome = 'unconfirmed' AND due < ${Date.now()}`;
    const finished = sql`outcome IN ('caught', 'skipped', 'done') OR ${listedOnly}`;
    const step = sql`DELETE FROM salesforce_boomi_attempts WHERE (consumer, id) IN (
      SELECT consumer, id FROM salesforce_boomi_attempts WHERE (${finished}) AND ${condition} LIMIT 1000) RETURNING id`;
    while (!this.stopped && (await this.engine.query(step)).length > 0);
  }

  private async deleteUnusedStreams(): Promise<void> {
    await this.engine.query(
      sql`DELETE FROM salesforce_boomi_streams AS s WHERE first_seq = head AND created < NOW_MS - ${absenceMs}
        AND NOT ${isLeased(sql`s.id`)}
        AND NOT EXISTS (SELECT 1 FROM salesforce_boomi_consumers AS c WHERE s.id IN (c.stream, c.next_stream))`,
    );
  }

  private async makeRoom(streams: StreamRow[]): Promise<void> {
    let consumers = await this.sizeOfConsumers(sql`1 = 1`);
    let history = await this.sizeOfHistory();
    const counted = (): number => [...streams, ...consumers].reduce((sum, { bytes }) => sum + bytes, history);
    // The counts are of characters, and a file has more: other tables, indexes, and text of several bytes a character.
    const scale = this.engine.shared ? 1 : Math.max(1, (this.usedBytes - emptyFileBytes) / Math.max(1, counted()));
    const total = (): number => counted() * scale;
    const isOver = (): boolean => total() > this.mostBytes * prunedShare;
    for (let stream; isOver() && (stream = await this.withOldestFinished(streams));) {
      const excess = total() - this.mostBytes * prunedShare;
      if (!(await this.pruneStep(stream, (_batch, freed) => freed * scale < excess))) break;
      await this.engine.query(pruneHistory(stream.id, stream.first));
      history = await this.sizeOfHistory();
    }
    if (isOver()) {
      await this.pruneAttempts(sql`1 = 1`);
      consumers = await this.sizeOfConsumers(isUnfinished);
    }
    this.usedBytes = total();
    const largestFirst = [...streams, ...consumers]
      .filter(({ bytes }) => bytes > leastBytes)
      .sort((a, b) => b.bytes - a.bytes);
    const stopsAll = this.diskIsLow || total() >= this.mostBytes * overrunShare;
    const stopped = total() < this.mostBytes ? [] : largestFirst.slice(0, stopsAll ? undefined : 1);
    this.full = new Set(stopped.map(({ id }) => id));
  }

  private async withOldestFinished(streams: StreamRow[]): Promise<StreamRow | undefined> {
    let oldest: { stream: StreamRow; received: number } | undefined;
    for (const stream of streams) {
      const [batch] = await this.oldestFinished(stream, 1);
      if (batch && batch.received < (oldest?.received ?? Infinity)) oldest = { stream, received: batch.received };
    }
    return oldest?.stream;
  }
}
