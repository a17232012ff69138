import { ConnectionFault } from '../core/faults.js';
import type { Timings } from '../core/timings.js';
import type { HttpRequest, Network } from '../net/network.js';
import type { HttpReply } from '../net/reply.js';
import { Platform, type PlatformSettings } from './platform.js';
import { propertyHeaderPrefix } from './publish/properties.js';
import { describeReply, isWebPage, refusalFault } from './refusals.js';
import { waitForTurn } from './request-rate.js';
import { pathOf, type TopicUrl } from './topic-url.js';

export interface EnvironmentSettings {
  url: TopicUrl;
  token: string;
  platform: PlatformSettings | undefined;
}

const probeTopic = 'connection-test';
/** A message is not on disk yet while the probe runs. */
const probeTimeoutMs = 2000;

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

  /** Resolves with a reply of any status, except that a poll which a web page answers is a ConnectionFault. */
  async request(request: Omit<HttpRequest, 'origin'>): Promise<HttpReply> {
    const reply = await this.send(request);
    if (request.method === 'GET' && (await this.isIntercepted(request, reply))) throw this.interception();
    return reply;
  }

  /** The status and the server's own words, without the token. */
  describe(reply: HttpReply): string {
    return describeReply(reply, [this.#token]);
  }

  refusal(reply: HttpReply, right: 'produce' | 'consume', subject: string): ConnectionFault {
    return refusalFault(reply, this.describe(reply), right, subject);
  }

  /**
   * Resolves if Boomi wants a token and takes this one. It asks with a GET on a publish URL, which neither
   * publishes nor consumes, and so cannot show that the token has either right.
   */
  async check(signal: AbortSignal): Promise<void> {
    const topic = this.address.topic ?? probeTopic;
    const reply = await this.probe(signal);
    if (reply.status < 300 && isWebPage(reply)) throw this.interception();
    if (reply.status >= 300 && ![400, 404, 405, 415].includes(reply.status)) {
      throw this.refusal(reply, 'produce', `topic "${topic}"`);
    }
    // Any web server gives those answers. Only one that refuses a request without the token has looked at it.
    const path = pathOf(this.address, 'multi', topic);
    const { status } = await this.network.request({ method: 'GET', origin: this.address.origin, path, signal });
    if (status === 401 || status === 403) return;
    const { host } = new URL(this.address.origin);
    throw new ConnectionFault(
      `${host} answers, but does not ask for a token, so it may not be Boomi. Copy the URL again from View REST.`,
      { code: 'NOT_FOUND', pace: 'slow' },
    );
  }

  close(): Promise<void> {
    return this.network.close();
  }

  private async send(request: Omit<HttpRequest, 'origin'>): Promise<HttpReply> {
    await waitForTurn(request.signal);
    const headers = { ...request.headers, authorization: `Bearer ${this.#token}` };
    return this.network.request({ ...request, origin: this.address.origin, headers });
  }

  private probe(signal: AbortSignal | undefined, timeoutMs?: number): Promise<HttpReply> {
    const path = pathOf(this.address, 'multi', this.address.topic ?? probeTopic);
    return this.send({ method: 'GET', path, signal, timeoutMs });
  }

  /**
   * A batch is never a web page. A single message can be one and cannot be fetched again, so it is given up only if a
   * URL that has no messages gives a page too.
   */
  private async isIntercepted({ path, signal }: Omit<HttpRequest, 'origin'>, reply: HttpReply): Promise<boolean> {
    const isBarePage = (each: HttpReply): boolean =>
      each.status < 300 &&
      isWebPage(each) &&
      !Object.keys(each.headers).some((name) => name.startsWith(propertyHeaderPrefix));
    if (!isBarePage(reply)) return false;
    return path.includes('/consume/batch/') || this.probe(signal, probeTimeoutMs).then(isBarePage, () => false);
  }

  private interception(): ConnectionFault {
    const message = `A web page answered in place of Boomi at ${new URL(this.address.origin).host}. Check the URL, and any proxy or web filter on the way.`;
    return new ConnectionFault(message, { code: 'NOT_BOOMI', pace: 'soon' });
  }
}
