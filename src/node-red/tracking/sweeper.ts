import type { Station } from './station.js';

/** Something that comes to rest once no node has worked on it or touched it for a few turns. */
export interface Watched {
  readonly working: number;
  touchedTurn: number;
  watched: boolean;
  settle(): void;
}

/** Wires deliver by `setImmediate`, so a message that no node holds may be on a wire for this many turns. */
const quietTurns = 2;

/** Counts turns of the event loop while anything waits on them. One sweep serves all events. */
export class Sweeper {
  turn = 0;
  /** The last turn in which some node sent to none of its outputs. Node-RED does not say which node. */
  emptySendTurn = 0;

  private watched: Watched[] = [];
  /** Switch nodes that hold messages, each with the last turn in which it showed signs of work. */
  private readonly switches = new Map<Station, number>();
  private immediate: NodeJS.Immediate | undefined;

  touch(item: Watched): void {
    item.touchedTurn = this.turn;
    if (item.working > 0 || item.watched) return;
    item.watched = true;
    this.watched.push(item);
    this.immediate ??= setImmediate(this.sweep);
  }

  /** Switch drops a message without a sign, so its holds end when it has shown no work for a few turns. */
  sawWork(station: Station): void {
    if (!station.behaviour.neverWaits) return;
    this.switches.set(station, this.turn);
    this.immediate ??= setImmediate(this.sweep);
  }

  stop(): void {
    clearImmediate(this.immediate);
  }

  private readonly sweep = (): void => {
    const { watched } = this;
    const turn = ++this.turn;
    this.immediate = undefined;
    this.watched = [];
    for (const [station, workTurn] of this.switches) {
      if (!station.idle && turn - Math.max(workTurn, this.emptySendTurn) <= quietTurns) continue;
      this.switches.delete(station);
      station.releaseAll();
    }
    for (const item of watched) {
      if (item.working === 0 && turn - item.touchedTurn < quietTurns) {
        this.watched.push(item);
      } else {
        item.watched = false;
        item.settle();
      }
    }
    if (this.watched.length > 0 || this.switches.size > 0) this.immediate ??= setImmediate(this.sweep);
  };
}
