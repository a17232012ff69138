import type { Node } from 'node-red';
import { SettingError } from '../core/faults.js';
import { pushTopicConflict, type TopicDefiner } from '../salesforce/push-topic-conflict.js';

/** Running nodes, not deployed ones: each instance of a subflow has its variables filled in only then. */
const running = new Set<TopicDefiner>();

/** Throws a SettingError if a running node defines this PushTopic differently. Otherwise it counts until `node` closes. */
export function definePushTopic(node: Node, org: TopicDefiner['org'], definition: TopicDefiner['definition']): void {
  const definer = { label: node.name || node.id, org, definition };
  const conflict = pushTopicConflict(definer, running);
  if (conflict) throw new SettingError(conflict);
  running.add(definer);
  node.on('close', () => void running.delete(definer));
}
