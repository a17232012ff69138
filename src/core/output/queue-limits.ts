import { getHeapStatistics } from 'node:v8';

export interface QueueLimits {
  readonly events: number;
  readonly bytes: number;
  readonly destinations: number;
}

/**
 * A full queue must fit well within the heap, which on a small device is 256 MB. With its message, a queued event takes
 * about 1 kB, and up to six times the size of its content.
 */
export function queueLimitsFor(heapBytes: number): QueueLimits {
  return {
    events: Math.min(250_000, 1000 * Math.floor(heapBytes / 4_000_000)),
    bytes: Math.min(100_000_000, 1_000_000 * Math.floor(heapBytes / 16_000_000)),
    destinations: 10_000,
  };
}

/** These bound any one message's list, and what an outbox has in memory. A source's window bounds the rest. */
export const queueLimits = queueLimitsFor(getHeapStatistics().heap_size_limit);
