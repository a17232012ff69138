import type { Channel } from '../channel.js';
import type { Org } from '../org.js';
import { credibleDates } from './dates.js';
import { timeOf, type EventEntry } from './entries.js';

const secondLength = '2027-01-02T10:00:00'.length;

/**
 * Gives a function that says when an event happened, by this machine's clock, which may differ from Salesforce's. An
 * event whose date cannot be true counts from when it was received.
 */
export function eventTimes(org: Org, channel: Channel): (entry: EventEntry, received: number) => number {
  const now = org.now();
  const aheadMs = now - Date.now();
  const { from } = credibleDates(channel, now, org.timings);
  let second: string | undefined;
  let date = 0;
  return (entry, received) => {
    const { createdDate } = entry.salesforce;
    // Parsing is slow beside the rest of the work on an event, so those of one second share a date.
    if (second === undefined || !createdDate?.startsWith(second)) {
      second = createdDate?.slice(0, secondLength);
      date = timeOf(entry);
    }
    return date < from ? received : Math.min(received, date - aheadMs);
  };
}
