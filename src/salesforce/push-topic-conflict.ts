/** An org has one PushTopic of each name, so nodes that define it must agree. The editor uses this file too. */
import type { PushTopicDefinition } from './push-topic-rules.js';

export interface TopicDefiner {
  /** How to name the node to a user. */
  label: string;
  org: { id: string; loginUrl: string };
  definition: PushTopicDefinition;
}

/** A My Domain URL names its org. These hosts serve every org. */
const sharedLogin = /^https:\/\/(login|test)\.salesforce\.com$/;

function isSameOrg(one: TopicDefiner['org'], other: TopicDefiner['org']): boolean {
  return one.id === other.id || (one.loginUrl === other.loginUrl && !sharedLogin.test(one.loginUrl));
}

/** Letter case and spaces mean nothing outside text values. */
function meaningOf({ query, operations, notifyForFields }: PushTopicDefinition): string {
  const parts = query.match(/'(?:\\.|[^'\\])*'|\w+|\S/gs) ?? [];
  const words = parts.map((part) => (part.startsWith("'") ? part : part.toLowerCase()));
  const { create, update, undelete } = operations;
  return JSON.stringify([words, create, update, operations.delete, undelete, notifyForFields]);
}

/** Says why `node` may not deploy its PushTopic beside the others, if it may not. */
export function pushTopicConflict(node: TopicDefiner, others: Iterable<TopicDefiner>): string | undefined {
  const { name } = node.definition;
  for (const { label, org, definition } of others) {
    const isSameTopic = definition.name.toLowerCase() === name.toLowerCase() && isSameOrg(org, node.org);
    if (!isSameTopic || meaningOf(definition) === meaningOf(node.definition)) continue;
    return (
      `The node "${label}" defines the PushTopic ${name} differently, and one of the two would get the wrong records. ` +
      'Give one topic another name, or define it in one node only.'
    );
  }
  return undefined;
}
