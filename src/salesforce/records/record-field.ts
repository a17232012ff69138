/** Values for the fields of records: read as for Platform Events, plus the types that only records have. */
import { ContentFault } from '../../core/faults.js';
import { formatDateTime } from '../decode/temporal.js';
import { isoDate } from '../publish/dates.js';
import { fieldOf, shown, valueFor, type Field, type FieldValue } from '../publish/fields.js';
import type { FieldDescription } from '../rest/describe.js';
import { longId } from './record-id.js';

const timeOfDay = /^(\d\d?):([0-5]\d)(?::([0-5]\d)(?:[.,](\d{1,3}))?)?\s*(?:Z|([ap])m)?$/i;
const longDecimal = /^-?(\d{1,18})(?:\.\d{1,18})?$/;
const largestInt = 2 ** 31 - 1;

export class RecordField {
  readonly name: string;
  private readonly field: Field;

  /** A value that is only compared with the field need not fit into it. */
  constructor(
    readonly described: FieldDescription,
    private readonly use: 'write' | 'compare',
  ) {
    this.name = described.name;
    const isText = this.isId || described.type === 'time';
    const field = fieldOf(described);
    this.field = use === 'write' && !isText ? field : { ...field, longest: Infinity, tooLarge: Infinity };
  }

  get isId(): boolean {
    return this.described.type === 'id' || this.described.type === 'reference';
  }

  /** Whether SOQL has its values in quotes. */
  get isQuoted(): boolean {
    return (this.field.kind === 'text' || this.field.kind === 'longText') && this.described.type !== 'time';
  }

  /** A value that is not empty, as Salesforce's JSON has it. A fault is returned, not thrown. */
  read(given: unknown): FieldValue | ContentFault {
    const { kind, longest } = this.field;
    const value = valueFor(this.field, given);
    if (value instanceof ContentFault) {
      // Events and queries give an amount with too many digits for a number as text, and it must go back unrounded.
      const [exact, whole] = (kind === 'number' && typeof given === 'string' && longDecimal.exec(given.trim())) || [];
      return exact && whole!.length <= longest ? exact : value;
    }
    if (kind === 'date') return isoDate(value as number);
    if (kind === 'datetime') return formatDateTime(value as number);
    if (this.isId) return longId(value as string) ?? this.fault(given, 'is not a record id', 'MALFORMED_ID');
    if (this.described.type === 'time') {
      return timeIn(value as string) ?? this.fault(given, 'is not a time. Write it as in 14:30 or 14:30:00.000Z');
    }
    const mustBeWhole = this.described.type === 'int' && this.use === 'write';
    if (!mustBeWhole || (Number.isInteger(value) && Math.abs(value as number) <= largestInt)) return value;
    return this.fault(given, `is not a whole number up to ${largestInt}`);
  }

  /** Equal for the values that Salesforce takes for the same. */
  keyOf(value: unknown): string {
    return this.isId || this.described.caseSensitive ? String(value) : String(value).toLowerCase();
  }

  private fault(given: unknown, reason: string, code = 'INVALID_TYPE'): ContentFault {
    return new ContentFault(`${this.name} is ${shown(given)}, which ${reason}.`, code, this.name);
  }
}

function timeIn(text: string): string | undefined {
  const [, hours, minutes, seconds = '00', fraction = '', half] = timeOfDay.exec(text) ?? [];
  if (hours === undefined || Number(hours) > (half ? 12 : 23)) return undefined;
  const hour = half ? (Number(hours) % 12) + (half.toLowerCase() === 'p' ? 12 : 0) : Number(hours);
  return `${String(hour).padStart(2, '0')}:${minutes}:${seconds}.${fraction.padEnd(3, '0')}Z`;
}
