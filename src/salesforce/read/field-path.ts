/** Finds fields by the names that SOQL has for them, such as `Account.Owner.Email`. */
import type { Org } from '../org.js';
import type { Description, FieldDescription } from '../rest/describe.js';
import { RestFault } from '../rest/rest-fault.js';

export interface FoundField {
  /** The relationships and then the field, spelt as in the org. */
  path: string[];
  described: FieldDescription;
}

/** Undefined for an object that the org does not have, or hides from the user. */
export function describeIfAny(
  org: Org,
  object: string,
  signal: AbortSignal,
  fresh = false,
): Promise<Description | undefined> {
  return org.describe(object, { signal, fresh }).catch((error: unknown) => {
    if (error instanceof RestFault && error.code === 'NOT_FOUND') return undefined;
    throw error;
  });
}

/** Where a lookup can point at several objects, as `OwnerId` at users and queues, users are meant. */
export function parentOf({ referenceTo }: FieldDescription): string | undefined {
  return referenceTo?.includes('User') ? 'User' : referenceTo?.[0];
}

export async function fieldAt(
  org: Org,
  object: string,
  path: string,
  signal: AbortSignal,
  fresh = false,
): Promise<FoundField | undefined> {
  const [first, ...rest] = path.toLowerCase().split('.');
  const description = await describeIfAny(org, object, signal, fresh);
  const described = description?.fields.find(
    ({ name, relationshipName }) => (rest.length === 0 ? name : relationshipName)?.toLowerCase() === first,
  );
  if (!described || rest.length === 0) return described && { path: [described.name], described };
  const parent = parentOf(described);
  const found = parent === undefined ? undefined : await fieldAt(org, parent, rest.join('.'), signal, fresh);
  return found && { ...found, path: [described.relationshipName!, ...found.path] };
}
