/** Column types, as PostgreSQL's `format_type` spells them. */
import type { Value } from './change.js';

export const timestamp = 'timestamp with time zone';
const time = 'time without time zone';

const typesByField = new Map([
  ['int', 'numeric'],
  ['long', 'numeric'],
  ['double', 'numeric'],
  ['currency', 'numeric'],
  ['percent', 'numeric'],
  ['boolean', 'boolean'],
  ['date', 'date'],
  ['time', time],
  ['datetime', timestamp],
]);

/** `fieldType` is the type in a describe, or undefined for a field that the org does not describe. */
export function columnTypeOf(fieldType: string | undefined): string {
  return typesByField.get(fieldType ?? '') ?? 'text';
}

/** The type that holds both a column's values and the field's new ones. A type that the user chose stays. */
export function widerType(current: string, wanted: string): string {
  if (current === wanted || ![...typesByField.values()].includes(current)) return current;
  return [current, wanted].every((type) => type === 'date' || type === timestamp) ? timestamp : 'text';
}

/** Converts the values of a column that is widened, to the spelling that messages have. It needs the time zone UTC. */
export function conversion(column: string, from: string, to: string): string {
  if (to !== 'text') return `${column}::${to}`;
  if (from === 'date') return `to_char(${column}, 'YYYY-MM-DD')`;
  if (from === time) return `to_char(${column}, 'HH24:MI:SS.MS"Z"')`;
  if (from === timestamp) return `to_char(${column}, 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')`;
  return `${column}::text`;
}

/** A number comes as text only where it has too many digits to be anything else. */
const longNumber = /^-?(?:0\.|[1-9])[\d.]{14,}$/;

/** False for a value that suggests that its field has changed its type. */
export function looksLike(type: string, value: Value): boolean {
  if (value === null) return true;
  switch (type) {
    case 'numeric':
      return typeof value === 'number' || (typeof value === 'string' && longNumber.test(value));
    case 'boolean':
      return typeof value === 'boolean';
    case 'date':
      return typeof value === 'string' && /^\d{4}-\d\d-\d\d$/.test(value);
    case time:
      return typeof value === 'string' && /^\d\d:\d\d:\d\d(?:\.\d+)?Z?$/.test(value);
    case timestamp:
      return typeof value === 'string' && /^\d{4}-\d\d-\d\dT\d\d:/.test(value);
    default:
      return true;
  }
}

/**
 * Whether a value that does not look like its column's type may be left to PostgreSQL. Dates and times may not: it
 * would cut the time off a timestamp, guess the order in 01/02/2027, and take "now".
 */
export function mayConvert(type: string, value: Value): boolean {
  return type === 'numeric' || type === 'boolean' || (type === timestamp && looksLike('date', value));
}
