/** Boomi publishes no description of REST consume. A reply cannot be fetched again, so none is ever refused. */
import { hasFields, type Fields } from '../fields.js';
import { parseJson, payloadOf, textOrBytes, unwrap, type Received } from './received.js';

/** A 2xx reply. */
export interface ConsumeReply {
  /** Whether it answers the URL for many messages, or the one for a single message. */
  batch: boolean;
  /** When it came, in epoch milliseconds. */
  time: number;
  contentType: string;
  /** From its headers. */
  properties: Record<string, string>;
  body: Buffer;
}

const payloadFields = ['payload', 'data', 'message', 'value', 'body'];
const envelopeFields = new Set([...payloadFields, 'messageId', 'properties']);
/** What may stand beside the list in a wrapper. Any other field makes the object a message of its own. */
const wrapperField = /^(count|total|size|message_?count|has_?more|topic|subscription|success)$/i;
/** Pulsar's ledger, entry and partition. */
const boomiMessageId = /^\d+:\d+/;

export function messagesIn({ batch, contentType, properties, body }: ConsumeReply): Received[] {
  const text = textOrBytes(body, contentType);
  // Properties in the headers belong to one message, which is the body.
  if (Object.keys(properties).length > 0) return [{ payload: payloadOf(text), properties, boomi: {} }];
  if (typeof text === 'string' && text.trim() === '') return [];
  const json = typeof text === 'string' ? parseJson(text) : undefined;
  if (hasFields(json) && isEnvelope(json)) return [messageIn(json)];
  const list = Array.isArray(json) ? (json as unknown[]) : hasFields(json) && wrappedList(json);
  if (list && (batch || list.length === 0 || list.every((each) => hasFields(each) && isEnvelope(each)))) {
    return list.map(messageIn);
  }
  return [{ payload: payloadOf(text), properties, boomi: batch ? { unrecognised: true } : {} }];
}

/** A message's own JSON may have an id and a body too. */
function isEnvelope(fields: Fields): boolean {
  if (!('messageId' in fields) || !payloadFields.some((name) => name in fields)) return false;
  const { messageId } = fields;
  const hasBoomiId = typeof messageId === 'string' && boomiMessageId.test(messageId);
  return hasBoomiId || Object.keys(fields).every((name) => envelopeFields.has(name));
}

/** Boomi's payloads are text, so a listed object with text in the place of one is an envelope without an id. */
function payloadFieldOf(element: unknown): string | undefined {
  if (!hasFields(element)) return undefined;
  return payloadFields.find((name) => (isEnvelope(element) ? name in element : typeof element[name] === 'string'));
}

function wrappedList(fields: Fields): unknown[] | undefined {
  const name = 'messages' in fields ? 'messages' : 'data';
  const { [name]: list, ...others } = fields;
  if (!Array.isArray(list)) return undefined;
  const elements = list as unknown[];
  if (elements.length > 0 && elements.every((each) => hasFields(each) && isEnvelope(each))) return elements;
  const onlyWraps = Object.entries(others).every(
    ([other, value]) => wrapperField.test(other) || (other === 'status' && /^(success|ok)$/i.test(String(value))),
  );
  return onlyWraps && elements.every((each) => typeof each === 'string' || payloadFieldOf(each)) ? elements : undefined;
}

function messageIn(element: unknown): Received {
  const field = payloadFieldOf(element);
  return field ? unwrap(element as Fields, field) : { payload: payloadOf(element), properties: {}, boomi: {} };
}
