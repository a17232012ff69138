/** Turns one given value into what its field holds. Both transports send the result, so they cannot differ. */
import { types } from 'node:util';
import { ContentFault } from '../../core/faults.js';
import type { FieldDescription } from '../rest/describe.js';
import { readDate, readDateTime } from './dates.js';
import { readNumber } from './numbers.js';
import { structured } from './payload.js';
import { Unreadable } from './unreadable.js';

/** Dates and times are epoch milliseconds. */
export type FieldValue = string | number | boolean;

export interface Field {
  readonly name: string;
  readonly kind: 'text' | 'longText' | 'number' | 'boolean' | 'date' | 'datetime';
  readonly required: boolean;
  /** What Salesforce fills in over REST, where describe tells. Pub/Sub fills in nothing. */
  readonly fallback: FieldValue | undefined;
  /** Characters of a text, or digits before the decimal point; Infinity if there is no limit. */
  readonly longest: number;
  /** The least number with more digits than that. */
  readonly tooLarge: number;
  /** The decimals that a number keeps. */
  readonly scale: number;
}

const kinds = new Map<string, Field['kind']>([
  ...['double', 'currency', 'percent', 'int', 'long'].map((type) => [type, 'number'] as const),
  ['textarea', 'longText'],
  ['boolean', 'boolean'],
  ['date', 'date'],
  ['datetime', 'datetime'],
]);
const truths = new Map<string, boolean>([
  ...['true', 'yes', 'y', 't', 'on', '1'].map((word) => [word, true] as const),
  ...['false', 'no', 'n', 'f', 'off', '0'].map((word) => [word, false] as const),
]);
const notABoolean = new Unreadable('is neither true nor false');
const lostDigits = new Unreadable('is a number too long to be exact. Give it as text', 'NUMBER_OUTSIDE_VALID_RANGE');
const notText = new Unreadable('cannot be written as text');

const readers: Record<Field['kind'], (value: unknown, scale?: number) => FieldValue | Unreadable> = {
  // Spaces and line ends around a one-line value come from the file or form that it was typed in.
  text: (value) => readText(typeof value === 'string' ? value.trim() : value),
  longText: readText,
  number: readNumber,
  boolean: (value) =>
    typeof value === 'boolean' ? value : (truths.get(String(value).trim().toLowerCase()) ?? notABoolean),
  date: readDate,
  datetime: readDateTime,
};

export function fieldOf(described: FieldDescription): Field {
  const { name, type, length, precision, scale, nillable, defaultedOnCreate } = described;
  const kind = kinds.get(type) ?? 'text';
  const longest = kind === 'number' && precision ? precision - (scale ?? 0) : length || Infinity;
  const fallback = readers[kind](defaultOf(described) ?? (kind === 'boolean' ? false : structured));
  return {
    name,
    kind,
    required: nillable === false && !defaultedOnCreate && kind !== 'boolean',
    fallback: fallback instanceof Unreadable ? undefined : fallback,
    longest,
    tooLarge: 10 ** longest,
    scale: scale ?? 0,
  };
}

/** A default is a formula. Only a constant one can be worked out here. */
function defaultOf({ defaultValue, defaultValueFormula }: FieldDescription): unknown {
  const constant = /^(?:"([^"\\]*)"|'([^'\\]*)'|(-?[\d.]+|true|false))$/i.exec(defaultValueFormula?.trim() ?? '');
  return defaultValue ?? constant?.[1] ?? constant?.[2] ?? constant?.[3];
}

export function isEmpty(value: unknown): boolean {
  return value === null || value === undefined || (typeof value === 'string' && value.trim() === '');
}

/** For a value that is not empty. A fault is returned, not thrown. */
export function valueFor(field: Field, given: unknown): FieldValue | ContentFault {
  const { name, kind, longest } = field;
  if (given === structured) {
    const message = `${name} is an object or a list, but the field holds one plain value. A JSON node can make text of it.`;
    return new ContentFault(message, 'INVALID_TYPE', name);
  }
  const value = readers[kind](given, field.scale);
  if (value instanceof Unreadable) {
    return new ContentFault(`${name} is ${shown(given)}, which ${value.reason}.`, value.code, name);
  }
  if (typeof value === 'string' && value.length > longest) {
    return new ContentFault(`${name} has ${value.length} characters, but holds ${longest}.`, 'STRING_TOO_LONG', name);
  }
  if (kind === 'number' && Math.abs(value as number) >= field.tooLarge) {
    const message = `${name} is ${shown(given)}, but holds only ${longest} digits before the decimal point.`;
    return new ContentFault(message, 'NUMBER_OUTSIDE_VALID_RANGE', name);
  }
  return value;
}

function readText(value: unknown): string | Unreadable {
  if (typeof value === 'string') return value;
  if (typeof value === 'boolean') return String(value);
  if (types.isDate(value)) return value.toJSON() ?? notText;
  if (typeof value !== 'number' || !Number.isFinite(value)) return notText;
  return Math.abs(value) > Number.MAX_SAFE_INTEGER ? lostDigits : String(value);
}

/** Short and on one line, since it reaches the log and the status. */
export function shown(value: unknown): string {
  if (typeof value !== 'string') return String(value);
  return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value);
}
