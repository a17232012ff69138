import { ConnectionFault } from '../../../core/faults.js';
import { replayIdRefused, type ReplayFrom, type ReplayId } from '../transport.js';
import type { FetchRequest } from './proto.js';

/**
 * Replay ids are opaque bytes, and go back to Salesforce unchanged. Every recorded one is an 8-byte number and two zero
 * bytes, and that number is what CometD shows. An id of any other form is shown in base64.
 */
export function shownReplayId(bytes: Buffer): string {
  if (bytes.length !== 8 && !isUsualForm(bytes)) return bytes.toString('base64');
  const number = bytes.readUInt32BE(0) * 2 ** 32 + bytes.readUInt32BE(4);
  return Number.isSafeInteger(number) ? String(number) : String(bytes.readBigUInt64BE());
}

export function replayIdOf(bytes: Buffer): ReplayId {
  const shown = shownReplayId(bytes);
  return isUsualForm(bytes) ? new UsualReplayId(shown) : { shown, token: bytes.toString('base64') };
}

function isUsualForm(bytes: Buffer): boolean {
  return bytes.length === 10 && bytes[8] === 0 && bytes[9] === 0;
}

function usualBytes(digits: string): Buffer {
  const bytes = Buffer.alloc(10);
  bytes.writeBigUInt64BE(BigInt(digits));
  return bytes;
}

/** Few tokens are ever read, and keeping the bytes for that would keep their whole response in memory. */
class UsualReplayId implements ReplayId {
  constructor(readonly shown: string) {}

  get token(): string {
    return usualBytes(this.shown).toString('base64');
  }
}

/** The part of a stream's first request that says where to start. */
export function startOf(from: ReplayFrom): Omit<FetchRequest, 'numRequested'> {
  if (from === 'latest') return { replayPreset: 'LATEST' };
  if (from === 'earliest') return { replayPreset: 'EARLIEST' };
  const replayId = 'after' in from ? Buffer.from(from.after, 'base64') : bytesOfShown(from.afterShown);
  return { replayPreset: 'CUSTOM', replayId };
}

function bytesOfShown(shown: string): Buffer {
  if (!/^\d+$/.test(shown)) return Buffer.from(shown, 'base64');
  if (BigInt(shown) < 2n ** 64n) return usualBytes(shown);
  throw new ConnectionFault(`${shown} is too large to be a replay id.`, { code: replayIdRefused, pace: 'soon' });
}
