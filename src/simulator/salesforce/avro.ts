/** Schemas and the binary form of events, for the Pub/Sub API. */
import { Type, types, type Schema as AvroSchema } from 'avsc';
import { compoundTypes, isCompound, simpleTypes } from './definition.js';
import type { Column, Definition, Field, Value, Values } from './definition.js';
import type { ChangeEvent, PlatformEvent } from './events.js';

export interface Schema {
  readonly id: string;
  readonly json: Record<string, unknown>;
  readonly type: Type;
  readonly definition: Definition;
  /** Each top-level field's place, which is its bit. */
  readonly places: ReadonlyMap<string, number>;
}

const wideLong = types.LongType.__with({
  fromBuffer: (buffer: Buffer) => Number(buffer.readBigInt64LE()),
  toBuffer: (value: number | string) => {
    const buffer = Buffer.allocUnsafe(8);
    buffer.writeBigInt64LE(BigInt(value));
    return buffer;
  },
  fromJSON: Number,
  toJSON: Number,
  isValid: (value: unknown) => typeof value === 'number' || typeof value === 'string',
  compare: (a: number, b: number) => Math.sign(a - b),
});

const strings = { type: 'array', items: 'string' };
const operations = ['CREATE', 'UPDATE', 'DELETE', 'UNDELETE'];
const changeTypes = [...operations, ...operations.map((name) => `GAP_${name}`), 'GAP_OVERFLOW', 'SNAPSHOT'];
const headerFields = Object.entries({
  entityName: 'string',
  recordIds: strings,
  changeType: { type: 'enum', name: 'ChangeType', symbols: changeTypes },
  changeOrigin: 'string',
  transactionKey: 'string',
  sequenceNumber: 'int',
  commitTimestamp: 'long',
  commitNumber: 'long',
  commitUser: 'string',
  nulledFields: strings,
  diffFields: strings,
  changedFields: strings,
}).map(([name, type]) => ({ name, type }));
const headerField = {
  name: 'ChangeEventHeader',
  type: { type: 'record', name: 'ChangeEventHeader', fields: headerFields },
  doc: 'Data:ComplexValueType',
};

function fieldSchema(field: Field, place: number, isEvent: boolean, namedRecords: Set<string>): object {
  const { name, type } = field;
  if (field.list) return { name: field.list, type: ['null', strings], default: null };
  const fieldId = name.endsWith('__c') ? `:00Nxx${String(place).padStart(10, '0')}` : '';
  if (isCompound(type)) {
    const { record, parts } = compoundTypes[type];
    const fields = Object.entries(parts).map(([part, partType]) => ({
      name: part,
      type: ['null', simpleTypes[partType].avro],
      default: null,
    }));
    const branch = namedRecords.has(record) ? record : { type: 'record', name: record, fields };
    namedRecords.add(record);
    const branches = type === 'switchableName' ? ['null', 'string', branch] : ['null', branch];
    return { name, type: branches, doc: `Data:${record}${fieldId}`, default: null };
  }
  const { avro } = simpleTypes[type];
  const doc = name === 'CreatedDate' ? 'CreatedDate:DateTime' : simpleTypes[type].doc + fieldId;
  if (isEvent && name === 'CreatedDate') return { name, type: avro, doc };
  if (isEvent && name === 'CreatedById') return { name, type: avro, doc: 'CreatedBy:EntityId' };
  if (isEvent && type === 'boolean') return { name, type: avro, doc, default: false };
  return { name, type: ['null', avro], doc, default: null };
}

function buildSchema(definition: Definition): Schema {
  const isEvent = definition.kind === 'event';
  const sent = definition.fields.filter(
    (field, _place, all) => !field.queryOnly && (!field.list || field === all.find(({ list }) => list === field.list)),
  );
  const namedRecords = new Set<string>();
  const fields = sent.map((field, place) => fieldSchema(field, place, isEvent, namedRecords));
  const json = {
    type: 'record',
    name: isEvent ? definition.name : definition.changeEventName,
    namespace: 'com.sforce.eventbus',
    fields: isEvent ? fields : [headerField, ...fields],
  };
  const type = Type.forSchema(json as AvroSchema, { registry: isEvent ? {} : { long: wideLong } });
  const places = new Map(sent.map(({ name, list }, place) => [list ?? name, place + 1]));
  return { id: type.fingerprint('md5').toString('base64url'), json, type, definition, places };
}

/** Every schema that the org has named to a client. */
export class Schemas {
  private readonly byDefinition = new WeakMap<Definition, Schema>();
  private readonly byId = new Map<string, Schema>();

  of(definition: Definition): Schema {
    let schema = this.byDefinition.get(definition);
    if (!schema) {
      schema = buildSchema(definition);
      this.byDefinition.set(definition, schema);
      this.byId.set(schema.id, schema);
    }
    return schema;
  }

  find(id: string): Schema | undefined {
    return this.byId.get(id);
  }
}

function toAvro({ type }: Column, value: Value): Value {
  if (typeof value === 'string' && simpleTypes[type].avro === 'double') return Number(value);
  if (typeof value !== 'string' || simpleTypes[type].avro !== 'long') return value;
  return Date.parse(type === 'time' ? `1970-01-01T${value}` : value);
}

/** Puts the parts of compound fields under their parents. A parent whose parts are all left out is absent. */
export function nested(
  definition: Definition,
  fields: Values,
  convert: (column: Column, value: Value) => unknown,
): Record<string, unknown> {
  const record: Record<string, unknown> = {};
  for (const name in fields) {
    const column = definition.findColumn(name);
    const value = column && convert(column, fields[name] ?? null);
    if (!column || value === undefined) continue;
    if (column.list) {
      const names = (record[column.list] ??= []) as string[];
      if (value) names.push(column.name.slice(column.list.length));
    } else if (!column.compound) record[column.name] = value;
    else ((record[column.compound.field.name] ??= {}) as Record<string, unknown>)[column.compound.part] = value;
  }
  return record;
}

function hex(bits: bigint): string {
  const digits = bits.toString(16).toUpperCase();
  return `0x${digits.length % 2 ? '0' : ''}${digits}`;
}

function bitmaps({ definition, places }: Schema, names: readonly string[]): string[] {
  let top = 0n;
  const byParent = new Map<number, bigint>();
  for (const name of names) {
    const column = definition.findColumn(name);
    const place = column && places.get(column.compound?.field.name ?? column.list ?? column.name);
    if (!column || place === undefined) continue;
    if (column.compound) {
      const { parts } = compoundTypes[column.compound.field.type as keyof typeof compoundTypes];
      const bit = 1n << BigInt(Object.keys(parts).indexOf(column.compound.part));
      byParent.set(place, (byParent.get(place) ?? 0n) | bit);
    } else {
      top |= 1n << BigInt(place);
    }
  }
  const compounds = [...byParent].map(([place, bits]) => `${place}-${hex(bits)}`);
  return top ? [hex(top), ...compounds] : compounds;
}

export function encodeEvent(schema: Schema, event: PlatformEvent | ChangeEvent): Buffer {
  const record = nested(schema.definition, event.fields, (column, value) => toAvro(column, value) ?? undefined);
  if (event.kind === 'change') {
    const nulled = event.changedFields.filter((name) => event.fields[name] === null);
    record.ChangeEventHeader = {
      ...event,
      entityName: event.definition.name,
      nulledFields: bitmaps(schema, nulled),
      diffFields: bitmaps(schema, event.diffFields),
      changedFields: bitmaps(schema, event.changedFields),
    };
  }
  return schema.type.toBuffer(record);
}

/** The fields of a published platform event, or undefined if the bytes do not fit the schema. */
export function decodeEvent({ type, definition }: Schema, bytes: Buffer): Values | undefined {
  try {
    const record = type.fromBuffer(bytes) as Values;
    const fields: Values = {};
    for (const column of definition.columns) {
      const value = record[column.name];
      const isTime = typeof value === 'number' && simpleTypes[column.type].avro === 'long';
      fields[column.name] = isTime ? new Date(value).toISOString().slice(0, column.type === 'date' ? 10 : 24) : value;
    }
    return fields;
  } catch {
    return undefined;
  }
}
