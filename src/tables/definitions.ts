/** Keeps each table's columns in step with its object. The org is asked only when a message suggests a change. */
import { changeEventOf } from '../salesforce/channel.js';
import type { Org } from '../salesforce/org.js';
import { Columns } from '../salesforce/records/columns.js';
import type { Description } from '../salesforce/rest/describe.js';
import type { Change } from './change.js';
import { columnTypeOf, conversion, looksLike, widerType } from './column-types.js';
import { apiName, quoted, sqlNameOf } from './names.js';
import { refusal, Register } from './register.js';
import type { Schema } from './schema.js';
import { fixedColumns, isChangeChannel, type Table, type TableRecord } from './table.js';

/** Sent on output 2 when a table is created or altered. */
export interface TableReport {
  type: 'table';
  message: string;
  entity: string;
  table: string;
  created: boolean;
  added: string[];
  widened: string[];
}

/** What a table must hold, by column name. */
interface Wanted {
  record: TableRecord;
  /** The type of every field that the org describes. */
  types: ReadonlyMap<string, string>;
  columns: ReadonlySet<string>;
}

export class Definitions {
  private readonly known = new Map<string, Table>();
  /** When a column's type was last checked because of an odd value, so that a run of them costs one API call. */
  private readonly doubtedAt = new Map<string, number>();

  constructor(
    private readonly org: Org,
    private readonly schema: Schema,
    readonly marks: boolean,
    private readonly report: (report: TableReport) => void,
  ) {}

  /** The object's table, with a column for each field of `changes` that has a usable name. */
  async tableFor(object: string, changes: readonly Change[], signal: AbortSignal): Promise<Table> {
    const table = this.known.get(object.toLowerCase()) ?? (await this.read(object, signal));
    const channels = new Set(table?.record.channels);
    const newFields = new Set<string>();
    const doubted = new Set<string>();
    for (const { channel, fields = [] } of changes) {
      if (channel) channels.add(channel);
      for (const { name, value } of fields) {
        const column = table?.columnOf(name);
        if (!column && apiName.test(name)) newFields.add(name);
        else if (column && !looksLike(column.type, value)) doubted.add(`${table!.name}.${column.name}`);
      }
    }
    const now = performance.now();
    const due = [...doubted].filter(
      (key) => now - (this.doubtedAt.get(key) ?? -Infinity) > this.org.timings.definitionMs,
    );
    const isCurrent = table?.record.marks === this.marks && table.record.channels.length === channels.size;
    if (isCurrent && newFields.size === 0 && due.length === 0) return table;

    const record = { object, channels: [...channels], marks: this.marks };
    const { table: adjusted } = await this.update(record, newFields, signal);
    for (const key of due) {
      // After a widening, the next odd value is news again.
      const column = key.slice(key.indexOf('.') + 1);
      if (adjusted.columns.get(column)?.type === table!.columns.get(column)?.type) this.doubtedAt.set(key, now);
    }
    return adjusted;
  }

  /** Creates or alters a table by what the org describes now. `fields` get a column even if it describes none. */
  async update(
    record: TableRecord,
    fields: Iterable<string>,
    signal: AbortSignal,
  ): Promise<{ table: Table; description: Description }> {
    const description = await this.org.describe(record.object, { fresh: true, signal });
    const carried = record.channels.some(isChangeChannel) ? await this.changeFields(description, signal) : [];
    const wanted = {
      record: { ...record, object: description.name },
      types: new Map(description.fields.map(({ name, type }) => [sqlNameOf(name), columnTypeOf(type)])),
      columns: new Set([...carried, ...fields].map(sqlNameOf)),
    };
    return { table: await this.alter(wanted, signal), description };
  }

  /** The table as the database has it now, if there is one. */
  async read(object: string, signal: AbortSignal): Promise<Table | undefined> {
    const table = await this.withRegister(signal, (register, orgId) => register.read(sqlNameOf(object), orgId));
    if (table) this.known.set(object.toLowerCase(), table);
    return table;
  }

  objects(signal: AbortSignal): Promise<string[]> {
    return this.withRegister(signal, (register, orgId) => register.objects(orgId));
  }

  forget(): void {
    this.known.clear();
  }

  private async withRegister<T>(
    signal: AbortSignal,
    work: (register: Register, orgId: string) => Promise<T>,
  ): Promise<T> {
    const { orgId } = await this.org.session(signal);
    return this.schema.transaction('share', signal, (query) => work(new Register(this.schema.name, query), orgId));
  }

  /** Formulas and the like are left out: no event carries them, so their columns would stay empty or go stale. */
  private async changeFields(description: Description, signal: AbortSignal): Promise<readonly string[]> {
    const { fields } = await this.org.describe(changeEventOf(description.name), { fresh: true, signal });
    const { names } = new Columns(description, { kind: 'change', names: fields.map(({ name }) => name) });
    return names.filter((name) => name !== 'Id');
  }

  private async alter(wanted: Wanted, signal: AbortSignal): Promise<Table> {
    const { orgId } = await this.org.session(signal);
    const { object } = wanted.record;
    const name = sqlNameOf(object);
    const { table, created, added, widened } = await this.schema.transaction('alter', signal, async (query) => {
      const register = new Register(this.schema.name, query);
      let before = await register.read(name, orgId);
      const created = !before;
      if (!before) {
        await register.create();
        await query(`CREATE TABLE ${quoted(this.schema.name, name)} (${fixedColumns})`);
        await register.save(name, orgId, wanted.record, [], true);
        before = (await register.read(name, orgId))!;
      }
      const { added, widened, clauses } = alterations(before, wanted);
      if (clauses.length > 0) await query(`ALTER TABLE ${before.sql} ${clauses.join(', ')}`);
      const channels = [...new Set([...before.record.channels, ...wanted.record.channels])];
      const gainedFields = added.some((column) => wanted.types.has(column));
      await register.save(
        name,
        orgId,
        { ...wanted.record, channels },
        [...before.columns.keys(), ...added],
        gainedFields,
      );
      return { table: (await register.read(name, orgId))!, created, added, widened };
    });
    this.known.set(object.toLowerCase(), table);
    if (created || added.length + widened.length > 0) {
      const message = created ? `Created the table ${table.label}.` : alteredText(table.label, added, widened);
      this.report({ type: 'table', message, entity: object, table: table.label, created, added, widened });
    }
    return table;
  }
}

function alterations(table: Table, wanted: Wanted): { added: string[]; widened: string[]; clauses: string[] } {
  const added = [...wanted.columns].filter((column) => !table.columns.has(column));
  const taken = added.find((column) => table.otherColumns.has(column));
  if (taken) {
    throw refusal(
      `A field needs the column ${taken} of ${table.label}, which was not made by this node. Rename one of them.`,
    );
  }
  const clauses = added.map((column) => `ADD COLUMN ${quoted(column)} ${wanted.types.get(column) ?? 'text'}`);
  const widened: string[] = [];
  for (const { name, type } of table.columns.values()) {
    const wider = widerType(type, wanted.types.get(name) ?? type);
    if (wider === type) continue;
    widened.push(name);
    clauses.push(`ALTER COLUMN ${quoted(name)} TYPE ${wider} USING ${conversion(quoted(name), type, wider)}`);
  }
  return { added, widened, clauses };
}

function alteredText(label: string, added: string[], widened: string[]): string {
  const deeds = [
    added.length > 0 && `added ${added.join(', ')}`,
    widened.length > 0 && `widened ${widened.join(', ')}`,
  ];
  return `In ${label}: ${deeds.filter(Boolean).join('; ')}.`;
}
