/** Checks field values as the org does on a write. */
import { bareNumber } from '../server/exchange.js';
import { ApiError } from './api-error.js';
import { simpleTypes, type Column, type Definition, type Value, type Values } from './definition.js';

export const dateTimePattern = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,3})?(Z|[+-]\d\d:?\d\d)$/;
export const datePattern = /^\d{4}-\d\d-\d\d$/;
const timePattern = /^\d\d:\d\d:\d\d\.\d{3}Z$/;

/** A value as `jsonText` is to write it. */
export function jsonValue({ type }: Column, value: Value): Value {
  return typeof value === 'string' && simpleTypes[type].avro === 'double' ? bareNumber(value) : value;
}

export function lengthOf(column: Column): number {
  return column.length ?? simpleTypes[column.type].length;
}

function wrongType(column: Column, given: unknown): ApiError {
  const message = `Cannot deserialize instance of ${column.type} from value ${JSON.stringify(given)} for ${column.name}`;
  return new ApiError('JSON_PARSER_ERROR', message);
}

function checkedTime(column: Column, given: unknown): string {
  if (typeof given !== 'string') throw wrongType(column, given);
  if (column.type === 'time' && timePattern.test(given)) return given;
  const pattern = column.type === 'date' ? datePattern : dateTimePattern;
  const time = column.type !== 'time' && pattern.test(given) ? Date.parse(given) : NaN;
  if (Number.isNaN(time)) throw wrongType(column, given);
  return column.type === 'date' ? given : new Date(time).toISOString();
}

function checkedNumber(column: Column, sent: unknown): number | string {
  const given = typeof sent === 'string' && /^-?\d+(\.\d+)?$/.test(sent) ? Number(sent) : sent;
  if (typeof given !== 'number' || !Number.isFinite(given)) throw wrongType(column, given);
  if (column.type === 'int' && (given | 0) !== given) throw wrongType(column, given);
  if (column.precision !== undefined && Math.abs(given) >= 10 ** (column.precision - (column.scale ?? 0))) {
    const message = `${column.name}: value outside of valid range on numeric field: ${given}`;
    throw new ApiError('NUMBER_OUTSIDE_VALID_RANGE', message, [column.name]);
  }
  const isLong = typeof sent === 'string' && /^-?[1-9][\d.]{15,}$/.test(sent) && String(given) !== sent;
  return isLong ? sent : given;
}

function checkedValue(column: Column, given: unknown): Value {
  const { avro } = simpleTypes[column.type];
  if (given === null) return avro === 'boolean' ? false : null;
  if (avro === 'long') return checkedTime(column, given);
  if (avro === 'int' || avro === 'double') return checkedNumber(column, given);
  if (typeof given !== avro) throw wrongType(column, given);
  if (typeof given === 'string' && given.length > lengthOf(column)) {
    throw new ApiError('STRING_TOO_LONG', 'Value too long for field', [column.name]);
  }
  return given === '' ? null : (given as Value);
}

function missing(names: string[]): ApiError {
  return new ApiError('REQUIRED_FIELD_MISSING', `Required fields are missing: [${names.join(', ')}]`, names);
}

export function notWritable({ name }: Column): ApiError {
  const message = `Unable to create/update fields: ${name}. Please check the security settings of this field.`;
  return new ApiError('INVALID_FIELD_FOR_INSERT_UPDATE', message, [name]);
}

/** The given fields under their true names. */
export function checkedChanges(definition: Definition, given: Record<string, unknown>): Values {
  const values: Values = {};
  for (const name in given) {
    if (name === 'attributes' || given[name] === undefined) continue;
    const column = definition.column(name);
    if (column.readOnly) throw notWritable(column);
    values[column.name] = checkedValue(column, given[name]);
    if (column.required && values[column.name] === null) throw missing([column.name]);
  }
  return values;
}

/** Adds defaults, and names the required fields that are still empty. */
export function fillDefaults(definition: Definition, values: Values): string[] {
  const empty: string[] = [];
  for (const { name, type, required, defaultValue } of definition.filledColumns) {
    values[name] ??= defaultValue ?? (type === 'boolean' ? false : null);
    if (required && values[name] === null) empty.push(name);
  }
  return empty;
}

/** The fields of a new record or event. */
export function checkedValues(definition: Definition, given: Record<string, unknown>): Values {
  const values = checkedChanges(definition, given);
  const empty = fillDefaults(definition, values);
  if (empty.length > 0) throw missing(empty);
  return values;
}
