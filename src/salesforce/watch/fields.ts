import { SettingError } from '../../core/faults.js';
import { changeEventOf } from '../channel.js';
import type { Org } from '../org.js';
import { Columns } from '../records/columns.js';
import type { Description } from '../rest/describe.js';

/** The typed names as change events spell them, sorted. A compound field, such as an address, stands for its parts. */
export async function watchedFields(
  org: Org,
  object: string,
  typed: readonly string[],
  signal: AbortSignal,
): Promise<{ fields: string[]; description: Description }> {
  const [description, event] = await Promise.all([
    org.describe(object, { fresh: true, signal }),
    org.describe(changeEventOf(object), { fresh: true, signal }),
  ]);
  const carried = new Set(new Columns(description, { kind: 'change', names: event.fields.map(nameOf) }).names.slice(1));
  const fields = typed.flatMap((name) => {
    const isNamed = (other: string | null | undefined): boolean => other?.toLowerCase() === name.toLowerCase();
    const named = description.fields.filter((field) => isNamed(field.name) || isNamed(field.compoundFieldName));
    const usable = named.filter((field) => carried.has(field.name) && !field.calculated);
    if (usable.length > 0) return usable.map(nameOf);
    throw new SettingError(
      named.length === 0
        ? `${description.name} has no field ${name} that the Salesforce user can read. Correct the watched fields.`
        : `${description.name}.${named[0]!.name} cannot be watched, since no change event tells of it. For a formula, ` +
            'watch the fields that it uses.',
    );
  });
  return { fields: [...new Set(fields)].sort(), description };
}

function nameOf({ name }: { name: string }): string {
  return name;
}
