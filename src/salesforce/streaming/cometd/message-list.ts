import { parseExactly } from '../../../core/exact-json.js';
import { isObject } from '../../decode/from-json.js';
import type { Fields } from '../../decode/wire-events.js';
import { malformedReply } from '../../rest/rest-fault.js';

const pieceBytes = 32 * 1024;
/** Enough for the replies that follow the last event. */
const tailBytes = 1024;
const betweenObjects = Buffer.from('},{"');

export interface Piece {
  readonly messages: readonly Fields[];
  readonly bytes: number;
}

/**
 * The JSON array of a Bayeux response, parsed a piece at a time, since a response can be 10 MB or more. Each cut is a
 * guess, which the parser proves: a piece that ends inside a message is not valid JSON.
 */
export class MessageList {
  private offset = 0;
  private peeked: Piece | undefined;

  constructor(private readonly body: Buffer) {}

  /** How much is left to take. */
  get bytes(): number {
    return this.body.length - this.offset;
  }

  /** Throws a ConnectionFault if the rest is not a list of messages. */
  take(): Piece {
    const piece = this.peek();
    this.peeked = undefined;
    this.offset += piece.bytes;
    return piece;
  }

  /** The messages that are not events. Servers put them first or last, so the middle is read only as a last resort. */
  replies(isAwaited: (message: Fields) => boolean): Fields[] {
    const head = this.peek();
    if (head.bytes === this.bytes) return head.messages.filter(isReply);
    const tailCut = this.body.indexOf(betweenObjects, this.body.length - tailBytes);
    const tail = (tailCut >= 0 && this.parse(tailCut + 2, this.body.length)) || [];
    const atEnds = [...head.messages, ...tail].filter(isReply);
    if (atEnds.some(isAwaited)) return atEnds;
    const replies: Fields[] = [];
    for (const all = new MessageList(this.body); all.bytes > 0;) replies.push(...all.take().messages.filter(isReply));
    return replies;
  }

  /** False only if it is certain that no event is left. */
  get mayHoldEvents(): boolean {
    return this.peek().bytes < this.bytes || !this.peek().messages.every(isReply);
  }

  private peek(): Piece {
    for (let least = pieceBytes; !this.peeked; least *= 2) {
      const cut = this.body.indexOf(betweenObjects, this.offset + least);
      const end = cut < 0 ? this.body.length : cut + 2;
      const messages = this.parse(this.offset, end);
      if (messages) this.peeked = { messages, bytes: end - this.offset };
      else if (cut < 0) throw malformedReply('a CometD request');
    }
    return this.peeked;
  }

  /** Every piece but the last ends with the comma after its last message. */
  private parse(start: number, end: number): Fields[] | undefined {
    const isLast = end === this.body.length;
    const text = this.body.toString('utf8', start, isLast ? end : end - 1);
    try {
      const parsed = parseExactly(`${start === 0 ? '' : '['}${text}${isLast ? '' : ']'}`);
      const messages: unknown[] = Array.isArray(parsed) ? parsed : [parsed];
      return messages.every(isObject) ? messages : undefined;
    } catch {
      return undefined;
    }
  }
}

export function isReply({ data, channel }: Fields): boolean {
  if (data !== undefined) return false;
  // An error can come without a channel.
  return typeof channel !== 'string' || channel.startsWith('/meta/');
}
