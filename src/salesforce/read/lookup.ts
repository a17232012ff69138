/** Finds the records of many keys with few queries. */
import { ContentFault, SettingError } from '../../core/faults.js';
import { isEmpty } from '../publish/fields.js';
import { copyOf } from '../publish/payload.js';
import { Columns } from '../records/columns.js';
import { RecordField } from '../records/record-field.js';
import type { Row } from '../rest/query.js';
import { literalOf } from './bind.js';
import { fieldAt } from './field-path.js';
import { allRows, lengthInAddress, longestQuery, wholeResult, type Reader, type Result } from './result.js';

export interface LookupSettings {
  object: string;
  /** Empty for all of the object's own fields. */
  fields: readonly string[];
  keyField: string;
}

/** One key, and all who wait for its records. */
interface Wanted {
  readonly key: string;
  readonly literal: string;
  readonly takers: { resolve(result: Result): void; reject(error: unknown): void }[];
}

/** More rows than this are not sorted by key in memory. The keys are asked for in smaller groups. */
const mostSharedRows = 10_000;
const escapedComma = 3;

export class Lookup {
  private constructor(
    private readonly reader: Reader,
    private readonly field: RecordField,
    private readonly keyPath: readonly string[],
    /** The query up to its list of keys. */
    private readonly select: string,
    /** The key is selected to tell whose a row is, and leaves the row if nobody asked for it. */
    private readonly keyIsAsked: boolean,
  ) {}

  /** Rejects with a SettingError if the org has no such object or key field. */
  static async open(reader: Reader, { object, fields, keyField }: LookupSettings): Promise<Lookup> {
    const { org, signal } = reader;
    const description = await org.describe(object, { signal });
    const key = (await fieldAt(org, object, keyField, signal)) ?? (await fieldAt(org, object, keyField, signal, true));
    if (!key) throw new SettingError(`${description.name} has no field ${keyField} that the Salesforce user can see.`);
    const names = fields.length > 0 ? fields : new Columns(description, { kind: 'all' }).names;
    const keyName = key.path.join('.');
    const others = names.filter((name) => name.toLowerCase() !== keyName.toLowerCase());
    const select = `SELECT ${[keyName, ...others].join(',')} FROM ${description.name} WHERE ${keyName} IN `;
    if (lengthInAddress(select) > longestQuery * 0.9) {
      throw new SettingError(`${names.length} fields of ${description.name} are too many for one query. Choose fewer.`);
    }
    const root = key.path[0]!.toLowerCase();
    const keyIsAsked = names.some((name) => name.split('.')[0]!.toLowerCase() === root);
    return new Lookup(reader, new RecordField(key.described, 'compare'), key.path, select, keyIsAsked);
  }

  /** A result for each key. An empty key finds nothing, and one that does not suit the field fails alone. */
  find(keys: readonly unknown[]): Promise<Result>[] {
    const wanted = new Map<string, Wanted>();
    const results = keys.map((given): Promise<Result> => {
      if (isEmpty(given)) return Promise.resolve(wholeResult([]));
      const value = this.field.read(copyOf(given));
      if (value instanceof ContentFault) return Promise.reject(value);
      const key = this.field.keyOf(value);
      if (!wanted.has(key)) wanted.set(key, { key, literal: literalOf(value, this.field.isQuoted), takers: [] });
      return new Promise((resolve, reject) => wanted.get(key)!.takers.push({ resolve, reject }));
    });
    for (const group of this.groupsOf(wanted.values())) void this.answer(group);
    return results;
  }

  private groupsOf(all: Iterable<Wanted>): Wanted[][] {
    const room = longestQuery - lengthInAddress(`${this.select}()`);
    const groups: Wanted[][] = [];
    let length = Infinity;
    for (const wanted of all) {
      const more = lengthInAddress(wanted.literal) + escapedComma;
      if (length + more > room) {
        groups.push([]);
        length = 0;
      }
      groups.at(-1)!.push(wanted);
      length += more;
    }
    return groups;
  }

  /** A group that cannot be answered as one is halved, down to single keys, whose rows need no sorting. */
  private async answer(group: readonly Wanted[]): Promise<void> {
    try {
      const result = await this.reader.query(`${this.select}(${group.map(({ literal }) => literal).join(',')})`);
      if (group.length === 1) return this.give(group[0]!, result);
      const sorted = result.total <= mostSharedRows && this.byKey(group, await allRows(result));
      if (sorted) return group.forEach((wanted) => this.give(wanted, wholeResult(sorted.get(wanted.key)!)));
    } catch (error) {
      if (group.length === 1 || !(error instanceof ContentFault)) {
        return group.forEach(({ takers }) => takers.forEach((taker) => taker.reject(error)));
      }
    }
    const half = Math.ceil(group.length / 2);
    await this.answer(group.slice(0, half));
    await this.answer(group.slice(half));
  }

  /** Undefined if Salesforce took a key for equal to a value that is spelt otherwise. */
  private byKey(group: readonly Wanted[], rows: readonly Row[]): Map<string, Row[]> | undefined {
    const sorted = new Map(group.map(({ key }) => [key, [] as Row[]]));
    for (const row of rows) {
      const value = this.keyPath.reduce<unknown>((parent, name) => (parent as Row | null)?.[name], row);
      const same = sorted.get(this.field.keyOf(value));
      if (!same) return undefined;
      same.push(row);
    }
    return sorted;
  }

  private give({ takers }: Wanted, result: Result): void {
    takers.forEach((taker, index) => taker.resolve(this.copy(result, index > 0)));
  }

  /** Each message gets rows of its own, since a flow may change them. */
  private copy({ total, rows, next }: Result, isShared: boolean): Result {
    const own = isShared ? structuredClone(rows) : rows;
    if (!this.keyIsAsked) for (const row of own) delete row[this.keyPath[0]!];
    return { total, rows: own, next: next && (async () => this.copy(await next(), false)) };
  }
}
