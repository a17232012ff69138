import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Health } from '../../core/health.js';
import { copyMessage } from '../../core/message.js';
import type { Attempt } from '../../core/source/attempt.js';
import type { Holder, Progress, Sender } from '../../core/source/sender.js';
import { canvasId, type FlowMessage, type RuntimeNode } from '../compat.js';
import { Hold, type EventGroup, type Origin } from './hold.js';
import { cureFor, kindOf } from './node-kinds.js';
import { markRedelivered, type NodeState } from './node-state.js';
import { restorePlace, storeFlow, type StoredFlow } from './places.js';
import { newToken } from './token.js';
import type { Tracker, TrackerUser } from './tracker.js';

export type AckMode = 'flow' | 'manual' | 'send';

const groupOf = (attempt: Attempt): EventGroup => attempt.tracking as EventGroup;
/** A node that has sent nothing may hold this many windows of messages before their sources pause. */
const mostWindowsDue = 10;

/** Carries one source's events into its flow, and tells its window what becomes of them. */
export class FlowSender implements Sender, Origin, TrackerUser {
  readonly nodeId: string;
  readonly age: ((now: number) => void) | undefined;
  progress!: Progress;
  private hasStarted = false;
  private isWired = false;
  private isReporting = false;
  /** With `manual`: the attempts that nothing holds but the missing acknowledgement, each with the time since. */
  private readonly unacknowledged = new Map<Attempt, number>();
  private readonly askers = new Set<{ succeeded(): void }>();
  /** With `send`: they finish together, once the wires have delivered them. */
  private untracked: Attempt[] = [];

  constructor(
    private readonly tracker: Tracker,
    readonly node: RuntimeNode,
    readonly ack: AckMode,
    private readonly onFlowChanged: () => void,
  ) {
    this.nodeId = node.id;
    this.age = ack === 'send' ? undefined : (now) => this.timeOutAcknowledgements(now);
    tracker.add(this);
  }

  flowsStarted(): void {
    const { wiring, runtime } = this.tracker;
    // Without tracking, nothing would notice that an event was sent to a node which is not running.
    const hasDeadEnd = this.ack === 'send' && wiring.wiredTo(this.nodeId, 0).some((id) => !runtime.nodes.getNode(id));
    this.hasStarted = true;
    this.isWired = wiring.hasWork(wiring.behindSource(this.nodeId)) && !hasDeadEnd;
    if (this.ack !== 'send') this.tracker.watcherOf(this.node);
    this.onFlowChanged();
  }

  dispose(): void {
    this.tracker.remove(this);
  }

  blocked(): 'deploying' | 'not wired' | undefined {
    if (!this.hasStarted || this.tracker.deploying) return 'deploying';
    return this.isWired ? undefined : 'not wired';
  }

  overload(): string | undefined {
    const most = mostWindowsDue * this.progress.maxInFlight;
    const state = this.silentNode(most);
    return state && `${state.label} has taken ${most} messages and sent nothing, so new events wait in the journal.`;
  }

  silence(): string | undefined {
    const state = this.silentNode(1);
    return state && `${state.label} has not said what became of ${state.silence.dueCount} of its messages.`;
  }

  unconfirmable(): Health['unconfirmable'] {
    const { wiring, runtime } = this.tracker;
    return [...wiring.behindSource(this.nodeId)].flatMap((id) => {
      const node = runtime.nodes.getNode(id);
      const cure = node && cureFor(node, kindOf(node, wiring.configOf(id), false));
      return cure ? [{ nodeId: canvasId(node), label: wiring.labelOf(id), cure }] : [];
    });
  }

  open(progress: Progress): void {
    this.progress = progress;
    this.isReporting = true;
    // With `manual`, the first acknowledgement is final.
    if (this.ack !== 'flow') return;
    this.tracker.index.revivers.set(progress.consumerId, (group, event) => this.attach(group, progress.revive(event)));
  }

  send(attempt: Attempt): void {
    const { tracker } = this;
    if (this.ack === 'send') return this.sendUntracked(attempt);
    const group = tracker.index.create(newToken(this.progress.consumerId, attempt.event));
    const flow = attempt.flow as StoredFlow | undefined;
    this.attach(group, attempt);
    if (!flow?.places) return this.emit(attempt, group, attempt.tries++ > 0);
    group.visited = flow.visited;
    for (const place of flow.places) restorePlace(group, tracker.stateOf(place.node), place);
  }

  emit(attempt: Attempt, group: EventGroup, isRepeat = true): void {
    const { message } = attempt.event;
    if (!message) return;
    const msg: FlowMessage = copyMessage(message);
    msg._msgid = msg._delivery = group.token;
    if (isRepeat) markRedelivered(msg);
    else group.fresh = msg;
    this.node.send(msg);
  }

  adopt(attempt: Attempt): boolean {
    const group = this.tracker.index.get((attempt.flow as StoredFlow).token);
    if (group?.leftBy !== this.nodeId || this.ack === 'send') return false;
    group.leftBy = undefined;
    this.attach(group, attempt);
    // It reports its phase afresh once it has come to rest.
    group.onWire();
    for (const hold of group.holds) if (hold.own === 'parked') (hold.place as NodeState).retryNow(hold);
    this.tracker.resumeSoon();
    return true;
  }

  forgetUnadopted(): void {
    this.tracker.forgetUnadopted((sourceId) => sourceId === this.nodeId);
  }

  flowOf(attempt: Attempt, inPlace: boolean): StoredFlow {
    return storeFlow(groupOf(attempt), inPlace && this.tracker.index.idle.isQuiet(groupOf(attempt)));
  }

  holderOf(attempt: Attempt): Holder | undefined {
    const holds = attempt.tracking ? [...leaves(groupOf(attempt))] : [];
    const active = holds.filter(({ own }) => own === groupOf(attempt).phase);
    const hold = active.find(({ place }) => this.tracker.wiring.typeOf(place.id) !== 'link call') ?? holds[0];
    const state = hold?.place as NodeState | undefined;
    return state && { nodeId: state.id, label: state.label, waitsFor: state.life?.kind.waitsFor };
  }

  isAtRest(attempt: Attempt): boolean {
    const group = groupOf(attempt);
    const rests = ({ own, children, phase }: Hold): boolean =>
      phase === 'unconfirmed' || (own === 'parked' && !children?.length);
    return this.tracker.index.idle.isQuiet(group) && [...group.holds].every(rests);
  }

  withdraw(attempt: Attempt): void {
    const group = groupOf(attempt);
    attempt.tracking = undefined;
    if (this.unacknowledged.size > 0) this.unacknowledged.delete(attempt);
    this.tracker.withdraw(group, attempt.state === 'done' ? 'observed' : 'withdrawn');
    if (attempt.state === 'done') for (const asker of this.askers) asker.succeeded();
  }

  retry(attempt?: Attempt): void {
    if (attempt) for (const hold of [...leaves(groupOf(attempt))]) (hold.place as NodeState).retryNow(hold);
    else for (const state of this.tracker.states.values()) state.retries.hurry();
    this.tracker.resumeSoon();
  }

  nextTryAt(nodeId: string): number | undefined {
    return this.tracker.states.get(nodeId)?.retries.nextTryAt;
  }

  recall(nodeId: string): void {
    if (this.isReporting) this.progress.recall(nodeId);
  }

  async drained(): Promise<void> {
    await nextTurn();
    await this.tracker.drained();
    // Whatever is on a wire reaches its node, and its group settles.
    for (let turns = 0; turns < 6; turns++) await nextTurn();
  }

  close(adoptable: boolean): void {
    const { tracker } = this;
    if (!this.isReporting) return;
    this.isReporting = false;
    tracker.index.revivers.delete(this.progress.consumerId);
    this.unacknowledged.clear();
    this.untracked = [];
    for (const group of tracker.index.all()) {
      if (group.origin !== this) continue;
      if (adoptable) Object.assign(group, { attempt: undefined, origin: undefined, leftBy: this.nodeId });
      else tracker.withdraw(group, 'withdrawn');
    }
  }

  report(group: EventGroup, attempt: Attempt): void {
    const { phase, caught } = group;
    if (this.unacknowledged.size > 0) this.unacknowledged.delete(attempt);
    if (this.ack === 'manual' && (!phase || phase === 'unconfirmed')) {
      this.unacknowledged.set(attempt, Date.now());
      return this.progress.moved(attempt, 'working');
    }
    if (!phase && caught) attempt.failure = caught;
    this.progress.moved(attempt, phase ?? (caught ? 'caught' : 'done'));
  }

  acknowledge(attempt: Attempt): void {
    if (this.ack === 'manual') this.progress.moved(attempt, 'done');
  }

  onEachFinished(place: { succeeded(): void }): void {
    this.askers.add(place);
  }

  private attach(group: EventGroup, attempt: Attempt): void {
    group.attempt = attempt;
    group.origin = this;
    attempt.tracking = group;
  }

  private silentNode(leastDue: number): NodeState | undefined {
    for (const state of this.tracker.states.values()) {
      if (state.silence.dueCount >= leastDue && this.tracker.wiring.behindSource(this.nodeId).has(state.id))
        return state;
    }
    return undefined;
  }

  private sendUntracked(attempt: Attempt): void {
    if (attempt.event.message) this.node.send(copyMessage(attempt.event.message));
    if (this.untracked.push(attempt) > 1) return;
    setImmediate(() => {
      for (const sent of this.untracked.splice(0)) if (sent.state === 'working') this.progress.moved(sent, 'done');
    });
  }

  private timeOutAcknowledgements(now: number): void {
    const { holdMs } = this.tracker.timings;
    for (const [attempt, since] of this.unacknowledged) {
      if (now - since < holdMs) return;
      const state = this.tracker.stateOf(this.nodeId);
      const message = `No event-ack node got the event within ${holdMs / 1000} s.`;
      this.onEachFinished(state);
      state.fail(new Hold(state, groupOf(attempt), undefined, 'working'), { message, fromSource: true });
    }
  }
}

/** The holds that nodes have on a group's messages, and on whatever came of them. */
function* leaves(group: EventGroup): Generator<Hold> {
  const groups = new Set([group]);
  for (const each of groups) {
    for (const hold of each.holds) {
      if (hold.own) yield hold;
      for (const child of hold.children ?? []) groups.add(child);
    }
  }
}
