import { parsePrivateKey } from '../salesforce/auth/jwt.js';
import type { Login } from '../salesforce/auth/log-in.js';
import type { BrowserApp } from '../salesforce/auth/refresh.js';
import type { GrantStores } from '../salesforce/auth/saved-grant.js';
import type { OrgSettings } from '../salesforce/org.js';
import { readAll, type Settings, type Values } from './properties/readers.js';
import { salesforceOrgProperties } from './properties/salesforce-org.js';

/** Checks a salesforce-org node's properties and credentials, whether deployed or still in its dialog. */
export function orgSettings(config: Values, credentials: Values, stores: () => GrantStores): OrgSettings {
  const settings = readAll(salesforceOrgProperties, { ...config, ...credentials });
  const { apiVersion, clientName, pubsubEndpoint, pubsubPlaintext } = settings;
  return { login: login(settings, stores), apiVersion, clientName, pubsubEndpoint, pubsubPlaintext };
}

export function browserApp(config: Values, credentials: Values): BrowserApp {
  const { loginUrl, clientId, clientSecret } = salesforceOrgProperties;
  return readAll({ loginUrl, clientId, clientSecret }, { ...config, ...credentials, auth: 'browser' });
}

function login(settings: Settings<typeof salesforceOrgProperties>, stores: () => GrantStores): Login {
  const { auth, loginUrl, clientId, clientSecret, tokenKey, username, audience, privateKey } = settings;
  if (auth === 'browser') return { auth, loginUrl, clientId, clientSecret, tokenKey, stores };
  if (auth === 'jwt') return { auth, loginUrl, clientId, username, audience, privateKey: parsePrivateKey(privateKey) };
  return { auth, loginUrl, clientId, clientSecret };
}
