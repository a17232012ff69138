/** Writes the changes of one table in at most three statements. Values travel only as parameters. */
import type { RowChange, Value } from './change.js';
import { quoted } from './names.js';
import type { Query } from './schema.js';
import type { Column, Table } from './table.js';

/** The id, whether the row is whole, and then a value for each column. A hole is a field that did not change. */
type Row = [string, boolean, ...(Value | undefined)[]];
const firstValue = 2;

interface Merged {
  columns: Column[];
  rows: Row[];
  /** Deleted before `rows` are written, so that a record that is back starts afresh. */
  removed: string[];
  /** Flagged after `rows` are written, so that each keeps its last values. */
  flagged: string[];
}

/** Every field of `changes` must have its column. */
export async function writeRows(query: Query, table: Table, changes: readonly RowChange[]): Promise<void> {
  const { columns, rows, removed, flagged } = merge(table, changes);
  // Naming our own column fails the statement if somebody else's table has taken this name meanwhile.
  const ofIds = 'WHERE id = ANY($1) RETURNING _loaded_at IS NULL';
  if (removed.length > 0) await query(`DELETE FROM ${table.sql} ${ofIds}`, [removed]);
  if (rows.length > 0) await upsert(query, table, columns, rows);
  if (flagged.length > 0) await query(`UPDATE ${table.sql} SET isdeleted = true ${ofIds}`, [flagged]);
}

/** One statement cannot change a row twice, so each record's changes become one. */
function merge(table: Table, changes: readonly RowChange[]): Merged {
  const places = new Map<Column, number>();
  const rows = new Map<string, Row>();
  const removed = new Set<string>();
  const flagged = new Set<string>();
  for (const { id, fields, isWhole } of changes) {
    if (!fields) {
      (table.record.marks ? flagged : removed).add(id);
      if (!table.record.marks) rows.delete(id);
      continue;
    }
    flagged.delete(id);
    let row = rows.get(id);
    if (!row) rows.set(id, (row = [id, false]));
    row[1] ||= isWhole;
    for (const { name, value } of fields) {
      const column = table.columnOf(name)!;
      let place = places.get(column);
      if (place === undefined) places.set(column, (place = firstValue + places.size));
      row[place] = value;
    }
  }
  return { columns: [...places.keys()], rows: [...rows.values()], removed: [...removed], flagged: [...flagged] };
}

function upsert(query: Query, table: Table, columns: Column[], rows: Row[]): Promise<unknown> {
  const parameters: unknown[] = [storable(JSON.stringify(rows))];
  const names = columns.map(({ name }) => quoted(name));
  const values = columns.map(({ type }, index) => `(given ->> ${firstValue + index})::${type}`);
  const updates = names.map((name, index) => {
    const place = firstValue + index;
    if (rows.every((row) => row[place] !== undefined)) return `${name} = excluded.${name}`;
    // In the parameter, a field that did not change is null too. So the rows in which it was cleared are listed.
    const kept = `coalesce(excluded.${name}, stored.${name})`;
    const cleared = rows.filter((row) => row[place] === null).map(([id]) => id);
    if (cleared.length === 0) return `${name} = ${kept}`;
    return `${name} = CASE WHEN excluded.id <> ALL($${parameters.push(cleared)}) THEN ${kept} END`;
  });
  return query(
    `INSERT INTO ${table.sql} AS stored (${['id', '_loaded_at', ...names].join(', ')})
      SELECT ${['given ->> 0', 'CASE WHEN (given -> 1)::boolean THEN now() END', ...values].join(', ')}
      FROM jsonb_array_elements($1) given
      ON CONFLICT (id) DO UPDATE SET
      ${['isdeleted = false', '_loaded_at = coalesce(excluded._loaded_at, stored._loaded_at)', ...updates].join(', ')}`,
    parameters,
  );
}

/** PostgreSQL's text holds neither NUL nor half a surrogate pair. JSON.stringify escapes just those halves. */
function storable(json: string): string {
  if (!json.includes('\\u')) return json;
  return json.replace(/\\(?:\\|u0000|ud[89a-f]..)/g, (found) => {
    if (found === '\\\\') return found;
    return found === '\\u0000' ? '' : '\ufffd';
  });
}
