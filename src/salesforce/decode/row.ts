import type { Fields } from './wire-events.js';

/** The flat fields of a changed record, from which each of its messages gets a payload. No value is an object. */
export class Row {
  declare private readonly values: readonly unknown[];
  declare private readonly shape: Shape;

  /** Where a name repeats, its last value counts. */
  constructor(names: readonly string[], values: readonly unknown[]) {
    this.values = values.slice();
    this.shape = shapeOf(names);
  }

  payload(id: string | undefined): Fields {
    const { names, template } = this.shape;
    const payload: Fields = template ? { ...template } : {};
    payload.Id = id;
    for (let index = 0; index < names.length; index++) payload[names[index]!] = this.values[index];
    return payload;
  }
}

/** Gathers the fields of one row. */
export class RowBuilder {
  readonly names: string[] = [];
  private readonly values: unknown[] = [];

  add(name: string, value: unknown): void {
    // The header names the record, and a merged event has several.
    if (name === 'Id') return;
    this.names.push(name);
    this.values.push(value);
  }

  build(): Row {
    return new Row(this.names, this.values);
  }
}

/**
 * V8 turns an object into a slow dictionary once a dozen fields are added by name, but copies a whole one at almost no
 * cost. So fields that come twice in a row, as in any bulk edit, get a template to copy.
 */
class Shape {
  template: Fields | undefined = undefined;

  constructor(readonly names: readonly string[]) {}
}

let lastShape = new Shape([]);

function shapeOf(names: readonly string[]): Shape {
  if (sameNames(names, lastShape.names))
    lastShape.template ??= Object.fromEntries(['Id', ...names].map((name) => [name, null]));
  else lastShape = new Shape(names.slice());
  return lastShape;
}

export function sameNames(one: readonly string[], other: readonly string[]): boolean {
  return one.length === other.length && one.every((name, index) => name === other[index]);
}
