import { parseExactly } from '../../core/exact-json.js';
import type { Message } from '../../core/message.js';
import { weigh, toText } from '../../core/output/serialise.js';
import { propertyHeaderPrefix } from '../publish/properties.js';
import { fieldsOf, hasFields, type Fields } from '../fields.js';

/** One message from Boomi, by either route. */
export interface Received {
  payload: unknown;
  properties: Record<string, string>;
  /** Whatever else came with it, such as `messageId`. */
  boomi: Fields;
}

export function messageFrom({ payload, properties, boomi }: Received, more: Fields): Message {
  return { payload, properties, boomi: { ...boomi, ...more } };
}

/** Takes names and values as Node.js reads them from the wire, one character to a byte. */
export function propertiesInHeaders(headers: Iterable<readonly [string, unknown]>): Record<string, string> {
  const properties: [string, string][] = [];
  for (const [name, value] of headers) {
    if (!name.toLowerCase().startsWith(propertyHeaderPrefix)) continue;
    const text = textOrBytes(Buffer.from(String(value), 'latin1'));
    properties.push([name.slice(propertyHeaderPrefix.length), typeof text === 'string' ? text : String(value)]);
  }
  return Object.fromEntries(properties);
}

/** Bytes that are not text in their stated charset stay bytes, so that nothing is damaged. */
export function textOrBytes(body: Buffer, contentType = ''): string | Buffer {
  try {
    return new TextDecoder(/charset="?([\w-]+)/i.exec(contentType)?.[1], { fatal: true }).decode(body);
  } catch {
    return body;
  }
}

/** Undefined if it is not JSON, or is nested so deeply that Node-RED could not copy it. */
export function parseJson(text: string): unknown {
  try {
    const value = parseExactly(text);
    weigh(value, Infinity);
    return value;
  } catch {
    return undefined;
  }
}

/** Boomi's payloads are text. One that is a JSON object or array is given as such, as `boomi-out` took it. */
export function unwrap(envelope: Fields, payloadField: string): Received {
  const { [payloadField]: payload, ...boomi } = envelope;
  const properties = hasFields(boomi.properties) ? Object.entries(boomi.properties) : undefined;
  if (properties) delete boomi.properties;
  return {
    payload: payloadOf(payload),
    properties: Object.fromEntries((properties ?? []).map(([name, value]) => [name, toText(value, Infinity)])),
    boomi,
  };
}

export function payloadOf(given: unknown): unknown {
  return (typeof given === 'string' && /^\s*[[{]/.test(given) ? parseJson(given) : undefined) ?? given;
}

const envelopeFields = new Set(['payload', 'properties', 'messageId', 'topicId', 'timestamp']);

/** A message's own JSON may have a field named `payload`, so it takes more than that to be an envelope. */
export function isEnvelope(value: unknown): value is Fields {
  const { payload, properties, messageId, topicId } = fieldsOf(value);
  if (payload === undefined || !(hasFields(properties) || messageId !== undefined || topicId !== undefined))
    return false;
  return Object.keys(fieldsOf(value)).every((name) => envelopeFields.has(name));
}
