/** Salesforce's names as PostgreSQL's. */
import { createHash } from 'node:crypto';

const longestName = 63;
const hashLength = 8;

/** Objects and fields have only such names, so none can pass for one of ours that starts with `_`. */
export const apiName = /^[A-Za-z]\w{0,254}$/;

/** PostgreSQL would cut a long name, and two fields that start alike would then share a column. */
export function sqlNameOf(name: string): string {
  const lower = name.toLowerCase();
  if (lower.length <= longestName) return lower;
  const hash = createHash('sha256').update(lower).digest('hex').slice(0, hashLength);
  return `${lower.slice(0, longestName - hashLength - 1)}_${hash}`;
}

/** A name for a statement, such as `"salesforce"."case"`. */
export function quoted(...parts: string[]): string {
  return parts.map((part) => `"${part.replaceAll('"', '""')}"`).join('.');
}
