import type { World } from '../world.js';
import { ApiError } from './api-error.js';
import { search } from './bus.js';
import type { Catalogue } from './catalogue.js';
import { comparable, compile } from './conditions.js';
import type { Column, Definition, Reading, Value, Values } from './definition.js';
import { parentNamed, readingOf } from './paths.js';
import { malformed, parseQuery, type Query } from './soql.js';
import type { Table } from './table.js';
import { jsonValue } from './values.js';

const mostOpenCursors = 100;

function restValue(column: Column, value: Value = null): Value {
  return column.type === 'datetime' && typeof value === 'string'
    ? `${value.slice(0, -1)}+0000`
    : jsonValue(column, value);
}

/** Change events ignore sharing, but without "Query All Files" a query finds only the user's own files. */
function sharingOf(catalogue: Catalogue, { name }: Definition): (values: Values) => boolean {
  const access = /^Content(Version|Document)$/.test(name) && catalogue.table('UserPermissionAccess').visible(0);
  if (!access || access.PermissionsQueryAllFiles) return () => true;
  return ({ OwnerId, CreatedById }) => (OwnerId ?? CreatedById) === CreatedById;
}

function compoundReader(definition: Definition, name: string): [string, (values: Values) => unknown] {
  const parts = definition.columns.filter(({ compound }) => compound?.field.name.toLowerCase() === name.toLowerCase());
  if (parts.length === 0) {
    throw new ApiError('INVALID_FIELD', `No such column '${name}' on entity '${definition.name}'.`);
  }
  const read = (values: Values): unknown => {
    const entries = parts.map((part) => [
      part.compound!.part.replace(/^./, (letter) => letter.toLowerCase()),
      values[part.name] ?? null,
    ]);
    return entries.some(([, value]) => value !== null) ? Object.fromEntries(entries) : null;
  };
  return [parts[0]!.compound!.field.name, read];
}

/** Gives rows the form that the REST API does. `base` is the API's path, with its version. */
export function projection(
  catalogue: Catalogue,
  definition: Definition,
  names: string[] | undefined,
  base: string,
): (row: Values) => object {
  const own: string[] = [];
  const ofParents = new Map<string, string[]>();
  for (const path of names ?? definition.columns.map(({ name }) => name)) {
    const [name = '', ...rest] = path.split('.');
    if (rest.length === 0) own.push(name);
    else ofParents.set(name.toLowerCase(), [...(ofParents.get(name.toLowerCase()) ?? []), rest.join('.')]);
  }
  const readers = own.map((name): readonly [string, (values: Values) => unknown] => {
    const column = definition.findColumn(name);
    if (!column) return compoundReader(definition, name);
    return [column.name, (values: Values) => restValue(column, values[column.name])];
  });
  for (const [name, paths] of ofParents) {
    const parent = parentNamed(catalogue, definition, name);
    const project = projection(catalogue, parent.table.definition, paths, base);
    const read = (values: Values): unknown => {
      const row = parent.of(values);
      return row ? project(row) : null;
    };
    readers.push([parent.relationship, read]);
  }
  if (new Set(readers.map(([name]) => name)).size < readers.length) throw malformed('duplicate field selected');
  return (values) => {
    const url = `${base}/sobjects/${definition.name}/${values.Id}`;
    const record: Record<string, unknown> = { attributes: { type: definition.name, url } };
    for (const [name, read] of readers) record[name] = read(values);
    return record;
  };
}

/** The rows worth testing, in id order. Conditions on `Id` narrow them, so that paging by id costs only its page. */
function* candidates(table: Table, { where }: Query): Iterable<number> {
  let first = 0;
  for (const part of where?.operator === 'AND' ? where.operands : where ? [where] : []) {
    if (!('field' in part) || part.field.toLowerCase() !== 'id') continue;
    const ids = part.literals.map(({ text }) => text);
    if (part.operator === '=' || part.operator === 'IN') {
      return yield* [...new Set(ids.map((id) => table.indexOf(id)))].sort((a, b) => a - b);
    }
    if (part.operator.startsWith('>')) first = search(first, table.size, (index) => table.idAt(index) >= ids[0]!);
  }
  for (let index = first; index < table.size; index++) yield index;
}

function matchingRows(catalogue: Catalogue, table: Table, query: Query, withDeleted: boolean): number[] {
  const reading = (path: string): Reading => readingOf(catalogue, table.definition, path);
  const matches = compile(query.where, { reading });
  const order = query.order.map(({ field, descending }) => ({ ...reading(field), field, descending }));
  const isInIdOrder = order.length === 0 || (order[0]!.field.toLowerCase() === 'id' && !order[0]!.descending);
  const { offset = 0, limit = Infinity } = query;
  const isShared = sharingOf(catalogue, table.definition);
  const found: number[] = [];
  for (const index of candidates(table, query)) {
    if (isInIdOrder && found.length >= offset + limit) break;
    const values = table.visible(index);
    if (values && (withDeleted || !(values.IsDeleted || values.IsArchived)) && isShared(values) && matches(values))
      found.push(index);
  }
  for (const { column, read, descending } of isInIdOrder ? [] : order.reverse()) {
    const keys = new Map(found.map((index) => [index, comparable(column, read(table.visible(index)!))]));
    found.sort((a, b) => {
      const [x, y] = [keys.get(a)!, keys.get(b)!] as Value[];
      return x === y ? 0 : x === null ? -1 : y === null ? 1 : x! < y! !== descending ? -1 : 1;
    });
  }
  return found.slice(offset, offset + limit);
}

interface Cursor {
  readonly table: Table;
  readonly rows: number[];
  readonly project: (row: Values) => object;
  readonly pageSize: number;
  readonly path: string;
}

/** Runs queries, and keeps the cursors of those with more pages. */
export class Queries {
  private readonly cursors = new Map<string, Cursor>();
  private opened = 0;

  constructor(
    private readonly world: World,
    private readonly catalogue: Catalogue,
  ) {}

  run(soql: string, options: { base: string; withDeleted: boolean; tooling: boolean; batchSize?: number }): object {
    const query = parseQuery(soql);
    const table = this.catalogue.table(query.object);
    const { definition } = table;
    if (definition.kind === 'event' || (definition.kind === 'tooling') !== options.tooling) {
      throw new ApiError('INVALID_TYPE', `sObject type '${query.object}' is not supported.`);
    }
    const rows = matchingRows(this.catalogue, table, query, options.withDeleted);
    if (query.select[0] === 'COUNT()') return { totalSize: rows.length, done: true, records: [] };

    const project = projection(this.catalogue, definition, query.select, options.base);
    const longTexts = query.select.filter((name) => definition.findColumn(name)?.type === 'longtext');
    const askedSize = longTexts.length > 1 ? 200 : Math.max(200, options.batchSize ?? Infinity);
    const pageSize = Math.min(askedSize, this.world.behaviour.queryPageSize);
    const name = `01gxx${String(++this.opened).padStart(10, '0')}AAA`;
    const cursor = { table, rows, project, pageSize, path: `${options.base}/query/${name}` };
    if (rows.length > pageSize) this.cursors.set(name, cursor);
    if (this.cursors.size > mostOpenCursors) this.cursors.delete(this.cursors.keys().next().value!);
    return page(cursor, 0);
  }

  more(locator: string): object {
    const [name = '', offset] = locator.split('-');
    const cursor = this.cursors.get(name);
    if (!cursor || !/^\d+$/.test(offset ?? '')) throw new ApiError('INVALID_QUERY_LOCATOR', 'invalid query locator');
    return page(cursor, Number(offset));
  }

  expireCursors(): void {
    this.cursors.clear();
  }
}

function page({ table, rows, project, pageSize, path }: Cursor, offset: number): object {
  const end = offset + pageSize;
  const done = end >= rows.length;
  const records = rows.slice(offset, end).flatMap((index) => {
    const values = table.visible(index);
    return values ? [project(values)] : [];
  });
  return { totalSize: rows.length, done, nextRecordsUrl: done ? undefined : `${path}-${end}`, records };
}
