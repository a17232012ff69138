import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { messageOf } from '../../core/faults.js';
import { weigh } from '../../core/output/serialise.js';
import { parsedSize } from './parsed-size.js';
import { isEnvelope, parseJson, propertiesInHeaders, textOrBytes, unwrap, type Received } from './received.js';

/** The larger reading of Boomi's 5 MB. */
const mostBodyBytes = 5 * 1024 * 1024;

/** An app that embeds Node-RED may have parsed the body already. */
export type WebhookRequest = IncomingMessage & { body?: unknown };

/** An answer other than 2xx, after which Boomi sends the message again. */
export class WebhookRefusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Digests have one length, so the comparison takes the same time whatever was sent. */
export function carriesSecret({ headers }: IncomingMessage, secret: string): boolean {
  const digest = (text: string, encoding: BufferEncoding): Buffer =>
    createHash('sha256').update(text, encoding).digest();
  const wanted = digest(secret, 'utf8');
  const offered = [/^Bearer +(.*)$/i.exec(headers.authorization ?? '')?.[1], headers['x-webhook-secret']];
  return offered.some((given) => typeof given === 'string' && timingSafeEqual(digest(given, 'latin1'), wanted));
}

/** Throws a WebhookRefusal if the headers already rule the body out. */
export function checkHeaders({ headers }: IncomingMessage): void {
  if (/^application\/x-www-form-urlencoded/i.test(headers['content-type'] ?? '')) {
    throw new WebhookRefusal(415, 'Set Content-Type to application/json, text/plain or text/xml, not to a form.');
  }
  if (!/^(identity)?$/i.test(headers['content-encoding'] ?? '')) {
    throw new WebhookRefusal(415, 'Send the body without compression.');
  }
  if (Number(headers['content-length']) > mostBodyBytes) throw tooLarge();
}

export interface Body {
  /** Absent if an app that embeds Node-RED has parsed it. */
  raw: Buffer | undefined;
  /** About how much memory it takes once it is parsed. */
  bytes: number;
}

/** Rejects with a WebhookRefusal. `count` hears of each piece as it is read, and may throw one. */
export async function readBody(request: WebhookRequest, count: (bytes: number) => void): Promise<Body> {
  if (request.readableEnded) return { raw: undefined, bytes: weightOf(request.body) };
  const chunks: Buffer[] = [];
  let length = 0;
  // The socket must outlive a refusal, to carry it.
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    length += chunk.length;
    if (length > mostBodyBytes) throw tooLarge();
    count(chunk.length);
    chunks.push(chunk);
  }
  const raw = Buffer.concat(chunks, length);
  return { raw, bytes: isJson(request) ? parsedSize(raw) : length };
}

/** Throws a WebhookRefusal. */
export function parseBody(request: WebhookRequest, { raw }: Body): Received {
  const { rawHeaders, headers } = request;
  // Express's parser makes {} of an empty body.
  const value = raw ? valueOf(raw, request) : headers['content-length'] === '0' ? '' : request.body;
  // The raw headers keep the letter case of property names.
  const properties = propertiesInHeaders(
    rawHeaders.flatMap((name, index) => (index % 2 === 0 ? [[name, rawHeaders[index + 1]] as const] : [])),
  );
  if (!isEnvelope(value)) return { payload: value, properties, boomi: {} };
  const received = unwrap(value, 'payload');
  return { ...received, properties: { ...properties, ...received.properties } };
}

function weightOf(parsed: unknown): number {
  try {
    return weigh(parsed, mostBodyBytes);
  } catch (error) {
    throw new WebhookRefusal(400, messageOf(error));
  }
}

function isJson({ headers }: WebhookRequest): boolean {
  return /^[^;]*[/+]json\s*(;|$)/i.test(headers['content-type'] ?? '');
}

function valueOf(raw: Buffer, request: WebhookRequest): unknown {
  const text = textOrBytes(raw, request.headers['content-type']);
  if (raw.length === 0 || !isJson(request)) return text;
  const value = typeof text === 'string' ? parseJson(text) : undefined;
  if (value !== undefined) return value;
  throw new WebhookRefusal(400, 'The body is not JSON, as its Content-Type says, or is nested too deeply.');
}

function tooLarge(): WebhookRefusal {
  return new WebhookRefusal(413, `The body is larger than ${mostBodyBytes} bytes.`);
}
