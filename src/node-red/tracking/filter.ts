/** Filter drops a value that it has just seen, and so would drop the repeat of an event that failed further on. */
import type { Cargo } from './cargo.js';
import type { FlowMessage, Runtime, RuntimeNode } from './internals.js';
import type { Wiring } from './wiring.js';

/** Makes the Filter forget the last value if the repeat is owed to a node behind it. Elsewhere it drops it as usual. */
export function letRepeatThrough(
  node: RuntimeNode,
  msg: FlowMessage,
  cargo: Cargo,
  wiring: Wiring,
  runtime: Runtime,
): void {
  const previous = node.previous as Record<string, unknown> | undefined;
  if (!previous || !isOwedBehind(node, cargo, wiring)) return;
  const topic = (node.septopics && topicOf(node, msg, runtime)) || '_no_topic';
  // NaN equals nothing. Without any last value, the mode that ignores the first one would drop the repeat.
  if (node.func === 'rbe' || node.func === 'rbei') previous[topic as string] = NaN;
  else if (String(node.func).startsWith('deadband')) previous[topic as string] = undefined;
}

function isOwedBehind(node: RuntimeNode, cargo: Cargo, wiring: Wiring): boolean {
  for (const { progress } of cargo.repeats)
    for (const id of progress?.mustPass?.keys() ?? []) if (id === cargo.fork || wiring.mayLead(node, id)) return true;
  return false;
}

function topicOf(node: RuntimeNode, msg: FlowMessage, runtime: Runtime): unknown {
  try {
    return runtime.util.getMessageProperty(msg, String(node.topi));
  } catch {
    // As in Filter itself, a path that cannot be followed means no topic.
    return undefined;
  }
}
