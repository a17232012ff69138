/** What an event's Avro schema says about its fields, worked out once per schema. Importing this file loads avsc. */
import { Type, type types } from 'avsc';
import { partName } from './compound-names.js';
import type { Temporal } from './temporal.js';

export interface FieldLayout {
  readonly name: string;
  readonly type: Type;
  readonly temporal: Temporal | undefined;
  /** The flat names of a compound field's parts, in schema order. Empty for any other field. */
  readonly parts: readonly string[];
  /** The flat names that are null once the whole field is cleared. */
  readonly cleared: readonly string[];
  /** False for a list, or a compound whose parts have no known names. Only a query gives such a field flat. */
  readonly hasFlatForm: boolean;
}

export interface Layout {
  /** Such as `Order__e` or `AccountChangeEvent`. */
  readonly name: string;
  readonly fields: readonly FieldLayout[];
}

/** Only a field's `doc`, `role:type[:id]`, tells a date from a number. */
const temporalDocs = new Map<string | undefined, Temporal>([
  ['DateOnly', 'date'],
  ['TimeOnly', 'time'],
  ['DateTime', 'datetime'],
]);

export function layoutOf(schema: unknown): Layout {
  const record = Type.forSchema(schema as Parameters<typeof Type.forSchema>[0]);
  if (!isRecord(record)) throw new Error('its schema is not a record');
  return { name: record.name?.split('.').pop() ?? '', fields: record.fields.map(fieldLayoutOf) };
}

function fieldLayoutOf({ name, type, doc }: types.Field & { doc?: string }): FieldLayout {
  const branches = branchesOf(type) ?? [type];
  const record = branches.find(isRecord);
  const names = record?.fields.map((part) => (isScalar(part.type) ? partName(name, part.name) : undefined)) ?? [];
  const hasFlatForm = branches.every((branch) => branch === record || isScalar(branch)) && !names.includes(undefined);
  const parts = hasFlatForm ? (names as string[]) : [];
  // With person accounts, Account.Name is text or a compound. Cleared as a whole, it is the text.
  const isOnlyCompound = parts.length > 0 && !branches.some((branch) => branch.typeName === 'string');
  const temporal = temporalDocs.get(doc?.split(':')[1]);
  return { name, type, temporal, parts, cleared: isOnlyCompound ? parts : [name], hasFlatForm };
}

function isScalar(type: Type): boolean {
  return branchesOf(type)?.every(isScalar) ?? !['record', 'array', 'map'].includes(type.typeName);
}

export function isRecord(type: Type): type is types.RecordType {
  return type.typeName === 'record';
}

export function branchesOf(type: Type): readonly Type[] | undefined {
  return type.typeName.startsWith('union') ? (type as types.UnwrappedUnionType).types : undefined;
}
