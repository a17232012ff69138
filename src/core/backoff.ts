import type { Pace } from './faults.js';
import type { Timings } from './timings.js';

/** The wait before the next try, after `failures` in a row (1 or more). Jitter keeps clients from retrying in step. */
export function backoffMs(
  failures: number,
  fault: { pace: Pace; retryAfterMs?: number | undefined },
  timings: Timings,
): number {
  return Math.max(fault.retryAfterMs ?? 0, longestWait(failures, fault.pace, timings) * (0.75 + Math.random() / 4));
}

function longestWait(failures: number, pace: Pace, timings: Timings): number {
  if (pace === 'quota') return timings.retryQuotaMs;
  if (pace === 'slow' || pace === 'never') return timings.retrySlowMs;
  const doublings = failures - (pace === 'now' ? 2 : 1);
  return doublings < 0 ? 0 : Math.min(timings.retryLongestMs, timings.retryFirstMs * 2 ** doublings);
}
