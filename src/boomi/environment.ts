import type { ConnectionFault } from '../core/faults.js';
import type { Timings } from '../core/timings.js';
import type { HttpRequest, Network } from '../net/network.js';
import type { HttpReply } from '../net/reply.js';
import { Platform, type PlatformSettings } from './platform.js';
import { describeReply, refusalFault } from './refusals.js';
import { waitForTurn } from './request-rate.js';
import { pathOf, type TopicUrl } from './topic-url.js';

export interface EnvironmentSettings {
  url: TopicUrl;
  token: string;
  platform: PlatformSettings | undefined;
}

/** One Boomi environment: its address, its token and its connections. It opens nothing until it is used. */
export class Environment {
  readonly address: TopicUrl;
  /** Present only with platform credentials. */
  readonly platform: Platform | undefined;
  readonly #token: string;

  /** Throws a SettingError for an address that must not be given a token. */
  constructor(
    { url, token, platform }: EnvironmentSettings,
    private readonly network: Network,
    readonly timings: Timings,
  ) {
    network.route(url.origin);
    if (platform) network.route(platform.origin);
    this.address = url;
    this.#token = token;
    this.platform = platform && new Platform(platform, url, network, timings);
  }

  /** Resolves with a reply of any status. */
  async request(request: Omit<HttpRequest, 'origin'>): Promise<HttpReply> {
    await waitForTurn(request.signal);
    const headers = { ...request.headers, authorization: `Bearer ${this.#token}` };
    return this.network.request({ ...request, origin: this.address.origin, headers });
  }

  /** The status and the server's own words, without the token. */
  describe(reply: HttpReply): string {
    return describeReply(reply, [this.#token]);
  }

  refusal(reply: HttpReply, right: 'produce' | 'consume', subject: string): ConnectionFault {
    return refusalFault(reply, this.describe(reply), right, subject);
  }

  /**
   * Resolves if Boomi answers and does not refuse the token. It asks with a GET on a publish URL, which neither
   * publishes nor consumes, and so cannot show that the token has either right.
   */
  async check(signal: AbortSignal): Promise<void> {
    const topic = this.address.topic ?? 'connection-test';
    const reply = await this.request({ method: 'GET', path: pathOf(this.address, 'multi', topic), signal });
    if (reply.status < 300 || [400, 404, 405, 415].includes(reply.status)) return;
    throw this.refusal(reply, 'produce', `topic "${topic}"`);
  }

  close(): Promise<void> {
    return this.network.close();
  }
}
