import type { Timings } from '../../core/timings.js';
import { Adopter } from './adopter.js';
import type { Behaviour } from './behaviours.js';
import type { Cargo } from './cargo.js';
import { Gatherer } from './gatherer.js';
import type { Hold } from './hold.js';
import { judgeResponse } from './http-status.js';
import { type FlowMessage, labelOf, type RuntimeNode, type SendEvent } from './internals.js';
import type { Manifest } from './manifest.js';
import { Merger } from './merger.js';
import { Shelf } from './shelf.js';
import type { Follow } from './stand-ins.js';
import { TriggerTimers } from './trigger.js';
import type { Trip } from './trip.js';

/** One running node, and the events that it holds. */
export class Station {
  readonly label: string;
  private readonly holds: Shelf;
  private readonly merger: Merger | undefined;
  private readonly gatherer: Gatherer | undefined;
  private readonly adopter: Adopter | undefined;
  private readonly timers: TriggerTimers | undefined;
  /** What it dealt with last, for an error that it reports just after letting go. */
  private latest: Cargo | undefined;
  private errorBeforeDone: string | undefined;
  /** Switch only: it has sent since its holds were last aged, so those that are left are only waiting their turn. */
  private turnsMove = false;

  constructor(
    readonly node: RuntimeNode,
    readonly behaviour: Behaviour,
    private readonly manifest: Manifest,
    private readonly timings: Timings,
    follow: Follow,
  ) {
    this.label = labelOf(node);
    this.holds = new Shelf(timings.lateErrorMs, (hold) => this.adopter?.standIns.lettingGo(hold));
    const { merges, keeps, release, makesNew } = behaviour;
    if (makesNew) this.adopter = new Adopter(node.id, release === 'done', this.holds, manifest, follow);
    if (keeps) this.gatherer = new Gatherer(node, this.holds);
    if (release === 'timer') this.timers = new TriggerTimers(node, this.holds);
    if (merges !== 'never') this.merger = new Merger(manifest, merges === 'maybe' ? node.id : undefined);
  }

  get idle(): boolean {
    return this.holds.size === 0;
  }

  /** Whether its sends say anything that `done` does not. */
  get needsSends(): boolean {
    const { release } = this.behaviour;
    const matters = this.merger || this.node.type === 'http request' || !['atOnce', 'done', 'timer'].includes(release);
    return Boolean(matters) && this.node.wires.flat().length > 0;
  }

  received(msg: FlowMessage, cargo: Cargo): void {
    const { release, plumbing } = this.behaviour;
    cargo.visit(this.node.id, plumbing);
    this.latest = cargo;
    const obstacle = this.obstacleTo(msg);
    if (obstacle) return this.fail(cargo, `${obstacle}.`);
    if (release === 'atOnce') return cargo.touch();
    if (release !== 'send') this.take(msg, msg, cargo, release === 'turn');
    if (release === 'send' || release === 'doneAndSend') this.take(cargo, msg, cargo, true);
  }

  /** A message that belongs to no event. */
  receivedStranger(msg: FlowMessage): void {
    this.adopter?.receivedStranger(msg);
  }

  /** Returns whether the messages may turn out to carry more events. */
  sent(sends: SendEvent[]): boolean {
    const { release } = this.behaviour;
    let previous: FlowMessage | undefined;
    let cargo: Cargo | undefined;
    for (const { msg } of sends) {
      if (msg === previous) continue;
      previous = msg;
      cargo = this.manifest.find(msg) ?? this.adopter?.adopt(msg);
      if (!cargo) continue;
      this.latest = cargo;
      cargo.touch();
      if (release === 'turn') this.releaseThrough(msg);
      else if (release === 'send' || release === 'doneAndSend') this.sentOn(cargo);
      else if (this.node.type === 'http request') this.judge(msg);
    }
    if (this.gatherer) this.gatherer.sends++;
    // Holding only the message that it sent, it has nothing to merge.
    if (!this.merger || this.holds.size <= (previous && this.holds.get(previous) ? 1 : 0)) return false;
    this.merger.sent(sends, cargo);
    this.gatherer?.sendOn(this.merger);
    return true;
  }

  /** Returns the hold, if the message was one of ours. */
  completed(msg: FlowMessage, withError: boolean): Hold | undefined {
    const hold = this.holds.get(msg);
    const { errorBeforeDone } = this;
    this.errorBeforeDone = undefined;
    if (!hold) return undefined;
    const { release, phase, keeps } = this.behaviour;
    this.latest = hold.cargo;
    const obstacle = this.obstacleTo(msg);
    if (errorBeforeDone !== undefined) this.failWith(hold, errorBeforeDone);
    else if (obstacle) this.fail(hold.cargo, `${obstacle}.`);

    if (withError) {
      this.holds.letGo(hold.cargo);
    } else if (this.timers) {
      if (this.timers.start(hold)) return hold;
    } else if (keeps?.(this.node, this.gatherer?.sends !== hold.sendsBefore)) {
      this.gatherer?.keep(hold);
    } else if (this.node.type === 'http request') {
      this.judge(msg);
    } else if (release === 'done') {
      this.merger?.completed(hold.cargo);
    }
    if (!withError && phase === 'working') hold.cargo.pass(this.node.id);
    this.holds.letGo(msg);
    return hold;
  }

  /** An error that no Catch node took, and that names no message. */
  loggedError(error: string): void {
    const { blames, alwaysDone } = this.behaviour;
    if (blames === 'none') return;
    if (blames === 'nextDone') {
      this.errorBeforeDone = error;
      return process.nextTick(() => (this.errorBeforeDone = undefined));
    }
    if (blames === 'call') {
      const [hold] = error === 'timeout' ? this.holds.all() : [this.holds.newest];
      if (hold) this.failWith(hold, error);
      return hold && this.holds.letGo(hold.key);
    }
    for (const hold of this.holds.takeUnblamed()) {
      this.fail(hold.cargo, `failed: ${error}`);
      if (!alwaysDone) this.holds.distrust(hold);
    }
    if (this.latest?.onWire) this.fail(this.latest, `failed: ${error}`);
  }

  /** A Catch node has taken over a message for which this node may never call `done`. */
  caught(cargo: Cargo): void {
    const { alwaysDone, blames, release } = this.behaviour;
    this.holds.letGo(cargo);
    if (alwaysDone || release === 'send') return;
    const hold = this.awaitingDone(cargo);
    if (!hold) return;
    if (blames === 'call' || release === 'turn') this.holds.letGo(hold.key);
    else this.holds.distrust(hold);
  }

  /** What a node has gathered may have gone with the message that failed. */
  failWith(hold: Hold, error: string): void {
    for (const { cargo } of [...(this.gatherer?.kept ?? []), hold]) this.fail(cargo, `failed: ${error}`);
  }

  /** A deploy has stopped the node, so what it holds goes again, whatever it says. */
  stopped(): void {
    for (const { cargo } of this.holds.all()) cargo.setBack(this.node.id);
    this.releaseAll();
  }

  releaseAll(): void {
    for (const hold of this.holds.all()) this.holds.drop(hold);
    this.gatherer?.kept.clear();
  }

  holdsTrip(trip: Trip): boolean {
    for (const { cargo } of this.holds.all()) if (cargo.carries(trip)) return true;
    return false;
  }

  /** Deals with holds that have lasted too long. */
  age(now: number): void {
    const { silentNodeMs, holdMs } = this.timings;
    this.timers?.forgetEnded();
    this.holds.endBurstOfErrors();
    for (const hold of this.holds.all()) {
      if (this.turnsMove) hold.since = now;
      const ageMs = now - (hold.since ??= now);
      if (hold.lapsesAfterMs === undefined) {
        if (this.behaviour.patient || ageMs < holdMs) continue;
        this.fail(hold.cargo, `did not finish with it within ${holdMs / 1000} s.`);
        this.holds.drop(hold);
      } else if (ageMs >= hold.lapsesAfterMs) {
        this.gatherer?.lapsed(hold);
        this.holds.drop(hold);
      } else if (ageMs >= silentNodeMs) {
        hold.enter('lingering');
      }
    }
    this.turnsMove = false;
  }

  /** A message with an action, such as `connect`, is meant for a node in that very state. */
  private obstacleTo(msg: FlowMessage): string | undefined {
    const obstacle = this.behaviour.cannotWork?.(this.node);
    return obstacle !== undefined && msg.action !== 'connect' && msg.action !== 'disconnect' ? obstacle : undefined;
  }

  private take(key: object, msg: FlowMessage, cargo: Cargo, mayStaySilent: boolean): void {
    const hold = this.holds.take(key, msg, cargo, this.behaviour.phase);
    if (this.gatherer) hold.sendsBefore = this.gatherer.sends;
    this.adopter?.took(hold);
    if (mayStaySilent) hold.lapseAfter(this.timings.lateErrorMs);
  }

  private sentOn(cargo: Cargo): void {
    cargo.pass(this.node.id);
    this.holds.letGo(cargo);
  }

  private awaitingDone(cargo: Cargo): Hold | undefined {
    const fits = (hold: Hold | undefined): boolean => hold?.cargo === cargo && hold.key !== cargo;
    if (fits(this.holds.newest)) return this.holds.newest;
    for (const hold of this.holds.all()) if (fits(hold)) return hold;
    return undefined;
  }

  private releaseThrough(msg: FlowMessage): void {
    if (!this.holds.get(msg)) return;
    this.turnsMove = true;
    for (const hold of this.holds.all()) {
      if (hold.key === msg) return this.holds.letGo(msg);
      this.holds.drop(hold);
    }
  }

  private judge(msg: FlowMessage): void {
    const hold = this.holds.get(msg);
    if (!hold || hold.judged) return;
    hold.judged = true;
    judgeResponse(this.node, msg, hold.cargo, this.manifest);
  }

  private fail(cargo: Cargo, what: string): void {
    cargo.setBack(this.node.id, `${this.label} ${what}`);
  }
}
