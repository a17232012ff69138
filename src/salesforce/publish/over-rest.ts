/** Platform Events through `composite/sobjects`. */
import type { Outcome } from '../../core/output/publisher.js';
import type { Org } from '../org.js';
import { malformedReply, requestFault, rowFault } from '../rest/rest-fault.js';
import { isoDate } from './dates.js';
import type { Definition, Row } from './definition.js';

interface RowResult {
  success?: unknown;
  errors?: ({ statusCode?: unknown; message?: unknown } | null)[];
}

const path = '/composite/sobjects';

export async function publishOverRest(
  org: Org,
  definition: Definition,
  rows: readonly Row[],
  signal: AbortSignal,
): Promise<Outcome[]> {
  const attributes = { type: definition.name };
  const records = rows.map((row) => {
    const record: Record<string, unknown> = { attributes };
    definition.fields.forEach(({ name, kind }, place) => {
      const value = row[place];
      if (value === undefined) return;
      if (kind === 'datetime') record[name] = new Date(value as number).toISOString();
      else record[name] = kind === 'date' ? isoDate(value as number) : value;
    });
    return record;
  });
  const body = JSON.stringify({ allOrNone: false, records });
  const results = await org.request({ path, method: 'POST', body, signal }).catch((error: unknown) => {
    throw requestFault(error);
  });
  if (!Array.isArray(results) || results.length !== rows.length) throw malformedReply(path);
  return (results as (RowResult | null)[]).map(outcomeOf);
}

/** A success has an "error" too, OPERATION_ENQUEUED, whose message is the event's UUID. */
function outcomeOf(result: RowResult | null): Outcome {
  const { statusCode, message } = result?.errors?.[0] ?? {};
  if (result?.success === true) {
    return { transport: 'rest', eventId: statusCode === 'OPERATION_ENQUEUED' ? message : undefined };
  }
  return (result?.success === false && rowFault(result.errors, 'event')) || malformedReply(path);
}
