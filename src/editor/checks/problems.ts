/** What would stop a node from starting, by the runtime's own readers. */
import { boomiEnvironmentProperties, boomiInProperties, boomiOutProperties } from '../../node-red/properties/boomi.js';
import { eventMonitorProperties } from '../../node-red/properties/event-monitor.js';
import {
  eventAckProperties,
  eventSimulatorProperties,
  eventStoreProperties,
} from '../../node-red/properties/others.js';
import { problemsOf, type Readers, type Values } from '../../node-red/properties/readers.js';
import { salesforceInProperties } from '../../node-red/properties/salesforce-in.js';
import { salesforceOrgProperties } from '../../node-red/properties/salesforce-org.js';
import { salesforceOutProperties } from '../../node-red/properties/salesforce-out.js';
import {
  salesforceQueryProperties,
  salesforceRequestProperties,
  salesforceWriteProperties,
} from '../../node-red/properties/salesforce-records.js';
import { salesforceTableProperties } from '../../node-red/properties/salesforce-table.js';
import { addressIn } from '../boomi/topics.js';
import { storedMark } from '../form.js';
import { soqlGrammar } from '../salesforce/grammar.js';
import { knownProblems, savedPushTopic } from '../salesforce/push-topic-definition.js';
import { common } from '../text.js';
import { pathClash, pushTopicClash } from './clashes.js';
import { unknownValue } from './credentials.js';
import { queryGrammarProblem } from './query-grammar.js';

/** A type that is listed here needs no validators in its HTML file. */
export const readersByType: Record<string, Readers> = {
  'salesforce-org': salesforceOrgProperties,
  'salesforce-in': salesforceInProperties,
  'salesforce-out': salesforceOutProperties,
  'salesforce-query': salesforceQueryProperties,
  'salesforce-write': salesforceWriteProperties,
  'salesforce-request': salesforceRequestProperties,
  'salesforce-table': salesforceTableProperties,
  'boomi-environment': boomiEnvironmentProperties,
  'boomi-in': boomiInProperties,
  'boomi-out': boomiOutProperties,
  'event-ack': eventAckProperties,
  'event-monitor': eventMonitorProperties,
  'event-store': eventStoreProperties,
  'event-simulator': eventSimulatorProperties,
};

/** Node-RED takes `$(VAR)` for a variable too. */
function isUnknown(value: unknown): boolean {
  return value === storedMark || (typeof value === 'string' && /^\$\(\w+\)$/.test(value));
}

/** By property. `askAgain` is called if more can be told later. */
export function problemsIn(node: EditorNode, given: Values, askAgain: () => void): Map<string, string> {
  const values = Object.fromEntries(
    Object.entries(given).map(([name, value]) => [name, isUnknown(value) ? unknownValue : value]),
  );
  const environment = RED.nodes.node(String(values.environment));
  const problems = problemsOf(readersByType[node.type] ?? {}, { ...values, address: addressIn(environment?.url) });
  const add = (property: string, problem: string | false | undefined): void => {
    if (problem && !problems.has(property)) problems.set(property, problem);
  };

  const topic = savedPushTopic(values);
  if (topic?.query) {
    add('pushTopic', knownProblems(topic, soqlGrammar(askAgain))[0]?.message ?? pushTopicClash(node, values));
  }
  if (node.type === 'salesforce-query') add('query', queryGrammarProblem(values, askAgain));
  if (node.type === 'event-monitor') add('path', pathClash(node, values, eventMonitorProperties.path));
  if (node.type === 'boomi-in') {
    add('path', pathClash(node, values, boomiInProperties.path));
    // Node-RED passes a config node's validity on only to a property without a validator.
    add('environment', values.mode === 'poll' && environment?.valid === false && common('invalid.config'));
  }
  for (const [property, value] of Object.entries(values)) {
    if (values[`${property}Type`] !== 'msg') continue;
    const isPath =
      value === unknownValue ||
      RED.utils.validatePropertyExpression(
        String(value)
          .trim()
          .replace(/^msg\./, ''),
      );
    add(property, !isPath && common('invalid.property'));
  }
  return problems;
}
