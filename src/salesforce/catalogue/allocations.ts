import type { Org } from '../org.js';
import type { Allocation } from './entries.js';

const shown = [
  'DailyDeliveredPlatformEvents',
  'DailyDurableStreamingApiEvents',
  'DailyDurableGenericStreamingApiEvents',
  'HourlyPublishedPlatformEvents',
  'DurableStreamingApiConcurrentClients',
  'DailyApiRequests',
];

/** The allocations that events spend. A reading costs an API call, so all open editors share one for a while. */
export async function allocationsOf(
  org: Org,
  signal: AbortSignal,
  maxAgeMs = org.timings.definitionMs,
): Promise<Allocation[]> {
  const limits = await org.limits(signal, maxAgeMs);
  return shown.flatMap((name) => {
    const limit = limits[name];
    return limit && limit.Max > 0 ? { name, used: limit.Max - limit.Remaining, max: limit.Max } : [];
  });
}
