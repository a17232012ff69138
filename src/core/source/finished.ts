import type { BlockNote } from '../../store/history.js';
import { blockOf, type Trail } from '../trail.js';

type Events = [seqs: number[], trails: [seq: number, trail: Trail][]];

/** The journalled events that a source has finished since its last save. */
export class Finished {
  private streams = new Map<string, Events>();

  get isEmpty(): boolean {
    return this.streams.size === 0;
  }

  add(stream: string, seq: number, trail: Trail | undefined): void {
    let events = this.streams.get(stream);
    if (!events) this.streams.set(stream, (events = [[], []]));
    events[0].push(seq);
    if (trail) events[1].push([seq, trail]);
  }

  /** Takes back the events of a save that failed. */
  restore({ streams }: Finished): void {
    for (const [stream, [seqs, trails]] of streams) {
      const [newerSeqs, newerTrails] = this.streams.get(stream) ?? [[], []];
      this.streams.set(stream, [seqs.concat(newerSeqs), trails.concat(newerTrails)]);
    }
  }

  notes(): BlockNote[] {
    const time = Date.now();
    return [...this.streams].flatMap(([stream, [seqs, trails]]) => {
      const blocks = new Map<number, BlockNote>();
      let run: [from: number, to: number] | undefined;
      for (const seq of Float64Array.from(seqs).sort()) {
        const block = blockOf(seq);
        if (!run || blockOf(run[0]) !== block)
          blocks.set(block, { stream, block, note: [time, [(run = [seq, seq])], []] });
        else if (seq > run[1]) blocks.get(block)!.note[1].push((run = [seq, seq]));
        run[1] = seq + 1;
      }
      for (const trail of trails) blocks.get(blockOf(trail[0]))!.note[2].push(trail);
      return [...blocks.values()];
    });
  }
}
