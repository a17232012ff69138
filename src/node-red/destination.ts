/** Where an output sends each message. */
import type { Node, NodeAPI } from 'node-red';
import { ContentFault, messageOf, SettingError } from '../core/faults.js';
import type { Message } from '../core/message.js';
import type { Publisher } from '../core/output/publisher.js';
import { destinationType } from './properties/common.js';
import { requiredText, text } from './settings.js';

/** The saved name and its type (`str`, `msg` or `env`). `label` is "Channel" or "Topic". */
export interface DestinationSetting {
  label: string;
  value: unknown;
  type: unknown;
}

export function readDestination(
  RED: NodeAPI,
  node: Node,
  publisher: Pick<Publisher, 'destination'>,
  { label, value, type }: DestinationSetting,
): { subject: string; isFixed: boolean; destinationOf: (msg: Message) => string } {
  const kind = destinationType(type, label);
  const given = requiredText(value, label);
  if (kind !== 'msg') {
    const subject = publisher.destination(kind === 'str' ? given : fromEnvironment(RED, node, given, label));
    return { subject, isFixed: true, destinationOf: () => subject };
  }

  const property = given.replace(/^msg\./, '');
  try {
    RED.util.normalisePropertyExpression(property);
  } catch {
    throw new SettingError(`${label} is "msg.${property}", which is not a message property.`);
  }
  const destinationOf = (msg: Message): string => {
    let problem = 'It is missing, empty or not text.';
    try {
      const name: unknown = RED.util.getMessageProperty(msg, property);
      const trimmed = typeof name === 'string' || typeof name === 'number' ? String(name).trim() : '';
      if (trimmed !== '') return publisher.destination(trimmed);
    } catch (error) {
      // A TypeError is Node-RED finding no parent object on the way to the property.
      if (!(error instanceof TypeError)) problem = messageOf(error);
    }
    throw new ContentFault(`msg.${property} must name the ${label.toLowerCase()}. ${problem}`, 'BAD_DESTINATION');
  };
  return { subject: `msg.${property}`, isFixed: false, destinationOf };
}

/** `given` is a variable's name, or text such as `orders-${STAGE}`, in which Node-RED would drop an unset variable. */
function fromEnvironment(RED: NodeAPI, node: Node, given: string, label: string): string {
  const valueOf = (variable: string): string => {
    const value = text(RED.util.evaluateNodeProperty(variable, 'env', node, {}), label);
    if (value === '') throw new SettingError(`${label} uses the environment variable ${variable}, which is not set.`);
    return value;
  };
  return given.includes('${') ? given.replace(/\$\{([^}]+)\}/g, (_, name: string) => valueOf(name)) : valueOf(given);
}
