import type { ConnectionOptions } from 'node:tls';
import type { Dispatcher } from 'undici';
import { ConnectionFault, SettingError } from '../core/faults.js';
import type { Timings } from '../core/timings.js';
import { Exchange } from './exchange.js';
import { isLoopback } from './loopback.js';
import { proxyFor, type Proxy, type ProxySettings } from './proxy.js';
import type { HttpReply } from './reply.js';
import { userAgent } from './user-agent.js';

export type TlsSettings = Pick<ConnectionOptions, 'ca' | 'cert' | 'key' | 'pfx' | 'passphrase' | 'rejectUnauthorized'>;

export interface NetworkSettings {
  /** Without it, the usual environment variables decide. */
  proxy?: ProxySettings | undefined;
  tls?: TlsSettings | undefined;
}

/** How to reach one origin. Clients that make their own connections, such as gRPC, must follow it too. */
export interface Route {
  readonly proxy: Proxy | undefined;
  readonly tls: TlsSettings;
}

export interface HttpRequest {
  /** Scheme, host and port, such as `https://acme.my.salesforce.com`. */
  origin: string;
  /** With its query, already escaped. */
  path: string;
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  headers?: Record<string, string> | undefined;
  body?: string | Uint8Array | undefined;
  signal?: AbortSignal | undefined;
  /** The longest silence, before the reply or within it. Default: `timings.requestMs`. */
  timeoutMs?: number | undefined;
  maxBytes?: number | undefined;
}

interface Destination {
  host: string;
  proxy: Proxy | undefined;
  dispatcher: Dispatcher;
}

const largestReplyBytes = 128 * 1024 * 1024;

/** Every connection of one config node. It follows no redirect, so credentials reach only the host that was named. */
export class Network {
  private readonly destinations = new Map<string, Destination>();
  private closed = false;

  constructor(
    private readonly settings: NetworkSettings,
    private readonly timings: Timings,
  ) {}

  /** Throws a SettingError for plain http to another machine, or for a proxy address that cannot be used. */
  route(origin: string): Route {
    const url = new URL(origin);
    if (url.protocol !== 'https:' && !(url.protocol === 'http:' && isLoopback(url.hostname))) {
      throw new SettingError(`${url.host} must be reached over TLS (https). Plain text is for this machine only.`);
    }
    return { proxy: proxyFor(url, this.settings.proxy, process.env), tls: this.settings.tls ?? {} };
  }

  /** Resolves with a reply of any status. Rejects with a ConnectionFault, `route`'s error or the signal's reason. */
  async request(request: HttpRequest): Promise<HttpReply> {
    const { origin, path, method, body, signal } = request;
    const headers = { 'user-agent': userAgent, ...request.headers };
    const { host, proxy, dispatcher } = this.destinations.get(origin) ?? (await this.open(origin));
    signal?.throwIfAborted();
    const { timeoutMs = this.timings.requestMs, maxBytes = largestReplyBytes } = request;
    return new Promise((resolve, reject) => {
      const exchange = new Exchange({ host, proxy, timeoutMs, maxBytes, signal, resolve, reject });
      dispatcher.dispatch({ origin, path, method, headers, body }, exchange);
    });
  }

  /** Ends every connection and fails the requests under way. */
  async close(): Promise<void> {
    this.closed = true;
    const destinations = [...this.destinations.values()];
    this.destinations.clear();
    await Promise.all(destinations.map(({ dispatcher }) => dispatcher.destroy()));
  }

  private async open(origin: string): Promise<Destination> {
    const { proxy, tls } = this.route(origin);
    const { Pool, ProxyAgent } = await import('undici');
    if (this.closed) throw new ConnectionFault('The config node was closed.', { code: 'CLOSED', pace: 'soon' });
    const opened = this.destinations.get(origin);
    if (opened) return opened;

    // Each exchange times itself, since a long poll may be silent for longer than an ordinary request.
    const untimed = { headersTimeout: 0, bodyTimeout: 0 };
    const dispatcher = proxy
      ? new ProxyAgent({
          ...untimed,
          uri: proxy.url.origin,
          token: proxy.credentials && `Basic ${Buffer.from(proxy.credentials).toString('base64')}`,
          headers: { 'user-agent': userAgent },
          requestTls: tls,
          proxyTls: tls,
        })
      : new Pool(origin, { ...untimed, connect: tls });
    const destination = { host: new URL(origin).host, proxy, dispatcher };
    this.destinations.set(origin, destination);
    return destination;
  }
}
