import { ApiError } from './api-error.js';
import { keyOf, simpleTypes, type Column, type Definition, type Value, type Values } from './definition.js';
import type { Condition, Literal } from './soql.js';
import { datePattern, dateTimePattern } from './values.js';

export type Predicate = (values: Values) => boolean;

function isId({ type }: Column): boolean {
  return type === 'id' || type === 'reference';
}

/** A value in the form in which the org compares it: text without case, and ids by 15 characters. */
export function comparable(column: Column, value: Value | undefined): Value {
  if (typeof value !== 'string') return value ?? null;
  return isId(column) ? value.slice(0, 15) : keyOf(column, value);
}

function valueOf(column: Column, { text, quoted }: Literal): Value {
  if (!quoted && text.toLowerCase() === 'null') return null;
  const { avro } = simpleTypes[column.type];
  if (quoted && isId(column) && !/^(?:[a-z\d]{15}(?:[a-z\d]{3})?)?$/i.test(text)) {
    throw new ApiError('INVALID_QUERY_FILTER_OPERATOR', `invalid ID field: ${text}`);
  }
  if (quoted && avro === 'string') return text || null;
  if (!quoted) {
    if (avro === 'boolean' && /^(?:true|false)$/i.test(text)) return text.toLowerCase() === 'true';
    if ((avro === 'int' || avro === 'double') && /^[+-]?\d+(?:\.\d+)?$/.test(text)) return Number(text);
    if (column.type === 'date' && datePattern.test(text)) return text;
    const isTime = column.type === 'datetime' && dateTimePattern.test(text) && !Number.isNaN(Date.parse(text));
    if (isTime) return new Date(text).toISOString();
  }
  const quotes = `should ${avro === 'string' ? '' : 'not '}be enclosed in quotes`;
  const message = `value of filter criterion for field '${column.name}' must be of type ${column.type} and ${quotes}`;
  throw new ApiError('INVALID_FIELD', message);
}

/** Finds the pieces between `%` signs from left to right, which cannot backtrack. */
function like(pattern: string): (text: string) => boolean {
  const asExpression = (token: string): string => (token === '_' ? '.' : token.slice(-1).replace(/[^\w]/, '\\$&'));
  const pieces = pattern.split(/(?<!\\)%/).map((piece, index, all) => {
    const source = piece.replace(/\\[%_]|./gs, asExpression);
    return new RegExp(`${index === 0 ? '^' : ''}${source}${index === all.length - 1 ? '$' : ''}`, 'gs');
  });
  return (text) => {
    let at = 0;
    return pieces.every((piece) => {
      piece.lastIndex = at;
      const found = piece.test(text);
      at = piece.lastIndex;
      return found;
    });
  };
}

function test(operator: Condition['operator'], wanted: Value[]): (value: Value) => boolean {
  if (operator === '=' || operator === 'IN' || operator === '!=' || operator === 'NOT IN') {
    const set = new Set(wanted);
    return (value) => set.has(value) === (operator === '=' || operator === 'IN');
  }
  if (operator === 'LIKE') {
    const matches = like(String(wanted[0]));
    return (value) => typeof value === 'string' && matches(value);
  }
  const bound = wanted[0] ?? '';
  return (value) =>
    value !== null && (value === bound ? operator.endsWith('=') : value > bound === operator.startsWith('>'));
}

export function compile(condition: Condition | undefined, definition: Pick<Definition, 'reading'>): Predicate {
  if (!condition) return () => true;
  if ('operands' in condition) {
    const operands = condition.operands.map((operand) => compile(operand, definition));
    if (condition.operator === 'AND') return (values) => operands.every((operand) => operand(values));
    return (values) => operands.some((operand) => operand(values)) === (condition.operator === 'OR');
  }
  const { column, read } = definition.reading(condition.field);
  if (column.type === 'longtext') {
    throw new ApiError('INVALID_FIELD', `field '${column.name}' can not be filtered in a query call`);
  }
  const wanted = condition.literals.map((literal) => comparable(column, valueOf(column, literal)));
  const passes = test(condition.operator, wanted);
  return (values) => passes(comparable(column, read(values)));
}
