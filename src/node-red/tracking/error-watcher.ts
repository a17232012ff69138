import { copyMessage } from '../../core/message.js';
import { textOf, type FlowMessage, type RuntimeNode } from '../compat.js';
import { reportToCatch } from './catch-nodes.js';
import type { Context } from './context.js';
import { Hold, type Cause } from './hold.js';
import type { NodeKind } from './node-kinds.js';
import type { NodeState } from './node-state.js';
import { isPassing, type BadResponse } from './responses.js';
import { stamp, tokenOn, unstamp } from './token.js';

interface Finished {
  copy: FlowMessage;
  token: string;
  bytes: number;
  at: number;
}

const mostRemembered = 10_000;
const mostRememberedBytes = 16_000_000;
/** A failure in one of these, with a bad response in hand, is the flow's verdict on that response. */
const judging = new Set(['function', 'switch', 'json', 'change', 'event-ack']);

/** Finds the message that each error of one node is about, and what the flow makes of it. */
export class ErrorWatcher {
  private readonly failed = new WeakMap<FlowMessage, Hold>();
  /** The hold that failed in this tick, since a Function sends a clone. */
  private justFailed: Hold | undefined;
  /** What a node that reports late has finished with lately, oldest first. */
  private readonly finished = new Map<FlowMessage, Finished>();
  private finishedBytes = 0;

  constructor(
    private readonly node: RuntimeNode,
    private readonly kind: NodeKind,
    private readonly state: NodeState,
    private readonly context: Context,
  ) {}

  hasFailed(msg: FlowMessage): boolean {
    return this.failed.has(msg);
  }

  remember({ msg, copy, group }: Hold): void {
    if (!msg || !copy) return;
    const bytes = group.attempt?.event.bytes ?? 1000;
    this.forget(msg);
    this.finished.set(msg, { copy, token: group.token, bytes, at: Date.now() });
    this.finishedBytes += bytes;
    if (this.finished.size > 2 * mostRemembered || this.finishedBytes > 2 * mostRememberedBytes) this.age(0);
  }

  age(now: number): void {
    for (const [msg, { at }] of this.finished) {
      const fits = this.finished.size <= mostRemembered && this.finishedBytes <= mostRememberedBytes;
      if (fits && at > now - this.context.timings.lateErrorMs) return;
      this.forget(msg);
    }
  }

  /** Returns true to keep the error from the log. */
  onError(error: unknown, msg: FlowMessage, report: () => boolean): boolean {
    const { state, node, context } = this;
    // One failure may be reported twice, by `node.error` and by `done`.
    if (this.failed.has(msg)) return true;
    if (msg._msgid === undefined && tokenOn(msg) === undefined) {
      // A throw in a Function's timer comes with an empty message, so a Catch node cannot have dealt with the event.
      this.onLog('error', error, false);
      return report();
    }
    const holds = this.blamed(msg);
    const [hold] = holds;
    if (!hold || hold.group.root.standing !== 'tracked') {
      for (const each of holds) state.end(each);
      return report();
    }
    const inside = node.type === 'link call' && error === 'timeout' ? state.insideCall(hold) : undefined;
    // A Function that has given up on its `node.linkcall` makes the call again, so nothing may wait inside the last one.
    const abandoned = node.type === 'function' ? state.insideCall(hold) : undefined;
    if (abandoned && !abandoned.msg) abandoned.place.end(abandoned);
    if (inside && inside.phase !== 'working') return (state.end(hold), true);

    // An error report that the flow sends to the same node must not bring on another.
    const isRepeat =
      hold.failure !== undefined ||
      (hold.group.route?.failed?.place === state && hold.group.route.status === undefined);
    let isTaken = false;
    const caught = reportToCatch(
      context.runtime,
      node,
      () => {
        try {
          isTaken = report();
        } catch {
          // Node-RED could not clone the message for a Catch node. The error is logged instead.
        }
      },
      (catchId, copy) => !isRepeat && (this.listen(hold, catchId, copy), true),
    );
    const cause = { message: `${state.label} failed: ${textOf(error)}`, passing: isPassing(error) };
    for (const each of holds) {
      if (caught.handled || each.answer === 'acknowledged') this.caught(each, cause);
      else if (inside) state.end(each);
      else this.fail(each, cause);
    }
    if (!caught.handled) this.failed.set(msg, hold);
    return isTaken || isRepeat;
  }

  /** An error that names no message may be about any that the node has, or has lately had. */
  onLog(level: 'error' | 'warning', error: unknown, isClosing: boolean): void {
    const { state, kind } = this;
    // Switch warns of an expression that it cannot evaluate, and drops the message.
    if (kind.isOutput || (level === 'warning' && kind.ends !== 'turn')) return;
    const suspects = [...state.holds.all()].filter(
      (hold) => hold.own !== 'unconfirmed' || (!hold.isDone && !hold.confirmAt),
    );
    const holds = kind.ends === 'turn' ? suspects.slice(0, 1) : suspects;
    if (kind.neverConfirms || (holds.length === 0 && this.node.type === 'function')) {
      for (const msg of [...this.finished.keys()]) holds.push(...this.lateHold(msg));
    }
    const cause = { message: `${state.label} failed: ${textOf(error)}`, passing: isPassing(error) };
    for (const hold of holds) {
      if (isClosing) state.interrupt(hold);
      else this.fail(hold, cause);
    }
  }

  /** Fails a message that the node has in hand, so that its `done` no longer counts. */
  fail(hold: Hold, cause: Cause): void {
    const { state } = this;
    const { failed: request, status } = hold.group.route ?? {};
    if (hold.msg) this.failed.set(hold.msg, hold);
    this.justFailed = hold;
    queueMicrotask(() => (this.justFailed = undefined));
    const hasResponse =
      status !== undefined && (hold.copy?.statusCode ?? (hold.copy?.payload as FlowMessage | null)?.code) === status;
    if (!request || !hasResponse || !judging.has(this.node.type)) return state.fail(hold, cause);
    // Another try with the same response cannot help, so the request is what goes again.
    if (!request.own) request.place.fail(request, { message: cause.message });
    state.end(hold);
  }

  /** Returns whether the messages go on. */
  badResponse(hold: Hold, response: BadResponse, messages: FlowMessage[]): boolean {
    const { state, context } = this;
    const { what, status, port, mayBeJudged, passing, fromSource } = response;
    if (hold.group.root.standing !== 'tracked') return true;
    if (mayBeJudged && context.wiring.judgedPart(state.id, port).size > 0) {
      hold.hasSent = true;
      return this.branch(hold, messages, status);
    }
    const message = `${state.label} ${what}`;
    if (!hold.failure && state.retries.size === 0)
      this.node.warn(`${message} The message waits here, and is tried again.`);
    this.fail(hold, { message, passing, fromSource });
    return this.toJudges(hold, messages, status, port);
  }

  /** What a node sends for a message that it has failed goes on only the first time, and a bad response only to be judged. */
  letsOut(messages: FlowMessage[]): boolean {
    const [msg] = messages;
    const { justFailed, node } = this;
    const isClone = justFailed !== undefined && msg?._msgid === (justFailed.copy?._msgid ?? justFailed.group.token);
    const hold = msg && (this.failed.get(msg) ?? (isClone && !this.state.holds.of(msg) ? justFailed : undefined));
    if (!hold?.failure || node.type === 'event-ack') return true;
    return node.type === 'http request' ? this.toJudges(hold, messages, msg!.statusCode, 0) : hold.failure.count === 1;
  }

  private toJudges(hold: Hold, messages: FlowMessage[], status: unknown, port: number): boolean {
    const judged = this.context.wiring.judgedPart(this.state.id, port);
    return hold.failure?.count === 1 && judged.size > 0 && this.branch(hold, messages, status ?? null, judged);
  }

  /** Gives messages a token of their own, by which a repeat of the request, or an acknowledgement, is known for one. */
  private branch(hold: Hold, messages: FlowMessage[], status: unknown, only?: ReadonlySet<string>): true {
    const { wiring, index } = this.context;
    const group = index.derive([hold]);
    const direct = wiring.behind(this.state.id);
    group.route = {
      failed: hold,
      status,
      admit: (id) => (!only || only.has(id) || !direct.has(id) ? group : undefined),
    };
    for (const msg of messages) stamp(msg, group.token);
    return true;
  }

  /** A listener's branch is followed only if it may deal with the failure. Otherwise it must not hold the event up. */
  private listen(hold: Hold, catchId: string, copy: FlowMessage): void {
    const { wiring } = this.context;
    const behind = wiring.behind(catchId);
    if (behind.has(this.state.id) || wiring.hasAck(behind)) this.branch(hold, [copy], undefined);
    else unstamp(copy);
  }

  private caught(hold: Hold, { message }: Cause): void {
    for (const { group } of hold.rootHolds()) group.caught = { message, nodeId: this.state.id };
    this.state.end(hold);
  }

  private blamed(msg: FlowMessage): Hold[] {
    const same = this.state.holds.of(msg);
    if (same) return [same];
    if (this.finished.has(msg)) return this.lateHold(msg);
    const group = this.context.index.find(msg);
    const candidates = [...this.state.holds.candidates(msg, group)];
    const unfinished = candidates.filter(({ isDone }) => !isDone);
    if (candidates.length > 0) return unfinished.length > 0 ? unfinished : candidates;
    return this.justFailed && this.justFailed.group === group && this.kind.ends !== 'atOnce' ? [] : this.lateHold(msg);
  }

  /** A failure counts whenever it comes. Without a copy of the message as it entered, the one in the error has to do. */
  private lateHold(msg: FlowMessage): Hold[] {
    const { index, runtime } = this.context;
    const finished = this.finished.get(msg);
    this.forget(msg);
    const group = index.findOrRevive(finished ? { _delivery: finished.token } : msg);
    if (!group) return [];
    const hold = new Hold(this.state, group, finished?.copy ?? copyMessage(msg, runtime.util.cloneMessage), 'working');
    return [hold];
  }

  private forget(msg: FlowMessage): void {
    this.finishedBytes -= this.finished.get(msg)?.bytes ?? 0;
    this.finished.delete(msg);
  }
}
