import type { Company, Failure, Journey, Phase } from '../../core/source/courier.js';
import type { Publishable, Tracked } from '../../core/source/tracked.js';
import { Convoy } from './convoy.js';
import type { Refusal, Trip } from './trip.js';

/** What a token on a message stands for: one event, or several after a Join. */
export class Cargo implements Tracked, Company {
  openTrips: number;
  /** Other `_msgid`s that it has been seen with. */
  aliases: string[] | undefined = undefined;
  /** The HTTP refusals on the way that led to this message. */
  refusals: readonly Refusal[] | undefined = undefined;
  /**
   * Set where a repeat may rightly take another way than this message did: after a caught error, a refusal, or a merge
   * that was only inferred. If the message fails, a repeat need get no further than this node.
   */
  fork: string | undefined = undefined;
  /** The cargo in which a Catch node last sent it on. */
  caught: Cargo | undefined = undefined;

  /** @param load Nearly every cargo is the first of one trip, and needs no convoy. */
  constructor(
    readonly serial: number,
    readonly messageId: string,
    private readonly load: Trip | Convoy,
  ) {
    this.openTrips = load instanceof Convoy ? 0 : 1;
  }

  get trips(): Iterable<Trip> {
    return this.load instanceof Convoy ? this.load.trips : [this.load];
  }

  get live(): boolean {
    if (!(this.load instanceof Convoy)) return this.load.outcome !== 'abandoned';
    for (const { outcome } of this.load.trips) if (outcome !== 'abandoned') return true;
    return false;
  }

  get finished(): boolean {
    return this.openTrips === 0 && this.live;
  }

  /** No node works on it, but one did a moment ago. */
  get onWire(): boolean {
    return this.load.watched;
  }

  /** Those of its trips that may be repeats. */
  get repeats(): Iterable<Trip> {
    return this.load instanceof Convoy && !this.load.hasRepeats ? [] : this.trips;
  }

  get hasRepeats(): boolean {
    return this.load instanceof Convoy ? this.load.hasRepeats : this.load.isRepeat;
  }

  carries(journey: Journey | undefined): boolean {
    return this.load instanceof Convoy ? this.load.trips.has(journey as Trip) : journey === this.load;
  }

  /** Takes on the events of another cargo. Only for a branch, and before any node holds it. */
  absorb(other: Cargo): void {
    for (const trip of other.trips) {
      if (!trip.open || this.carries(trip)) continue;
      (this.load as Convoy).add(trip);
      (trip.branches ??= []).push(this);
      this.openTrips++;
    }
    if (other.refusals) this.refusals = [...new Set([...(this.refusals ?? []), ...other.refusals])];
    this.fork ??= other.fork;
  }

  visit(nodeId: string, plumbing: boolean): void {
    if (!(this.load instanceof Convoy)) return this.load.visit(nodeId, plumbing);
    for (const trip of this.load.newTo(`visit ${nodeId}`)) trip.visit(nodeId, plumbing);
  }

  /** A node has done its work on the message. */
  pass(nodeId: string): void {
    if (!(this.load instanceof Convoy)) return this.load.pass(nodeId, this);
    for (const trip of this.load.newTo(`pass ${nodeId}`)) trip.pass(nodeId, this);
  }

  /** Adds to, or takes from, the holds of one phase. */
  count(phase: Phase, change: number): void {
    this.load.count(phase, change);
  }

  touch(): void {
    this.load.touch();
  }

  /** Its events go again: after a failure, or else because a deploy has stopped the node. */
  setBack(nodeId: string | undefined, message?: string): void {
    const mustReach = nodeId && (this.fork ?? nodeId);
    const failure: Failure | undefined = message === undefined ? undefined : { message, nodeId: mustReach };
    const news = `${failure ? 'fail' : 'stop'} ${nodeId}`;
    for (const trip of this.load instanceof Convoy ? this.load.newTo(news) : this.trips)
      trip.setBack(failure, mustReach);
  }

  recall(outputId: string, item: Publishable): unknown {
    if (!(this.load instanceof Convoy)) return this.load.progress?.publications.recall(outputId, item);
    for (const trip of this.repeats) {
      const result = trip.progress?.publications.recall(outputId, item);
      if (result !== undefined) return result;
    }
    return undefined;
  }

  remember(outputId: string, item: Publishable, result: unknown): void {
    if (!(this.load instanceof Convoy)) return this.load.progress?.publications.remember(outputId, item, result);
    for (const { progress } of this.load.trips)
      if (progress) return progress.publications.remember(outputId, item, result);
  }
}
