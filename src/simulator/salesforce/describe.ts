/** The REST API's descriptions of objects and events. */
import { isCompound, relationshipOf, simpleTypes, type Column, type Definition, type Field } from './definition.js';
import { lengthOf } from './values.js';

function labelOf(name: string): string {
  return name.replace(/__[ces]$/, '').replace(/_+|(?<=[a-z])(?=[A-Z])/g, ' ');
}

function describeColumn(column: Column, { fields }: Definition): object {
  const { name, type, readOnly = false, defaultValue = null } = column;
  const isNumber = simpleTypes[type].avro === 'double';
  const isWholeName = fields.some((field) => field.name === name && isCompound(field.type));
  const isFormula = Boolean(column.queryOnly) && name.endsWith('__c');
  const isAutomatic = (readOnly && !isFormula) || type === 'boolean';
  return {
    name,
    label: column.label ?? labelOf(name),
    type: type === 'longtext' ? 'textarea' : type,
    length: lengthOf(column),
    precision: column.precision ?? (isNumber ? 18 : 0),
    scale: column.scale ?? (isNumber && column.precision === undefined ? 2 : 0),
    nillable: !column.required && !isAutomatic,
    createable: !readOnly,
    updateable: !readOnly && !column.createOnly,
    defaultedOnCreate: isAutomatic || defaultValue !== null,
    defaultValue: type === 'reference' ? null : defaultValue,
    externalId: Boolean(column.externalId) && name.endsWith('__c'),
    idLookup: Boolean(column.externalId) || type === 'id',
    unique: column.unique ?? false,
    caseSensitive: column.caseSensitive ?? false,
    referenceTo: column.referenceTo ? [column.referenceTo] : [],
    relationshipName: relationshipOf(column) ?? null,
    calculated: isFormula,
    custom: /__[cs]$/.test(name),
    filterable: type !== 'longtext',
    compoundFieldName: column.compound?.field.name ?? (isWholeName ? name : null),
    extraTypeInfo: isWholeName ? nameInfo(fields) : type === 'longtext' ? 'plaintextarea' : null,
    picklistValues: [],
  };
}

function nameInfo(fields: readonly Field[]): string {
  return fields.some(({ type }) => type === 'switchableName') ? 'switchablepersonname' : 'personname';
}

export function summarise({ name, kind, keyPrefix }: Definition): Record<string, unknown> {
  const isEvent = kind === 'event';
  const custom = /__[ce]$/.test(name);
  const rights = { createable: true, queryable: !isEvent, updateable: !isEvent, deletable: !isEvent };
  return { name, label: labelOf(name), keyPrefix, custom, associateEntityType: null, ...rights };
}

export function summariseChangeEvent({ name, changeEventName }: Definition): Record<string, unknown> {
  const association = { associateEntityType: 'ChangeEvent', associateParentEntity: name };
  const label = `${labelOf(name)} Change Event`;
  return { name: changeEventName, label, keyPrefix: null, createable: false, queryable: false, ...association };
}

function describeFields(definition: Definition, columns: readonly Column[]): object[] {
  const parents = definition.fields
    .filter(({ type }) => type === 'address' || type === 'location')
    .map(({ name, type }) => ({ ...describeColumn({ name, type: 'int', readOnly: true }, definition), type }))
    .map((parent) => ({ ...parent, nillable: true, compoundFieldName: null, extraTypeInfo: null }));
  return [...columns.map((column) => describeColumn(column, definition)), ...parents];
}

const busColumns: Column[] = [
  { name: 'ReplayId', type: 'string', readOnly: true },
  { name: 'EventUuid', type: 'string', length: 36, readOnly: true },
];

export function describe(definition: Definition): object {
  const columns = definition.kind === 'event' ? [...busColumns, ...definition.columns] : definition.columns;
  return { ...summarise(definition), fields: describeFields(definition, columns) };
}

export function describeChangeEvent(definition: Definition): object {
  const columns = definition.columns.filter(({ name, queryOnly }) => !queryOnly || name === 'Id' || name === 'Name');
  const header = { name: 'ChangeEventHeader', type: 'complexvalue', nillable: false, createable: false };
  const fields = [header, ...describeFields(definition, [busColumns[0]!, ...columns])];
  return { ...summariseChangeEvent(definition), fields };
}
