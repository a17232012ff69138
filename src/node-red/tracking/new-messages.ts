import { takeSerial, type EventGroup, type Hold } from './hold.js';
import type { TokenIndex } from './token-index.js';

const mostGenerations = 8;

/**
 * One node's wholly new messages that may come from any event that it holds, as File In sends for each line. To put
 * all those events into each message would cost their number squared. So the messages share a few groups, and a hold
 * that ends is kept by each group that has had a message since it began.
 */
export class NewMessages {
  private generations: { group: EventGroup; lastUsed: number }[] = [];

  constructor(private readonly index: TokenIndex) {}

  /** The group for the next message. `oldest` is the node's oldest hold. */
  groupFor(oldest: Hold): EventGroup {
    const generations = (this.generations = this.generations.filter(({ group }) => group.phase));
    const moving = generations.filter(({ group }) => group.phase === 'working').length;
    // A group that keeps getting messages never finishes, so a new one takes over whenever that is cheap.
    if (moving < 2 && generations.length < mostGenerations) {
      const group = this.index.derive([oldest]);
      group.isGeneration = true;
      generations.push({ group, lastUsed: 0 });
    }
    const newest = generations.at(-1)!;
    newest.lastUsed = takeSerial();
    return newest.group;
  }

  /** Called before the node stops working on a hold. */
  keep(hold: Hold): void {
    for (const { group, lastUsed } of this.generations)
      if (group.phase && lastUsed > hold.serial) group.addParent(hold);
  }
}
