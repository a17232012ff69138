/** Puts an event's message and its record, as it is now, together. */
import type { Row } from '../rest/query.js';
import type { Incomplete } from '../streaming/transport.js';

/** `hidden` is a record that was not found by a user who cannot see them all, so it may well exist. */
export type Found<R = Row> = R | 'deleted' | 'hidden';

export interface Completion {
  incomplete: Incomplete | undefined;
  fullRecord: boolean;
}

/** Changes `message`, which shares nothing with `found` afterwards. */
export function completeMessage(message: Row, found: Found, { incomplete, fullRecord }: Completion): void {
  if (found === 'hidden') return;
  const salesforce = message.salesforce as Row;
  const own = message.payload as Row;
  if (found === 'deleted') {
    salesforce.changeType = 'delete';
    if (salesforce.changedFields) salesforce.changedFields = [];
    message.payload = { Id: own.Id };
  } else if (fullRecord && salesforce.kind === 'pushTopic') {
    // A PushTopic can send one transaction's changes newest first, so its own values could leave a replica stale.
    message.payload = { ...found };
  } else if (fullRecord || incomplete === 'gap' || salesforce.changeType === 'undelete') {
    // It exists, so it has been undeleted since.
    if (salesforce.changeType === 'delete') salesforce.changeType = 'update';
    message.payload = overlaid(found, own);
  } else {
    for (const name of salesforce.changedFields as string[])
      if (!(name in own) && name in found) own[name] = found[name];
  }
}

/** The event's own values win, so each message tells of its own change. Pub/Sub rounds a long amount, and a query does not. */
export function overlaid(current: Row, own: Row): Row {
  const payload = { ...current };
  for (const [name, value] of Object.entries(own)) {
    const isRounded = typeof value === 'number' && typeof current[name] === 'string' && Number(current[name]) === value;
    if (!isRounded) payload[name] = value;
  }
  return payload;
}
