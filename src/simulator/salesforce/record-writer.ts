import { bytesOf } from '../ledger.js';
import type { World } from '../world.js';
import { ApiError, notFound } from './api-error.js';
import type { ChangeCapture, ChangeOptions, RowChange } from './change-capture.js';
import { keyOf, type Definition, type Values } from './definition.js';
import type { Catalogue } from './catalogue.js';
import type { Channels } from './channels.js';
import type { Operation } from './push-topic.js';
import type { Table } from './table.js';
import { checkedChanges, checkedValues, fillDefaults, notWritable } from './values.js';

export interface Change {
  operation: Operation;
  object: string;
  ids: string[];
  fields: Record<string, unknown>;
  options: ChangeOptions;
}

function withFullName(definition: Definition, values: Values): Values {
  if (definition.isPerson(values)) values.Name = [values.FirstName, values.LastName].filter(Boolean).join(' ');
  return values;
}

function checkUnique(table: Table, changes: Values, ids: string[]): void {
  for (const column of table.definition.columns) {
    const key = column.unique ? keyOf(column, changes[column.name]) : '';
    const twin =
      key && [...table.idsWith(column, key), ...ids].find((id) => table.indexOf(id) !== table.indexOf(ids[0]!));
    if (!twin) continue;
    const message = `duplicate value found: ${column.name} duplicates value on record with id: ${twin}`;
    throw new ApiError('DUPLICATE_VALUE', message, [column.name]);
  }
}

export function everyColumn(definition: Definition, values: Values): Values {
  return Object.fromEntries(definition.columns.map(({ name }) => [name, values[name] ?? null]));
}

/** Checks, stamps and saves changes of records, all or none, and has their events raised. */
export class RecordWriter {
  private storedBytes = 0;

  constructor(
    private readonly world: World,
    private readonly org: { catalogue: Catalogue; channels: Channels; userId: string },
    private readonly capture: ChangeCapture,
  ) {}

  write({ operation, object, ids, fields, options }: Change): void {
    const { catalogue, channels } = this.org;
    const table = catalogue.table(object);
    const { definition } = table;
    if (definition.kind === 'event') throw new ApiError('INVALID_TYPE', `${definition.name} has no records`);
    const isNew = operation === 'CREATE';
    const changes = isNew ? checkedValues(definition, fields) : checkedChanges(definition, fields);
    const fixed = !isNew && definition.columns.find(({ name, createOnly }) => createOnly && name in changes);
    if (fixed) throw notWritable(fixed);
    checkUnique(table, changes, ids);
    const stamps = this.stamps(isNew);
    if (options.keepModifiedDate && !isNew) delete stamps.LastModifiedDate;
    const rows = ids.map((id): RowChange => {
      const before = table.current(table.indexOf(id));
      if (!isNew && !before) throw notFound(`There is no ${definition.name} with the id ${id}`);
      if (before && before.IsDeleted !== (operation === 'UNDELETE')) {
        throw before.IsDeleted
          ? new ApiError('ENTITY_IS_DELETED', 'entity is deleted', [], 404)
          : new ApiError('UNDELETE_FAILED', 'Entity is not in the recycle bin');
      }
      const after = { Id: id, ...before, ...changes, ...stamps, IsDeleted: operation === 'DELETE' };
      if (definition.kind !== 'object' && !after.IsDeleted) channels.check(definition, after);
      return { before, after: withFullName(definition, after) };
    });
    this.store(rows.reduce((sum, { before, after }) => sum + bytesOf(after) - bytesOf(before), 0));
    for (const { after } of rows) table.write(table.indexOf(after.Id as string), after);
    if (definition.kind === 'object') this.capture.raise(definition, operation, rows, options);
    else catalogue.version++;
  }

  private store(moreBytes: number): void {
    if (moreBytes > 0 && this.storedBytes + moreBytes > this.world.behaviour.storageBytes) {
      throw new ApiError('STORAGE_LIMIT_EXCEEDED', 'The simulated org is full. Restart Node-RED for an empty one.');
    }
    this.storedBytes += moreBytes;
  }

  seed(object: string, count: number, make: (index: number) => Values): void {
    const table = this.org.catalogue.table(object);
    const [first, stamps] = [table.size, this.stamps(true)];
    table.seed(count, (index) => {
      const values = { Id: table.idAt(first + index), ...stamps, ...make(index) };
      fillDefaults(table.definition, values);
      return withFullName(table.definition, values);
    });
  }

  /** Salesforce stamps records in whole seconds. */
  stamps(isNew: boolean): Values {
    const { userId } = this.org;
    const now = this.world.clock.now();
    const stamp = new Date(now - (now % 1000)).toISOString();
    const modified = { LastModifiedDate: stamp, LastModifiedById: userId, SystemModstamp: stamp };
    return isNew ? { CreatedDate: stamp, CreatedById: userId, ...modified } : modified;
  }
}
