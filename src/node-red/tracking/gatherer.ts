import type { Hold } from './hold.js';
import { labelOf, type RuntimeNode } from './internals.js';
import type { Merger } from './merger.js';
import type { Shelf } from './shelf.js';

/** For a node that calls `done` on messages which it keeps: their events travel on in the next message that it sends. */
export class Gatherer {
  readonly kept = new Set<Hold>();
  /** How often the node has sent. */
  sends = 0;
  private warned = false;

  constructor(
    private readonly node: RuntimeNode,
    private readonly shelf: Shelf,
  ) {}

  /** The node may never send, so the hold lapses. */
  keep({ msg, cargo }: Hold): void {
    // A sender that waits would give up and send again, for ever if the node only seems to gather.
    const [trip] = cargo.trips;
    if (trip?.progress?.awaited) return this.warn();
    // A node that only seems to gather must not fill the window, but a repeat that waits here is not through yet.
    const hold = this.shelf.take({}, msg, cargo, cargo.hasRepeats ? 'collecting' : 'lingering');
    this.shelf.distrust(hold);
    this.kept.add(hold);
  }

  sendOn(merger: Merger): void {
    for (const hold of this.kept) {
      merger.completed(hold.cargo);
      this.shelf.drop(hold);
    }
    this.kept.clear();
  }

  lapsed(hold: Hold): void {
    if (this.kept.delete(hold) && hold.cargo.openTrips > 0) this.warn();
  }

  private warn(): void {
    if (this.warned) return;
    this.warned = true;
    this.node.warn(
      `${labelOf(this.node)} seems to keep messages after it is done with them. Their events now count as finished, so a ` +
        'restart would lose them. Gather with a Join or Batch node, or call node.done() for each once it is sent on.',
    );
  }
}
