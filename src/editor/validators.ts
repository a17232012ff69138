/** Each gives `true` or a reason. Node-RED shows reasons as HTML, so they never quote what the user typed. */
import { parseTopicUrl } from '../boomi/topic-url.js';
import { parseChannel } from '../salesforce/channel.js';
import { parseLoginUrl } from '../salesforce/auth/login-url.js';
import { currentValue } from './form.js';
import { knownProblems, savedPushTopic } from './salesforce/push-topic-definition.js';
import { common } from './text.js';

/** Node-RED passes a reason on only from a function of two parameters. */
type Validator = (this: EditorNode, value: unknown, options: unknown) => true | string;

function validator(reason: string, isValid: (value: string, node: EditorNode) => boolean): Validator {
  // eslint-disable-next-line @typescript-eslint/no-unused-vars
  return function (value, _options) {
    const given = typeof value === 'string' || typeof value === 'number' ? String(value).trim() : '';
    return isValid(given === '_ADD_' ? '' : given, this) || common(`invalid.${reason}`);
  };
}

function parses(parse: (typed: string) => unknown, typed: string): boolean {
  try {
    parse(typed);
    return true;
  } catch {
    return false;
  }
}

/** Empty means the default. */
export function wholeNumber(least: number): Validator {
  return validator('number', (value) => value === '' || (Number.isInteger(Number(value)) && Number(value) >= least));
}

/** Needed only while another property has one of these values. */
export function requiredWhen(property: string, ...values: string[]): Validator {
  return validator('required', (value, node) => {
    const other = currentValue(node, property) || node._def.defaults[property]?.value;
    return value !== '' || !values.includes(String(other));
  });
}

export const loginUrl = validator('url', (value) => parses(parseLoginUrl, value));

export const topicUrl = validator('url', (value) => parses(parseTopicUrl, value));

export const channel = validator('channel', (value, node) => {
  if ((currentValue(node, 'channelType') || 'str') !== 'str') return value !== '';
  return value === '' ? savedPushTopic(node) !== undefined : parses(parseChannel, value);
});

export const pushTopic = validator('pushTopic', (_value, node) => {
  const definition = savedPushTopic(node);
  return !definition || knownProblems(definition).length === 0;
});
