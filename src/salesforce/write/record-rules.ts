/** Checks a record that is to be written against its object's describe. */
import { ConnectionFault, ContentFault } from '../../core/faults.js';
import { emptyRow, givenTwice, unknownField } from '../publish/definition.js';
import { isEmpty, shown, type FieldValue } from '../publish/fields.js';
import { structured } from '../publish/payload.js';
import { parentOf } from '../read/field-path.js';
import { RecordField } from '../records/record-field.js';
import type { Description, FieldDescription } from '../rest/describe.js';
import type { GivenRecord } from './given-record.js';

export type Operation = 'upsert' | 'create' | 'update' | 'delete';

export interface Change {
  /** As Salesforce takes them, with the external id of an upsert. */
  readonly fields: Record<string, unknown>;
  id: string | undefined;
  externalId: FieldValue | undefined;
  /** The external ids by which it names parents of its own object. */
  readonly parents: FieldValue[];
}

/** Salesforce sets these, and every change event has some. */
const stamps = /^(Id|IsDeleted|Created(Date|ById)|LastModified(Date|ById)|SystemModstamp)$/;
const rights = {
  upsert: ['createable', 'updateable'],
  create: ['createable'],
  update: ['updateable'],
  delete: ['deletable'],
} as const;

function settingFault(message: string, code: string): ConnectionFault {
  return new ConnectionFault(message, { code, pace: 'slow' });
}

export class RecordRules {
  /** Spelt as in the org. */
  readonly name: string;
  readonly externalId: RecordField | undefined;
  /** An upsert without an external id can only update. */
  readonly operation: Operation;
  /** By name and by relationship, in lower case. */
  private readonly fields = new Map<string, RecordField>();

  /** Throws a ConnectionFault if the object cannot be written in this way at all. */
  constructor(
    private readonly description: Description,
    private readonly asked: Operation,
    externalId: string,
  ) {
    const { name, fields } = description;
    this.name = name;
    for (const described of fields) {
      const field = new RecordField(described, 'write');
      this.fields.set(described.name.toLowerCase(), field);
      if (described.relationshipName) this.fields.set(described.relationshipName.toLowerCase(), field);
    }
    const byId = asked === 'create' || /^(id)?$/i.test(externalId);
    this.externalId = byId ? undefined : this.externalIdNamed(externalId);
    this.operation = asked === 'upsert' && byId ? 'update' : asked;
    if (!this.fields.has('id')) throw settingFault(`${name} has no records.`, 'INVALID_TYPE');
    if (rights[this.operation].every((right) => description[right] === false)) {
      throw settingFault(`The Salesforce user may not ${asked} ${name} records.`, 'INSUFFICIENT_ACCESS');
    }
  }

  check(given: GivenRecord): Change | ContentFault {
    const { names, values, isFromSource } = given;
    if (values.every(isEmpty)) return emptyRow();
    const change: Change = { fields: {}, id: undefined, externalId: undefined, parents: [] };
    const seen = new Map<RecordField, unknown>();
    for (const [index, name] of names.entries()) {
      const value = values[index];
      if (value !== null && isEmpty(value)) continue;
      const [head = '', ...tail] = name.trim().split('.');
      const field = this.fields.get(head.toLowerCase());
      const isId = field?.name === 'Id' && this.operation !== 'create';
      const isKey = isId || (field !== undefined && field === this.externalId);
      if (this.operation === 'delete' && !isKey) continue;
      if (!field)
        return unknownField(
          this.name,
          name,
          this.writableFields().map((each) => each.name),
        );
      if (!isKey && !this.isWritable(field.described)) {
        if (isFromSource && stamps.test(field.name)) continue;
        return this.notWritable(field);
      }
      // The Id of an upsert is not used, and may be another system's.
      if (isId && this.operation === 'upsert') continue;

      const isParent = head.toLowerCase() !== field.name.toLowerCase() && value !== null;
      const read = isParent
        ? this.parent(field, tail, value, change)
        : valueOf(field, tail.length > 0 ? structured : value);
      if (read instanceof ContentFault) return read;
      if (seen.has(field) && seen.get(field) !== read) return givenTwice(field.name);
      seen.set(field, read);
      if (isId) change.id = (read ?? undefined) as string | undefined;
      else change.fields[isParent ? field.described.relationshipName! : field.name] = read;
    }
    return this.addressed(change);
  }

  writableFields(): FieldDescription[] {
    return this.description.fields.filter((field) => this.isWritable(field));
  }

  /** Settles which record is meant. */
  private addressed(change: Change): Change | ContentFault {
    const { operation, externalId, description } = this;
    if (operation === 'create') return change;
    change.externalId = (externalId && (change.fields[externalId.name] as FieldValue | null)) ?? undefined;
    if (externalId && change.externalId !== undefined) {
      if (operation !== 'upsert') delete change.fields[externalId.name];
      return { ...change, id: undefined };
    }
    if (change.id === undefined) {
      const key = externalId?.name ?? 'Id';
      const advice = this.asked === operation ? '' : ' To create records too, choose an external id in the node.';
      return new ContentFault(`The record has no ${key}.${advice}`, 'MISSING_ARGUMENT', key);
    }
    // Salesforce would delete the record whatever its object.
    if (!description.keyPrefix || change.id.startsWith(description.keyPrefix)) return change;
    const message = `Id is ${shown(change.id)}, but the ids of ${this.name} start with ${description.keyPrefix}.`;
    return new ContentFault(message, 'MALFORMED_ID', 'Id');
  }

  /** Such as `Account.External_Id__c`. Whether the parent has that external id is for Salesforce to say. */
  private parent({ name, described }: RecordField, tail: string[], value: unknown, change: Change): unknown {
    const [key] = tail;
    const id = typeof value === 'string' ? value.trim() : value;
    if (tail.length !== 1 || !/^[a-z]\w*$/i.test(key!) || (typeof id !== 'string' && typeof id !== 'number')) {
      const example = `${described.relationshipName}.External_Id__c`;
      return new ContentFault(
        `Give ${name}, or one external id of that record, as in ${example}.`,
        'INVALID_FIELD',
        name,
      );
    }
    const type = parentOf(described);
    if (type === this.name) change.parents.push(id);
    return { attributes: { type }, [key!]: id };
  }

  private isWritable(described: FieldDescription): boolean {
    return rights[this.operation].some((right) => right !== 'deletable' && described[right] !== false);
  }

  private notWritable({ name, described }: RecordField): ContentFault {
    const parts = this.description.fields.filter((part) => part.compoundFieldName === name && part.name !== name);
    let reason = 'Salesforce sets it, or the user may not edit it. Remove it from the payload';
    if (parts.length > 0) reason = `Give its parts: ${parts.map((part) => part.name).join(', ')}`;
    else if (described.calculated) reason = 'It is a formula. Remove it from the payload';
    else if (described.createable) reason = 'It can be set only when the record is created';
    return new ContentFault(`${name} cannot be written. ${reason}.`, 'INVALID_FIELD_FOR_INSERT_UPDATE', name);
  }

  private externalIdNamed(name: string): RecordField {
    const ids = this.description.fields.filter((field) => (field.externalId || field.idLookup) && field.name !== 'Id');
    const found = ids.find((field) => field.name.toLowerCase() === name.toLowerCase());
    if (found) return this.fields.get(name.toLowerCase())!;
    const advice = ids.length > 0 ? `It has: ${ids.map((field) => field.name).join(', ')}.` : 'Add one in Setup.';
    throw settingFault(`${name} is not an external id of ${this.name}. ${advice}`, 'INVALID_FIELD');
  }
}

function valueOf(field: RecordField, given: unknown): FieldValue | null | ContentFault {
  if (given !== null) return field.read(given);
  return field.described.type === 'boolean' ? false : null;
}
