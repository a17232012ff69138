/** Puts a message's values into a query, each as the literal that its field needs. */
import { ContentFault } from '../../core/faults.js';
import type { Org } from '../org.js';
import { shown, type FieldValue } from '../publish/fields.js';
import { copyOf, structured } from '../publish/payload.js';
import { RecordField } from '../records/record-field.js';
import { soqlText } from '../rest/soql.js';
import type { Bind, Template } from '../soql/template.js';
import { describeIfAny, fieldAt } from './field-path.js';

const isoTime = /^\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d{1,3})?(Z|[+-]\d\d:\d\d))?$/;
const mostListed = 5000;

/** `value` is what `field.read` gave, so unquoted text is known to be a date, time or number. */
export function literalOf(value: FieldValue, isQuoted: boolean): string {
  if (isQuoted) return soqlText(String(value));
  // SOQL has no exponents.
  if (typeof value === 'number')
    return value.toLocaleString('en', { useGrouping: false, maximumSignificantDigits: 21 });
  return String(value).replace(/(T.+)\.000Z$/, '$1Z');
}

/** Rejects with a ContentFault for a value that is missing or does not suit its field. */
export async function bound(
  org: Org,
  template: Template,
  valueAt: (path: string) => unknown,
  signal: AbortSignal,
): Promise<string> {
  let soql = '';
  for (const part of template) {
    soql += typeof part === 'string' ? part : written(part, valueAt(part.path), await fieldOf(org, part, signal));
  }
  return soql;
}

async function fieldOf(org: Org, { field, from }: Bind, signal: AbortSignal): Promise<RecordField | undefined> {
  const [outer, relationship] = from;
  if (field === undefined || outer === undefined) return undefined;
  const children = relationship && (await describeIfAny(org, outer, signal))?.childRelationships;
  const object = relationship
    ? (children || []).find((child) => child.relationshipName?.toLowerCase() === relationship.toLowerCase())
        ?.childSObject
    : outer;
  if (object === undefined) return undefined;
  // The first part of a name can be the object's alias, as in `FROM Contact c WHERE c.Name`.
  const found =
    (await fieldAt(org, object, field, signal)) ?? (await fieldAt(org, object, field.replace(/^\w+\./, ''), signal));
  return found && new RecordField(found.described, 'compare');
}

function written(bind: Bind, given: unknown, field: RecordField | undefined): string {
  const { kind, lead } = bind;
  if (given === undefined) throw refusal(bind, 'is missing');
  if (kind === 'count') {
    const digits = typeof given === 'number' || typeof given === 'string' ? String(given).trim() : '';
    if (/^\d{1,9}$/.test(digits)) return lead + digits;
    throw refusal(bind, 'must be a whole number');
  }
  if (kind === 'value') {
    if (Array.isArray(given)) throw refusal(bind, 'is a list, which only IN, INCLUDES and EXCLUDES take');
    return lead + literal(bind, given, field);
  }
  const list: unknown[] = Array.isArray(given) ? given : [given];
  if (list.length > mostListed) throw refusal(bind, `has more than ${mostListed} values. Split it`);
  if (list.length > 0)
    return `${lead}(${[...new Set(Array.from(list, (each) => literal(bind, each, field)))].join(',')})`;
  if (bind.field === undefined) throw refusal(bind, 'is an empty list');
  // SOQL has no empty list. Nothing is in one, and every record has an id.
  return /\b(NOT IN|EXCLUDES) $/.test(lead) ? 'Id != null' : 'Id = null';
}

function literal(bind: Bind, given: unknown, field: RecordField | undefined): string {
  if (given === null) return 'null';
  const value = copyOf(given);
  if (value === structured || value === undefined)
    throw refusal(bind, 'holds something other than text, a number or a date');
  if (!field) return untypedLiteral(bind, value);
  const read = field.read(value);
  if (!(read instanceof ContentFault)) return literalOf(read, field.isQuoted);
  throw new ContentFault(`msg.${bind.path} cannot be used in the query. ${read.message}`, read.code, read.field);
}

/** For a comparison with a function's result, where the value's own type must decide. */
function untypedLiteral(bind: Bind, value: unknown): string {
  const plain = value instanceof Date ? value.toJSON() : value;
  if (typeof plain === 'string') return literalOf(plain, !isoTime.test(plain));
  if (typeof plain === 'boolean' || Number.isFinite(plain)) return literalOf(plain as FieldValue, false);
  throw refusal(bind, `is ${shown(value)}`);
}

function refusal({ path }: Bind, reason: string): ContentFault {
  return new ContentFault(`The query uses msg.${path}, which ${reason}.`, 'INVALID_VALUE');
}
