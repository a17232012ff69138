import { createHash, verify } from 'node:crypto';
import { Allowance } from '../allowance.js';
import { hourMs } from '../clock.js';
import { salesforceAccount } from '../sample-accounts.js';
import { basicCredentials, bearerToken, htmlReply, isObject, jsonReply, parseJson } from '../server/exchange.js';
import type { Reply, Request, Route, Service } from '../server/exchange.js';
import type { World } from '../world.js';
import type { Org } from './org.js';
import { randomToken, type AccessTokens } from './tokens.js';

/** The errors whose code is not `invalid_grant`. */
const otherErrors = new Map([
  ['invalid_client_id', 'client identifier invalid'],
  ['invalid_client', 'invalid client credentials'],
  ['unsupported_grant_type', 'grant type not supported'],
  ['redirect_uri_mismatch', 'redirect_uri must match configuration'],
  ['invalid_request', 'scope parameter not supported'],
  ['unknown_error', 'retry your request'],
]);
const codeLifeMs = 15 * 60_000;
const skewSeconds = 180;

/** `cause` is an error's code or description. */
function refusal(cause: string): Reply {
  const [error, description] = [...otherErrors].find((pair) => pair.includes(cause)) ?? ['invalid_grant', cause];
  return jsonReply(400, { error, error_description: description });
}

function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** One user's approval, with its chain of refresh tokens. */
interface Grant {
  refreshToken: string | undefined;
}

/** A grant's refresh token changes. A new grant has none before, and a revoked one none after. */
export interface GrantChange {
  grant: { before?: string; after?: string };
}

/** The org's External Client App and its login endpoints. */
export class OAuth implements Service {
  clientId = salesforceAccount.clientId;
  clientSecret = salesforceAccount.clientSecret;
  username = salesforceAccount.username;
  /** The app's certificate or public key. Without one, any signature passes. */
  certificate: string | undefined;
  /** The app's callback URL. Without one, any https or loopback URL passes. */
  callbackUrl: string | undefined;
  /** Where tokens send clients, if not to the simulator's own URL. */
  instanceUrl: string | undefined;
  /** Told of each change to a grant before its client is. */
  witness: ((change: GrantChange) => void) | undefined;
  private readonly codes = new Map<string, { request: URLSearchParams; time: number }>();
  /** Spent refresh tokens stay here, so that their reuse is noticed. */
  private readonly grants = new Map<string, Grant>();
  private readonly seenAssertionIds = new Set<unknown>();
  private readonly logins: Allowance;

  constructor(
    private readonly world: World,
    private readonly org: Org,
    private readonly tokens: AccessTokens,
  ) {
    this.logins = new Allowance(world.clock, hourMs);
  }

  get issuedSecrets(): readonly string[] {
    return this.tokens.issued;
  }

  /** An access token, with no login. */
  issueToken(): string {
    return this.tokens.issue(this.org.id);
  }

  /** A refresh token, as if a user had signed in. */
  issueRefreshToken(): string {
    return this.renew({ refreshToken: undefined });
  }

  revokeRefreshTokens(): void {
    for (const grant of new Set(this.grants.values())) this.revokeGrant(grant);
  }

  /** Repeats a change that was witnessed. */
  restore({ grant: { before, after } }: GrantChange): void {
    this.setRefreshToken(this.grants.get(before ?? '') ?? { refreshToken: undefined }, after);
  }

  route(request: Request): Route | undefined {
    if (request.path.startsWith('/id/')) return { kind: 'oauth.userinfo', answer: () => this.userinfo(request) };
    const name = /^\/services\/oauth2\/(token|authorize|userinfo)$/.exec(request.path)?.[1];
    if (!name) return undefined;
    return {
      kind: `oauth.${name}`,
      refuse: ({ oauth }) => (oauth === undefined ? undefined : refusal(oauth)),
      answer: () => this[name as 'token' | 'authorize' | 'userinfo'](request),
    };
  }

  private token(request: Request): Reply {
    const isForm = request.headers['content-type']?.startsWith('application/x-www-form-urlencoded');
    if (request.method !== 'POST' || !isForm) return refusal('unsupported_grant_type');
    this.logins.max = this.world.behaviour.loginsPerHour;
    if (!this.logins.take()) return refusal('login rate exceeded');
    const form = new URLSearchParams(request.body);
    const grantType = form.get('grant_type');
    if (grantType === 'urn:ietf:params:oauth:grant-type:jwt-bearer') return this.jwtBearer(form.get('assertion') ?? '');

    const basic = basicCredentials(request);
    const secret = form.get('client_secret') ?? basic?.password;
    if ((form.get('client_id') ?? basic?.user) !== this.clientId) return refusal('invalid_client_id');
    const needsSecret = grantType === 'client_credentials' || secret !== undefined;
    if (needsSecret && secret !== this.clientSecret) return refusal('invalid_client');
    if (grantType === 'client_credentials') return form.has('scope') ? refusal('invalid_request') : this.granted();
    if (grantType === 'authorization_code') return this.redeem(form);
    if (grantType === 'refresh_token') return this.refresh(form.get('refresh_token') ?? '');
    return refusal('unsupported_grant_type');
  }

  private jwtBearer(assertion: string): Reply {
    const [head = '', body = '', signature = ''] = assertion.split('.');
    const [header, claims] = [head, body].map((part) => parseJson(Buffer.from(part, 'base64url').toString()));
    if (!isObject(header) || !isObject(claims) || header.alg !== 'RS256') return refusal('invalid assertion');
    if (claims.iss !== this.clientId) return refusal('invalid_client_id');
    const signed = Buffer.from(`${head}.${body}`);
    if (this.certificate && !verify('sha256', signed, this.certificate, Buffer.from(signature, 'base64url'))) {
      return refusal('invalid assertion');
    }
    if (claims.aud !== this.world.behaviour.audience) return refusal('audience is invalid');
    if (claims.sub !== this.username) return refusal("user hasn't approved this consumer");
    // By the machine's clock, since a client cannot know that the simulator's was advanced.
    const secondsLeft = typeof claims.exp === 'number' ? claims.exp - Date.now() / 1000 : -Infinity;
    if (secondsLeft < -skewSeconds) return refusal('expired authorization code');
    if (this.seenAssertionIds.has(claims.jti)) return refusal('invalid assertion');
    if (claims.jti !== undefined) this.seenAssertionIds.add(claims.jti);
    return this.granted(undefined, { issued_at: undefined, signature: undefined });
  }

  private redeem(form: URLSearchParams): Reply {
    const code = this.codes.get(form.get('code') ?? '');
    this.codes.delete(form.get('code') ?? '');
    if (!code || this.world.clock.now() - code.time > codeLifeMs) return refusal('expired authorization code');
    if (form.get('redirect_uri') !== code.request.get('redirect_uri')) return refusal('redirect_uri_mismatch');
    const verifier = form.get('code_verifier') ?? '';
    const challenge = createHash('sha256').update(verifier).digest('base64url');
    if (!/^[\w.~-]{43,128}$/.test(verifier) || challenge !== code.request.get('code_challenge')) {
      return refusal('invalid code verifier');
    }
    const scope = code.request.get('scope') ?? 'api refresh_token';
    if (!/\b(?:refresh_token|offline_access)\b/.test(scope)) return this.granted(undefined, { scope });
    const grant: Grant = { refreshToken: undefined };
    return this.granted(grant, { scope, refresh_token: this.renew(grant) });
  }

  private refresh(refreshToken: string): Reply {
    const grant = this.grants.get(refreshToken);
    if (grant?.refreshToken !== refreshToken) {
      if (grant) this.revokeGrant(grant);
      return refusal('expired access/refresh token');
    }
    if (!this.world.behaviour.rotateRefreshTokens) return this.granted(grant);
    this.tokens.revoke((owner) => owner === grant);
    return this.granted(grant, { refresh_token: this.renew(grant) });
  }

  private renew(grant: Grant): string {
    const refreshToken = `5Aep${randomToken()}`;
    this.setRefreshToken(grant, refreshToken);
    this.tokens.remember(refreshToken);
    return refreshToken;
  }

  private setRefreshToken(grant: Grant, refreshToken: string | undefined): void {
    this.witness?.({ grant: { before: grant.refreshToken, after: refreshToken } });
    grant.refreshToken = refreshToken;
    if (refreshToken) this.grants.set(refreshToken, grant);
  }

  private revokeGrant(grant: Grant): void {
    if (grant.refreshToken) this.setRefreshToken(grant, undefined);
    this.tokens.revoke((owner) => owner === grant);
  }

  private granted(grant?: Grant, more?: object): Reply {
    return jsonReply(200, {
      access_token: this.tokens.issue(this.org.id, grant),
      instance_url: this.instanceUrl ?? this.world.url,
      id: `${this.world.url}/id/${this.org.id}/${this.org.userId}`,
      token_type: 'Bearer',
      issued_at: String(this.world.clock.now()),
      signature: 'c2ln',
      scope: grant ? 'api refresh_token' : 'api',
      ...more,
    });
  }

  private authorize({ query, target }: Request): Reply {
    const page = (error: string): Reply => ({ status: 400, body: `error=${error}` });
    const callback = URL.parse(query.get('redirect_uri') ?? '');
    const isSafe = callback?.protocol === 'https:' || /^(?:localhost|127\.0\.0\.1)$/.test(callback?.hostname ?? '');
    if (query.get('response_type') !== 'code') return page('unsupported_response_type');
    if (query.get('client_id') !== this.clientId) return page('invalid_client_id');
    if (!callback || !isSafe || (this.callbackUrl ?? callback.href) !== callback.href) {
      return page('redirect_uri_mismatch');
    }
    if (!query.has('code_challenge') || (query.get('code_challenge_method') ?? 'S256') !== 'S256') {
      return page('invalid_request&error_description=missing%20required%20code%20challenge');
    }

    const decision = query.get('decision') ?? (this.world.behaviour.approveAtOnce ? 'allow' : undefined);
    if (decision === undefined) {
      const link = (id: string, label: string): string =>
        `<a id="${id}" href="${escapeHtml(`${target}&decision=${id}`)}">${label}</a>`;
      const question = `<p>The simulated org asks for ${escapeHtml(this.username)}.</p>`;
      return htmlReply(200, 'Allow access?', `${question}<p>${link('allow', 'Allow')} ${link('deny', 'Deny')}</p>`);
    }
    if (decision === 'allow') {
      const code = `aPrx${randomToken()}`;
      this.codes.set(code, { request: query, time: this.world.clock.now() });
      callback.searchParams.set('code', code);
    } else {
      callback.searchParams.set('error', 'access_denied');
      callback.searchParams.set('error_description', 'end-user denied authorization');
    }
    if (query.has('state')) callback.searchParams.set('state', query.get('state')!);
    return { status: 302, headers: { Location: callback.href } };
  }

  private userinfo(request: Request): Reply {
    if (!this.tokens.use(bearerToken(request))) return { status: 403, body: 'Bad_OAuth_Token' };
    const { id, userId } = this.org;
    return jsonReply(200, {
      sub: `${this.world.url}/id/${id}/${userId}`,
      user_id: userId,
      organization_id: id,
      preferred_username: this.username,
      username: this.username,
      name: 'Integration User',
    });
  }
}
