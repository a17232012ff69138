import { SettingError } from '../core/faults.js';
import { unquoted } from '../core/pasted.js';
import { isLoopback } from '../net/loopback.js';
import { parsePrivateKey } from '../salesforce/auth/jwt.js';
import type { Login } from '../salesforce/auth/log-in.js';
import { parseLoginUrl } from '../salesforce/auth/login-url.js';
import type { BrowserApp } from '../salesforce/auth/refresh.js';
import type { GrantStores } from '../salesforce/auth/saved-grant.js';
import type { OrgSettings } from '../salesforce/org.js';
import { choice, flag, requiredText, text } from './settings.js';

type Fields = Record<string, unknown>;

const oldestApiVersion = 37;

/** Checks a salesforce-org node's properties and credentials, whether deployed or still in its dialog. */
export function orgSettings(config: Fields, credentials: Fields, stores: () => GrantStores): OrgSettings {
  const pubsubPlaintext = flag(config.pubsubPlaintext, 'Pub/Sub without TLS');
  return {
    login: login(config, credentials, stores),
    apiVersion: apiVersion(config.apiVersion),
    pubsubEndpoint: pubsubEndpoint(config.pubsubEndpoint, pubsubPlaintext),
    pubsubPlaintext,
  };
}

export function browserApp(config: Fields, credentials: Fields): BrowserApp {
  return { ...app(config, credentials), clientSecret: unquoted(text(credentials.clientSecret, 'The consumer secret')) };
}

function app(config: Fields, credentials: Fields): { loginUrl: string; clientId: string } {
  return {
    loginUrl: parseLoginUrl(requiredText(config.loginUrl, 'The login URL')),
    clientId: unquoted(requiredText(credentials.clientId, 'The consumer key')),
  };
}

function login(config: Fields, credentials: Fields, stores: () => GrantStores): Login {
  const auth = choice(config.auth, 'The login method', ['client-credentials', 'jwt', 'browser']);
  const { loginUrl, clientId } = app(config, credentials);
  if (auth === 'browser') {
    const tokenKey = text(credentials.tokenKey, "The sign-in's key");
    if (tokenKey === '')
      throw new SettingError('Nobody has signed in. Open the salesforce-org node, sign in and deploy.');
    return { auth, ...browserApp(config, credentials), tokenKey, stores };
  }
  if (auth === 'jwt') {
    const username = unquoted(requiredText(config.username, 'The username'));
    // Salesforce compares it as text, so it needs its scheme and no final slash.
    const host = unquoted(text(config.audience, 'The audience')).replace(/^https:\/\/|\/$/gi, '');
    const audience = host === '' || host.includes('://') ? host : `https://${host}`;
    const privateKey = parsePrivateKey(requiredText(credentials.privateKey, 'The private key'));
    return { auth, loginUrl, clientId, username, audience, privateKey };
  }
  const clientSecret = unquoted(requiredText(credentials.clientSecret, 'The consumer secret'));
  return { auth, loginUrl, clientId, clientSecret };
}

function apiVersion(value: unknown): string {
  const given = text(value, 'The API version') || '68.0';
  const major = Number(/^v?(\d{2,3})(?:[.,]0)?$/i.exec(given)?.[1]);
  if (major >= oldestApiVersion) return `${major}.0`;
  throw new SettingError(
    `The API version is "${given}", but must look like 68.0, and be ${oldestApiVersion}.0 or later.`,
  );
}

function pubsubEndpoint(value: unknown, plaintext: boolean): string {
  const given = text(value, 'The Pub/Sub endpoint') || 'api.pubsub.salesforce.com:443';
  const url = URL.parse(`https://${given.replace(/^\w+:\/\/+/, '')}`);
  if (!url)
    throw new SettingError(`The Pub/Sub endpoint is "${given}", but must look like api.pubsub.salesforce.com:443.`);
  if (plaintext && !isLoopback(url.hostname)) {
    throw new SettingError(`Pub/Sub without TLS is for this machine only. Switch it off to reach ${url.hostname}.`);
  }
  return `${url.hostname}:${url.port || 443}`;
}
