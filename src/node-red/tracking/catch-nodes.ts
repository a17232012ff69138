import type { FlowMessage, Runtime, RuntimeNode } from '../compat.js';
import { wiringOf } from './wiring.js';

/** Returns false to keep the message from the Catch node. */
type OnListener = (catchId: string, msg: FlowMessage) => boolean;

export interface Caught {
  /** Some Catch node was offered the error. */
  heard: boolean;
  /** One of them is meant to deal with it. */
  handled: boolean;
}

const hookName = 'onReceive.salesforceBoomiCatch';
const reports: { nodeId: string; caught: Caught; onListener: OnListener }[] = [];

/**
 * Runs `report`, which offers a node's error to the Catch nodes, and finds out who took it. A Catch node handles an
 * error only if it is scoped to chosen nodes or a group, and leads to more than Debug. Any other merely listens.
 */
export function reportToCatch(runtime: Runtime, node: RuntimeNode, report: () => void, onListener: OnListener): Caught {
  const caught = { heard: false, handled: false };
  // The hook runs for every message of every flow, so it is there only for the length of this call.
  if (reports.push({ nodeId: node.id, caught, onListener }) === 1) {
    runtime.hooks.add(hookName, ({ msg, destination }) => onReceive(runtime, destination.node, msg));
  }
  try {
    report();
  } finally {
    reports.pop();
    if (reports.length === 0) runtime.hooks.remove(hookName);
  }
  return caught;
}

function onReceive(runtime: Runtime, node: RuntimeNode, msg: FlowMessage): false | undefined {
  const report = reports.at(-1);
  if (node.type !== 'catch' || (msg.error as { source?: { id?: string } }).source?.id !== report?.nodeId || !report)
    return;
  const wiring = wiringOf(runtime);
  report.caught.heard = true;
  if (wiring.configOf(node.id)?.scope && wiring.hasWork(wiring.behind(node.id), 'debug')) report.caught.handled = true;
  else if (!report.onListener(node.id, msg)) return false;
  return undefined;
}
