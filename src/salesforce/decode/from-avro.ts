/** Pub/Sub events: Avro binary, decoded by a plan that is built once per schema. Importing this file loads avsc. */
import type { WireEvent } from '../streaming/transport.js';
import { Cursor, readerOf, repeatingText, type Reader } from './avro-reader.js';
import { readBitmaps, type NamedFields } from './bitmaps.js';
import { branchesOf, isRecord, layoutOf, type FieldLayout, type Layout } from './layout.js';
import { RowBuilder } from './row.js';
import { temporalFormats } from './temporal.js';
import { ChangeEvent, PlainEvent, type ChangeHeader, type Envelope, type Fields } from './wire-events.js';

/** Throws, with the reason, if the payload does not fit the schema. */
export type AvroDecoder = (envelope: Envelope, payload: Buffer) => WireEvent;

interface AvroHeader extends ChangeHeader {
  readonly nulledFields: readonly string[];
  readonly diffFields: readonly string[];
  readonly changedFields: readonly string[];
}

export function avroDecoderOf(schema: unknown): AvroDecoder {
  const layout = layoutOf(schema);
  return layout.fields[0]?.name === 'ChangeEventHeader' ? changeDecoder(layout) : platformEventDecoder(layout);
}

function platformEventDecoder(layout: Layout): AvroDecoder {
  const fields = layout.fields.map((field) => ({ name: field.name, read: fieldReader(field) }));
  // Copying a whole template keeps even a wide event in V8's fast form, which adding its fields one by one does not.
  const template: Fields = Object.fromEntries(fields.map(({ name }) => [name, null]));
  return (envelope, bytes) => {
    const cursor = new Cursor(bytes);
    const payload = { ...template };
    let nested = false;
    for (const { name, read } of fields) {
      const value = read(cursor);
      if (value === null) continue;
      if (typeof value === 'object') nested = true;
      payload[name] = value;
    }
    cursor.end();
    const createdDate = typeof payload.CreatedDate === 'string' ? payload.CreatedDate : undefined;
    return new PlainEvent(envelope, { payload, nested, createdDate, eventName: layout.name });
  };
}

function changeDecoder(layout: Layout): AvroDecoder {
  const readHeader = headerReader(layout.fields[0]!);
  const plan = layout.fields.slice(1).map((field) => ({
    name: field.name,
    parts: field.parts,
    read: fieldReader(field),
    zeroIsNull: branchesOf(field.type)?.[0]?.typeName === 'null',
  }));
  const fieldsIn = bitmapReader(layout);
  return (envelope, bytes) => {
    const cursor = new Cursor(bytes);
    const header = readHeader(cursor);
    const diffs = fieldsIn(header.diffFields).names;
    const fields = new RowBuilder();
    // Untouched fields are null in the payload too: only the header tells which were cleared.
    for (const name of fieldsIn(header.nulledFields).names) fields.add(name, null);
    for (const field of plan) {
      if (bytes[cursor.position] === 0 && field.zeroIsNull) {
        cursor.position++;
        continue;
      }
      const value = field.read(cursor);
      if (value === null || diffs.includes(field.name)) continue;
      if (typeof value === 'object') addParts(fields, field.parts, value);
      else fields.add(field.name, value);
    }
    cursor.end();
    const changedFields = changedNames(fieldsIn(header.changedFields), fields);
    return new ChangeEvent(envelope, { header, row: fields.build(), changedFields, hasDiff: diffs.length > 0 });
  };
}

const usualHeader =
  'entityName:string recordIds:array changeType:enum changeOrigin:string transactionKey:string sequenceNumber:int ' +
  'commitTimestamp:long commitNumber:long commitUser:string nulledFields:array diffFields:array changedFields:array';

/** The header is most of a change event, and reading its usual form directly is much faster than reading any record. */
function headerReader({ type }: FieldLayout): (cursor: Cursor) => AvroHeader {
  const fields = isRecord(type) ? type.fields : [];
  if (fields.map((field) => `${field.name}:${field.type.typeName}`).join(' ') !== usualHeader) {
    return readerOf(type) as (cursor: Cursor) => AvroHeader;
  }
  const readChangeType = readerOf(fields[2]!.type);
  const readString = (cursor: Cursor): string => cursor.string();
  const [entityName, changeOrigin, commitUser] = [repeatingText(), repeatingText(), repeatingText()];
  const [nulled, diffs, changed] = [repeatingText(), repeatingText(), repeatingText()];
  return (cursor) => ({
    entityName: entityName(cursor),
    recordIds: cursor.list(readString),
    changeType: readChangeType(cursor) as string,
    changeOrigin: changeOrigin(cursor),
    transactionKey: cursor.string(),
    sequenceNumber: cursor.int(),
    commitTimestamp: Number(cursor.long()),
    commitNumber: cursor.long(),
    commitUser: commitUser(cursor),
    nulledFields: cursor.list(nulled),
    diffFields: cursor.list(diffs),
    changedFields: cursor.list(changed),
  });
}

function addParts(fields: RowBuilder, names: readonly string[], compound: object): void {
  const values: unknown[] = Object.values(compound);
  names.forEach((name, index) => {
    if (values[index] !== null) fields.add(name, values[index]);
  });
}

/** Of a compound field that is named whole, those parts changed that the event carries. */
function changedNames({ names, wholeCompounds }: NamedFields, fields: RowBuilder): readonly string[] {
  if (wholeCompounds.length === 0) return names;
  const candidates = wholeCompounds.flatMap((compound) => [compound.name, ...compound.parts]);
  const others = names.filter((name) => !candidates.includes(name));
  return [...others, ...candidates.filter((name) => fields.names.includes(name))].sort();
}

function fieldReader({ type, temporal }: FieldLayout): Reader {
  const read = readerOf(type);
  if (!temporal) return read;
  const format = temporalFormats[temporal];
  return (cursor) => {
    const value = read(cursor);
    return typeof value === 'number' ? format(value) : value;
  };
}

const noFields: NamedFields = { names: [], wholeCompounds: [] };
const mostBitmaps = 256;

/** Remembers its answers, since a stream repeats the same few kinds of edit. */
function bitmapReader(layout: Layout): (bitmaps: readonly string[]) => NamedFields {
  const known = new Map<string, NamedFields>();
  return (bitmaps) => {
    if (bitmaps.length === 0) return noFields;
    const key = bitmaps.length === 1 ? bitmaps[0]! : bitmaps.join();
    let named = known.get(key);
    if (!named) {
      if (known.size === mostBitmaps) known.clear();
      named = readBitmaps(bitmaps, layout.fields);
      known.set(key, named);
    }
    return named;
  };
}
