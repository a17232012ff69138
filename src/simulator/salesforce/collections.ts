/** sObject Collections: up to 200 records or events in one call, with a result for each. */
import { isObject } from '../server/exchange.js';
import { ApiError, notFound } from './api-error.js';
import { keyOf, type Definition, type Value } from './definition.js';
import type { Org } from './org.js';
import { parentNamed } from './paths.js';
import { listIn, objectIn, prepareEvent, strike, type WriteContext } from './rest-writes.js';
import type { Table } from './table.js';
import { checkedChanges } from './values.js';

type Given = Record<string, unknown>;
/** Checks one row, and returns the work that saves it. */
type Prepare<Row> = (row: Row, index: number) => () => object;

const mostRecords = 200;

function attempt<T>(work: () => T): T | ApiError {
  try {
    return work();
  } catch (error) {
    // A value of the wrong JSON type fails the whole request.
    if (error instanceof ApiError && error.errorCode !== 'JSON_PARSER_ERROR') return error;
    throw error;
  }
}

/** `allOrNone` has no effect, as with events that are defined to publish immediately. */
function saveEach<Row>(rows: Row[], prepare: Prepare<Row>): object[] {
  if (rows.length > mostRecords) {
    throw new ApiError('EXCEEDED_ID_LIMIT', `record limit reached. cannot submit more than ${mostRecords} records`);
  }
  return rows
    .map((row, index) => attempt(() => prepare(row, index)))
    .map((save) => (save instanceof ApiError ? save : attempt(save)))
    .map((result) => {
      if (!(result instanceof ApiError)) return result;
      const { errorCode: statusCode, message, fields } = result;
      return { success: false, errors: [{ statusCode, message, fields }] };
    });
}

function saved(id: string, more?: object): object {
  return { id, success: true, errors: [], ...more };
}

export class Collections {
  constructor(
    private readonly org: Org,
    private readonly context: WriteContext,
  ) {}

  insert(body: unknown): object[] {
    return saveEach(this.recordsIn(body), ({ table: { definition }, record }, index) => {
      if (definition.kind === 'event') return prepareEvent(this.org, definition, record, this.context, index);
      const fields = this.fieldsOf(definition, record);
      return () => saved(this.create(definition, fields, index));
    });
  }

  update(body: unknown): object[] {
    return saveEach(this.recordsIn(body), ({ table, record: { id, Id, ...record } }, index) => {
      const fields = this.fieldsOf(table.definition, record);
      const given = id ?? Id;
      if (typeof given !== 'string') throw new ApiError('MISSING_ARGUMENT', 'Id not specified in an update call');
      return () => saved(this.change(this.existing(given, table), fields, index));
    });
  }

  upsert(body: unknown, object: string, keyField: string): object[] {
    const table = this.org.catalogue.table(object);
    const { definition } = table;
    const column = definition.findColumn(keyField);
    if (!column?.externalId)
      throw notFound(`Provided external ID field does not exist or is not accessible: ${keyField}`);
    const records = this.recordsIn(body).map(({ record }) => record);
    const keys = records.map((record) => keyOf(column, record[column.name] as Value));
    return saveEach(records, (record, index) => {
      const fields = this.fieldsOf(definition, record);
      const [key, named] = [keys[index]!, [column.name]];
      if (key === '') throw new ApiError('MISSING_ARGUMENT', `${column.name} not specified`, named);
      if (keys.indexOf(key) !== keys.lastIndexOf(key)) {
        throw new ApiError('DUPLICATE_VALUE', `Duplicate external id specified: ${key}`, named);
      }
      return () => {
        const [id, ...others] = table.idsWith(column, key);
        if (others.length > 0) {
          throw new ApiError('DUPLICATE_EXTERNAL_ID', `${column.name}: more than one record found: ${key}`, named);
        }
        return saved(id ? this.change(id, fields, index) : this.create(definition, fields, index), { created: !id });
      };
    });
  }

  delete(ids: string): object[] {
    return saveEach(ids.split(','), (given, index) => () => {
      const id = this.existing(given);
      this.admit(index, id);
      this.org.delete(id, { origin: this.context.origin });
      return saved(id);
    });
  }

  private recordsIn(body: unknown): { table: Table; record: Given }[] {
    return listIn(body, 'records')
      .map(objectIn)
      .map((record) => ({ record, table: this.org.catalogue.table(String(objectIn(record.attributes).type)) }));
  }

  /** A parent that is given by its external id becomes its id. */
  private fieldsOf(definition: Definition, record: Given): Given {
    const entries = Object.entries(record).filter(([name]) => name !== 'attributes');
    const fields = Object.fromEntries(
      entries.map(([name, value]) => (isObject(value) ? this.parentId(definition, name, value) : [name, value])),
    );
    checkedChanges(definition, fields);
    return fields;
  }

  private parentId(definition: Definition, relationship: string, given: Given): [string, unknown] {
    const { column, table } = parentNamed(this.org.catalogue, definition, relationship);
    const [[name, value] = [''], ...more] = Object.entries(given).filter(([each]) => each !== 'attributes');
    const key = table.definition.findColumn(name);
    const entity = table.definition.name;
    if (!key?.externalId || more.length > 0) {
      throw new ApiError(
        'INVALID_FIELD',
        `Field name provided, ${name} is not an External ID or indexed field for ${entity}`,
      );
    }
    const [id] = table.idsWith(key, keyOf(key, value as Value));
    if (id) return [column.name, id];
    const message = `Foreign key external ID: ${String(value)} not found for field ${key.name} in entity ${entity}`;
    throw new ApiError('INVALID_FIELD', message);
  }

  /** The id in its long form. */
  private existing(id: string, expected?: Table): string {
    const table = expected ?? this.org.catalogue.all().find(({ definition }) => id.startsWith(definition.keyPrefix));
    if (!table || !/^\w{15}(\w{3})?$/.test(id) || !id.startsWith(table.definition.keyPrefix)) {
      throw new ApiError('MALFORMED_ID', `malformed id ${id}`);
    }
    const index = table.indexOf(id);
    if (!table.current(index)) throw new ApiError('INVALID_CROSS_REFERENCE_KEY', 'invalid cross reference id');
    return table.idAt(index);
  }

  private create({ name }: Definition, fields: Given, index: number): string {
    this.admit(index);
    return this.org.create(name, fields, { origin: this.context.origin });
  }

  private change(id: string, fields: Given, index: number): string {
    this.admit(index, id);
    this.org.update(id, fields, { origin: this.context.origin });
    return id;
  }

  private admit(index: number, id = ''): void {
    strike(this.context, index);
    if (this.org.locked.has(id)) {
      throw new ApiError('UNABLE_TO_LOCK_ROW', `unable to obtain exclusive access to this record or 1 records: ${id}`);
    }
  }
}
