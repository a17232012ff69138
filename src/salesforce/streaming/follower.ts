import type { Position } from '../../core/position.js';
import type { Journal } from '../../core/source/journal.js';
import { checkpointOnly, type Batch } from '../../core/source/reader.js';
import type { Run, Stream } from '../../core/source/stream.js';
import type { Backfill } from '../records/backfill.js';
import type { LoadQueue } from '../records/load-queue.js';
import type { Journalled, Replica } from '../records/replica.js';
import type { Wakeup } from '../records/wakeup.js';
import { isMarker, replayIdOf, timeOf, type Entry, type Marker } from './entries.js';
import { covers, isPassed, type Margins } from './locate.js';
import type { Markers } from './markers.js';
import { holdsEventsBack, movedTo, shown, type SalesforceCheckpoint, type StreamPosition } from './position.js';

type Checkpoint = SalesforceCheckpoint;

export interface FollowerParts {
  journal: Journal;
  shared: Stream;
  margins: Margins;
  replica: Replica;
  loads: LoadQueue;
  backfill: Backfill;
  markers: Markers;
  wakeup: Wakeup;
  signal: AbortSignal;
}

/** Reads on in one stream of the journal. Its events and the rows of the checkpoint's loads take turns. */
export class Follower {
  constructor(
    private readonly parts: FollowerParts,
    private readonly stream: Stream,
    private at: Checkpoint,
  ) {}

  /** Ends with the checkpoint to go on from, after a marker or at the end of a stream that is not the shared one. */
  async *run(): AsyncGenerator<Batch<Checkpoint>, Checkpoint> {
    const { shared, wakeup } = this.parts;
    const streams = new Set([this.stream, shared]);
    this.at = { ...this.at, nextStream: this.stream === shared ? undefined : shared.id };
    for (const stream of streams) stream.on('change', wakeup.call);
    try {
      for (;;) {
        const elsewhere = yield* this.turn();
        if (elsewhere) return elsewhere;
      }
    } finally {
      for (const stream of streams) stream.off('change', wakeup.call);
    }
  }

  /** Sends what is at hand or, if nothing is, waits. */
  private async *turn(): AsyncGenerator<Batch<Checkpoint>, Checkpoint | undefined> {
    const { journal, loads, backfill, markers, wakeup, signal } = this.parts;
    const start = this.at;
    signal.throwIfAborted();
    const rows = loads.next(this.at);
    if (rows) {
      this.at = rows.checkpoint(rows.events.length)!;
      yield rows;
    }
    if (!holdsEventsBack(this.at)) {
      yield* this.moveTo(backfill.next(this.at));
      const runs = await this.stream.read<Entry>(journal, this.at.seq!);
      const notify = journal.listener.onNotice;
      if (runs[0] && runs[0].seq > this.at.seq!) return markers.afterPruning(this.at, runs[0].seq, notify);
      const marker = runs.length > 0 && (yield* this.emit(runs));
      if (marker) return markers.apply(marker, this.at, notify);
      if (runs.length > 0 || this.at.seq! < this.stream.state.head) return undefined;
      if (this.hasEnded()) {
        const { catchingUp, chosenAt } = this.at;
        return movedTo(this.at, { from: this.stream.state.position as StreamPosition, catchingUp, chosenAt });
      }
      yield* this.moveTo(this.atHead());
    }
    if (this.at === start) await wakeup.wait(signal);
    return undefined;
  }

  private *moveTo(next: Checkpoint | undefined): Generator<Batch<Checkpoint>> {
    if (next) yield checkpointOnly((this.at = next));
  }

  private hasEnded(): boolean {
    const { shared, margins } = this.parts;
    const position = this.stream.state.position as StreamPosition;
    return this.stream !== shared && (!this.at.catchingUp || covers(shared.state, position, margins, true));
  }

  /** The checkpoint with the subscription's newest position, unless it has that. */
  private atHead(): Checkpoint | undefined {
    const { at, stream } = this;
    const newest = stream.state.position as StreamPosition;
    // A start by time is over once the subscription has caught up, so that no new event is passed over for its date.
    const pass = at.pass?.upTo === undefined && stream.status?.caughtUp ? undefined : at.pass;
    const position = pass || newest.start ? at.position : shown(newest);
    const isSame = pass === at.pass && JSON.stringify(position) === JSON.stringify(at.position);
    return isSame ? undefined : { ...at, pass, position };
  }

  /** Yields the events of the runs up to the first marker, which it returns, and moves past both. */
  private async *emit(runs: Run<Entry>[]): AsyncGenerator<Batch<Checkpoint>, Marker | undefined> {
    const { replica, loads, backfill, signal } = this.parts;
    const { at } = this;
    const found: Journalled[] = [];
    let { pass } = at;
    let marker: Marker | undefined;
    let [seq, last] = [at.seq!, runs[0]!];
    for (const run of runs) {
      for (const entry of run.entries) {
        if (marker) break;
        last = run;
        seq++;
        if (pass && isPassed(entry, pass)) continue;
        pass = undefined;
        if (!isMarker(entry)) found.push({ entry, seq: seq - 1, run });
        else if (entry.marker !== 'erased') marker = entry;
      }
    }
    const after = ({ entry, seq: own, run }: Pick<Journalled, 'seq' | 'run'> & { entry: Entry }): Checkpoint => {
      const { transport } = run.position;
      const time = Math.min(run.position.time, timeOf(entry) || Infinity);
      const position: Position = { transport, time, replayId: replayIdOf(entry) };
      return { ...at, seq: own + 1, pass, position };
    };
    let taken = 0;
    for await (const events of replica.complete(found, at.stream!, signal)) {
      const offset = taken;
      taken += events.length;
      loads.note(events);
      backfill.note(events);
      yield { events, checkpoint: (index) => (offset + index === 0 ? at : after(found[offset + index - 1]!)) };
    }
    this.at = pass ? { ...at, seq } : after({ entry: last.entries[seq - 1 - last.seq]!, seq: seq - 1, run: last });
    if (found.at(-1)?.seq !== seq - 1 && !marker) yield checkpointOnly(this.at);
    return marker;
  }
}
