/** An org's objects and their fields, for the pickers. */
import type { Org } from '../org.js';
import { describeIfAny, parentOf } from '../read/field-path.js';
import type { FieldDescription } from '../rest/describe.js';
import { RecordRules, type Operation } from '../write/record-rules.js';
import { allObjects } from './channels.js';
import type { EventShape } from './entries.js';
import { shapeOf } from './event-shape.js';
import type { FieldEntry, ObjectEntry } from './record-entries.js';

/** Each parent object costs an API call. Fields of the others can still be typed. */
const mostParents = 12;

export async function listObjects(org: Org, signal: AbortSignal): Promise<ObjectEntry[]> {
  return (await allObjects(org, signal))
    .filter(({ queryable }) => queryable === true)
    .map(({ name, label, createable, updateable, deletable }) => ({
      name: String(name),
      label: String(label),
      writable: [createable, updateable, deletable].includes(true),
    }))
    .sort((one, other) => one.label.localeCompare(other.label));
}

function entriesOf(fields: FieldDescription[], parent: string): FieldEntry[] {
  return fields.map(({ name, label, type, externalId, idLookup, filterable, calculated }) => ({
    name: parent ? `${parent}.${name}` : name,
    label,
    type,
    parent,
    isExternalId: externalId || idLookup,
    filterable,
    calculated,
  }));
}

/** The object's own fields first. */
export async function listFields(
  org: Org,
  object: string,
  { withParents, fresh }: { withParents: boolean; fresh: boolean },
  signal: AbortSignal,
): Promise<FieldEntry[]> {
  const { fields } = await org.describe(object, { fresh, signal });
  const lookups = withParents ? fields.filter((field) => field.relationshipName && parentOf(field)) : [];
  const parents = [...new Set(lookups.map((field) => parentOf(field)!))].slice(0, mostParents);
  const described = await Promise.all(parents.map((parent) => describeIfAny(org, parent, signal, fresh)));
  const ofParents = lookups.flatMap((field) =>
    entriesOf(described[parents.indexOf(parentOf(field)!)]?.fields ?? [], field.relationshipName!),
  );
  return [...entriesOf(fields, ''), ...ofParents];
}

/** What a payload may hold for one kind of write. Rejects if that write is not possible at all. */
export async function recordShape(
  org: Org,
  { object, operation, externalId }: { object: string; operation: Operation; externalId: string },
  signal: AbortSignal,
): Promise<EventShape> {
  const description = await org.describe(object, { fresh: true, signal });
  const rules = new RecordRules(description, operation, externalId);
  const key = operation === 'create' ? undefined : (rules.externalId?.name ?? 'Id');
  const others = rules.writableFields().filter(({ name }) => name !== key);
  const { fields, sample } = shapeOf([...description.fields.filter(({ name }) => name === key), ...others]);
  const creates = rules.operation === 'create' || rules.operation === 'upsert';
  for (const field of fields) field.required = field.name === key || (creates && field.required);
  const needed = fields.filter(({ required }) => required);
  return { fields, sample: Object.fromEntries(needed.map(({ name }) => [name, sample[name]])) };
}
