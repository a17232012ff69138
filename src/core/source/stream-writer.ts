import type { Lease } from '../../store/leases.js';
import type { StoredBatch } from '../../store/streams.js';
import { asConnectionFault, type ConnectionFault } from '../faults.js';
import type { Position } from '../position.js';
import type { Stream } from './stream.js';

/** A batch is the unit of reading, searching and pruning. */
const bytesPerBatch = 100_000;
const mostUnwrittenBytes = 4_000_000;

/** Appends to a stream under its lease. Sources get the entries at once, while the write is under way. */
export class StreamWriter {
  private sealed: StoredBatch[] = [];
  private sealedBytes = 0;
  private unsealedBytes = 0;
  private changed = false;
  private timer: NodeJS.Timeout | undefined;
  private writing: Promise<void> = Promise.resolve();

  constructor(
    private readonly stream: Stream,
    readonly lease: Lease,
    private readonly onFault: (fault: ConnectionFault) => void,
  ) {}

  get isBehind(): boolean {
    return this.sealedBytes > mostUnwrittenBytes;
  }

  append(entries: readonly unknown[], bytes: number, position: Position): void {
    const { stream } = this;
    const { state } = stream;
    if (entries.length > 0) {
      // Everything after the first entries is here, which lets a source that comes with a replay id find its place.
      if (state.origin && !state.origin.replayId) state.origin = { ...state.origin, replayId: position.replayId };
      stream.add(entries, bytes, position);
      this.unsealedBytes += bytes;
    }
    state.position = position;
    stream.emit('change');
    this.writeSoon();
    if (this.unsealedBytes < bytesPerBatch) return;
    this.seal();
    this.flushOrReport();
  }

  /** The state has changed. */
  writeSoon(): void {
    this.changed = true;
    this.timer ??= setTimeout(() => this.flushOrReport(), this.stream.store.options.timings.saveMs);
  }

  /** What a failed write held goes with the next one. */
  flush(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    const write = (): Promise<void> => this.write();
    return (this.writing = this.writing.then(write, write));
  }

  private flushOrReport(): void {
    this.flush().catch((error: unknown) => this.onFault(asConnectionFault(error)));
  }

  private async write(): Promise<void> {
    if (!this.changed) return;
    const { stream } = this;
    this.seal();
    this.changed = false;
    const [batches, bytes] = [this.sealed.slice(), this.sealedBytes];
    try {
      await stream.store.streams.append(this.lease, stream.id, batches, { ...stream.state });
    } catch (error) {
      this.changed = true;
      throw error;
    }
    this.sealed = this.sealed.slice(batches.length);
    this.sealedBytes -= bytes;
    stream.emit('change');
  }

  private seal(): void {
    const { state } = this.stream;
    const runs = this.stream.takeUnsealed();
    const [first, last] = [runs[0], runs.at(-1)];
    if (!first || !last) return;
    const all = runs.length === 1 ? first.entries : ([] as unknown[]).concat(...runs.map(({ entries }) => entries));
    const perBatch = Math.ceil(all.length / Math.max(1, Math.floor(this.unsealedBytes / bytesPerBatch)));
    for (let at = 0; at < all.length; at += perBatch) {
      const some = all.slice(at, at + perBatch);
      const entries = JSON.stringify(some);
      const [seq, writtenBytes] = [first.seq + at, (state.writtenBytes += entries.length)];
      this.sealed.push({
        seq,
        next: seq + some.length,
        writtenBytes,
        received: last.received,
        position: last.position,
        entries,
      });
      this.sealedBytes += entries.length;
    }
    this.unsealedBytes = 0;
  }
}
