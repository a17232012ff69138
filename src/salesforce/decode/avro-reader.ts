/**
 * Reads Avro binary for the types that avsc has parsed. Its own reader does not suit events: it refuses a 19-digit
 * long, builds all of a change event's hundreds of null fields, and trusts a list's length, so that a few damaged
 * bytes can use up the memory of the process.
 */
import type { Type, types } from 'avsc';
import { branchesOf, isRecord } from './layout.js';

export class Cursor {
  position = 0;

  constructor(readonly bytes: Buffer) {}

  /** Steps over `length` bytes, and returns where they start. */
  take(length: number): number {
    const start = this.position;
    if (length < 0 || start + length > this.bytes.length) throw new Error('the payload ends too early');
    this.position = start + length;
    return start;
  }

  /** Decimal text where a number would not be exact. */
  long(): number | string {
    const start = this.position;
    let zigzag = 0;
    for (let scale = 1; scale < 2 ** 70; scale *= 128) {
      const byte = this.bytes[this.take(1)]!;
      zigzag += (byte & 0x7f) * scale;
      if (byte > 0x7f) continue;
      if (zigzag > Number.MAX_SAFE_INTEGER) return this.wideLong(start);
      return this.bytes[start]! & 1 ? -(zigzag + 1) / 2 : zigzag / 2;
    }
    throw new Error('a number in the payload has no end');
  }

  private wideLong(start: number): number | string {
    let low = 0;
    let high = 0;
    for (let at = start + 4; at >= start; at--) low = low * 128 + (this.bytes[at]! & 0x7f);
    for (let at = this.position - 1; at > start + 4; at--) high = high * 128 + (this.bytes[at]! & 0x7f);
    const half = (BigInt(high) << 34n) + BigInt(Math.floor(low / 2));
    const value = this.bytes[start]! & 1 ? ~half : half;
    return high < 2 ** 19 ? Number(value) : value.toString();
  }

  /** A length, count or index, which nearly always fits one byte. */
  int(): number {
    const byte = this.bytes[this.position];
    if (byte === undefined || (byte & 0x81) !== 0) return Number(this.long());
    this.position++;
    return byte >> 1;
  }

  string(): string {
    const start = this.take(this.int());
    return this.bytes.toString('utf8', start, this.position);
  }

  choose<T>(choices: readonly T[]): T {
    const choice = choices[this.int()];
    if (choice === undefined) throw new Error('the payload does not match its schema');
    return choice;
  }

  list<T>(readItem: (cursor: Cursor) => T): T[] {
    const items: T[] = [];
    for (let count = this.int(); count !== 0; count = this.int()) {
      // A negative count is followed by the block's size in bytes.
      if (count < 0) this.int();
      if (Math.abs(count) > this.bytes.length - this.position) throw new Error('the payload ends too early');
      for (let left = Math.abs(count); left > 0; left--) items.push(readItem(this));
    }
    return items;
  }

  end(): void {
    if (this.position !== this.bytes.length) throw new Error('the payload is longer than its schema allows');
  }
}

export type Reader = (cursor: Cursor) => unknown;

const primitives: Record<string, Reader> = {
  null: () => null,
  boolean: (cursor) => cursor.bytes[cursor.take(1)] !== 0,
  int: (cursor) => cursor.int(),
  long: (cursor) => cursor.long(),
  float: (cursor) => finite(cursor.bytes.readFloatLE(cursor.take(4))),
  double: (cursor) => finite(cursor.bytes.readDoubleLE(cursor.take(8))),
  string: (cursor) => cursor.string(),
  bytes: (cursor) => cursor.bytes.toString('base64', cursor.take(cursor.int()), cursor.position),
};

/** JSON would turn NaN and Infinity into null, which means "cleared". */
function finite(value: number): number | string {
  return Number.isFinite(value) ? value : String(value);
}

/** Gives plain values that survive `JSON.stringify`. */
export function readerOf(type: Type): Reader {
  const branches = branchesOf(type)?.map(readerOf);
  if (branches) return (cursor) => cursor.choose(branches)(cursor);
  if (isRecord(type)) return recordReader(type);
  if (type.typeName === 'enum') {
    const { symbols } = type as types.EnumType;
    return (cursor) => cursor.choose(symbols);
  }
  if (type.typeName === 'array') {
    const readItem = readerOf((type as types.ArrayType).itemsType);
    return (cursor) => cursor.list(readItem);
  }
  if (type.typeName === 'map') {
    const readValue = readerOf((type as types.MapType).valuesType as Type);
    return (cursor) => Object.fromEntries(cursor.list(() => [cursor.string(), readValue(cursor)] as const));
  }
  const primitive = primitives[type.typeName];
  if (!primitive) throw new Error(`its schema uses the Avro type ${type.typeName}, which is not supported`);
  return primitive;
}

function recordReader(type: types.RecordType): Reader {
  const fields = type.fields.map((field) => ({ name: field.name, read: readerOf(field.type) }));
  return (cursor) => {
    const record: Record<string, unknown> = {};
    for (const { name, read } of fields) record[name] = read(cursor);
    return record;
  };
}
