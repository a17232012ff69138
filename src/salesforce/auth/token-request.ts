import type { HttpRequest } from '../../net/network.js';
import { jsonOf, type HttpReply } from '../../net/reply.js';
import { loginFault } from './login-fault.js';
import type { Session } from './session.js';

export type Send = (request: HttpRequest) => Promise<HttpReply>;

export interface Tokens {
  session: Session;
  refreshToken: string | undefined;
}

const secretFields = ['client_secret', 'assertion', 'refresh_token', 'code', 'code_verifier'];

/** One call to the token endpoint. Empty fields are left out. */
export async function requestTokens(send: Send, loginUrl: string, fields: Record<string, string>): Promise<Tokens> {
  const { origin, pathname } = new URL(`${loginUrl}/services/oauth2/token`);
  const reply = await send({
    origin,
    path: pathname,
    method: 'POST',
    headers: { 'content-type': 'application/x-www-form-urlencoded', accept: 'application/json' },
    body: new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== '')).toString(),
    maxBytes: 1024 * 1024,
  });
  const tokens = reply.status === 200 && tokensIn(jsonOf(reply));
  if (tokens) return tokens;
  const secrets = secretFields.flatMap((name) => fields[name] || []);
  const asSent = secrets.map((secret) => new URLSearchParams({ '': secret }).toString().slice(1));
  throw loginFault(reply, loginUrl, [...secrets, ...asSent]);
}

function tokensIn(body: unknown): Tokens | undefined {
  const field = (name: string): string => {
    const value = (body as Record<string, unknown> | null | undefined)?.[name];
    return typeof value === 'string' ? value : '';
  };
  const accessToken = field('access_token');
  const instance = URL.parse(field('instance_url'));
  const [, orgId, userId] = /\/(\w+)\/(\w+)$/.exec(field('id')) ?? [];
  if (!/^[!-~]+$/.test(accessToken) || !instance?.protocol.startsWith('http') || !orgId || !userId) return undefined;
  return {
    session: { accessToken, instanceUrl: instance.origin, orgId, userId, issuedAt: Date.now() },
    refreshToken: field('refresh_token') || undefined,
  };
}
