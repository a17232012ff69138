/**
 * A token names the event that a message belongs to, even after that event has finished or Node-RED has restarted:
 * `sb.<source>.<stream>.<seq>.<record>+<serial>`. It travels in `msg._delivery`, and in `_msgid` too, which is all that
 * survives a Function that builds a new message.
 */
import { randomInt } from 'node:crypto';
import type { SourceEvent } from '../../core/source/reader.js';
import type { FlowMessage } from '../compat.js';

const prefix = 'sb.';
const zero = '0'.charCodeAt(0);
/** Tokens of an earlier run can come back through a queue or a file, and must not name a group of this one. */
let serial = randomInt(2 ** 29);

export function newToken(consumerId: string, { stream = '', seq, nextSeq, key = '' }: Partial<SourceEvent>): string {
  return `${prefix}${consumerId}.${stream}.${seq ?? `before${nextSeq}`}.${key}+${serial++}`;
}

/** For a message that stands for other events too, or takes a way of its own. */
export function tokenLike(token: string): string {
  return `${token.split('+', 1)[0]}+${serial++}`;
}

/** The number at a token's end. It is much cheaper to look up than the whole text. */
export function serialOf(token: string): number {
  let number = 0;
  for (let at = token.length - 1, scale = 1; at >= 0; at--, scale *= 10) {
    const digit = token.charCodeAt(at) - zero;
    if (digit < 0 || digit > 9) break;
    number += digit * scale;
  }
  return number;
}

export function parseToken(token: string): { consumerId: string; event: SourceEvent } {
  const [, consumerId = '', stream, place = '', key] = token.split('+', 1)[0]!.split('.');
  const number = (text: string): number | undefined => (/^\d+$/.test(text) ? Number(text) : undefined);
  const [seq, nextSeq] = [number(place), number(place.slice('before'.length))];
  const event = {
    message: undefined,
    key: key || undefined,
    bytes: 1000,
    time: Date.now(),
    stream: stream || undefined,
  };
  return { consumerId, event: seq === undefined ? { ...event, nextSeq } : { ...event, seq } };
}

export function tokenOn({ _delivery: token, _msgid: id }: FlowMessage): string | undefined {
  if (typeof token === 'string') return token;
  return typeof id === 'string' && id.startsWith(prefix) ? id.split('/', 1)[0] : undefined;
}

/** Gives a message its token. An id of its own, as Split gives each part, stays on the end of `_msgid`. */
export function stamp(msg: FlowMessage, token: string): void {
  const id = msg._msgid;
  msg._delivery = token;
  if (id === token) return;
  const ownId = typeof id !== 'string' ? '' : id.startsWith(prefix) ? id.split('/')[1] : id;
  msg._msgid = ownId ? `${token}/${ownId}` : token;
}

export function unstamp(msg: FlowMessage): void {
  delete msg._delivery;
  msg._msgid = `listener.${serial++}`;
}
