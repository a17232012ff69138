import type { ServerResponse } from 'node:http';
import { getHeapStatistics } from 'node:v8';
import type { Condition } from '../../core/health.js';
import type { Checkpoint } from '../../core/position.js';
import type { Journal } from '../../core/source/journal.js';
import { checkpointOnly, type Batch, type Reader, type SourceEvent } from '../../core/source/reader.js';
import type { Source } from '../../core/source/source.js';
import { untilAborted } from '../../core/supervisor.js';
import { messageFrom } from './received.js';
import {
  carriesSecret,
  checkHeaders,
  parseBody,
  readBody,
  WebhookRefusal,
  type WebhookRequest,
} from './webhook-request.js';

/** The window does not count a body until it has been read. */
const mostBytesBeingRead = 64 * 1024 * 1024;
/** What all webhooks' parsed bodies may take, of which the flow has two or three copies each. */
const mostParsedBytes = getHeapStatistics().heap_size_limit / 10;
/** For how long a refused request shows in the status, unless a sound one comes. */
const refusalShownMs = 60_000;

let parsedBytes = 0;

/** Takes the posts of a Boomi Listen process. Boomi holds each message until it is answered with 2xx. */
export class Webhook implements Reader {
  /** Set once the source that it feeds exists. */
  source: Pick<Source, 'takesEvents' | 'offer'> | undefined;
  readonly #secret: string;
  private bytesBeingRead = 0;
  private refused: { condition: Condition; timer: NodeJS.Timeout } | undefined;
  private onChange = (): void => undefined;

  constructor(
    private readonly path: string,
    secret: string,
  ) {
    this.#secret = secret;
  }

  identify(): Promise<{ owner: string; channel: string }> {
    return Promise.resolve({ owner: 'webhook', channel: '' });
  }

  /** Its events come by `offer`, and are not journalled. */
  async *read(_from: Checkpoint | undefined, journal: Journal, signal: AbortSignal): AsyncGenerator<Batch> {
    this.onChange = journal.listener.onChange;
    yield checkpointOnly(undefined);
    await untilAborted(signal);
  }

  reread(): Promise<SourceEvent[]> {
    return Promise.resolve([]);
  }

  condition(): Condition {
    return this.refused?.condition ?? { level: 'ok', state: 'subscribed', detail: 'webhook' };
  }

  handle(request: WebhookRequest, response: ServerResponse): void {
    this.take(request, response).catch((error: unknown) => {
      const refusal = error instanceof WebhookRefusal ? error : new WebhookRefusal(400, 'The body could not be read.');
      if (refusal === error && refusal.status !== 503) this.show(refusal);
      answer(response, refusal.status, refusal.message);
      request.resume();
    });
  }

  private async take(request: WebhookRequest, response: ServerResponse): Promise<void> {
    if (!carriesSecret(request, this.#secret))
      throw new WebhookRefusal(401, 'Send the secret as "Authorization: Bearer <secret>" or as "x-webhook-secret".');
    checkHeaders(request);
    this.sourceWithRoom();
    const abandoning = new AbortController();
    response.on('close', () => response.writableEnded || abandoning.abort());

    const body = await this.readCounted(request);
    if (abandoning.signal.aborted) return;
    const source = this.sourceWithRoom();
    const { bytes } = body;
    if (bytes > mostParsedBytes)
      throw new WebhookRefusal(413, 'The body has too many parts for the memory that Node-RED has.');
    if (parsedBytes + bytes > mostParsedBytes) throw busy();
    const message = messageFrom(parseBody(request, body), { path: this.path });
    if (this.refused) this.show();
    parsedBytes += bytes;
    const settle = (error?: Error): void => {
      parsedBytes -= bytes;
      // The flow's own error may hold anything, so it stays in Node-RED's log.
      answer(response, error ? 500 : 200, error ? 'The flow did not finish the message.' : 'OK');
    };
    source.offer({ message, key: undefined, bytes, time: Date.now() }, { settle, abandoned: abandoning.signal });
  }

  /** Boomi sends a refused request again without end, which a green status would hide. */
  private show(refusal?: WebhookRefusal): void {
    clearTimeout(this.refused?.timer);
    this.refused = refusal && {
      condition: conditionAfter(refusal),
      timer: setTimeout(() => this.show(), refusalShownMs).unref(),
    };
    this.onChange();
  }

  private readCounted(request: WebhookRequest): ReturnType<typeof readBody> {
    let own = 0;
    const count = (bytes: number): void => {
      own += bytes;
      this.bytesBeingRead += bytes;
      if (this.bytesBeingRead > mostBytesBeingRead) throw busy();
    };
    return readBody(request, count).finally(() => (this.bytesBeingRead -= own));
  }

  private sourceWithRoom(): Pick<Source, 'offer'> {
    if (!this.source?.takesEvents) throw busy();
    return this.source;
  }
}

function conditionAfter({ status, message }: WebhookRefusal): Condition {
  return status === 401
    ? {
        level: 'failing',
        state: 'wrong secret',
        detail: 'A request came with a wrong secret, or none, and was refused.',
      }
    : { level: 'failing', state: 'refusing', detail: `A request was answered with ${status}. ${message}` };
}

function busy(): WebhookRefusal {
  return new WebhookRefusal(503, 'The flow is busy, paused or not wired. Send the message again later.');
}

function answer(response: ServerResponse, status: number, text: string): void {
  if (response.headersSent) return;
  if (status === 401) response.setHeader('WWW-Authenticate', 'Bearer');
  if (status === 503) response.setHeader('Retry-After', '5');
  response.statusCode = status;
  response.setHeader('Content-Type', 'text/plain; charset=utf-8').end(text);
}
