/** Pub/Sub events: Avro binary, decoded by a plan that is built once per schema. Importing this file loads avsc. */
import type { WireEvent } from '../streaming/transport.js';
import { Cursor, readerOf, type Reader } from './avro-reader.js';
import { readBitmaps, type NamedFields } from './bitmaps.js';
import { branchesOf, layoutOf, type FieldLayout, type Layout } from './layout.js';
import { temporalFormats } from './temporal.js';
import {
  ChangeEvent,
  PlainEvent,
  type ChangeHeader,
  type Envelope,
  type FieldList,
  type Fields,
} from './wire-events.js';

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
  return (envelope, bytes) => {
    const cursor = new Cursor(bytes);
    const payload: Fields = {};
    let nested = false;
    for (const { name, read } of fields) {
      const value = read(cursor);
      if (typeof value === 'object' && value !== null) nested = true;
      payload[name] = value;
    }
    cursor.end();
    const createdDate = typeof payload.CreatedDate === 'string' ? payload.CreatedDate : undefined;
    return new PlainEvent(envelope, { payload, nested, createdDate, eventName: layout.name });
  };
}

function changeDecoder(layout: Layout): AvroDecoder {
  const readHeader = readerOf(layout.fields[0]!.type);
  const plan = layout.fields.slice(1).map((field) => ({
    name: field.name,
    parts: field.parts,
    hasFlatForm: field.hasFlatForm,
    read: fieldReader(field),
    zeroIsNull: branchesOf(field.type)?.[0]?.typeName === 'null',
  }));
  const fieldsIn = bitmapReader(layout);
  return (envelope, bytes) => {
    const cursor = new Cursor(bytes);
    const header = readHeader(cursor) as AvroHeader;
    const diffs = fieldsIn(header.diffFields).names;
    const nulled = fieldsIn(header.nulledFields);
    const fields: FieldList = [];
    let hasUnflattened = nulled.unflattened.length > 0;
    // Untouched fields are null in the payload too: only the header tells which were cleared.
    for (const name of nulled.names) if (!nulled.unflattened.includes(name)) fields.push([name, null]);
    for (const field of plan) {
      if (bytes[cursor.position] === 0 && field.zeroIsNull) {
        cursor.position++;
        continue;
      }
      const value = field.read(cursor);
      if (value === null || diffs.includes(field.name)) continue;
      if (typeof value !== 'object') fields.push([field.name, value]);
      else if (field.hasFlatForm) addParts(fields, field.parts, value);
      else hasUnflattened = true;
    }
    cursor.end();
    const changedFields = changedNames(fieldsIn(header.changedFields), fields);
    return new ChangeEvent(envelope, { header, fields, changedFields, hasDiff: diffs.length > 0, hasUnflattened });
  };
}

function addParts(fields: FieldList, names: readonly string[], compound: object): void {
  const values: unknown[] = Object.values(compound);
  names.forEach((name, index) => {
    if (values[index] !== null) fields.push([name, values[index]]);
  });
}

/** Of a compound field that is named whole, those parts changed that the event carries. */
function changedNames({ names, wholeCompounds }: NamedFields, fields: FieldList): readonly string[] {
  if (wholeCompounds.length === 0) return names;
  const candidates = wholeCompounds.flatMap((compound) => [compound.name, ...compound.parts]);
  const others = names.filter((name) => !candidates.includes(name));
  return [...others, ...candidates.filter((name) => fields.some(([given]) => given === name))].sort();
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

const noFields: NamedFields = { names: [], wholeCompounds: [], unflattened: [] };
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
