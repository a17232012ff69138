/** Settings that are right by themselves, but that two running nodes cannot both have. */
import type { Values } from '../../node-red/properties/readers.js';
import { pushTopicOf } from '../../node-red/properties/salesforce-in.js';
import { parseLoginUrl } from '../../salesforce/auth/login-url.js';
import { pushTopicConflict, type TopicDefiner } from '../../salesforce/push-topic-conflict.js';
import { placementsOf } from '../placements.js';
import { textOf } from '../text.js';

export function isEnabled(node: EditorNode): boolean {
  return !node.d && !RED.nodes.workspace(String(node.z))?.disabled && placementsOf(node).length > 0;
}

function othersLike(node: EditorNode, isRival: (other: EditorNode) => boolean): EditorNode[] {
  return RED.nodes
    .filterNodes({ type: node.type })
    .filter((other) => other.id !== node.id && isRival(other) && isEnabled(other));
}

/** A value that cannot be read clashes with nothing. It has its own problem, or is a variable. */
function unlessUnreadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function definerOf(node: EditorNode, values: Values): TopicDefiner | undefined {
  const definition = unlessUnreadable(() => pushTopicOf(values));
  const org = RED.nodes.node(String(values.org));
  if (!definition || !org) return undefined;
  const typed = String(org.loginUrl);
  const loginUrl = unlessUnreadable(() => parseLoginUrl(typed)) ?? typed;
  return { label: RED.utils.getNodeLabel(node, node.id), org: { id: org.id, loginUrl }, definition };
}

export function pushTopicClash(node: EditorNode, values: Values): string | undefined {
  const definer = isEnabled(node) ? definerOf(node, values) : undefined;
  if (!definer) return undefined;
  // Reading every other definition whole would take seconds in a large workspace.
  const nameIn = ({ pushTopic }: Values): string =>
    String((pushTopic as Values | null)?.name)
      .trim()
      .toLowerCase();
  const rivals = othersLike(node, (other) => nameIn(other) === nameIn(values));
  return pushTopicConflict(
    definer,
    rivals.flatMap((other) => definerOf(other, other) ?? []),
  );
}

export function pathClash(
  node: EditorNode,
  values: Values,
  read: (values: Values) => string | undefined,
): string | undefined {
  const pathOf = (given: Values): string | undefined => unlessUnreadable(() => read(given))?.toLowerCase();
  const path = isEnabled(node) && pathOf(values);
  const isTaken = path && othersLike(node, (other) => pathOf(other) === path).length > 0;
  return isTaken ? textOf(node.type)('pathTaken') : undefined;
}
