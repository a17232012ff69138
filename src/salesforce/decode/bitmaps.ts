/** The `changedFields`, `nulledFields` and `diffFields` of a Pub/Sub change event, which name fields by position. */
import type { FieldLayout } from './layout.js';

export interface NamedFields {
  /** Flat and sorted. A compound field that is named whole counts as cleared: see `FieldLayout.cleared`. */
  readonly names: readonly string[];
  /** The compound fields that are named whole, not by their parts. */
  readonly wholeCompounds: readonly FieldLayout[];
  /** The fields that have no flat form. They are in `names` under their own. */
  readonly unflattened: readonly string[];
}

/** Each entry is `0x<hex>` for the event's own fields, or `<position>-0x<hex>` for the parts of one compound field. */
export function readBitmaps(bitmaps: readonly string[], fields: readonly FieldLayout[]): NamedFields {
  const whole = new Set<FieldLayout>();
  const names = new Set<string>();
  const byParts = new Set<FieldLayout>();
  for (const bitmap of bitmaps) {
    const [, position, hex] = /^(?:(\d+)-)?0x([\da-f]*)$/i.exec(bitmap) ?? [];
    if (hex === undefined) throw new Error('a field bitmap is malformed');
    if (position === undefined) {
      for (const bit of setBits(hex)) whole.add(named(fields, bit));
    } else {
      const compound = named(fields, Number(position));
      (compound.hasFlatForm ? byParts : whole).add(compound);
      if (compound.hasFlatForm) for (const bit of setBits(hex)) names.add(named(compound.parts, bit));
    }
  }
  const wholeFields = [...whole].filter((field) => !byParts.has(field));
  for (const field of wholeFields) for (const name of field.cleared) names.add(name);
  return {
    names: [...names].sort(),
    wholeCompounds: wholeFields.filter((field) => field.parts.length > 0),
    unflattened: wholeFields.filter((field) => !field.hasFlatForm).map((field) => field.name),
  };
}

function* setBits(hex: string): Generator<number> {
  for (let place = 0; place < hex.length; place++) {
    const digit = parseInt(hex[hex.length - 1 - place]!, 16);
    for (let bit = 0; digit >> bit !== 0; bit++) if ((digit >> bit) & 1) yield place * 4 + bit;
  }
}

function named<T>(list: readonly T[], position: number): T {
  const item = list[position];
  if (item === undefined) throw new Error('a field bitmap names a field that the schema does not have');
  return item;
}
