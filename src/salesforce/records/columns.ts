/** Which fields make a row, so that rows have the same names and formats as events. */
import { SettingError } from '../../core/faults.js';
import type { Description, FieldDescription } from '../rest/describe.js';
import { respell, type Temporal } from '../decode/temporal.js';
import type { Row } from '../rest/query.js';

/** Salesforce refuses a URI over 16,384 bytes. The rest is for the condition, such as 200 ids. */
const longestFieldList = 9000;
const escapedComma = 3;
const temporalTypes = new Set(['date', 'time', 'datetime']);
/** Addresses and locations are given by their parts, and a file's content is not part of its record. */
const unselectedTypes = new Set(['address', 'location', 'base64']);

export type Selection =
  | { kind: 'all' }
  /** The fields of the object's change event. */
  | { kind: 'change'; names: readonly string[] }
  /** The fields that a PushTopic selects. */
  | { kind: 'query'; names: readonly string[] };

export class Columns {
  readonly object: string;
  readonly keyPrefix: string | undefined;
  /** `Id` is first. */
  readonly names: readonly string[];
  /** The names as SELECT lists, each short enough for one request. */
  readonly lists: readonly string[];
  /** The field that says when a record last changed. */
  readonly stamp: string | undefined;
  private readonly temporal: (readonly [index: number, type: Temporal])[];
  /** Copying it is quicker than adding each field to a new object. */
  private readonly blank: Row;
  private readonly hasPersonAccounts: boolean;

  constructor(description: Description, selection: Selection) {
    const { name, fields } = description;
    const has = (field: string): boolean => fields.some((candidate) => candidate.name === field);
    if (!/^\w+$/.test(name) || !fields.every((field) => /^\w+$/.test(field.name)) || !has('Id')) {
      throw new SettingError(`The records of ${name} cannot be queried.`);
    }
    const chosen = fields.filter(chooser(description, selection));
    this.object = name;
    this.keyPrefix = description.keyPrefix ?? undefined;
    this.names = ['Id', ...chosen.map((field) => field.name)];
    this.lists = selectLists([...(has('IsDeleted') ? ['IsDeleted'] : []), ...this.names.slice(1)]);
    this.stamp = ['SystemModstamp', 'LastModifiedDate'].find(has);
    this.temporal = chosen.flatMap(({ type }, index) =>
      temporalTypes.has(type) ? [[index + 1, type as Temporal]] : [],
    );
    this.blank = Object.fromEntries(this.names.map((field) => [field, null]));
    this.hasPersonAccounts = selection.kind === 'change' && name === 'Account' && has('LastName');
  }

  /** A queried record's values in the order of `names`. While a wide row waits, a list takes far less memory. */
  valuesOf(record: Row): unknown[] {
    const values = this.names.map((name) => record[name] ?? null);
    for (const [index, type] of this.temporal) {
      const value = values[index];
      if (typeof value === 'string') values[index] = respell(value, type);
    }
    return values;
  }

  payloadOf(values: readonly unknown[]): Row {
    const { names } = this;
    const payload = { ...this.blank };
    for (let index = 0; index < names.length; index++) {
      if (values[index] !== null) payload[names[index]!] = values[index];
    }
    // Events give a person's name in parts only, so the joined one would go stale.
    if (this.hasPersonAccounts && payload.LastName !== null) delete payload.Name;
    return payload;
  }
}

function chooser({ name: object, fields }: Description, selection: Selection): (field: FieldDescription) => boolean {
  const selectable = ({ name, type }: FieldDescription): boolean =>
    name !== 'Id' && name !== 'IsDeleted' && !unselectedTypes.has(type);
  if (selection.kind === 'all') return selectable;
  const named = new Set(selection.names.map((name) => name.toLowerCase()));
  const isNamed = (name: string | null | undefined): boolean => named.has(name?.toLowerCase() ?? '');
  const isPart = (field: FieldDescription): boolean => (field.compoundFieldName ?? field.name) !== field.name;
  if (selection.kind === 'query') {
    // A PushTopic gives a person's name as one text.
    return (field) =>
      selectable(field) &&
      (isNamed(field.name) || (field.compoundFieldName !== 'Name' && isNamed(field.compoundFieldName)));
  }
  const nameComesInParts =
    object !== 'Account' && fields.some((field) => isPart(field) && field.compoundFieldName === 'Name');
  // An event lists a user's switches under one name, such as UserPermissions, and each has a field that starts with it.
  const lists = selection.names.filter((name) => !fields.some((field) => field.name === name));
  const isSwitch = ({ name, type }: FieldDescription): boolean =>
    type === 'boolean' && lists.some((list) => name.startsWith(list));
  return (field) =>
    selectable(field) &&
    !(nameComesInParts && field.name === 'Name') &&
    (isNamed(field.name) || isNamed(field.compoundFieldName) || isSwitch(field));
}

function selectLists(names: readonly string[]): string[] {
  const lists = [['Id']];
  let length = 0;
  for (const name of names) {
    length += name.length + escapedComma;
    if (length > longestFieldList) {
      lists.push(['Id']);
      length = name.length + escapedComma;
    }
    lists.at(-1)!.push(name);
  }
  return lists.map((list) => list.join(','));
}
