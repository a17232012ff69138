import { isUtf8 } from 'node:buffer';
import { types } from 'node:util';
import { ContentFault, messageOf } from '../faults.js';

const deepestNesting = 200;

export function tooLarge(maxBytes: number): ContentFault {
  return new ContentFault(`The event is larger than the limit of ${maxBytes.toLocaleString('en')} bytes.`, 'TOO_LARGE');
}

/** Text as it is, a Buffer as UTF-8, and anything else as JSON. Throws a ContentFault. */
export function toText(value: unknown, maxBytes: number): string {
  if (typeof value === 'string') return within(value, maxBytes);
  if (!types.isUint8Array(value)) return toJson(value, maxBytes);
  if (value.length > maxBytes) throw tooLarge(maxBytes);
  if (!isUtf8(value)) {
    throw new ContentFault('The payload is binary data, not UTF-8 text. Encode it as Base64 first.', 'NOT_TEXT');
  }
  return Buffer.from(value.buffer, value.byteOffset, value.length).toString();
}

/**
 * JSON.stringify for whatever a flow can make. A BigInt becomes its digits as text, a Map an object and a Set an
 * array. A key named `__proto__` stays data. Throws a ContentFault.
 */
export function toJson(value: unknown, maxBytes: number): string {
  let json: string | undefined;
  try {
    const survey = new Survey(maxBytes);
    survey.visit(value);
    json = survey.needsReplacer ? JSON.stringify(value, (_key, inner) => plain(inner)) : JSON.stringify(value);
  } catch (error) {
    if (error instanceof ContentFault) throw error;
    throw new ContentFault(`The payload cannot be written as JSON: ${messageOf(error)}`, 'NOT_JSON');
  }
  if (json !== undefined) return within(json, maxBytes);
  throw new ContentFault(`The payload is ${value === undefined ? 'missing' : `a ${typeof value}`}.`, 'NO_PAYLOAD');
}

/** The least that a value's JSON can weigh. Throws a ContentFault if it is circular, too deep or over `maxBytes`. */
export function weigh(value: unknown, maxBytes: number): number {
  const survey = new Survey(maxBytes);
  survey.visit(value);
  return survey.bytes;
}

function within(text: string, maxBytes: number): string {
  // A UTF-16 unit takes one to three bytes, so most texts need no count.
  if (text.length * 3 <= maxBytes || (text.length <= maxBytes && Buffer.byteLength(text) <= maxBytes)) return text;
  throw tooLarge(maxBytes);
}

function plain(value: unknown): unknown {
  if (typeof value === 'bigint') return value.toString();
  if (types.isMap(value)) return Object.fromEntries(value as Map<string, unknown>);
  return types.isSet(value) ? [...value] : value;
}

/** Counts the least that a value's JSON can weigh, so that a huge one is refused before any of it is written. */
class Survey {
  needsReplacer = false;
  bytes = 0;
  private readonly ancestors: object[] = [];

  constructor(private readonly maxBytes: number) {}

  visit(value: unknown): void {
    this.add(typeof value === 'string' ? value.length + 2 : 1);
    if (typeof value === 'bigint') this.needsReplacer = true;
    if (typeof value !== 'object' || value === null) return;
    if (this.ancestors.includes(value)) {
      throw new ContentFault('The payload contains itself, so it cannot be written as JSON.', 'CIRCULAR');
    }
    if (this.ancestors.push(value) > deepestNesting) {
      throw new ContentFault(`The payload is nested more than ${deepestNesting} levels deep.`, 'TOO_DEEP');
    }
    this.visitParts(value);
    this.ancestors.pop();
  }

  private visitParts(value: object): void {
    if (Array.isArray(value)) {
      for (const element of value) this.visit(element);
    } else if (ArrayBuffer.isView(value)) {
      this.add(value.byteLength);
    } else if ('toJSON' in value && typeof value.toJSON === 'function') {
      const written = (value as { toJSON(): unknown }).toJSON();
      if (written === value) this.visitFields(value);
      else this.visit(written);
    } else if (Symbol.iterator in value && (types.isMap(value) || types.isSet(value))) {
      this.needsReplacer = true;
      this.visitParts(plain(value) as object);
    } else {
      this.visitFields(value);
    }
  }

  private visitFields(value: object): void {
    for (const key of Object.keys(value)) {
      const field = (value as Record<string, unknown>)[key];
      if (field !== undefined) this.bytes += key.length;
      this.visit(field);
    }
  }

  private add(bytes: number): void {
    this.bytes += bytes;
    if (this.bytes > this.maxBytes) throw tooLarge(this.maxBytes);
  }
}
