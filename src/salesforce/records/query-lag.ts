/** Tells when a query has shown a record as it was before its event. */
import type { Row } from '../rest/query.js';
import { timeOf, type EventEntry } from '../streaming/entries.js';

/** Commit times and stamps can be cut to whole seconds. */
export const roundingMs = 1000;
/** How far queries are ever taken to lag, in multiples of `visibleMs`. */
export const longestLag = 8;

/** `current` is undefined if the record was not found. A later change can look the same, so this is no proof. */
export function seemsBehind(event: EventEntry, current: Row | undefined): boolean {
  if (event.salesforce.changeType === 'delete') return current !== undefined;
  if (!current) return true;
  // A record is stamped before its commit, so the commit time serves only where the event has no stamp to give.
  return stampOf(current) < (event.salesforce.gap ? timeOf(event) - roundingMs : stampOf(event.payload as Row));
}

/** NaN, which compares as false, where there is none. */
function stampOf({ LastModifiedDate }: Row): number {
  return typeof LastModifiedDate === 'string' ? Date.parse(LastModifiedDate) : NaN;
}
