import { setTimeout as sleep } from 'node:timers/promises';
import { asConnectionFault, ConnectionFault } from '../../core/faults.js';
import { nearLimitShare } from '../../core/health.js';
import type { Notice } from '../../core/source/feed.js';
import { allocationsOf } from '../catalogue/allocations.js';
import type { Allocation } from '../catalogue/entries.js';
import type { ChannelKind } from '../channel.js';
import type { Org } from '../org.js';

const deliveries: Record<ChannelKind, string> = {
  platformEvent: 'DailyDeliveredPlatformEvents',
  change: 'DailyDeliveredPlatformEvents',
  pushTopic: 'DailyDurableStreamingApiEvents',
  generic: 'DailyDurableGenericStreamingApiEvents',
};
const others: Record<string, string | undefined> = {
  HourlyPublishedPlatformEvents: 'events published per hour',
  DurableStreamingApiConcurrentClients: 'concurrent CometD clients',
  DailyApiRequests: 'API requests per day',
};
const noReplayShare = 0.9;
/** With the back-off between them, these span about 15 seconds. */
const mostFailedReadings = 6;

type Notify = (notice: Notice) => void;

/** The org's allocations, as they bear on one channel. Where the user may not read them, nothing is said. */
export class AllocationWatch {
  private readonly reported = new Set<string>();
  private replayHeld = false;
  private nextReading = 0;
  private failedReadings = 0;

  constructor(
    private readonly org: Org,
    private readonly kind: ChannelKind,
  ) {}

  /** Reports an allocation once each time it reaches 80%. Resolves on abort. */
  async watch(notify: Notify, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      // Reconnecting must not cost a reading.
      if (performance.now() >= this.nextReading) {
        const allocations = await allocationsOf(this.org, signal).catch(() => []);
        if (signal.aborted) return;
        this.nextReading = performance.now() + this.org.timings.limitsMs;
        for (const allocation of allocations) this.report(allocation, notify);
      }
      await sleep(Math.max(1, this.nextReading - performance.now()), undefined, { signal }).catch(() => undefined);
    }
  }

  /** The org's deliveries, if a replay might use up what all its subscribers depend on. */
  async shortage(signal: AbortSignal): Promise<Allocation | undefined> {
    const isShort = ({ name, used, max }: Allocation): boolean =>
      name === deliveries[this.kind] && used >= max * noReplayShare;
    const shortage = (await this.readBeforeReplay(signal)).find(isShort);
    if (!shortage) this.replayHeld = false;
    return shortage;
  }

  /** Says once that a replay must wait, and gives the fault to wait with. */
  deferReplay(shortage: Allocation, notify: Notify): ConnectionFault {
    const message =
      'Waiting for allocation: finding the saved place takes a replay of the channel, and the org has used ' +
      `${shortage.used} of its ${shortage.max} event deliveries per day. Events stay in Salesforce meanwhile.`;
    if (!this.replayHeld) notify({ type: 'allocation', message, warning: true, details: { ...shortage } });
    this.replayHeld = true;
    return new ConnectionFault(message, { code: 'REPLAY_DEFERRED', pace: 'quota' });
  }

  /** Rejects on a fault that may pass, so that it is tried again. One that stays must not keep events away. */
  private async readBeforeReplay(signal: AbortSignal): Promise<Allocation[]> {
    const allocations = await allocationsOf(this.org, signal).catch((error: unknown) => {
      if (asConnectionFault(error).pace === 'soon' && ++this.failedReadings <= mostFailedReadings) throw error;
      return [];
    });
    this.failedReadings = 0;
    return allocations;
  }

  private report(allocation: Allocation, notify: Notify): void {
    const { name, used, max } = allocation;
    const what = name === deliveries[this.kind] ? 'event deliveries per day' : others[name];
    if (used < max * nearLimitShare) this.reported.delete(name);
    else if (what !== undefined && !this.reported.has(name)) {
      this.reported.add(name);
      const message = `The org has used ${used} of its ${max} ${what} (${Math.floor((100 * used) / max)}%).`;
      notify({ type: 'allocation', message, warning: true, details: { ...allocation } });
    }
  }
}
