import { SettingError } from '../../core/faults.js';
import { unquoted } from '../../core/pasted.js';
import { isLoopback } from '../../net/loopback.js';
import { parseLoginUrl } from '../../salesforce/auth/login-url.js';
import { choice, flag, requiredText, text } from '../settings.js';
import { keepDays } from './common.js';
import type { Readers, Values } from './readers.js';

const oldestApiVersion = 37;

const pubsubPlaintext = (values: Values): boolean => flag(values.pubsubPlaintext, 'Pub/Sub without TLS');

/** What the chosen login does not use is ''. */
export const salesforceOrgProperties = {
  auth,
  loginUrl: ({ loginUrl }) => parseLoginUrl(requiredText(loginUrl, 'The login URL')),
  clientId: ({ clientId }) => unquoted(requiredText(clientId, 'The consumer key')),
  clientSecret: (values) => {
    const read = auth(values) === 'browser' ? text : requiredText;
    return auth(values) === 'jwt' ? '' : unquoted(read(values.clientSecret, 'The consumer secret'));
  },
  username: (values) => (auth(values) === 'jwt' ? unquoted(requiredText(values.username, 'The username')) : ''),
  audience(values) {
    if (auth(values) !== 'jwt') return '';
    // Salesforce compares it as text, so it needs its scheme and no final slash.
    const host = unquoted(text(values.audience, 'The audience')).replace(/^https:\/\/|\/$/gi, '');
    return host === '' || host.includes('://') ? host : `https://${host}`;
  },
  privateKey: (values) => (auth(values) === 'jwt' ? requiredText(values.privateKey, 'The private key') : ''),
  tokenKey(values) {
    if (auth(values) !== 'browser') return '';
    const tokenKey = text(values.tokenKey, "The sign-in's key");
    if (tokenKey !== '') return tokenKey;
    throw new SettingError('Nobody has signed in. Open the salesforce-org node, sign in and deploy.');
  },
  apiVersion,
  clientName,
  pubsubPlaintext,
  pubsubEndpoint,
  keepDays,
} satisfies Readers;

function auth(values: Values): 'client-credentials' | 'jwt' | 'browser' {
  return choice(values.auth, 'The login method', ['client-credentials', 'jwt', 'browser']);
}

function apiVersion(values: Values): string {
  const given = text(values.apiVersion, 'The API version') || '68.0';
  const major = Number(/^v?(\d{2,3})(?:[.,]0)?$/i.exec(given)?.[1]);
  if (major >= oldestApiVersion) return `${major}.0`;
  throw new SettingError(
    `The API version is "${given}", but must look like 68.0, and be ${oldestApiVersion}.0 or later.`,
  );
}

function clientName(values: Values): string {
  const given = unquoted(text(values.clientName, 'The client name')) || 'node-red';
  if (/^[\w./-]{1,80}$/.test(given)) return given;
  throw new SettingError(`The client name is "${given}", but may have only letters, digits and . _ / -, at most 80.`);
}

function pubsubEndpoint(values: Values): string {
  const given = text(values.pubsubEndpoint, 'The Pub/Sub endpoint') || 'api.pubsub.salesforce.com:443';
  const url = URL.parse(`https://${given.replace(/^\w+:\/\/+/, '')}`);
  if (!url)
    throw new SettingError(`The Pub/Sub endpoint is "${given}", but must look like api.pubsub.salesforce.com:443.`);
  if (pubsubPlaintext(values) && !isLoopback(url.hostname)) {
    throw new SettingError(`Pub/Sub without TLS is for this machine only. Switch it off to reach ${url.hostname}.`);
  }
  return `${url.hostname}:${url.port || 443}`;
}
