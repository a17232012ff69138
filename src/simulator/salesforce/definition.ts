import { ApiError } from './api-error.js';

/** Each simple type's `doc` in an Avro schema, Avro type, and default length. */
export const simpleTypes = {
  id: { doc: 'Data:EntityId', avro: 'string', length: 18 },
  reference: { doc: 'ForeignKey:EntityId', avro: 'string', length: 18 },
  string: { doc: 'Data:Text', avro: 'string', length: 255 },
  textarea: { doc: 'Data:MultiLineText', avro: 'string', length: 255 },
  longtext: { doc: 'Data:StringPlusClob', avro: 'string', length: 131_072 },
  picklist: { doc: 'Data:DynamicEnum', avro: 'string', length: 255 },
  multipicklist: { doc: 'Data:MultiEnum', avro: 'string', length: 4099 },
  phone: { doc: 'Data:Phone', avro: 'string', length: 40 },
  email: { doc: 'Data:Email', avro: 'string', length: 80 },
  url: { doc: 'Data:Url', avro: 'string', length: 255 },
  int: { doc: 'Data:Integer', avro: 'int', length: 0 },
  double: { doc: 'Data:Double', avro: 'double', length: 0 },
  currency: { doc: 'Data:Currency', avro: 'double', length: 0 },
  percent: { doc: 'Data:Percent', avro: 'double', length: 0 },
  boolean: { doc: 'Data:Boolean', avro: 'boolean', length: 0 },
  date: { doc: 'Data:DateOnly', avro: 'long', length: 0 },
  datetime: { doc: 'Data:DateTime', avro: 'long', length: 0 },
  time: { doc: 'Data:TimeOnly', avro: 'long', length: 0 },
} as const;
export type SimpleType = keyof typeof simpleTypes;

const nameParts = { Salutation: 'picklist', FirstName: 'string', LastName: 'string' } as const;
const locationParts = { Latitude: 'double', Longitude: 'double' } as const;

/** Each compound type's Avro record and parts. */
export const compoundTypes = {
  address: {
    record: 'Address',
    parts: {
      Street: 'textarea',
      City: 'string',
      State: 'string',
      PostalCode: 'string',
      Country: 'string',
      ...locationParts,
      GeocodeAccuracy: 'picklist',
    },
  },
  location: { record: 'Location', parts: locationParts },
  personName: { record: 'PersonName', parts: nameParts },
  /** Account.Name in an org with person accounts: text for a company, parts for a person. */
  switchableName: { record: 'Switchable_PersonName', parts: nameParts },
} as const satisfies Record<string, { record: string; parts: Record<string, SimpleType> }>;
export type CompoundType = keyof typeof compoundTypes;

export interface Field {
  name: string;
  type: SimpleType | CompoundType;
  label?: string;
  length?: number;
  precision?: number;
  scale?: number;
  required?: boolean;
  defaultValue?: Value;
  readOnly?: boolean;
  /** Queries give it and change events do not, as with `SystemModstamp` and formulas. */
  queryOnly?: boolean;
  /** It can be set on a new record only. */
  createOnly?: boolean;
  /** Upserts and lookups can name a record by it. */
  externalId?: boolean;
  unique?: boolean;
  caseSensitive?: boolean;
  /** Change events name this checkbox, if it is on, in the list that its name starts with, such as `UserPermissions`. */
  list?: string;
  /** The object that a lookup points at. */
  referenceTo?: string;
}

/**
 * Dates are `2027-01-02`, times `10:30:00.000Z`, and date-times `2027-01-02T10:30:00.000Z`. An amount with more digits
 * than a number holds is text.
 */
export type Value = string | number | boolean | null;
export type Values = Record<string, Value | undefined>;

/** A field that holds one value, by the name that a query uses. */
export interface Column extends Field {
  type: SimpleType;
  compound?: { field: Field; part: string };
}

/** A column, and how to get its value from a row. */
export interface Reading {
  readonly column: Column;
  readonly read: (values: Values) => Value | undefined;
}

/** `Owner` for `OwnerId`, and `Account__r` for `Account__c`. */
export function relationshipOf({ name, referenceTo }: Field): string | undefined {
  return referenceTo && name.replace(/__c$/, '__r').replace(/Id$/, '');
}

/** An external id or unique value in the form in which the org compares it. Empty if there is none. */
export function keyOf({ caseSensitive }: Column, value: Value | undefined): string {
  return caseSensitive ? String(value ?? '') : String(value ?? '').toLowerCase();
}

export function isCompound(type: Field['type']): type is CompoundType {
  return Object.hasOwn(compoundTypes, type);
}

function partName({ name, type }: Field, part: string): string {
  if (type === 'location') return name.replace(/__c$/, `__${part}__s`);
  return type === 'address' ? name.replace(/Address$/, '') + part : part;
}

function columnsOf(field: Field): Column[] {
  const { type } = field;
  if (!isCompound(type)) {
    if (!Object.hasOwn(simpleTypes, type)) throw new Error(`${field.name} has the unknown type ${type}.`);
    return [{ ...field, type }];
  }
  const parts = Object.entries(compoundTypes[type].parts).map(([part, partType]) => ({
    name: partName(field, part),
    type: partType,
    required: type === 'personName' && part === 'LastName',
    compound: { field, part },
  }));
  if (type === 'address' || type === 'location') return parts;
  const isDerived = type === 'personName';
  return [{ name: field.name, type: 'string', readOnly: isDerived, queryOnly: isDerived }, ...parts];
}

/** An object or platform event at one moment. Changing it makes a new one, so old events keep their schema. */
export class Definition {
  readonly columns: readonly Column[];
  /** The columns that a new record may not leave empty, or that have a default. */
  readonly filledColumns: readonly Column[];
  private readonly byName = new Map<string, Column>();

  constructor(
    readonly name: string,
    readonly kind: 'object' | 'event' | 'setup' | 'tooling',
    readonly keyPrefix: string,
    readonly fields: readonly Field[],
  ) {
    this.columns = fields.flatMap(columnsOf);
    this.filledColumns = this.columns.filter(
      ({ required, defaultValue, type }) => required || defaultValue !== undefined || type === 'boolean',
    );
    for (const column of this.columns) this.byName.set(column.name, column).set(column.name.toLowerCase(), column);
  }

  get changeEventName(): string {
    return `${this.name.replace(/__c$/, '__')}ChangeEvent`;
  }

  /** Whether a record's `Name` is made of parts. */
  isPerson(values: Values): boolean {
    return Boolean(values.LastName && this.findColumn('LastName')?.compound);
  }

  findColumn(name: string): Column | undefined {
    return this.byName.get(name) ?? this.byName.get(name.toLowerCase());
  }

  column(name: string): Column {
    const column = this.findColumn(name);
    if (!column) throw new ApiError('INVALID_FIELD', `No such column '${name}' on sobject of type ${this.name}`);
    return column;
  }

  reading(name: string): Reading {
    const column = this.column(name);
    return { column, read: (values) => values[column.name] };
  }
}
