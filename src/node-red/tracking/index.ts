/** Follows events through flows. This file is what the nodes use of it. */
import type { Node, NodeAPI } from 'node-red';
import type { Tracked } from '../../core/output/job.js';
import { addReceipts } from '../../core/trail.js';
import { checkRuntime, labelOf, missingPart, runtimeNode, runtimeOf, type FlowMessage } from '../compat.js';
import { timingsOf } from '../runtime.js';
import { reportToCatch, type Caught } from './catch-nodes.js';
import { FlowSender, type AckMode } from './flow-sender.js';
import type { Hold } from './hold.js';
import { declareKind, outputKind } from './node-kinds.js';
import { newToken, stamp, tokenOn } from './token.js';
import { Tracker } from './tracker.js';

export type { AckMode, FlowSender };

/** One tracker serves all sources, through every deploy. */
let tracker: Tracker | undefined;

function trackerOf(RED: NodeAPI): Tracker {
  const runtime = runtimeOf(RED);
  if (tracker?.runtime.events !== runtime.events) tracker = new Tracker(runtime, timingsOf(RED));
  tracker.timings = timingsOf(RED);
  return tracker;
}

function holdOf(node: Node, msg: object): Hold | undefined {
  return tracker?.states.get(node.id)?.holds.of(msg as FlowMessage);
}

/** Throws a SettingError if this Node-RED lacks what tracking needs. */
export function senderFor(RED: NodeAPI, node: Node, ack: AckMode, onFlowChanged: () => void): FlowSender {
  if (ack !== 'send') checkRuntime(RED, node);
  declareKind(node, { ends: 'atOnce', phase: 'working' });
  return new FlowSender(trackerOf(RED), runtimeNode(node), ack, onFlowChanged);
}

/** The node keeps messages in order, and waits out its own outages. */
export function trackAsOutput(node: Node): void {
  declareKind(node, outputKind);
}

/** The node calls `done` for each message, and sends only messages that keep their token. */
export function trackAsPlain(node: Node): void {
  declareKind(node, { ends: 'done', phase: 'working', honestWhenClosing: true });
}

/** The node could not start. Events wait for it, unseen by Catch nodes, until a deploy mends it. */
export function trackAsBroken(node: Node, reason: string): void {
  declareKind(node, {
    ends: 'done',
    phase: 'working',
    obstacle: () => `has not started: ${reason.replace(/\.$/, '')}`,
  });
}

/** What an output needs to know of the event that a message belongs to. Undefined if no source waits for it. */
export function trackedEvent(node: Node, msg: object): Tracked | undefined {
  const hold = holdOf(node, msg);
  if (!hold || hold.group.root.standing === 'observed') return undefined;
  const { group } = hold;
  const published: Tracked['published'] = (receipts) => {
    for (const { attempt } of group.parents ? new Set([...hold.rootHolds()].map((root) => root.group)) : [group]) {
      if (attempt) addReceipts((attempt.trail ??= {}), node.id, receipts);
    }
  };
  return { standing: () => group.root.standing, mayEndEarly: group.root.origin?.ack === 'manual', published };
}

/** The node has taken the message over for good, and will not call `done`. */
export function letGo(node: Node, msg: object): void {
  const hold = holdOf(node, msg);
  hold?.place.end(hold);
}

/** Part of the message has been published, so only `rest` is tried again. */
export function keepOnly(node: Node, msg: object, rest: object): void {
  const hold = holdOf(node, msg);
  if (!hold) return;
  hold.copy = rest as FlowMessage;
  hold.tell((_progress, attempt) => (attempt.partlyDone = true));
}

/** Reports an error about a message that no source tracks, and says what the Catch nodes made of it. */
export function offerToCatch(RED: NodeAPI, node: Node, report: () => void): Caught {
  if (missingPart(RED, node) === undefined) return reportToCatch(runtimeOf(RED), runtimeNode(node), report, () => true);
  report();
  return { heard: false, handled: false };
}

/** Whether a message may come from a source. Where nothing can be tracked, any may. */
export function comesFromSource(RED: NodeAPI, node: Node, msg: object): boolean {
  return missingPart(RED, node) !== undefined || tokenOn(msg as FlowMessage) !== undefined;
}

/** Deals with the error or bad response that the message tells of, and finishes a manually acknowledged event. */
export function acknowledge(node: Node, msg: object): void {
  const hold = holdOf(node, msg);
  for (let failed = hold?.group.route?.failed; failed; failed = failed.group.route?.failed) {
    if (failed.answer) continue;
    failed.answer = 'acknowledged';
    if (!failed.failure || failed.msg) continue;
    const caught = { message: failed.failure.message, nodeId: failed.place.id };
    for (const { group } of failed.rootHolds()) group.caught = caught;
    failed.place.end(failed);
  }
  for (const { group } of [...(hold?.rootHolds() ?? [])]) if (group.attempt) group.origin?.acknowledge(group.attempt);
}

export function requestRetry(node: Node, msg: object): void {
  const hold = holdOf(node, msg);
  if (!hold || !tracker) return;
  hold.group.root.origin?.onEachFinished(tracker.stateOf(node.id));
  tracker
    .watcherOf(runtimeNode(node))
    .errors.fail(hold, { message: `${labelOf(node)} asked for another try.`, fromSource: true });
}

/**
 * Sends messages that come of `cause`, and resolves when no node is working on them any more, or has them in its queue.
 * A node uses it to produce no faster than the flow takes.
 */
export async function sendAndWait(
  RED: NodeAPI,
  node: Node,
  cause: object,
  messages: readonly object[],
  send: () => void,
): Promise<void> {
  if (missingPart(RED, node) !== undefined) return send();
  const following = trackerOf(RED);
  const user = { node: runtimeNode(node), age: (): void => undefined };
  const hold = holdOf(node, cause);
  const group = hold ? following.index.derive([hold]) : following.index.create(newToken('', {}));
  if (!hold) group.standing = 'observed';
  following.add(user);
  try {
    for (const msg of messages) stamp(msg as FlowMessage, group.token);
    send();
    while (group.phase === 'working' || group.phase === 'retrying' || group.phase === 'queued') {
      // A node that produces slowly on purpose has not lost its message.
      if (hold) hold.since = Infinity;
      await new Promise<void>((resolve) => (group.onPhase = resolve));
    }
  } finally {
    if (hold) hold.since = undefined;
    following.remove(user);
  }
}
