import type { Timings } from '../../core/timings.js';
import { watchInputs, type FlowMessage, type Runtime, type RuntimeNode } from '../compat.js';
import type { Context } from './context.js';
import { Hold, type EventGroup } from './hold.js';
import { kindOf } from './node-kinds.js';
import { NodeState } from './node-state.js';
import { NodeWatcher } from './node-watcher.js';
import { TokenIndex } from './token-index.js';
import { Wiring, wiringOf } from './wiring.js';

export interface TrackerUser {
  readonly node: RuntimeNode;
  /** A user that has this needs every node's input to be watched. */
  readonly age?: ((now: number) => void) | undefined;
  flowsStarted?(): void;
  recall?(nodeId: string): void;
}

/** Follows the events of every source through the flows. It sees each message of each flow, so it leaves early. */
export class Tracker implements Context {
  readonly index = new TokenIndex();
  readonly states = new Map<string, NodeState>();
  deploying = false;
  private readonly watchers = new WeakMap<RuntimeNode, NodeWatcher>();
  private readonly users = new Set<TrackerUser>();
  private readonly drains = new Set<Promise<unknown>>();
  private clock: NodeJS.Timeout | undefined;
  private stopWatching: (() => void) | undefined;
  private resuming = false;

  constructor(
    readonly runtime: Runtime,
    public timings: Timings,
  ) {
    wiringOf(runtime);
    runtime.events.on('flows:stopping', () => (this.deploying = true));
    runtime.events.on('flows:started', () => this.flowsStarted());
  }

  get wiring(): Wiring {
    return wiringOf(this.runtime);
  }

  add(user: TrackerUser): void {
    this.users.add(user);
    if (!user.age || this.clock) return;
    this.stopWatching = watchInputs(user.node, this.onReceive);
    const { silentNodeMs, retryFirstMs } = this.timings;
    this.clock = setInterval(() => this.age(), Math.min(100, silentNodeMs / 4, retryFirstMs / 2)).unref();
  }

  /** During a deploy inputs stay watched, for what is in the flow. */
  remove(user: TrackerUser): void {
    this.users.delete(user);
    if (!this.deploying) this.stopIfUnused();
  }

  stateOf(nodeId: string): NodeState {
    const state = this.states.get(nodeId) ?? new NodeState(nodeId, this);
    this.states.set(nodeId, state);
    const node = state.life || this.deploying ? undefined : this.runtime.nodes.getNode(nodeId);
    if (node) this.watcherOf(node);
    return state;
  }

  watcherOf(node: RuntimeNode): NodeWatcher {
    const known = this.watchers.get(node);
    if (known) return known;
    const { runtime } = this;
    const state = this.states.get(node.id) ?? new NodeState(node.id, this);
    const kind = kindOf(node, this.configOf(node), runtime.settings.contextStorage !== undefined);
    const watcher = new NodeWatcher(node, kind, state, this);
    this.states.set(node.id, state);
    this.watchers.set(node, watcher);
    // A deploy may have stopped it while the message was on its wire.
    if (runtime.nodes.getNode(node.id) !== node) return watcher.neverRuns();
    if (state.life) state.stopped();
    state.life = watcher;
    return watcher;
  }

  keepFor(nodeId: string, group: EventGroup, copy: FlowMessage): void {
    if (group.root.standing !== 'tracked') return;
    const state = this.stateOf(nodeId);
    state.handSoon(new Hold(state, group, copy, 'working'));
  }

  resumeSoon(): void {
    if (this.resuming) return;
    this.resuming = true;
    process.nextTick(() => {
      this.resuming = false;
      if (!this.deploying) for (const state of this.states.values()) state.resume();
    });
  }

  draining(drained: Promise<unknown>): void {
    this.drains.add(drained);
    void drained.finally(() => this.drains.delete(drained));
  }

  async drained(): Promise<void> {
    await Promise.all(this.drains);
  }

  recall(nodeId: string): void {
    for (const user of this.users) user.recall?.(nodeId);
  }

  /** While nodes are being started, the wiring is still that of the last deploy. */
  private configOf({ id }: RuntimeNode): ReturnType<Wiring['configOf']> {
    return (this.deploying ? new Wiring(this.runtime) : this.wiring).configOf(id);
  }

  private readonly onReceive = (node: RuntimeNode, msg: FlowMessage): false | undefined => {
    const group = this.index.findOrRevive(msg);
    if (group) return this.watcherOf(node).onReceive(msg, group);
    this.watchers.get(node)?.sends.tookStranger(msg);
    return undefined;
  };

  private flowsStarted(): void {
    this.deploying = false;
    for (const [id, state] of this.states) {
      if (!this.wiring.configOf(id) && state.isIdle) this.states.delete(id);
      else this.stateOf(id);
    }
    for (const user of this.users) user.flowsStarted?.();
    this.forgetUnadopted((sourceId) => !this.wiring.isEnabled(sourceId) || !this.runtime.nodes.getNode(sourceId));
    this.stopIfUnused();
    this.resumeSoon();
  }

  /** Gives up what sources have left in the flow and will not take back. Their stores have those events. */
  forgetUnadopted(isGone: (sourceId: string) => boolean): void {
    for (const group of this.index.all()) {
      if (group.leftBy !== undefined && isGone(group.leftBy)) this.withdraw(group, 'withdrawn');
    }
  }

  /** What a node is working on stays known, so that it is not taken for a late message when it moves on. */
  withdraw(group: EventGroup, standing: 'withdrawn' | 'observed'): void {
    group.attempt = group.origin = group.leftBy = undefined;
    group.standing = standing;
    for (const hold of group.holds.isEmpty ? [] : group.holds) {
      if (hold.phase === 'unconfirmed') hold.children = undefined;
      if (!hold.msg || hold.own === 'unconfirmed') hold.place.end(hold);
    }
    if (!group.phase || group.phase === 'unconfirmed' || group.phase === 'parked') this.index.delete(group);
  }

  private stopIfUnused(): void {
    if ([...this.users].some((user) => user.age) || !this.clock) return;
    this.stopWatching?.();
    clearInterval(this.clock);
    this.clock = undefined;
  }

  private age(): void {
    // Holds in a stopped node must not lapse while a slow deploy is under way.
    if (this.deploying) return;
    const now = Date.now();
    for (const state of this.states.values()) {
      if (state.life instanceof NodeWatcher) state.life.age(now);
      state.age(now);
    }
    for (const user of this.users) user.age?.(now);
  }
}
