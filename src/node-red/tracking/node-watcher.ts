import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { copyMessage } from '../../core/message.js';
import { observe, watchTimers, type FlowMessage, type RuntimeNode } from '../compat.js';
import type { Context } from './context.js';
import { ErrorWatcher } from './error-watcher.js';
import { Hold, type EventGroup } from './hold.js';
import type { NodeKind } from './node-kinds.js';
import type { Life, NodeState } from './node-state.js';
import { requestOf } from './responses.js';
import { SendWatcher } from './send-watcher.js';
import { stamp } from './token.js';

/** Watches one running node, and turns what it does into changes of its holds. */
export class NodeWatcher implements Life {
  readonly id = randomUUID();
  readonly errors: ErrorWatcher;
  readonly sends: SendWatcher;
  /** `closing` lasts while its close handlers run, and `draining` until its last messages are through. */
  private stage: 'running' | 'closing' | 'draining' | 'stopped' = 'running';
  private readonly given = new WeakSet<FlowMessage>();
  /** The hold that a timer which is started now belongs to. */
  private current: Hold | undefined;
  private readonly isTimerPending: ((timer: unknown) => boolean) | undefined;
  /** Third-party nodes that take `done` do not all call it. */
  private doneIs: 'unseen' | 'called' | 'neverCalled' = 'unseen';
  private sendsAfterDone: boolean;
  private hasWarned = false;

  constructor(
    readonly node: RuntimeNode,
    readonly kind: NodeKind,
    private readonly state: NodeState,
    private readonly context: Context,
  ) {
    this.errors = new ErrorWatcher(node, kind, state, context);
    this.sends = new SendWatcher(node, kind, state, context, this.errors, (hold) => this.sentOn(hold));
    this.sendsAfterDone = kind.maySendLater === true;
    if (node.type === 'function') {
      this.isTimerPending = watchTimers(node, (timer) => this.current?.msg && (this.current.timers ??= []).push(timer));
    }
    observe(node, {
      onSend: (sent, send) => (this.stage === 'stopped' ? send(sent) : this.sends.onSend(sent, send)),
      onDone: (msg) => this.stage === 'stopped' || this.onDone(msg),
      onError: (error, msg, report) => {
        const hold = this.stage === 'running' ? undefined : state.holds.of(msg);
        if (hold && this.stage !== 'stopped') state.interrupt(hold);
        else if (this.stage !== 'running') return this.errors.hasFailed(msg) || report();
        return hold ? true : this.errors.onError(error, msg, report);
      },
      onLog: (level, error) => this.stage !== 'stopped' && this.errors.onLog(level, error, this.stage !== 'running'),
      onClose: (closed) => this.drain(closed),
    });
  }

  /** For a node that had been stopped before it was first watched. */
  neverRuns(): this {
    this.stage = 'stopped';
    return this;
  }

  give(hold: Hold, msg: FlowMessage): void {
    this.given.add(msg);
    this.took(hold);
    this.node.receive(msg);
    if (hold.msg === msg && this.kind.ends === 'atOnce' && !this.kind.neverConfirms) this.state.succeed(hold);
  }

  /** Returns false to keep the message from the node. */
  onReceive(msg: FlowMessage, arrivingIn: EventGroup): false | undefined {
    const { node, kind, state } = this;
    if (state.holds.size > 0 && this.given.delete(msg)) return undefined;
    const { route } = arrivingIn;
    const group = route ? this.admit(msg, arrivingIn) : arrivingIn;
    if (!group) return false;
    const isFresh = group.fresh === msg;
    group.fresh = undefined;
    stamp(msg, group.token);
    if (!group.parents && !group.visited.includes(node.id)) group.visited.push(node.id);
    if (this.stage === 'running' && kind.ends === 'atOnce' && !kind.neverConfirms) {
      group.onWire();
      // Filter would drop the repeat of what it has let through before.
      return node.type === 'rbe' && group.route?.bypasses?.(node.id) ? (node.send(msg), false) : undefined;
    }
    const copy = (isFresh && group.attempt?.event.message) || (kind.leavesMessage ? msg : this.copyOf(msg));
    const hold = new Hold(state, group, copy, kind.phase);
    hold.failure = route?.failureAt?.(node.id);
    if (this.stage !== 'running') return (state.handSoon(hold), false);
    if (!state.begin(hold, msg, this)) return false;
    this.took(hold);
    if (kind.neverConfirms && !hold.failure) this.finish(hold, () => state.end(hold));
    return undefined;
  }

  /** Deals with holds that have lasted too long. */
  age(now: number): void {
    const { kind, state } = this;
    const { silentNodeMs, functionDoneMs, holdMs } = this.context.timings;
    this.errors.age(now);
    if (this.stage !== 'running' || kind.patient) return;
    for (const hold of state.holds.all()) {
      if (hold.timers && hold.isDone) this.afterDone(hold);
      if (!hold.msg || hold.own === 'unconfirmed') continue;
      const ageMs = now - (hold.since ??= now);
      if (ageMs < silentNodeMs) continue;
      if (kind.neverConfirms) {
        // No error has come, which is all the success that such a node shows.
        this.finish(hold, () => state.succeed(hold));
      } else if (hold.isDone || kind.ends === 'send' || kind.ends === 'turn') {
        state.unconfirm(hold);
      } else if (kind.callsDone) {
        if (ageMs >= functionDoneMs) this.lacksDone(hold);
      } else if (kind.makesNew && hold.hasSent && this.doneIs !== 'called') {
        this.doneIs = 'neverCalled';
        state.succeed(hold);
      } else if (ageMs >= holdMs) {
        this.errors.fail(hold, { message: `${state.label} did not finish with it within ${holdMs / 1000} s.` });
      }
    }
  }

  private copyOf(msg: FlowMessage): FlowMessage {
    try {
      return copyMessage(msg, this.context.runtime.util.cloneMessage);
    } catch {
      // A message that cannot be copied is tried again as the node leaves it.
      return msg;
    }
  }

  private took(hold: Hold): void {
    if (this.isTimerPending) this.current = hold;
    this.sends.took(hold);
  }

  /** A node has one waiting copy of a message, so one that comes back through the flow's own retry loop replaces it. */
  private admit(msg: FlowMessage, arrivingIn: EventGroup): EventGroup | undefined {
    const { runtime, wiring } = this.context;
    const { id, type } = this.node;
    const group = arrivingIn.route!.admit(id);
    const request = (nodeId: string, of: FlowMessage): string | undefined =>
      requestOf(runtime, wiring.configOf(nodeId), of);
    for (let failed = group?.route?.failed; failed; failed = failed.group.route?.failed) {
      if (
        !failed.copy ||
        (failed.place.id !== id && !(type === 'http request' && wiring.typeOf(failed.place.id) === type))
      )
        continue;
      if (request(id, msg) === (request(failed.place.id, failed.copy) ?? null)) {
        if (!failed.msg) failed.place.end(failed);
        return failed.group;
      }
      if (failed.place.id === id) failed.answer ??= 'superseded';
    }
    return group;
  }

  private onDone(msg: FlowMessage): boolean {
    const { kind, state } = this;
    const hold = state.holds.of(msg);
    if (!hold) return !this.errors.hasFailed(msg);
    if (this.stage === 'closing' && !kind.honestWhenClosing) return (state.interrupt(hold), false);
    const obstacle = msg.action === undefined ? kind.obstacle?.() : undefined;
    if (obstacle) return (this.errors.fail(hold, { message: `${state.label} ${obstacle}.`, passing: true }), false);
    this.doneIs = 'called';
    hold.isDone = true;
    if (this.sends.merged(hold)) hold.hasSent = true;
    const keepsMs = kind.keepsMs?.(msg);
    if (keepsMs === undefined) this.afterDone(hold);
    else this.keep(hold, keepsMs);
    return true;
  }

  private keep(hold: Hold, ms: number): void {
    this.state.unconfirm(hold);
    if (Number.isFinite(ms)) hold.confirmAt = Date.now() + ms;
  }

  /** `done` is not the end where the node may still send, or may have kept the message. */
  private afterDone(hold: Hold): void {
    const { kind, state } = this;
    if (!hold.msg || hold.timers?.some(this.isTimerPending!)) return;
    const hadTimers = hold.timers !== undefined;
    hold.timers = undefined;
    const mayKeep = (kind.mayKeep === true && !kind.callsDone) || this.sendsAfterDone || kind.ends === 'doneAndSend';
    if (hold.hasSent || !mayKeep || !this.node.wires.some((port) => port.length > 0)) {
      return this.finish(hold, () => state.succeed(hold));
    }
    if (kind.mayGather && hold.failure) {
      // It failed as it sent a list, and has now begun a new one: the old one may have gone with the failure.
      for (const kept of state.silence.notPassedOver()) state.interrupt(kept);
    }
    // Until it sends, a node that is known to do that late counts as working.
    const isWorking = !hadTimers && (kind.ends === 'doneAndSend' || (this.sendsAfterDone && this.isTimerPending));
    if (!isWorking && hold.own !== 'unconfirmed') state.unconfirm(hold);
    if (!isWorking) state.retries.succeeded();
  }

  private finish(hold: Hold, end: () => void): void {
    if (this.kind.reportsLate) this.errors.remember(hold);
    end();
  }

  /** The node has sent a message for the hold, or one of an event that it no longer holds. */
  private sentOn(hold: Hold | undefined): void {
    const { kind, state } = this;
    if (!hold) return void (this.sendsAfterDone ||= kind.makesNew === true && this.doneIs === 'called');
    hold.hasSent = true;
    if (hold.repeated === 'lateIfSent') hold.tell((progress, attempt) => progress.handed(attempt, state.id, true));
    if (this.isTimerPending) this.current = hold;
    if (hold.timers && hold.isDone) process.nextTick(() => this.afterDone(hold));
    else if (hold.isDone || kind.ends === 'send' || kind.ends === 'turn' || this.doneIs === 'neverCalled')
      state.succeed(hold);
    else if (state.silence.holds.size > 0) state.silence.passed(hold.serial - 1);
  }

  private lacksDone(hold: Hold): void {
    this.state.unconfirm(hold);
    if (this.hasWarned) return;
    this.hasWarned = true;
    this.node.warn(
      `This Function uses node.done() but has not called it for a message within ${this.context.timings.functionDoneMs / 1000} s, ` +
        'so that event is unconfirmed. Call node.done() on every path, also before "return null".',
    );
  }

  /** A deploy waits a little for the messages that the node is working on, so that they need not go again. */
  private drain(closed: Promise<unknown>): Promise<unknown> {
    const { kind, state, context } = this;
    this.stage = 'closing';
    const isBusy = (): boolean => {
      // A Function's timers end with it.
      for (const hold of state.holds.all()) if (hold.own !== 'unconfirmed' && !hold.isDone && !hold.timers) return true;
      return false;
    };
    const drained = (async () => {
      const deadline = Date.now() + context.timings.drainMs;
      if (kind.isOutput) await closed;
      // A source holds nothing, and its own closing waits for these drains.
      else if (state.holds.size > 0)
        await Promise.race([closed, sleep(context.timings.drainMs, undefined, { ref: false })]);
      if (kind.isOutput || Date.now() < deadline) this.stage = 'draining';
      while (!kind.patient && isBusy() && Date.now() < deadline) await sleep(10);
      this.stage = 'stopped';
      if (state.life === this) state.stopped();
    })();
    context.draining(drained);
    return drained;
  }
}
