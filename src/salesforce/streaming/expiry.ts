/** What happens when Salesforce no longer has the saved place. */
import { ConnectionFault } from '../../core/faults.js';
import type { Notice } from '../../core/source/feed.js';
import type { Replica } from '../records/replica.js';
import { withLoad, type StreamPosition } from './position.js';

export type OnExpired = 'recover' | 'latest' | 'stop';

export interface Expiry {
  position: StreamPosition;
  /** A sentence. */
  cause: string;
  now: number;
}

/** Gives the position to go on from, or throws. */
export function applyExpiry(
  { position, cause, now }: Expiry,
  policy: OnExpired,
  replica: Replica,
  notify: (notice: Notice) => void,
): StreamPosition {
  // A replay id that a user gave has no known time.
  const dated = typeof position.start !== 'object';
  const since = dated ? new Date(position.time).toISOString() : undefined;
  const load = policy === 'recover' && dated ? replica.loadAfterGap('expired', position.time) : undefined;
  const outcomes: Record<OnExpired, string> = {
    recover: `Taking every event that is still retained${load ? ', after the records changed since then' : ''}.`,
    latest: 'Going on with new events only.',
    stop: 'Stopped: rewind the node, or change what it does on an expired position.',
  };
  const deletesMayBeMissing = load !== undefined && replica.mayMissDeletes(load);
  const message = [
    cause,
    `Unless the channel was quiet, events ${since ? `after ${since} ` : ''}may be missing.`,
    outcomes[policy],
    ...(deletesMayBeMissing ? ['That time is older than the recycle bin, so deletes may be missing.'] : []),
  ].join(' ');
  const details = { reason: 'expired', since, replayId: position.replayId, policy, deletesMayBeMissing };
  notify({ type: 'gap', message, warning: true, details });
  if (policy === 'stop') throw new ConnectionFault(message, { code: 'POSITION_EXPIRED', pace: 'never' });
  const start = policy === 'recover' ? 'earliest' : 'latest';
  return withLoad({ transport: position.transport, time: now, start, loads: position.loads }, load);
}
