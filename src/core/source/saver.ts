import type { Consumer, StoredAttempt } from '../../store/consumer.js';
import { asConnectionFault, type ConnectionFault } from '../faults.js';
import { LinkedList } from '../linked-list.js';
import type { Checkpoint } from '../position.js';
import type { Attempt } from './attempt.js';
import { Finished } from './finished.js';

export interface SaverOptions {
  consumer: Consumer;
  saveMs: number;
  rowOf(attempt: Attempt): StoredAttempt;
  /** The checkpoint after every event that has been taken. */
  received(): Checkpoint | undefined;
  /** Resolves when the journal holds those events, since a checkpoint must never be ahead of it. */
  durable(): Promise<void>;
  onSaved(): void;
  onFault(fault: ConnectionFault): void;
}

/** One write holds up the event loop for a few milliseconds. */
const rowsPerWrite = 1000;
const bytesPerWrite = 2_000_000;

/**
 * Saves a source's checkpoint, and a row for each event before it that is not simply done. Most events finish before
 * the next write but one, and never get a row: the checkpoint waits for those.
 */
export class Saver {
  /** The checkpoint in the store. */
  saved: Checkpoint | undefined;
  /** The attempts in memory that have a row. */
  readonly stored = new Map<number, Attempt>();
  /** For the history. They are written with the checkpoint that passes them, or sooner. */
  finished = new Finished();
  /** Those whose row is missing or out of date, oldest first. */
  private readonly unsaved = new LinkedList<Attempt>();
  /** By id, what the next write does: a row to put, or what to do with a stored one. */
  private pending = new Map<number, StoredAttempt | 'remove' | 'skip'>();
  private pendingBytes = 0;
  private round = 0;
  private timer: NodeJS.Timeout | undefined;
  private writing: Promise<void> = Promise.resolve();
  private stopped = false;

  constructor(private readonly options: SaverOptions) {
    this.saved = options.consumer.checkpoint;
  }

  get isBehind(): boolean {
    return this.pending.size >= rowsPerWrite || this.pendingBytes >= bytesPerWrite;
  }

  /** Every attempt in memory, roughly oldest first. */
  *attempts(): Generator<Attempt> {
    yield* this.stored.values();
    for (const attempt of this.unsaved) if (!attempt.stored) yield attempt;
  }

  /** The checkpoint with every event before it finished or stored. */
  checkpoint(): Checkpoint | undefined {
    for (const { batch, index } of this.unsaved) if (batch) return batch.checkpoint(index);
    return this.options.received();
  }

  /** The attempt is new, or its row is out of date. */
  note(attempt: Attempt): void {
    if (attempt.unsavedSince === undefined) this.unsaved.append(attempt);
    attempt.unsavedSince ??= this.round;
    this.saveSoon();
  }

  /** Gives the attempt its row with the next write. */
  put(attempt: Attempt): void {
    const row = this.options.rowOf(attempt);
    attempt.stored = true;
    attempt.batch = undefined;
    this.unlist(attempt);
    this.stored.set(attempt.id, attempt);
    this.plan(attempt.id, row);
    this.pendingBytes += row.data.length;
  }

  /** The attempt leaves memory. Any row that it has stays. */
  forget(attempt: Attempt): void {
    this.unlist(attempt);
    if (attempt.stored) this.stored.delete(attempt.id);
    this.saveSoon();
  }

  plan(id: number, change: StoredAttempt | 'remove' | 'skip'): void {
    const earlier = this.pending.get(id);
    const skipsNewRow = change === 'skip' && typeof earlier === 'object';
    this.pending.set(id, skipsNewRow ? { ...earlier, outcome: 'skipped', due: null } : change);
    this.saveSoon();
  }

  isSkipping(id: number): boolean {
    return this.pending.get(id) === 'skip';
  }

  /** The time of an attempt that has left memory, whose row may have yet to be written. */
  async receivedAt(id: number): Promise<number | undefined> {
    const planned = this.pending.get(id);
    if (typeof planned === 'object') return planned.received;
    await this.writing;
    return this.options.consumer.receivedAt(id);
  }

  saveSoon(): void {
    if (this.stopped) return;
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.inTurn(() => this.writeOlder(this.round++)).catch((error: unknown) => {
        if (!this.stopped) this.options.onFault(asConnectionFault(error));
      });
    }, this.options.saveMs);
  }

  /** Writes the checkpoint and the rows that have been put. */
  flush(): Promise<void> {
    return this.inTurn(() => this.write());
  }

  /** Stops, after giving every unfinished attempt an up-to-date row if `saveAll` is set. */
  async close(saveAll: boolean): Promise<void> {
    this.stopped = true;
    clearTimeout(this.timer);
    if (!saveAll) return this.writing.catch(() => undefined);
    for (const attempt of this.stored.values()) this.note(attempt);
    await this.inTurn(() => this.writeOlder(Infinity));
  }

  private unlist(attempt: Attempt): void {
    if (attempt.unsavedSince !== undefined) this.unsaved.remove(attempt);
    attempt.unsavedSince = undefined;
  }

  private inTurn(work: () => Promise<void>): Promise<void> {
    return (this.writing = this.writing.then(work, work));
  }

  private async writeOlder(round: number): Promise<void> {
    for (let more = true; more;) {
      more = false;
      for (const attempt of this.unsaved) {
        if (attempt.unsavedSince! >= round || (more = this.isBehind)) break;
        // Its sender still has it, and sends it again unless it is answered.
        if (!attempt.reply) this.put(attempt);
      }
      await this.write();
    }
    if (!this.unsaved.isEmpty) this.saveSoon();
  }

  private async write(): Promise<void> {
    const { pending, finished, options } = this;
    const checkpoint = this.checkpoint();
    if (pending.size === 0 && finished.isEmpty && JSON.stringify(checkpoint) === JSON.stringify(this.saved)) return;
    this.pending = new Map();
    this.finished = new Finished();
    this.pendingBytes = 0;
    const idsTo = (change: string): number[] => [...pending.keys()].filter((id) => pending.get(id) === change);
    const put = [...pending.values()].filter((change) => typeof change === 'object');
    try {
      await options.durable();
      await options.consumer.save({
        checkpoint,
        put,
        remove: idsTo('remove'),
        skip: idsTo('skip'),
        notes: finished.notes(),
      });
    } catch (error) {
      const newer = this.pending;
      this.pending = pending;
      for (const [id, change] of newer) this.plan(id, change);
      this.finished.restore(finished);
      throw error;
    }
    this.saved = checkpoint;
    options.onSaved();
  }
}
