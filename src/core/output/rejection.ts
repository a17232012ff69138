import { ContentFault } from '../faults.js';
import type { Result } from './job.js';
import type { Receipt } from './publisher.js';

interface Reason {
  code: string;
  message: string;
  field: string | undefined;
}

/** `msg.error` on the rejected output. For a list it describes the first failed event, and `items` all of them. */
export interface Rejection extends Reason {
  /** Where each failed event stood in the message's list. */
  indexes?: number[];
  items?: (Reason & { index: number })[];
}

/** Undefined if no event of the message was refused. */
export function rejectionOf({ outcomes, list }: Result): Rejection | undefined {
  const first = outcomes.find(isRefusal);
  if (!first) return undefined;
  if (!list) return reasonOf(first);
  const items = outcomes.flatMap((outcome, index) => (isRefusal(outcome) ? [{ index, ...reasonOf(outcome) }] : []));
  return {
    ...reasonOf(first),
    message: `${items.length} of ${list.length} events failed. At index ${outcomes.indexOf(first)}: ${first.message}`,
    indexes: items.map((item) => item.index),
    items,
  };
}

/** Those of the message's events that were published. */
export function receiptsOf({ outcomes }: Result): Receipt[] {
  return outcomes.filter((outcome): outcome is Receipt => outcome !== undefined && !isRefusal(outcome));
}

export function isRefusal(outcome: unknown): outcome is ContentFault {
  return outcome instanceof ContentFault;
}

function reasonOf({ code, message, field }: ContentFault): Reason {
  return { code, message, field };
}
