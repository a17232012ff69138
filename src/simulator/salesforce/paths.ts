/** Field names that lead through lookups, such as `Account.Owner.Email`. */
import { ApiError } from './api-error.js';
import type { Catalogue } from './catalogue.js';
import { relationshipOf, type Column, type Definition, type Reading, type Values } from './definition.js';
import type { Table } from './table.js';

export interface Parent {
  /** Spelt as in the org. */
  readonly relationship: string;
  readonly column: Column;
  readonly table: Table;
  /** The parent of a row, as queries see it. */
  of(values: Values): Values | undefined;
}

export function parentNamed(catalogue: Catalogue, definition: Definition, name: string): Parent {
  const column = definition.columns.find((each) => relationshipOf(each)?.toLowerCase() === name.toLowerCase());
  const table = column && catalogue.find(column.referenceTo!);
  if (!table) throw new ApiError('INVALID_FIELD', `Didn't understand relationship '${name}' in field path.`);
  const of = (values: Values): Values | undefined => {
    const parent = table.visible(table.indexOf(String(values[column.name])));
    return parent?.IsDeleted ? undefined : parent;
  };
  return { relationship: relationshipOf(column)!, column, table, of };
}

export function readingOf(catalogue: Catalogue, definition: Definition, path: string): Reading {
  const [name = '', ...rest] = path.split('.');
  if (rest.length === 0) return definition.reading(name);
  const parent = parentNamed(catalogue, definition, name);
  const { column, read } = readingOf(catalogue, parent.table.definition, rest.join('.'));
  return { column, read: (values) => read(parent.of(values) ?? {}) };
}
