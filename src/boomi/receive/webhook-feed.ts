import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import type { Feed, Position, Sink, StreamName } from '../../core/source/feed.js';
import { messageFrom } from './received.js';
import { carriesSecret, checkHeaders, readMessage, WebhookRefusal, type WebhookRequest } from './webhook-request.js';

/** The window does not count a body until it has been read. */
const mostBytesBeingRead = 64 * 1024 * 1024;

/** Takes the posts of a Boomi Listen process. Boomi holds each message until it is answered with 2xx. */
export class WebhookFeed implements Feed {
  readonly #secret: string;
  private sink: Sink | undefined;
  private bytesBeingRead = 0;

  constructor(
    private readonly path: string,
    secret: string,
  ) {
    this.#secret = secret;
  }

  identify(): Promise<StreamName> {
    return Promise.resolve({ owner: 'webhook', channel: this.path });
  }

  async run(_from: Position | undefined, sink: Sink, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    this.sink = sink;
    signal.addEventListener('abort', () => (this.sink = undefined));
    sink.subscribed('webhook');
    await once(signal, 'abort');
  }

  handle(request: WebhookRequest, response: ServerResponse): void {
    this.take(request, response).catch((error: unknown) => {
      const refusal = error instanceof WebhookRefusal ? error : new WebhookRefusal(400, 'The body could not be read.');
      answer(response, refusal.status, refusal.message);
      request.resume();
    });
  }

  private async take(request: WebhookRequest, response: ServerResponse): Promise<void> {
    if (!carriesSecret(request, this.#secret)) {
      throw new WebhookRefusal(401, 'Send the secret as "Authorization: Bearer <secret>" or as "x-webhook-secret".');
    }
    checkHeaders(request);
    this.sinkWithRoom();
    const abandoning = new AbortController();
    response.on('close', () => response.writableEnded || abandoning.abort());

    const received = await this.read(request);
    if (abandoning.signal.aborted) return;
    this.sinkWithRoom().push([
      {
        key: undefined,
        bytes: received.bytes,
        joinsPrevious: false,
        message: () => messageFrom(received, { path: this.path }),
        position: () => undefined,
        reply: {
          abandoned: abandoning.signal,
          // The flow's own error may hold anything, so it stays in Node-RED's log.
          settle: (error) => answer(response, error ? 500 : 200, error ? 'The flow did not finish the message.' : 'OK'),
        },
      },
    ]);
  }

  private read(request: WebhookRequest): ReturnType<typeof readMessage> {
    let own = 0;
    const count = (bytes: number): void => {
      own += bytes;
      this.bytesBeingRead += bytes;
      if (this.bytesBeingRead > mostBytesBeingRead) throw busy();
    };
    return readMessage(request, count).finally(() => (this.bytesBeingRead -= own));
  }

  private sinkWithRoom(): Sink {
    if (!this.sink?.room()) throw busy();
    return this.sink;
  }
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
