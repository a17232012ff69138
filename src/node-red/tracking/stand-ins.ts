import type { Failure, Phase, Progress } from '../../core/source/courier.js';
import { Publications } from '../../core/source/publications.js';
import { Hold } from './hold.js';
import type { FlowMessage } from './internals.js';
import type { Shelf } from './shelf.js';
import type { Trip } from './trip.js';

/** Stamps a message, and reports on its way through the flow as if it were an event. */
export type Follow = (msg: FlowMessage, progress: Progress) => Trip;

const noPublications = (): Publications[] => [];

/**
 * One node's new messages that may come from any event that it holds. Each stands in for all of those: they are kept
 * until it is through, and go again if it fails. To put them all into each message would cost their number squared.
 */
export class StandIns {
  /** Each is known by its number, counted from 1. */
  private newest = 0;
  private oldest = 1;
  private readonly underWay = new Set<number>();
  /** Those that will get on without further events, unlike one that waits in a Join. */
  private readonly moving = new Set<number>();
  /** For the events that the node has let go of, oldest first: the last stand-in that may be theirs. */
  private readonly kept = new Map<Hold, number>();
  /** Those of the kept that take a place in the window. */
  private readonly inWindow = new Set<Hold>();
  private readonly repeats = new Set<Hold>();
  /** Every event that a stand-in up to this one may come from has been set back. */
  private blamedUpTo = 0;

  constructor(
    private readonly nodeId: string,
    private readonly shelf: Shelf,
    private readonly follow: Follow,
  ) {}

  took(hold: Hold): void {
    if (hold.count === 1) hold.standInsBefore = this.newest;
    if (hold.cargo.hasRepeats) this.repeats.add(hold);
  }

  add(msg: FlowMessage): void {
    const number = ++this.newest;
    this.underWay.add(number);
    this.moving.add(number);
    const trip = this.follow(msg, {
      tries: 1,
      awaited: false,
      // With the fork below, this gets what may be a repeat past a Filter.
      mustPass: this.repeats.size > 0 ? new Map([[this.nodeId, undefined]]) : undefined,
      superseded: undefined,
      publications: new Publications(noPublications),
      moved: (phase) => this.moved(number, phase),
      passed: () => undefined,
      setBack: (failure) => this.blame(number, failure),
      ended: () => this.ended(number),
    });
    trip.visit(this.nodeId, false);
    if (trip.cargo) trip.cargo.fork = this.nodeId;
  }

  /** Called before one of the node's holds ends. */
  lettingGo(hold: Hold): void {
    this.repeats.delete(hold);
    if (hold.standInsBefore === this.newest || this.underWay.size === 0) return;
    const kept = new Hold(this, hold.cargo, hold.msg, this.moving.size > 0 ? 'working' : 'lingering');
    this.kept.set(kept, this.newest);
    if (this.moving.size > 0) this.inWindow.add(kept);
  }

  private moved(number: number, phase: Phase | 'ended'): void {
    if (phase === 'working' || phase === 'queued') this.moving.add(number);
    else this.moving.delete(number);
    if (this.moving.size > 0) return;
    // One part that waits in a Join can keep a whole window of events, and the Join needs new ones.
    for (const hold of this.inWindow) hold.enter('lingering');
    this.inWindow.clear();
  }

  private blame(number: number, failure: Failure | undefined): void {
    if (number <= this.blamedUpTo) return;
    this.blamedUpTo = this.newest;
    // A repeat can be followed for certain only as far as this node.
    for (const { cargo } of [...this.kept.keys(), ...this.shelf.all()]) cargo.setBack(this.nodeId, failure?.message);
  }

  private ended(number: number): void {
    this.underWay.delete(number);
    if (number === this.oldest) this.releaseFinished();
    this.moved(number, 'ended');
  }

  private releaseFinished(): void {
    while (this.oldest <= this.newest && !this.underWay.has(this.oldest)) this.oldest++;
    for (const [hold, lastStandIn] of this.kept) {
      if (lastStandIn >= this.oldest) return;
      this.kept.delete(hold);
      this.inWindow.delete(hold);
      hold.release();
    }
  }
}
