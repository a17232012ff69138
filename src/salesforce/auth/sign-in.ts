import { createHash, randomBytes } from 'node:crypto';
import { ConnectionFault } from '../../core/faults.js';
import type { SecretStore } from '../../store/secret-store.js';
import { grantName, newTokenKey, sealGrant } from './grant.js';
import type { BrowserApp } from './refresh.js';
import type { Session } from './session.js';
import { requestTokens, type Send } from './token-request.js';

export interface SignedIn {
  /** Opens the saved grant. It belongs in the node's credentials. */
  tokenKey: string;
  session: Session;
}

/** One run of the authorization code flow with PKCE. */
export class SignIn {
  readonly state = randomBytes(32).toString('base64url');
  private readonly verifier = randomBytes(48).toString('base64url');

  constructor(
    private readonly app: BrowserApp,
    private readonly redirectUri: string,
  ) {}

  /** Where to send the browser. */
  get url(): string {
    const query = new URLSearchParams({
      response_type: 'code',
      client_id: this.app.clientId,
      redirect_uri: this.redirectUri,
      scope: 'api refresh_token',
      // Otherwise whoever is logged in to Salesforce in that browser would be chosen without being asked.
      prompt: 'login',
      state: this.state,
      code_challenge: createHash('sha256').update(this.verifier).digest('base64url'),
      code_challenge_method: 'S256',
    });
    return `${this.app.loginUrl}/services/oauth2/authorize?${query.toString().replaceAll('+', '%20')}`;
  }

  /** Trades the callback's code for tokens, and saves them under a new key. */
  async finish(code: string, send: Send, store: SecretStore): Promise<SignedIn> {
    const { loginUrl, clientId, clientSecret } = this.app;
    const { session, refreshToken } = await requestTokens(send, loginUrl, {
      grant_type: 'authorization_code',
      code,
      client_id: clientId,
      client_secret: clientSecret,
      redirect_uri: this.redirectUri,
      code_verifier: this.verifier,
    });
    if (!refreshToken) {
      const message = 'Salesforce gave no refresh token. Add the scope "refresh_token" to the app, and sign in again.';
      throw new ConnectionFault(message, { code: 'LOGIN_REFUSED', pace: 'slow' });
    }
    const tokenKey = newTokenKey();
    const sealed = sealGrant({ loginUrl, clientId, refreshToken, session, renewals: 0 }, tokenKey);
    await store.withLock(grantName(tokenKey), (slot) => slot.write(sealed));
    return { tokenKey, session };
  }
}
