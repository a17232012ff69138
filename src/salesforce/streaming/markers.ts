/** What one source makes of the journal's markers. */
import { ConnectionFault } from '../../core/faults.js';
import type { Notice } from '../../core/source/feed.js';
import { hasRecords, type Channel } from '../channel.js';
import type { Org } from '../org.js';
import { beforeSecondOf } from './dates.js';
import type { Marker } from './entries.js';
import { withLoad, type Load, type SalesforceCheckpoint, type StreamPosition } from './position.js';

export type OnExpired = 'recover' | 'latest' | 'stop';

const recycleBinMs = 15 * 86_400_000;

export class Markers {
  constructor(
    private readonly org: Org,
    private readonly channel: () => Channel,
    private readonly onExpired: OnExpired,
    private readonly here: () => StreamPosition,
  ) {}

  /** Gives the checkpoint to go on from, given the one after the marker. Throws if the source must stop before it. */
  apply(marker: Marker, after: SalesforceCheckpoint, notify: (notice: Notice) => void): SalesforceCheckpoint {
    const since = marker.since - this.org.timings.stampMarginMs;
    const causedAt = marker.time;
    const loadOf = (reason: Load['reason']): Load | undefined =>
      hasRecords(this.channel().kind) ? { reason, causedAt, since } : undefined;
    if (marker.marker === 'gap') return this.applyGap(marker, after, loadOf('expired'), notify);
    if (marker.marker === 'overflow') {
      // A wildcard stands for a change to every record, which need not have touched their stamps.
      return withLoad(after, {
        reason: 'overflow',
        causedAt,
        objects: [marker.entity],
        ...(!marker.wildcard && { since }),
      });
    }
    const { replayId, schemaId, reason, raw } = marker;
    const message =
      `Passed over event ${replayId} of ${this.channel().name}, which cannot be decoded (${reason}). ` +
      'Its bytes are in the journal and in this notice.';
    notify({ type: 'undecodable', message, warning: true, details: { replayId, schemaId, reason, raw } });
    return withLoad(after, loadOf('undecodable'));
  }

  /** The source was disabled while the journal dropped its events before `first`. Salesforce may still have them. */
  afterPruning(at: SalesforceCheckpoint, first: number, notify: (notice: Notice) => void): SalesforceCheckpoint {
    const { transport, time, replayId } = (at.position ?? this.here()) as StreamPosition;
    const from: StreamPosition = { transport, time, replayId, ...(replayId && { start: { afterShown: replayId } }) };
    const cause = 'The journal no longer has the saved place: it has dropped those events for their age or its size.';
    const marker: Marker = { marker: 'gap', cause, time: this.org.now(), since: time, replayId };
    return this.apply(marker, { ...at, seq: first, from, catchingUp: undefined }, notify);
  }

  private applyGap(
    { cause, since: sinceTime, time, replayId }: Marker & { marker: 'gap' },
    after: SalesforceCheckpoint,
    repair: Load | undefined,
    notify: (notice: Notice) => void,
  ): SalesforceCheckpoint {
    const policy =
      this.onExpired === 'stop' && !after.nextStream && after.seq! <= (after.chosenAt ?? 0)
        ? 'recover'
        : this.onExpired;
    const since = new Date(sinceTime).toISOString();
    const load = policy === 'recover' ? repair : undefined;
    const outcomes: Record<OnExpired, string> = {
      recover: `Taking every event that is still retained${load ? ', and the records changed since then' : ''}.`,
      latest: 'Going on with new events only.',
      stop: 'Stopped: rewind the node, or change what it does on an expired position.',
    };
    const deletesMayBeMissing = load?.since !== undefined && load.since < this.org.now() - recycleBinMs;
    const message = [
      cause,
      `Unless the channel was quiet, events after ${since} may be missing.`,
      outcomes[policy],
      ...(deletesMayBeMissing ? ['That time is older than the recycle bin, so deletes may be missing.'] : []),
    ].join(' ');
    notify({
      type: 'gap',
      message,
      warning: true,
      details: { reason: 'expired', since, replayId, policy, deletesMayBeMissing },
    });
    if (policy === 'stop') throw new ConnectionFault(message, { code: 'POSITION_EXPIRED', pace: 'never' });
    return policy === 'latest'
      ? { ...after, from: undefined, pass: { until: beforeSecondOf(time) } }
      : withLoad(after, load);
  }
}
