import { type Channel, leafOf } from '../channel.js';
import type { FieldDescription } from '../rest/describe.js';
import type { Org } from '../org.js';
import type { EventField, EventShape } from './entries.js';
import { meaning } from './explain.js';

function sampleValue({ type, label, name, length }: FieldDescription, now: Date): unknown {
  if (type === 'boolean') return false;
  if (type === 'date') return now.toISOString().slice(0, 10);
  if (type === 'datetime') return now.toISOString();
  if (['double', 'int', 'long', 'currency', 'percent'].includes(type)) return 0;
  return (label || name).slice(0, length || undefined);
}

function eventField({ name, label, type, length, nillable, defaultedOnCreate }: FieldDescription): EventField {
  return {
    name,
    label,
    type,
    length: length || undefined,
    required: !nillable && !defaultedOnCreate && type !== 'boolean',
  };
}

/** The fields that a publisher may set on a platform event, and a payload that fits them. */
export async function eventShape(org: Org, channel: Channel, signal: AbortSignal): Promise<EventShape> {
  const name = leafOf(channel);
  const missing = meaning(/^NOT_FOUND$/, `The org has no event ${name}, or the Salesforce user may not see it.`);
  const description = await org.describe(name, { fresh: true, signal }).catch(missing);
  return shapeOf(description.fields.filter((field) => field.createable));
}

export function shapeOf(fields: FieldDescription[]): EventShape {
  const now = new Date();
  return {
    fields: fields.map(eventField),
    sample: Object.fromEntries(fields.map((field) => [field.name, sampleValue(field, now)])),
  };
}
