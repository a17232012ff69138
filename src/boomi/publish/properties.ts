import { types } from 'node:util';
import { ContentFault, messageOf } from '../../core/faults.js';
import type { Message } from '../../core/message.js';
import { toText } from '../../core/output/serialise.js';
import { fieldsOf } from '../fields.js';

/** Pairs rather than an object, so that no name is special. */
export type Properties = readonly (readonly [name: string, value: string])[];

const salesforceFields = [
  'channel',
  'eventId',
  'replayId',
  'entity',
  'changeType',
  'recordId',
  'transactionKey',
  'sequenceNumber',
];
/** Room for the longest headers that servers commonly take, less the token. */
const mostHeaderBytes = 6000;
export const propertyHeaderPrefix = 'x-msg-props-';

/** A message's own properties, or else what identifies the Salesforce event that it came from. */
export function propertiesOfMessage(msg: Message, maxBytes: number): Properties {
  if (msg.properties !== undefined && msg.properties !== null) return readProperties(msg.properties, maxBytes);
  const salesforce = fieldsOf(msg.salesforce);
  const properties: [string, string][] = [];
  for (const name of salesforceFields) {
    const value = salesforce[name];
    if (typeof value === 'string' || typeof value === 'number') properties.push([name, String(value)]);
  }
  return properties;
}

/** Boomi's properties are text. Other values are written as JSON would, and null ones are left out. */
export function readProperties(given: unknown, maxBytes: number): Properties {
  const source: unknown = types.isMap(given) ? Object.fromEntries(given as Map<string, unknown>) : given;
  if (typeof source !== 'object' || source === null || Symbol.iterator in source) {
    throw new ContentFault('The properties must be an object of names and values.', 'BAD_PROPERTIES', 'properties');
  }
  const properties: [string, string][] = [];
  let room = maxBytes;
  for (const [name, value] of Object.entries(source)) {
    if (value === undefined || value === null) continue;
    try {
      const text = valueText(value, room);
      room -= name.length + text.length;
      properties.push([name, text]);
    } catch (error) {
      const message = `The property ${JSON.stringify(name.slice(0, 60))} cannot be sent. ${messageOf(error)}`;
      throw new ContentFault(message, 'BAD_PROPERTIES', name);
    }
  }
  return properties;
}

function valueText(value: unknown, maxBytes: number): string {
  if (typeof value === 'number' || typeof value === 'bigint') return String(value);
  return types.isDate(value) ? value.toISOString() : toText(value, maxBytes);
}

/** Undefined unless headers can carry every property unchanged. */
export function asHeaders(properties: Properties): Record<string, string> | undefined {
  const headers: Record<string, string> = {};
  const names = new Set<string>();
  let bytes = 0;
  for (const [name, value] of properties) {
    bytes += propertyHeaderPrefix.length + name.length + value.length + ': \r\n'.length;
    if (bytes > mostHeaderBytes || names.has(name.toLowerCase())) return undefined;
    // Some gateways drop a header that is empty or has an underscore in its name.
    if (!/^[A-Za-z\d.-]+$/.test(name) || !/^[\x20-\x7e]+$/.test(value) || value !== value.trim()) return undefined;
    names.add(name.toLowerCase());
    headers[propertyHeaderPrefix + name] = value;
  }
  return headers;
}
