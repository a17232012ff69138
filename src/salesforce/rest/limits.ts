import { malformedReply } from './rest-fault.js';

/** The org's allocations by Salesforce's names, such as `DailyApiRequests`. */
export type Limits = Record<string, { Max: number; Remaining: number } | undefined>;

export function limitsIn(body: unknown): Limits {
  const entries = Object.entries((body ?? {}) as Limits).filter(
    ([, limit]) => typeof limit?.Max === 'number' && typeof limit.Remaining === 'number',
  );
  if (entries.length === 0) throw malformedReply('/limits');
  return Object.fromEntries(entries);
}
