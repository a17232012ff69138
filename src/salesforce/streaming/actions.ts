/** The actions that only a Salesforce source has. Each rejects with a SettingError for a bad request. */
import { SettingError } from '../../core/faults.js';
import type { Source } from '../../core/source/source.js';
import type { Channel } from '../channel.js';
import type { Org } from '../org.js';
import { hasRecords } from '../records/replica.js';
import { withLoad, type StreamPosition } from './position.js';
import { parseResync, parseRewind } from './requests.js';
import type { SalesforceFeed } from './salesforce-feed.js';

type Action = (source: Source<StreamPosition>, request: Record<string, unknown>) => Promise<void>;

const mostWaitingLoads = 20;

export function requireRecords(channel: Channel, what: string): void {
  if (hasRecords(channel.kind)) return;
  throw new SettingError(`${what} needs a change channel or a PushTopic, and ${channel.name} has no records.`);
}

export function actionsOf(feed: SalesforceFeed, org: Org, channel: Channel): Record<'rewind' | 'resync', Action> {
  return {
    async rewind(source, request) {
      const to = parseRewind(request, org.now());
      if (to === 'snapshot') requireRecords(channel, 'A snapshot');
      feed.replica.tables.forgetFailedRead();
      await source.rewind(typeof to === 'object' && 'time' in to ? feed.startAtTime(to.time) : feed.startAt(to));
    },

    async resync(source, request) {
      requireRecords(channel, 'A resync');
      const load = parseResync(request, org.now(), org.timings.stampMarginMs);
      if (load.ids?.length === 0) return;
      if (load.ids) await feed.replica.checkIds(load.ids, AbortSignal.timeout(org.timings.requestMs));
      source.reconnect((received = feed.startAt()) => {
        const waiting = received.loads ?? [];
        // A schedule that is quicker than the flow must not pile requests up.
        if (waiting.some((other) => JSON.stringify(other) === JSON.stringify(load))) return received;
        if (waiting.length < mostWaitingLoads) return withLoad(received, load);
        throw new SettingError(`${mostWaitingLoads} resyncs are waiting already. Send this one when they are done.`);
      });
    },
  };
}
