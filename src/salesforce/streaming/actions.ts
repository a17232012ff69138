/** The actions that only a Salesforce source has. Each rejects with a SettingError for a bad request. */
import { SettingError } from '../../core/faults.js';
import type { Source } from '../../core/source/source.js';
import { hasRecords, type Channel } from '../channel.js';
import type { Org } from '../org.js';
import { lostPlace } from './cursor.js';
import { includes, withLoad, type SalesforceCheckpoint } from './position.js';
import type { SalesforceReader } from './reader.js';
import { parseResync, parseRewind } from './requests.js';
import { verifyToken } from './verify-token.js';

type Action = (source: Source<SalesforceCheckpoint>, request: Record<string, unknown>) => Promise<void>;

const mostWaitingLoads = 20;

export function requireRecords(channel: Channel, what: string): void {
  if (hasRecords(channel.kind)) return;
  throw new SettingError(`${what} needs a change channel or a PushTopic, and ${channel.name} has no records.`);
}

export function actionsOf(reader: SalesforceReader, org: Org): Record<'rewind' | 'resync', Action> {
  const timeout = (): AbortSignal => AbortSignal.timeout(org.timings.requestMs);
  return {
    async rewind(source, request) {
      const to = parseRewind(request, org.now());
      if (to === 'snapshot') requireRecords(reader.channel, 'A snapshot');
      source.requireSession();
      const checkpoint = reader.startAt(to);
      const start = checkpoint.from?.start;
      if (typeof start === 'object' && !(await reader.hasEvent(checkpoint))) {
        await verifyToken(reader.feed.transports.current, reader.channel, start, timeout()).catch((error: unknown) => {
          if (!lostPlace(error)) throw error;
          throw new SettingError(
            `Salesforce does not know replay id ${start.afterShown}: it is mistyped or has expired.`,
          );
        });
      }
      await source.rewind(stillReplica(checkpoint, source.requireSession().window.received));
    },

    async resync(source, request) {
      requireRecords(reader.channel, 'A resync');
      const asked = parseResync(request, org.now(), org.timings.stampMarginMs);
      if (asked.ids?.length === 0) return;
      const load = await reader.replica.checked(asked, timeout());
      await source.amend((received = reader.startAt()) => {
        const { loads = [] } = received;
        // A schedule that is quicker than the flow must not pile requests up. Reading starts anew, so even the first will do.
        if (loads.some((other) => includes(other, load))) return received;
        if (loads.filter(({ reason }) => reason === 'resync').length < mostWaitingLoads)
          return withLoad(received, load);
        throw new SettingError(`${mostWaitingLoads} resyncs are waiting already. Send this one when they are done.`);
      });
    },
  };
}

/** A rewind drops the loads that wait, but a source that has had its snapshot goes on with its backfills. */
function stillReplica(
  checkpoint: SalesforceCheckpoint,
  { loads = [], loaded }: SalesforceCheckpoint = {},
): SalesforceCheckpoint {
  if (checkpoint.loaded || loads.some(({ reason }) => reason === 'snapshot')) return checkpoint;
  const backfills = loads.filter(({ reason }) => reason === 'backfill');
  return { ...checkpoint, loaded, loads: backfills.length > 0 ? backfills : undefined };
}
