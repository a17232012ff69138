import type { World } from '../world.js';
import { ApiError, notFound } from './api-error.js';
import { Definition, type Field } from './definition.js';
import { Table } from './table.js';

const createdFields: Field[] = [
  { name: 'CreatedDate', type: 'datetime', readOnly: true },
  { name: 'CreatedById', type: 'reference', referenceTo: 'User', readOnly: true },
];

export function withSystemFields(kind: Definition['kind'], fields: readonly Field[]): Field[] {
  if (kind === 'event') return [...createdFields, ...fields];
  const isCustom = ({ name }: Field): boolean => name.endsWith('__c');
  return [
    { name: 'Id', type: 'id', readOnly: true, queryOnly: true },
    { name: 'IsDeleted', type: 'boolean', readOnly: true, queryOnly: true },
    ...fields.filter((field) => !isCustom(field)),
    ...createdFields,
    { name: 'LastModifiedDate', type: 'datetime', readOnly: true },
    { name: 'LastModifiedById', type: 'reference', referenceTo: 'User', readOnly: true },
    { name: 'SystemModstamp', type: 'datetime', readOnly: true, queryOnly: true },
    ...fields.filter(isCustom),
  ];
}

/** The org's objects and platform events, each with its table. */
export class Catalogue {
  /** Grows whenever a definition or setup record changes. */
  version = 0;
  private readonly tables = new Map<string, Table>();
  private readonly byPrefix = new Map<string, Table>();

  constructor(private readonly world: World) {}

  /** Ids hold the key prefix, so an object keeps the one that it has, and gets `keyPrefix` only if that is free. */
  define(name: string, kind: Definition['kind'], fields: readonly Field[], keyPrefix?: string): void {
    let prefix = this.find(name)?.definition.keyPrefix;
    for (let serial = this.tables.size, wanted = keyPrefix; !prefix; serial++) {
      if (wanted && !this.byPrefix.has(wanted)) prefix = wanted;
      wanted = `${kind === 'event' ? 'e' : 'a'}${serial.toString(36).padStart(2, '0')}`;
    }
    this.replace(new Definition(name, kind, prefix, withSystemFields(kind, fields)));
  }

  /** Adds a field, or replaces the one of its name. */
  setField(object: string, field: Field): void {
    const { name, kind, keyPrefix, fields } = this.table(object).definition;
    const index = fields.findIndex((each) => each.name === field.name);
    this.replace(new Definition(name, kind, keyPrefix, index < 0 ? [...fields, field] : fields.with(index, field)));
  }

  removeField(object: string, fieldName: string): void {
    const { name, kind, keyPrefix, fields } = this.table(object).definition;
    const kept = fields.filter((field) => field.name !== fieldName);
    this.replace(new Definition(name, kind, keyPrefix, kept));
  }

  all(): Table[] {
    return [...this.tables.values()];
  }

  find(name: string): Table | undefined {
    return this.tables.get(name.toLowerCase());
  }

  table(name: string): Table {
    const table = this.find(name);
    if (!table) throw new ApiError('INVALID_TYPE', `sObject type '${name}' is not supported.`);
    return table;
  }

  tableOfId(id: string): Table {
    const table = this.byPrefix.get(id.slice(0, 3));
    if (!table) throw notFound(`There is no record with the id ${id}`);
    return table;
  }

  /** The object that `AccountChangeEvent` or `Store__ChangeEvent` reports on. */
  objectOfChangeEvent(name: string): Definition | undefined {
    const definition = this.find(name.replace(/__ChangeEvent$/, '__c').replace(/ChangeEvent$/, ''))?.definition;
    return definition?.kind === 'object' && definition.changeEventName === name ? definition : undefined;
  }

  private replace(definition: Definition): void {
    const table = this.find(definition.name) ?? new Table(definition, this.world);
    table.redefine(definition);
    this.tables.set(definition.name.toLowerCase(), table);
    this.byPrefix.set(definition.keyPrefix, table);
    this.version++;
  }
}
