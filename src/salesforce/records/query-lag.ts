/** Tells when a query has shown a record as it was before its event. */
import type { ChannelEvent } from '../streaming/channel-event.js';
import type { Row } from '../rest/query.js';

/** Commit times and stamps can be cut to whole seconds. */
export const roundingMs = 1000;

/** `current` is undefined if the record was not found. A later change can look the same, so this is no proof. */
export function seemsBehind(event: ChannelEvent, current: Row | undefined): boolean {
  const { wire } = event;
  if (wire.changeType === 'delete') return current !== undefined;
  if (!current) return true;
  // A record is stamped before its commit, so the commit time serves only where the event has no stamp to give.
  const expected = wire.incomplete === 'gap' ? wire.time - roundingMs : stampOf(event.message(false).payload as Row);
  return stampOf(current) < expected;
}

/** NaN, which compares as false, where there is none. */
function stampOf({ LastModifiedDate }: Row): number {
  return typeof LastModifiedDate === 'string' ? Date.parse(LastModifiedDate) : NaN;
}
