import { copyMessage } from '../../core/message.js';
import { deliveriesOf, type Delivery, type FlowMessage, type RuntimeNode, type Sent } from '../compat.js';
import type { Context } from './context.js';
import type { ErrorWatcher } from './error-watcher.js';
import type { EventGroup, Hold } from './hold.js';
import type { NodeKind } from './node-kinds.js';
import type { NodeState } from './node-state.js';
import { badResponse } from './responses.js';
import { stamp, tokenOn } from './token.js';
import type { Wiring } from './wiring.js';

/** A message that has just been sent, and the holds that the node completes straight after. */
interface Merge {
  deliveries: Delivery[];
  sentIn: EventGroup | undefined;
  parents: Hold[];
  merged?: EventGroup;
}

const idsPerGeneration = 10_000;

/** Finds the events of each message that one node sends. */
export class SendWatcher {
  private merge: Merge | undefined;
  /** In a node without `done`: its only hold, while its input handler runs. */
  private answering: Hold | undefined;
  /** How many new messages such a node has sent that answer none of its holds for certain. */
  private answers = 0;
  /** The ids of recent messages that came to the node from no event. */
  private strangers = [new Set<unknown>(), new Set<unknown>()] as const;
  private deadEnds: { wiring: Wiring; byPort: string[][] | undefined } | undefined;

  constructor(
    private readonly node: RuntimeNode,
    private readonly kind: NodeKind,
    private readonly state: NodeState,
    private readonly context: Context,
    private readonly errors: ErrorWatcher,
    private readonly sentOn: (hold: Hold | undefined) => void,
  ) {}

  took(hold: Hold): void {
    if (this.kind.ends !== 'send') return;
    this.answering = this.state.holds.size === 1 ? hold : undefined;
    if (this.answering) process.nextTick(() => (this.answering = undefined));
  }

  tookStranger({ _msgid: id }: FlowMessage): void {
    if (!this.kind.makesNew) return;
    if (this.strangers[0].add(id).size === idsPerGeneration) this.strangers = [new Set(), this.strangers[0]];
  }

  onSend(sent: Sent, send: (sent: Sent) => void): void {
    const { kind, state, node } = this;
    this.merge = undefined;
    if (kind.ends === 'atOnce') return this.deliver(sent, send);
    const messages = Array.isArray(sent) ? sent.flat().filter(isMessage) : isMessage(sent) ? [sent] : [];
    if (messages.length === 0 && kind.ends === 'turn') {
      const [oldest] = state.holds.all();
      if (oldest) state.succeed(oldest);
    }
    if (!this.errors.letsOut(messages)) return;
    let [group, hold]: [EventGroup | undefined, Hold | undefined] = [undefined, undefined];
    for (const msg of messages) {
      group = this.groupOf(msg);
      hold = state.holds.likeliest(msg, group);
      if (node.type === 'http request' || node.type === 'exec') {
        const response = hold?.copy && badResponse(this.context.wiring.configOf(node.id), hold.copy, sent);
        if (hold && response)
          return this.errors.badResponse(hold, response, messages) ? this.deliver(sent, send) : undefined;
      }
      const carrying = this.adopt(msg, group, hold);
      if (group && (hold || !this.errors.hasFailed(msg))) this.sentOn(hold);
      group = carrying ?? group;
      if (group && node.wires.some((port) => port.length > 0)) group.onWire();
    }
    if (!kind.merges || messages.length === 0 || state.holds.size <= (hold?.msg ? 1 : 0))
      return this.deliver(sent, send);

    const merge: Merge = { deliveries: [], sentIn: group, parents: hold && kind.phase !== 'collecting' ? [hold] : [] };
    if (this.context.runtime.settings.runtimeSyncDelivery) {
      // Where wires deliver at once, the message has to wait until the node has said which events it carries.
      merge.deliveries = messages.map((msg) => ({ msg }));
      queueMicrotask(() => this.deliver(sent, send));
    } else {
      merge.deliveries = [...(this.keepUndeliverable(sent) ?? []), ...deliveriesOf(() => send(sent))];
    }
    this.merge = merge;
    queueMicrotask(() => this.merge === merge && (this.merge = undefined));
  }

  /** When a node completes several messages just after sending one, as Join does, their events travel on in that one. */
  merged(hold: Hold): boolean {
    const { merge } = this;
    if (!merge || merge.deliveries.length === 0 || (hold.hasSent && this.kind.phase !== 'collecting')) return false;
    if (merge.merged) return (merge.merged.addParent(hold), true);
    merge.parents.push(hold);
    if (hold.group === merge.sentIn) return true;
    merge.merged = this.context.index.derive(merge.parents);
    // The messages are still on their wires, so they can be given the merged token before any node sees them.
    for (const { msg } of merge.deliveries) stamp(msg, merge.merged.token);
    return true;
  }

  private groupOf(msg: FlowMessage): EventGroup | undefined {
    const { state, kind } = this;
    if (tokenOn(msg) !== undefined) return this.context.index.findOrRevive(msg);
    if (!kind.makesNew || state.holds.size === 0 || this.strangers.some((ids) => ids.has(msg._msgid))) return undefined;
    const [oldest] = state.holds.all();
    const certain = this.answering ?? (kind.ends === 'done' && state.holds.size === 1 ? oldest : undefined);
    const group = certain?.group ?? state.newMessages.groupFor(oldest!);
    stamp(msg, group.token);
    if (!certain && kind.ends === 'send') this.countAnswer();
    return group;
  }

  /** With as many answers as messages, the node has probably dealt with them all. */
  private countAnswer(): void {
    const { holds, silence } = this.state;
    silence.passed();
    if (++this.answers < holds.size - silence.holds.size) return;
    this.answers = 0;
    for (const hold of holds.all()) if (hold.own !== 'unconfirmed') this.state.unconfirm(hold);
    this.state.retries.succeeded();
  }

  /** What a node sends may carry messages that it has kept. Their events then wait for it. */
  private adopt(msg: FlowMessage, group: EventGroup | undefined, own: Hold | undefined): EventGroup | undefined {
    const { state, kind } = this;
    const { silence } = state;
    if (silence.holds.size === 0 || own?.isDone || (group && !own) || kind.ends === 'send') return undefined;
    const carried = silence.carriedBy(msg, own ? 1 : 0);
    const isOurs = !group && (kind.mayKeep === true || kind.keepsMs !== undefined) && !kind.storesNothing;
    const parents = carried.length > 0 || !isOurs ? carried : silence.notPassedOver();
    if (parents.length === 0) return undefined;
    const carrying = this.context.index.derive(own ? [...parents, own] : parents);
    stamp(msg, carrying.token);
    if (carried.length === 0) silence.passed();
    for (const hold of carried) state.succeed(hold);
    return carrying;
  }

  private deliver(sent: Sent, send: (sent: Sent) => void): void {
    this.keepUndeliverable(sent);
    send(sent);
  }

  /** Node-RED drops what is sent to a node that is being deployed, or that threw on starting. It waits for it instead. */
  private keepUndeliverable(sent: Sent): Delivery[] | undefined {
    const { context } = this;
    return this.deadEndsByPort()?.flatMap((ids, port) => {
      const messages = [Array.isArray(sent) ? sent[port] : port === 0 ? sent : undefined].flat().filter(isMessage);
      return (ids.length > 0 ? messages : []).map((original) => {
        const msg = copyMessage(original, context.runtime.util.cloneMessage);
        // A Join names the events that it has merged only after sending.
        queueMicrotask(() => {
          const group = context.index.findOrRevive(msg);
          for (const id of ids) {
            const admitted = group?.route ? group.route.admit(id) : group;
            if (admitted) context.keepFor(id, admitted, msg);
          }
        });
        return { msg };
      });
    });
  }

  private deadEndsByPort(): string[][] | undefined {
    const { wiring, runtime, deploying } = this.context;
    if (!deploying && this.deadEnds?.wiring === wiring) return this.deadEnds.byPort;
    const isDeadEnd = (id: string | null): id is string =>
      id !== null && !runtime.nodes.getNode(id) && wiring.isEnabled(id);
    const ports = this.node.wires.map((port) => port.filter(isDeadEnd));
    const byPort = ports.some((ids) => ids.length > 0) ? ports : undefined;
    this.deadEnds = deploying ? undefined : { wiring, byPort };
    return byPort;
  }
}

function isMessage(value: unknown): value is FlowMessage {
  return typeof value === 'object' && value !== null;
}
