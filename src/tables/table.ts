import { quoted, sqlNameOf } from './names.js';

/** The columns that every table has beside those of fields. `_loaded_at` is when the row was last written whole. */
export const fixedColumns =
  'id text COLLATE "C" PRIMARY KEY, isdeleted boolean NOT NULL DEFAULT false, _loaded_at timestamptz';

export interface Column {
  readonly name: string;
  readonly type: string;
}

export interface TableRecord {
  readonly object: string;
  /** The channels whose messages were written to it. */
  readonly channels: readonly string[];
  /** Whether a deleted record's row is kept and flagged. */
  readonly marks: boolean;
}

/** One object's table, as it was when last read from the database. */
export class Table {
  /** Such as `salesforce.account`. */
  readonly label: string;
  readonly sql: string;
  private readonly byField = new Map<string, Column>();

  /** `columns` are those that hold fields, and `otherColumns` the names of all the rest. */
  constructor(
    schema: string,
    readonly name: string,
    readonly record: TableRecord,
    readonly columns: ReadonlyMap<string, Column>,
    readonly otherColumns: ReadonlySet<string>,
  ) {
    this.label = `${schema}.${name}`;
    this.sql = quoted(schema, name);
  }

  get followsChanges(): boolean {
    return this.record.channels.some(isChangeChannel);
  }

  columnOf(field: string): Column | undefined {
    let column = this.byField.get(field);
    if (!column && (column = this.columns.get(sqlNameOf(field)))) this.byField.set(field, column);
    return column;
  }
}

export function isChangeChannel(channel: string): boolean {
  return channel.startsWith('/data/');
}
