import { ChurnMap } from '../../core/source/churn-map.js';
import type { Phase } from '../../core/source/courier.js';
import type { Cargo } from './cargo.js';
import { Hold } from './hold.js';
import type { FlowMessage } from './internals.js';

/** One node's holds, oldest first: by message where `done` or the node's turn ends them, by cargo where sending does. */
export class Shelf {
  /** The hold that was taken last, while it lasts. */
  newest: Hold | undefined;
  private readonly holds = new ChurnMap<object, Hold>();
  /** Those taken since the last error. It spares a burst of errors from going through all holds for each. */
  private sinceError: Hold[] | undefined;

  /** @param lapseMs How long a hold lasts when the node may never end it. */
  constructor(
    private readonly lapseMs: number,
    private readonly beforeDrop: (hold: Hold) => void,
  ) {}

  get size(): number {
    return this.holds.size;
  }

  get(key: object): Hold | undefined {
    return this.holds.get(key);
  }

  /** Holds may be dropped meanwhile, but none taken. */
  all(): Iterable<Hold> {
    return this.holds.values();
  }

  take(key: object, msg: FlowMessage, cargo: Cargo, phase: Phase): Hold {
    let hold = this.holds.get(key);
    if (hold?.cargo === cargo) {
      hold.count++;
      hold.enter(phase);
      hold.since = undefined;
    } else {
      // The same object with another token: a node upstream reuses one message. Its `done` calls cannot be told apart.
      if (hold) this.keepApart(hold);
      this.holds.add(key, (hold = new Hold(key, cargo, msg, phase)));
      this.sinceError?.push(hold);
    }
    return (this.newest = hold);
  }

  /** The node may never call `done` for this message. */
  distrust(hold: Hold): void {
    if (hold.lapsesAfterMs === undefined) hold.lapseAfter(this.lapseMs);
  }

  letGo(key: object): void {
    const hold = this.holds.get(key);
    if (hold && --hold.count === 0) this.drop(hold);
  }

  drop(hold: Hold): void {
    if (hold === this.newest) this.newest = undefined;
    this.holds.delete(hold.key);
    this.beforeDrop(hold);
    hold.release();
  }

  /** The holds that no error of the current burst has been laid to. */
  takeUnblamed(): Hold[] {
    const unblamed = this.sinceError?.filter((hold) => this.holds.get(hold.key) === hold) ?? [...this.all()];
    this.sinceError = [];
    return unblamed;
  }

  endBurstOfErrors(): void {
    this.sinceError = undefined;
  }

  private keepApart(hold: Hold): void {
    this.holds.delete(hold.key);
    this.holds.add((hold.key = {}), hold);
    this.distrust(hold);
  }
}
