import { dayMs } from '../clock.js';
import type { World } from '../world.js';
import { keyOf, type Column, type Definition, type Values } from './definition.js';

const recycleBinMs = 15 * dayMs;

/** The three characters that make an id safe to compare without case. */
export function withChecksum(id: string): string {
  const checksum = [0, 5, 10].map((start) =>
    [...id.slice(start, start + 5)].reduce((sum, letter, bit) => (/[A-Z]/.test(letter) ? sum + (1 << bit) : sum), 0),
  );
  return id + checksum.map((sum) => 'ABCDEFGHIJKLMNOPQRSTUVWXYZ012345'[sum]).join('');
}

interface Row {
  readonly values: Values;
  /** Until then, queries see `earlier`. */
  readonly visibleAt: number;
  earlier: Row | undefined;
}

/** One object's records. An id holds its row's index, so id order is row order. */
export class Table {
  size = 0;
  private readonly rows = new Map<number, Row>();
  private readonly seeds: { first: number; count: number; make: (index: number) => Values }[] = [];
  /** Rows by external id or unique value. A column gets its index when it is first searched. */
  private readonly indexes = new Map<Column, Map<string, Set<number>>>();
  private readonly checksum: string;

  constructor(
    public definition: Definition,
    private readonly world: World,
  ) {
    this.checksum = withChecksum(`${definition.keyPrefix}xx0000000000`).slice(15);
  }

  /** A new checkbox has its default in every record at once, with no event and no new stamp. */
  redefine(definition: Definition): void {
    const added = definition.columns.filter(
      ({ name, type }) => type === 'boolean' && !this.definition.findColumn(name),
    );
    this.definition = definition;
    for (const { name, defaultValue = false } of added) {
      for (const newest of this.rows.values()) {
        for (let row: Row | undefined = newest; row; row = row.earlier) row.values[name] = defaultValue;
      }
    }
  }

  idAt(index: number): string {
    return `${this.definition.keyPrefix}xx${String(index + 1).padStart(10, '0')}${this.checksum}`;
  }

  /** -1 for an id that this object does not issue. */
  indexOf(id: string): number {
    const index = Number(id.slice(5, 15)) - 1;
    return (id.length === 15 || id.length === 18) && this.idAt(index).startsWith(id) ? index : -1;
  }

  /** The newest state of a row, unless it has left the recycle bin. */
  current(index: number): Values | undefined {
    return this.unlessPurged(this.rowAt(index));
  }

  /** A row as queries see it. */
  visible(index: number): Values | undefined {
    return this.unlessPurged(this.visibleFrom(this.rowAt(index)));
  }

  /** The id of the newest record that is in the recycle bin, or is not. */
  newest(isDeleted: boolean): string | undefined {
    let index = this.size - 1;
    while (index >= 0 && this.current(index)?.IsDeleted !== isDeleted) index--;
    return index < 0 ? undefined : this.idAt(index);
  }

  live(): Values[] {
    return Array.from({ length: this.size }, (_, index) => this.current(index)).filter(
      (values): values is Values => values !== undefined && !values.IsDeleted,
    );
  }

  /** The records that are not deleted and have this key, as `keyOf` gives it. */
  idsWith(column: Column, key: string): string[] {
    if (!this.indexes.has(column)) {
      this.indexes.set(column, new Map());
      for (let index = 0; index < this.size; index++) this.note(column, index, this.current(index) ?? {});
    }
    return [...(this.indexes.get(column)!.get(key) ?? [])]
      .filter((index) => {
        const values = this.current(index);
        return values && !values.IsDeleted && keyOf(column, values[column.name]) === key;
      })
      .map((index) => this.idAt(index));
  }

  write(index: number, values: Values): void {
    for (const column of this.indexes.keys()) this.note(column, index, values);
    const lagMs = this.definition.kind === 'object' ? this.world.behaviour.queryLagMs : 0;
    const earlier = lagMs ? this.rowAt(index) : undefined;
    // No query can see a state before the one that is visible now.
    const visible = this.visibleFrom(earlier);
    if (visible) visible.earlier = undefined;
    this.rows.set(index, { values, visibleAt: lagMs && this.world.clock.now() + lagMs, earlier });
    this.size = Math.max(this.size, index + 1);
  }

  /** Adds rows that take no memory until they change. `make` must always give the same for an index. */
  seed(count: number, make: (index: number) => Values): void {
    this.seeds.push({ first: this.size, count, make });
    this.size += count;
    this.indexes.clear();
  }

  emptyRecycleBin(): void {
    for (const [index, { values }] of this.rows) {
      if (values.IsDeleted) this.write(index, { IsDeleted: true, SystemModstamp: new Date(0).toISOString() });
    }
  }

  /** Earlier values stay in the index, so `idsWith` checks each row that it finds. */
  private note(column: Column, index: number, values: Values): void {
    const [rows, key] = [this.indexes.get(column)!, keyOf(column, values[column.name])];
    if (key === '') return;
    const known = rows.get(key);
    if (!known) rows.set(key, new Set([index]));
    else known.add(index);
  }

  private visibleFrom(row: Row | undefined): Row | undefined {
    while (row?.visibleAt && row.visibleAt > this.world.clock.now()) row = row.earlier;
    return row;
  }

  private rowAt(index: number): Row | undefined {
    const row = this.rows.get(index);
    if (row) return row;
    const seed = this.seeds.find(({ first, count }) => index >= first && index < first + count);
    return seed && { values: seed.make(index - seed.first), visibleAt: 0, earlier: undefined };
  }

  private unlessPurged(row: Row | undefined): Values | undefined {
    const deletedAt = row?.values.IsDeleted ? Date.parse(row.values.SystemModstamp as string) : Infinity;
    return deletedAt > this.world.clock.now() - recycleBinMs ? row?.values : undefined;
  }
}
