import { ContentFault } from '../../core/faults.js';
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

  constructor(description: Description) {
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
      if (place === undefined) return this.unknownField(name);
      if (place === ignored) continue;
      const field = this.fields[place]!;
      const value = valueFor(field, values[index]);
      if (value instanceof ContentFault) return value;
      if (row[place] !== undefined && row[place] !== value) {
        return new ContentFault(`${field.name} is given twice, with different values.`, 'DUPLICATE_FIELD', field.name);
      }
      row[place] = value;
    }
    if (filled === 0 && names.length > 1 && values.every((value) => typeof value === 'string')) {
      return new ContentFault('Every field is empty, as in an empty row of a file.', 'EMPTY_ROW');
    }
    const missing = this.requiredPlaces.find((place) => row[place] === undefined);
    if (missing === undefined) return row;
    const { name } = this.fields[missing]!;
    return new ContentFault(`${name} is required by ${this.name}, but has no value.`, 'REQUIRED_FIELD_MISSING', name);
  }

  private unknownField(name: string): ContentFault {
    const wanted = stem(name);
    const alike = this.fields.find((field) => stem(field.name) === wanted);
    const some = this.fields.slice(0, 20).map((field) => field.name);
    let advice = `Its fields are: ${some.join(', ') || 'none'}${this.fields.length > some.length ? ', …' : '.'}`;
    if (alike) advice = `Did you mean ${alike.name}?`;
    else if (/\w[,;\t|].*\w/.test(name)) advice = "That looks like a whole header row: check the CSV node's separator.";
    return new ContentFault(`${this.name} has no field ${shown(name)}. ${advice}`, 'INVALID_FIELD', name.slice(0, 80));
  }
}

function stem(name: string): string {
  return name
    .trim()
    .toLowerCase()
    .replace(/(__| )c$|[^a-z\d]/g, '');
}
