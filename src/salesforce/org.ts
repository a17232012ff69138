import type { Connection } from 'jsforce';
import type { Timings } from '../core/timings.js';
import { abortable } from '../net/abortable.js';
import type { HttpRequest, Network } from '../net/network.js';
import { jsonOf, type HttpReply } from '../net/reply.js';
import { descriptionIn, type Description } from './rest/describe.js';
import { limitsIn, type Limits } from './rest/limits.js';
import { logInBy, type Login } from './auth/log-in.js';
import type { Session } from './auth/session.js';
import { Sessions } from './auth/sessions.js';
import { Readings } from './rest/readings.js';
import { malformedReply, RestFault } from './rest/rest-fault.js';
import type { RestRequest } from './rest/request.js';

export interface OrgSettings {
  login: Login;
  /** Such as `68.0`. */
  apiVersion: string;
  /** Salesforce puts it into the `changeOrigin` of the changes that our calls make. */
  clientName: string;
  /** `host:port`. */
  pubsubEndpoint: string;
  pubsubPlaintext: boolean;
}

interface Closable {
  close(): Promise<void> | void;
}

/** One Salesforce org, as all nodes of a config node share it. It contacts nothing until it is asked to. */
export class Org {
  private readonly sessions: Sessions;
  private readonly descriptions = new Readings<Description>();
  private readonly allocations = new Readings<Limits>();
  private readonly resources = new Map<unknown, Closable>();
  private readonly keepSignedIn: NodeJS.Timeout | undefined;
  private clockOffset: number | undefined;

  /** The org closes `network` when it is closed itself. */
  constructor(
    readonly settings: OrgSettings,
    readonly network: Network,
    readonly timings: Timings,
  ) {
    const logIn = logInBy(
      settings.login,
      (request) => this.send(request),
      () => this.now(),
    );
    this.sessions = new Sessions(async (rejected) => {
      const session = await logIn(rejected);
      // A saved session comes without a reply that tells the time. This request needs no token and costs no API call.
      if (this.clockOffset === undefined) {
        await this.send({ origin: session.instanceUrl, path: '/services/data', method: 'GET' });
      }
      return session;
    }, timings);
    if (settings.login.auth === 'browser') {
      this.keepSignedIn = setInterval(
        () => void this.sessions.renewIfOlder(timings.keepSignInMs),
        timings.keepSignInMs / 100,
      ).unref();
    }
  }

  /** The current session, after logging in if there is none. Rejects with a ConnectionFault. */
  session(signal?: AbortSignal): Promise<Session> {
    return abortable(this.sessions.get(), signal);
  }

  /** A session in place of one that CometD or Pub/Sub refused: a newer one if there is one, else from one login. */
  renew(rejected: Session, signal?: AbortSignal): Promise<Session> {
    return abortable(this.sessions.renew(rejected, 'events'), signal);
  }

  /** Notes that one of them took this session, so that its later refusal is not mistaken for a login loop. */
  accepted(session: Session): void {
    this.sessions.accepted(session, 'events');
  }

  /** Salesforce's time in epoch milliseconds, up to a second behind. It is known once there has been a session. */
  now(): number {
    return Date.now() + (this.clockOffset ?? 0);
  }

  /** A plain request through the org's network. Its reply keeps `now` right. */
  async send(request: HttpRequest): Promise<HttpReply> {
    const sentAt = Date.now();
    const reply = await this.network.request(request);
    // The date was written at some time during the request, which for a long poll can be 110 s before its end. So it
    // corrects the clock only where the two cannot both be right.
    const serverTime = Date.parse(String(reply.headers.date));
    const [least, most] = [serverTime - Date.now(), serverTime + 1000 - sentAt];
    const fits = this.clockOffset !== undefined && this.clockOffset >= least && this.clockOffset < most;
    if (!fits && !Number.isNaN(serverTime)) this.clockOffset = least;
    return reply;
  }

  /** A REST call, sent again once with a new token after a 401. Resolves with a reply of any status. */
  async call(request: RestRequest): Promise<{ reply: HttpReply; session: Session }> {
    const { method = 'GET', body, maxBytes, signal } = request;
    const root = request.path.startsWith('/services/') ? '' : `/services/data/v${this.settings.apiVersion}`;
    const path = root + request.path;
    const call = ({ instanceUrl, accessToken }: Session): Promise<HttpReply> => {
      const headers = {
        'content-type': 'application/json',
        'sforce-call-options': `client=${this.settings.clientName}`,
        ...request.headers,
        authorization: `Bearer ${accessToken}`,
      };
      return this.send({ origin: instanceUrl, path, method, headers, body, maxBytes, signal });
    };

    let session = await this.session(signal);
    let reply = await call(session);
    if (reply.status === 401) {
      session = await abortable(this.sessions.renew(session, 'rest'), signal);
      reply = await call(session);
    }
    if (reply.status < 300) this.sessions.accepted(session, 'rest');
    return { reply, session };
  }

  /** Gives the parsed body of a call. Any refusal is a RestFault. */
  async request(request: RestRequest): Promise<unknown> {
    const { reply, session } = await this.call(request);
    if (reply.status >= 300) throw new RestFault(reply, request.path, session);
    if (reply.status === 204) return undefined;
    const parsed = jsonOf(reply);
    if (typeof parsed !== 'object' || parsed === null) throw malformedReply(request.path.replace(/\?.*/, ''));
    return parsed;
  }

  /** The same object is returned until the definition is read again, so plans made from it can be cached by it. */
  describe(name: string, options: { fresh?: boolean; signal?: AbortSignal } = {}): Promise<Description> {
    const path = `/sobjects/${encodeURIComponent(name)}/describe`;
    const read = async (): Promise<Description> => descriptionIn(await this.request({ path }), path);
    const maxAgeMs = options.fresh ? 0 : this.timings.definitionMs;
    return abortable(this.descriptions.get(name.toLowerCase(), maxAgeMs, read), options.signal);
  }

  /** Costs one API call unless a reading is younger than `maxAgeMs`. Needs "View Setup and Configuration". */
  limits(signal?: AbortSignal, maxAgeMs = 0): Promise<Limits> {
    const read = async (): Promise<Limits> => limitsIn(await this.request({ path: '/limits' }));
    return abortable(this.allocations.get('all', maxAgeMs, read), signal);
  }

  /** The age of the reading that `limits` has just given. */
  get limitsAgeMs(): number {
    return this.allocations.ageMs('all');
  }

  /** jsforce, for queries, Tooling and records. `signal` aborts every call made through the result. */
  async connection(signal?: AbortSignal): Promise<Connection> {
    const { OrgConnection } = await import('./rest/connection.js');
    return new OrgConnection(this, signal);
  }

  /** The org's one instance of a class, made on first use and closed with the org. */
  shared<T extends Closable>(Resource: new (org: Org) => T): T {
    if (!this.resources.has(Resource)) this.resources.set(Resource, new Resource(this));
    return this.resources.get(Resource) as T;
  }

  async close(): Promise<void> {
    clearInterval(this.keepSignedIn);
    try {
      for (const resource of this.resources.values()) await resource.close();
      // The reply to a renewal holds the only copy of the next refresh token.
      if (this.settings.login.auth === 'browser') await this.sessions.idle();
    } finally {
      await this.network.close();
    }
  }
}
