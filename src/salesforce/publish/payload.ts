/** Copies events out of a message on arrival, before anything is known about their definition. */
import { types } from 'node:util';
import { parseExactly } from '../../core/exact-json.js';
import { ContentFault, messageOf } from '../../core/faults.js';
import type { Item } from '../../core/output/publisher.js';
import { toText, tooLarge } from '../../core/output/serialise.js';

export const largestEventBytes = 1024 * 1024;
const largestListText = 16_000_000;
const mostBrackets = 500_000;
const mostFields = 2000;
const startsList = /^\s*\[/;

/** Stands for any value that no field can hold, so that the queue keeps nothing of it alive. */
export const structured = Object.freeze({});

/** A Platform Event as it was given: names in any spelling, values of any plain type. */
export class GivenEvent implements Item {
  readonly names: readonly string[];
  readonly values: readonly unknown[];
  readonly bytes: number;
  readonly arrived = performance.now();
  /** Set when it is first sent over Pub/Sub. Retries keep it, so subscribers can recognise a duplicate. */
  id: string | undefined;

  constructor(payload: unknown) {
    const fields = fieldsIn(payload);
    this.names = Object.keys(fields);
    if (this.names.length > mostFields) {
      throw new ContentFault(`The payload has more than ${mostFields} fields.`, 'TOO_LARGE');
    }
    let bytes = 0;
    this.values = this.names.map((name) => {
      const value = copyOf((fields as Record<string, unknown>)[name]);
      bytes += name.length + (typeof value === 'string' ? bytesOf(value) : 8);
      return value;
    });
    if (bytes > largestEventBytes) throw tooLarge(largestEventBytes);
    this.bytes = bytes;
  }
}

/** The object that a payload is, or holds as JSON text. */
export function fieldsIn(payload: unknown): object {
  const fields = isText(payload) ? parse(toText(payload, largestEventBytes)) : payload;
  if (typeof fields !== 'object' || fields === null || Symbol.iterator in fields || 'getTime' in fields) {
    throw new ContentFault(
      `The payload is ${kindOf(fields)}, but must be an object of fields, such as {"Amount__c": 20}.`,
      'INVALID_PAYLOAD',
    );
  }
  return fields;
}

/** The events of a payload that has several: an array, or JSON text that holds one. */
export function listIn(payload: unknown): readonly unknown[] | undefined {
  if (Array.isArray(payload)) return payload as unknown[];
  if (!isText(payload)) return undefined;
  const text = toText(payload, largestListText);
  if (!startsList.test(text)) return undefined;
  // Parsed, an empty object takes twenty times its text, so the size alone does not bound the memory.
  const bracket = /[[{]/g;
  for (let count = 1; bracket.test(text); count++) {
    if (count > mostBrackets) throw new ContentFault('The JSON text holds too many objects. Split it.', 'TOO_MANY');
  }
  return parse(text) as unknown[];
}

/** Counting the bytes of a short text would cost more than the estimate can be off. */
function bytesOf(text: string): number {
  return text.length < 256 || text.length > largestEventBytes ? text.length : Buffer.byteLength(text);
}

function isText(value: unknown): boolean {
  return typeof value === 'string' || ArrayBuffer.isView(value);
}

function parse(text: string): unknown {
  try {
    // Trimming also removes a byte order mark.
    return parseExactly(text.trim());
  } catch (error) {
    throw new ContentFault(
      `The payload is text, but not JSON (${messageOf(error).replace(/\s+/g, ' ')}). Give an object of fields.`,
      'INVALID_PAYLOAD',
    );
  }
}

/** A plain value that the flow cannot change any more, or else `structured`. */
export function copyOf(value: unknown): unknown {
  if (typeof value === 'bigint') return value.toString();
  if (typeof value === 'function' || typeof value === 'symbol') return structured;
  if (typeof value !== 'object' || value === null) return value;
  if (types.isDate(value)) return new Date(value.getTime());
  return types.isUint8Array(value) ? toText(value, largestEventBytes) : structured;
}

function kindOf(value: unknown): string {
  if (value === undefined || value === null) return 'missing';
  if (typeof value !== 'object') return `a ${typeof value}`;
  return 'getTime' in value ? 'a date' : 'a list';
}
