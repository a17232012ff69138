import type { Dispatcher } from 'undici';
import { ConnectionFault } from '../core/faults.js';
import type { Proxy } from './proxy.js';
import type { HttpReply, ReplyHeaders } from './reply.js';
import { transportFault } from './transport-fault.js';

interface ExchangeOptions {
  host: string;
  proxy: Proxy | undefined;
  timeoutMs: number;
  maxBytes: number;
  signal: AbortSignal | undefined;
  resolve: (reply: HttpReply) => void;
  reject: (error: unknown) => void;
}

/** Collects one reply straight from undici's parser, which costs far less than a stream for each request. */
export class Exchange implements Dispatcher.DispatchHandler {
  private readonly chunks: Buffer[] = [];
  private readonly silence: NodeJS.Timeout;
  private controller: Dispatcher.DispatchController | undefined;
  private status = 0;
  private headers: ReplyHeaders = {};
  private bytes = 0;
  private settled = false;

  constructor(private readonly options: ExchangeOptions) {
    this.silence = setTimeout(() => {
      const message = `${options.host} did not answer within ${options.timeoutMs / 1000} s.`;
      this.giveUp(new ConnectionFault(message, { code: 'TIMEOUT', pace: 'soon' }));
    }, options.timeoutMs);
    options.signal?.addEventListener('abort', this.onAbort);
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.controller = controller;
    if (this.settled) controller.abort(new Error('Given up while connecting'));
  }

  onResponseStart(_controller: unknown, status: number, headers: ReplyHeaders): void {
    this.status = status;
    this.headers = headers;
  }

  onResponseData(_controller: unknown, chunk: Buffer): void {
    if (this.settled) return;
    this.silence.refresh();
    this.chunks.push(chunk);
    this.bytes += chunk.length;
    const { host, maxBytes } = this.options;
    if (this.bytes > maxBytes) {
      const message = `The reply from ${host} is larger than the limit of ${maxBytes} bytes.`;
      this.giveUp(new ConnectionFault(message, { code: 'REPLY_TOO_LARGE', pace: 'slow' }));
    }
  }

  onResponseEnd(): void {
    if (!this.settle()) return;
    const body = this.chunks.length === 1 ? this.chunks[0]! : Buffer.concat(this.chunks, this.bytes);
    this.options.resolve({ status: this.status, headers: this.headers, body });
  }

  onResponseError(_controller: unknown, error: Error): void {
    if (this.settle()) this.options.reject(transportFault(error, this.options.host, this.options.proxy));
  }

  private readonly onAbort = (): void => this.giveUp(this.options.signal?.reason);

  private giveUp(reason: unknown): void {
    if (!this.settle()) return;
    this.options.reject(reason);
    this.controller?.abort(new Error('Given up'));
  }

  private settle(): boolean {
    if (this.settled) return false;
    this.settled = true;
    clearTimeout(this.silence);
    this.options.signal?.removeEventListener('abort', this.onAbort);
    return true;
  }
}
