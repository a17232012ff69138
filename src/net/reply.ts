import { parseExactly } from '../core/exact-json.js';

export type ReplyHeaders = Record<string, string | string[] | undefined>;

/** A whole reply, of any status. Header names are in lower case. */
export interface HttpReply {
  readonly status: number;
  readonly headers: ReplyHeaders;
  readonly body: Buffer;
}

/** Undefined when the body is not JSON, such as an HTML error page or nothing at all. Long numbers are text. */
export function jsonOf(reply: HttpReply): unknown {
  try {
    return parseExactly(reply.body.toString());
  } catch {
    return undefined;
  }
}

const longestRetryAfterMs = 3_600_000;

/** The wait that `Retry-After` asks for, given in seconds or as a date. */
export function retryAfterMs({ headers }: HttpReply): number | undefined {
  const value = String(headers['retry-after']).trim();
  const wait = /^\d+(\.\d+)?$/.test(value)
    ? Number(value) * 1000
    : Date.parse(value) - (Date.parse(String(headers.date)) || Date.now());
  return Number.isNaN(wait) ? undefined : Math.min(Math.max(wait, 0), longestRetryAfterMs);
}
