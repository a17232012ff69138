/** Which tables and columns of a schema are ours. The schema's own `_salesforce_tables` keeps that. */
import { ConnectionFault } from '../core/faults.js';
import { quoted } from './names.js';
import type { Query } from './schema.js';
import { Table, type Column, type TableRecord } from './table.js';

const format = 1;

interface Entry extends TableRecord {
  format: number;
  org_id: string;
  columns: string[];
}

/** System columns are among them, since a field may not take their names either. */
const columnsOf = `SELECT attname AS name, format_type(atttypid, -1) AS type FROM pg_attribute
  WHERE attrelid = to_regclass($1) AND NOT attisdropped ORDER BY attnum`;

export function refusal(message: string): ConnectionFault {
  return new ConnectionFault(message, { code: 'TABLE_CONFLICT', pace: 'slow' });
}

export class Register {
  readonly sql: string;

  constructor(
    private readonly schema: string,
    private readonly query: Query,
  ) {
    this.sql = quoted(schema, '_salesforce_tables');
  }

  /** IF NOT EXISTS would need the right to create, even where an administrator has made the schema. */
  async create(): Promise<void> {
    if (await this.exists()) return;
    const found = await this.query('SELECT FROM pg_namespace WHERE nspname = $1', [this.schema]);
    if (found.length === 0) await this.query(`CREATE SCHEMA ${quoted(this.schema)}`);
    await this.query(`CREATE TABLE ${this.sql} (
      name text PRIMARY KEY,
      format integer NOT NULL,
      org_id text NOT NULL,
      object text NOT NULL,
      channels text[] NOT NULL,
      marks boolean NOT NULL,
      columns text[] NOT NULL,
      columns_added_at timestamptz NOT NULL DEFAULT now()
    )`);
  }

  /** The objects of one org that have a table. */
  async objects(orgId: string): Promise<string[]> {
    if (!(await this.exists())) return [];
    const rows = await this.query<{ object: string }>(
      `SELECT object FROM ${this.sql}
        WHERE org_id = $1 AND to_regclass(format('%I.%I', $2::text, name)) IS NOT NULL ORDER BY name`,
      [orgId, this.schema],
    );
    return rows.map(({ object }) => object);
  }

  /** Undefined if the name is free. Throws if somebody else's table has it. */
  async read(name: string, orgId: string): Promise<Table | undefined> {
    const all = await this.query<Column>(columnsOf, [quoted(this.schema, name)]);
    if (all.length === 0) return undefined;
    const [entry] = (await this.exists())
      ? await this.query<Entry>(`SELECT * FROM ${this.sql} WHERE name = $1`, [name])
      : [];
    const label = `${this.schema}.${name}`;
    const remedy = 'Rename or drop it, or choose another schema.';
    // The entry alone proves nothing: our table may have been dropped, and its name used again.
    if (!entry || !all.some((column) => column.name === '_loaded_at')) {
      throw refusal(`The table ${label} exists, and was not made by this node. ${remedy}`);
    }
    if (entry.format !== format) throw refusal(`The table ${label} was made by a newer release of this package.`);
    // A sandbox has its production org's ids, so their rows would overwrite each other.
    if (entry.org_id !== orgId)
      throw refusal(`The table ${label} holds another org's records (${entry.org_id}). ${remedy}`);
    const ours = new Set(entry.columns);
    const columns = new Map(all.filter((column) => ours.has(column.name)).map((column) => [column.name, column]));
    const others = new Set(all.map((column) => column.name).filter((column) => !ours.has(column)));
    return new Table(this.schema, name, entry, columns, others);
  }

  /** After `gainedFields`, every row counts as incomplete until it is next written whole. */
  async save(
    name: string,
    orgId: string,
    record: TableRecord,
    columns: string[],
    gainedFields: boolean,
  ): Promise<void> {
    await this.query(
      `INSERT INTO ${this.sql} AS entry (name, format, org_id, object, channels, marks, columns)
        VALUES ($1, $2, $3, $4, $5, $6, $7)
        ON CONFLICT (name) DO UPDATE SET format = $2, org_id = $3, object = $4, channels = $5, marks = $6, columns = $7,
          columns_added_at = CASE WHEN $8 THEN now() ELSE entry.columns_added_at END`,
      [name, format, orgId, record.object, record.channels, record.marks, columns, gainedFields],
    );
  }

  private async exists(): Promise<boolean> {
    return (await this.query('SELECT WHERE to_regclass($1) IS NOT NULL', [this.sql])).length > 0;
  }
}
