import { signAssertion, type JwtLogin } from './jwt.js';
import { browserLogIn, type BrowserLogin } from './refresh.js';
import type { LogIn } from './session.js';
import { requestTokens, type Send } from './token-request.js';

export interface ClientCredentialsLogin {
  auth: 'client-credentials';
  loginUrl: string;
  clientId: string;
  clientSecret: string;
}

export type Login = ClientCredentialsLogin | JwtLogin | BrowserLogin;

/** `now` gives the server's time, as far as it is known. */
export function logInBy(login: Login, send: Send, now: () => number): LogIn {
  if (login.auth === 'browser') return browserLogIn(login, send, now);
  return async () => {
    const fields: Record<string, string> =
      login.auth === 'jwt'
        ? { grant_type: 'urn:ietf:params:oauth:grant-type:jwt-bearer', assertion: signAssertion(login, now()) }
        : { grant_type: 'client_credentials', client_id: login.clientId, client_secret: login.clientSecret };
    return (await requestTokens(send, login.loginUrl, fields)).session;
  };
}
