import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { asConnectionFault, ConnectionFault } from '../../core/faults.js';
import { signInAgain, type Grant } from './grant.js';
import { signInNeeded } from './login-fault.js';
import { SavedGrant, type GrantStores } from './saved-grant.js';
import type { LogIn, Session } from './session.js';
import { requestTokens, type Send } from './token-request.js';

export interface BrowserApp {
  loginUrl: string;
  clientId: string;
  /** Empty for an app that needs none. */
  clientSecret: string;
}

export interface BrowserLogin extends BrowserApp {
  auth: 'browser';
  tokenKey: string;
  /** Asked at each renewal, since a database can be added without this org being restarted. */
  stores(): GrantStores;
}

const thisProcess = randomUUID();
/** How long, with the database up, another instance has to save the token that it may have been given. */
const renewerPatienceMs = 120_000;
/** A renewal that goes well is over within these looks, and so turns no status red. */
const looks = 20;
const lookMs = 100;

/**
 * Logs in with the saved grant. A spent refresh token is never sent again: Salesforce would revoke the whole grant. The
 * store's lock alone cannot see to that, since it is lost with the database, so a renewal is first noted in the grant.
 */
export function browserLogIn(login: BrowserLogin, send: Send, now: () => number): LogIn {
  const { loginUrl, clientId, clientSecret } = login;
  const saved = new SavedGrant(login.tokenKey, () => login.stores());
  let dead: { refreshToken: string; fault: ConnectionFault } | undefined;
  let awaited: { renewal: string; since: number } | undefined;

  async function refresh(grant: Grant): Promise<Grant> {
    try {
      const { session, refreshToken = grant.refreshToken } = await requestTokens(send, loginUrl, {
        grant_type: 'refresh_token',
        refresh_token: grant.refreshToken,
        client_id: clientId,
        client_secret: clientSecret,
      });
      return { ...grant, session, refreshToken, renewals: grant.renewals + 1 };
    } catch (fault) {
      if (fault instanceof ConnectionFault && fault.code === signInNeeded)
        dead = { refreshToken: grant.refreshToken, fault };
      throw fault;
    }
  }

  function mustWaitFor({ renewer, renewals }: Grant): boolean {
    if (renewer === undefined) return false;
    const renewal = `${renewer} ${renewals}`;
    if (awaited?.renewal !== renewal) awaited = { renewal, since: now() };
    return now() - awaited.since < renewerPatienceMs;
  }

  /** Takes the renewal of a rejected token one step further. `isNew` is true if this step got the session. */
  async function step(rejectedToken: string | undefined): Promise<Grant & { isNew: boolean }> {
    let failure: ConnectionFault | undefined;
    let isNew = false;
    const change = async (grant: Grant, shared: boolean): Promise<Grant> => {
      if (grant.loginUrl !== loginUrl || grant.clientId !== clientId) {
        throw signInAgain('The login URL or consumer key has changed since the sign-in.');
      }
      if (grant.session.accessToken !== rejectedToken) return grant;
      if (dead?.refreshToken === grant.refreshToken) throw dead.fault;
      // The note also shows that the store can be written, before the refresh token is spent.
      if (grant.renewer !== thisProcess)
        return shared && mustWaitFor(grant) ? grant : { ...grant, renewer: thisProcess };
      isNew = true;
      const unnoted = { ...grant, renewer: undefined };
      return refresh(unnoted).catch((error: unknown) => {
        // Throwing here would leave the note, and keep other instances waiting for a token that nobody has.
        failure = asConnectionFault(error);
        return unnoted;
      });
    };
    const grant = await saved.update(change).catch((error: unknown) => {
      awaited = undefined;
      throw failure ?? error;
    });
    if (failure) throw failure;
    return { ...grant, isNew };
  }

  return async (rejected) => {
    let rejectedToken = rejected?.accessToken;
    for (let look = 0; look < looks; look++) {
      const { session, renewer, isNew } = await step(rejectedToken);
      if (isNew || !rejected) return session;
      if (session.accessToken !== rejectedToken) {
        // The caller tries only one more token, and another instance may have saved this one long ago.
        if (!(await hasEnded(send, session))) return session;
        rejectedToken = session.accessToken;
      } else if (renewer !== thisProcess) await sleep(lookMs);
    }
    const message = 'Another instance began to renew the sign-in, and has not saved the new token yet.';
    throw new ConnectionFault(message, { code: 'RENEWAL_PENDING', pace: 'soon' });
  };
}

/** Only a plain refusal counts, since a needless renewal ends the other instances' session. */
async function hasEnded(send: Send, { instanceUrl, accessToken }: Session): Promise<boolean> {
  const headers = { authorization: `Bearer ${accessToken}` };
  const request = { origin: instanceUrl, path: '/services/oauth2/userinfo', method: 'GET', headers } as const;
  const reply = await send(request).catch(() => undefined);
  return reply?.status === 401 || (reply?.status === 403 && /Bad_OAuth_Token/i.test(reply.body.toString()));
}
