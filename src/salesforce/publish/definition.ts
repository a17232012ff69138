import { ConnectionFault, ContentFault } from '../../core/faults.js';
import type { Description } from '../rest/describe.js';
import { fieldOf, isEmpty, shown, valueFor, type Field, type FieldValue } from './fields.js';
import type { GivenEvent } from './payload.js';

/** An event that has passed its check: a value, or nothing, for each of its definition's fields. */
export type Row = readonly (FieldValue | undefined)[];

/** Salesforce sets these itself. A received event or queried record has them, and can be published as it is. */
const systemNames = ['CreatedDate', 'CreatedById', 'ReplayId', 'EventUuid', 'attributes'];
const ignored = -1;

/** A Platform Event as describe gives it. Pub/Sub enforces none of its rules, so they are checked here. */
export class Definition {
  /** Such as `Order__e`, spelt as in the org. */
  readonly name: string;
  readonly fields: readonly Field[];
  /** Each field's place in `fields`, by its name and by its name in lower case. */
  private readonly places = new Map<string, number>();
  private readonly requiredPlaces: readonly number[];

  /** Throws a ConnectionFault for what the user cannot publish. */
  constructor(description: Description) {
    if (!isEvent(description)) throw notAnEvent(description.name);
    if (description.createable === false) throw mayNotPublish(description.name);
    this.name = description.name;
    this.fields = description.fields
      .filter(({ name, createable }) => createable !== false && !systemNames.includes(name))
      .map(fieldOf);
    const place = (name: string, index: number): unknown => this.places.set(name, index).set(name.toLowerCase(), index);
    for (const name of [...systemNames, ...description.fields.map((field) => field.name)]) place(name, ignored);
    this.fields.forEach(({ name }, index) => place(name, index));
    this.requiredPlaces = this.fields.flatMap((field, index) => (field.required ? [index] : []));
  }

  check({ names, values }: GivenEvent): Row | ContentFault {
    const row = new Array<FieldValue | undefined>(this.fields.length);
    let filled = 0;
    for (let index = 0; index < names.length; index++) {
      if (isEmpty(values[index])) continue;
      filled++;
      const name = names[index]!;
      const place = this.places.get(name) ?? this.places.get(name.trim().toLowerCase());
      if (place === undefined)
        return unknownField(
          this.name,
          name,
          this.fields.map((field) => field.name),
        );
      if (place === ignored) continue;
      const field = this.fields[place]!;
      const value = valueFor(field, values[index]);
      if (value instanceof ContentFault) return value;
      if (row[place] !== undefined && row[place] !== value) return givenTwice(field.name);
      row[place] = value;
    }
    if (filled === 0 && names.length > 1 && values.every((value) => typeof value === 'string')) return emptyRow();
    const missing = this.requiredPlaces.find((place) => row[place] === undefined);
    if (missing === undefined) return row;
    const { name } = this.fields[missing]!;
    return new ContentFault(`${name} is required by ${this.name}, but has no value.`, 'REQUIRED_FIELD_MISSING', name);
  }
}

export const noRight = 'INSUFFICIENT_ACCESS';

export function mayNotPublish(eventName: string): ConnectionFault {
  const message = `The Salesforce user may not publish ${eventName}. Grant Create on it, in a permission set.`;
  return new ConnectionFault(message, { code: noRight, pace: 'slow' });
}

/** REST publishes an event by the call that creates a record, so `/event/Order` must not reach the object Order. */
function isEvent({ name, queryable, fields }: Description): boolean {
  return /__e$/i.test(name) || (!queryable && fields.some((field) => field.name === 'ReplayId'));
}

function notAnEvent(name: string): ConnectionFault {
  const message = `${name} is an object, not a Platform Event. Did you mean /event/${name}__e?`;
  return new ConnectionFault(message, { code: 'NOT_AN_EVENT', pace: 'slow' });
}

export function emptyRow(): ContentFault {
  return new ContentFault('Every field is empty, as in an empty row of a file.', 'EMPTY_ROW');
}

export function givenTwice(field: string): ContentFault {
  return new ContentFault(`${field} is given twice, with different values.`, 'DUPLICATE_FIELD', field);
}

export function unknownField(owner: string, name: string, known: readonly string[]): ContentFault {
  const wanted = stem(name);
  const alike = known.find((each) => stem(each) === wanted);
  const some = known.slice(0, 20);
  let advice = `Its fields are: ${some.join(', ') || 'none'}${known.length > some.length ? ', …' : '.'}`;
  if (alike) advice = `Did you mean ${alike}?`;
  else if (/\w[,;\t|].*\w/.test(name)) advice = "That looks like a whole header row: check the CSV node's separator.";
  return new ContentFault(`${owner} has no field ${shown(name)}. ${advice}`, 'INVALID_FIELD', name.slice(0, 80));
}

function stem(name: string): string {
  return name
    .trim()
    .toLowerCase()
    .replace(/(__| )c$|[^a-z\d]/g, '');
}
