import type { EventGroup } from './hold.js';

/** Wires deliver by `setImmediate`, so a message that no node holds may be on a wire for this many turns. */
const quietTurns = 2;

/** Settles a group once no node has worked on it or touched it for a few turns of the event loop. */
export class IdleDetector {
  private turn = 0;
  private touchedTurn = 0;
  private watched: EventGroup[] = [];
  private immediate: NodeJS.Immediate | undefined;

  touch(group: EventGroup): void {
    group.touchedTurn = this.touchedTurn = this.turn;
    this.immediate ??= setImmediate(this.sweep);
    if (group.working > 0 || group.watched) return;
    group.watched = true;
    this.watched.push(group);
  }

  /** Whether none of the group's messages can be on a wire. */
  isQuiet(group: EventGroup): boolean {
    return this.turn - group.touchedTurn >= quietTurns;
  }

  private readonly sweep = (): void => {
    const { watched } = this;
    const turn = ++this.turn;
    this.immediate = undefined;
    this.watched = [];
    for (const group of watched) {
      if (group.working === 0 && !this.isQuiet(group)) {
        this.watched.push(group);
      } else {
        group.watched = false;
        group.settle();
      }
    }
    if (turn - this.touchedTurn < quietTurns) this.immediate ??= setImmediate(this.sweep);
  };
}
