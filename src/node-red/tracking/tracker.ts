import type { Holder, Progress } from '../../core/source/courier.js';
import type { Timings } from '../../core/timings.js';
import { behaviourOf } from './behaviours.js';
import type { Cargo } from './cargo.js';
import { letRepeatThrough } from './filter.js';
import type { Hold } from './hold.js';
import { Hooks } from './hooks.js';
import {
  type CompleteEvent,
  errorLevel,
  type FlowMessage,
  labelOf,
  type LogEntry,
  type ReceiveEvent,
  type Runtime,
  type RuntimeNode,
  type SendEvent,
  textOf,
} from './internals.js';
import { Manifest, stamp } from './manifest.js';
import { Station } from './station.js';
import { Sweeper } from './sweeper.js';
import { Trip, type TripHost } from './trip.js';
import { Wiring } from './wiring.js';

/** Follows the events of every source through the flows. Its hooks see each message of each flow, so they leave early. */
export class Tracker implements TripHost {
  readonly sweeper = new Sweeper();
  readonly manifest = new Manifest(this.sweeper);
  wiring: Wiring;
  /** From the moment that a deploy stops nodes until it has started them. */
  deploying = false;

  private readonly stations = new Map<string, Station>();
  private readonly deadEnds = new Map<string, ReturnType<Wiring['deadEndsOf']>>();
  /** The nodes that have been warned of since the last deploy. */
  private readonly missedNodes = new Set<string>();
  /** Trips that wait for an event-ack node, each with the time since which nothing else has held it. */
  private readonly unacknowledged = new Map<Trip, number>();
  /** Set between a `done(error)` and the Catch node or log entry that follows it in the same call. */
  private erring: { nodeId: string; hold: Hold | undefined } | undefined;
  private readonly hooks: Hooks;
  private readonly clock: NodeJS.Timeout;
  private begunSinceAging = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly timings: Timings,
  ) {
    this.wiring = new Wiring(runtime);
    this.hooks = new Hooks(runtime, {
      onReceive: (event) => this.onReceive(event),
      onComplete: (event) => this.onComplete(event),
      onSend: (sends) => this.onSend(sends),
      onLog: (entry) => this.onLog(entry),
    });
    this.clock = setInterval(() => this.age(), Math.min(100, timings.silentNodeMs / 4));
  }

  /** Stamps a message that is about to be sent. */
  begin(msg: FlowMessage, progress: Progress, awaitsAck: boolean, onUnwired: () => void): Trip {
    const trip = new Trip(this, progress, awaitsAck, onUnwired);
    stamp(msg, (trip.cargo = this.manifest.add(trip)));
    this.hooks.install();
    this.begunSinceAging = true;
    if (awaitsAck) this.unacknowledged.set(trip, Date.now());
    trip.touch();
    return trip;
  }

  watchWiresOf(node: RuntimeNode): void {
    if (this.wiring.deadEndsOf(node)) this.hooks.wantSends();
  }

  forget(cargo: Cargo): void {
    this.manifest.forget(cargo);
  }

  holderOf(trip: Trip): Holder | undefined {
    const holders = [...this.stations.values()].filter((station) => station.holdsTrip(trip));
    const station = holders.find(({ behaviour }) => behaviour.blames !== 'call') ?? holders[0];
    return station && { label: station.label, waitsFor: station.behaviour.waitsFor };
  }

  missed(nodeId: string): void {
    const node = this.runtime.nodes.getNode(nodeId);
    if (!node || this.missedNodes.has(nodeId)) return;
    this.missedNodes.add(nodeId);
    node.warn(
      `An event that was sent again did not reach the node that it was sent again for, and counts as finished. ` +
        `${labelOf(node)} has not handled it. If that was not meant, look for a node before it that drops repeats, and rewind.`,
    );
  }

  flowsStopping(): void {
    this.deploying = true;
    // A node that a deploy has stopped is a dead end, and the new wires may lead to others.
    this.hooks.wantSends();
  }

  flowsStarted(): void {
    for (const station of this.stations.values()) if (!this.wiring.isRunning(station.node)) this.retire(station);
    this.wiring = new Wiring(this.runtime);
    this.deadEnds.clear();
    this.missedNodes.clear();
    this.deploying = false;
  }

  stop(): void {
    this.hooks.remove();
    clearInterval(this.clock);
    this.sweeper.stop();
  }

  private onReceive({ msg, destination: { node } }: ReceiveEvent): void {
    const cargo = this.manifest.recognise(msg);
    if (node.type === 'catch') this.onCatch(msg, cargo);
    if (!cargo) return this.stations.get(node.id)?.receivedStranger(msg);
    if (this.deploying && !this.wiring.isRunning(node)) return cargo.setBack(node.id);
    if (node.type === 'rbe') letRepeatThrough(node, msg, cargo, this.wiring, this.runtime);
    const station = this.stationOf(node);
    station.received(msg, cargo);
    this.sweeper.sawWork(station);
  }

  private onSend(sends: SendEvent[]): Promise<void> | undefined {
    const first = sends[0];
    if (!first) {
      this.sweeper.emptySendTurn = this.sweeper.turn;
      return undefined;
    }
    const { node } = first.source;
    const station = this.stations.get(node.id);
    if (station || first.msg._delivery !== undefined) this.checkDestinations(node, sends);
    if (station?.node !== node) return undefined;
    this.sweeper.sawWork(station);
    // Where wires deliver at once, a merged message has to wait until the node has said which events it carries.
    return station.sent(sends) && this.runtime.settings.runtimeSyncDelivery ? Promise.resolve() : undefined;
  }

  private onComplete({ msg, error, node: { node } }: CompleteEvent): void {
    const station = this.stations.get(node.id);
    if (station?.node !== node) return;
    if (this.deploying && !this.wiring.isRunning(node)) return this.retire(station);
    const hold = station.completed(msg, Boolean(error));
    this.erring = error ? { nodeId: node.id, hold } : undefined;
  }

  private onCatch(msg: FlowMessage, cargo: Cargo | undefined): void {
    const error = msg.error as { message?: string; source?: { id?: string } } | undefined;
    const station = this.stations.get(error?.source?.id ?? '');
    const followsDone = this.erring?.nodeId === station?.node.id;
    if (cargo && cargo.fork === undefined) {
      if (!cargo.caught || cargo.caught.fork !== error?.source?.id)
        cargo.caught = this.manifest.branch(cargo, error?.source?.id);
      stamp(msg, cargo.caught);
    }
    this.erring = undefined;
    if (!station || followsDone) return;
    this.sweeper.sawWork(station);
    if (cargo) station.caught(cargo);
    // A throw in a Function's timer reaches Catch with an empty message, so the flow cannot have dealt with the event.
    else if (Object.keys(msg).length === 2) station.loggedError(String(error?.message));
  }

  private onLog(entry: LogEntry): void {
    const station = entry.id === undefined ? undefined : this.stations.get(entry.id);
    if (!station) return;
    this.sweeper.sawWork(station);
    if (entry.level !== errorLevel) return;
    const error = textOf(entry);
    const { erring } = this;
    this.erring = undefined;
    if (erring?.nodeId !== station.node.id) station.loggedError(error);
    else if (erring.hold) station.failWith(erring.hold, error);
  }

  /** A node that is being redeployed, or that threw on starting, is simply not there for Node-RED to deliver to. */
  private checkDestinations(node: RuntimeNode, sends: SendEvent[]): void {
    if (this.deploying || !this.deadEnds.has(node.id)) this.deadEnds.set(node.id, this.wiring.deadEndsOf(node));
    const deadEnds = this.deadEnds.get(node.id);
    if (!deadEnds) return;
    for (const { msg, destination } of sends) {
      const label = deadEnds.get(destination.id);
      if (label === undefined) continue;
      const failure = this.deploying ? undefined : `${label} is not running; see the log.`;
      // A Join names the events that it has merged only after this hook.
      process.nextTick(() => this.manifest.find(msg)?.setBack(destination.id ?? undefined, failure));
    }
  }

  private stationOf(node: RuntimeNode): Station {
    const known = this.stations.get(node.id);
    if (known?.node === node) return known;
    if (known) this.retire(known);
    const wiring = this.deploying ? new Wiring(this.runtime) : this.wiring;
    const behaviour = behaviourOf(node, wiring.configOf(node.id), this.runtime.settings.contextStorage !== undefined);
    const follow = (msg: FlowMessage, progress: Progress): Trip => this.begin(msg, progress, false, () => undefined);
    const station = new Station(node, behaviour, this.manifest, this.timings, follow);
    this.stations.set(node.id, station);
    if (station.needsSends) this.hooks.wantSends();
    else this.watchWiresOf(node);
    return station;
  }

  private retire(station: Station): void {
    this.stations.delete(station.node.id);
    station.stopped();
  }

  private age(): void {
    // Holds in a stopped node must not lapse while a slow deploy is under way.
    if (this.deploying) return;
    if (this.manifest.size === 0 && !this.begunSinceAging && this.hooks.remove()) {
      for (const station of this.stations.values()) station.releaseAll();
    }
    this.begunSinceAging = false;
    const now = Date.now();
    for (const station of this.stations.values()) station.age(now);
    for (const [trip, since] of this.unacknowledged) {
      if (trip.outcome) {
        this.unacknowledged.delete(trip);
      } else if (!trip.onlyAwaitsAck) {
        this.unacknowledged.set(trip, now);
      } else if (now - since >= this.timings.holdMs) {
        trip.setBack({
          message: `No event-ack node got the event within ${this.timings.holdMs / 1000} s.`,
          nodeId: undefined,
        });
      }
    }
  }
}
