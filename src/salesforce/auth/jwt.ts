import { createPrivateKey, sign, type KeyObject } from 'node:crypto';
import { SettingError } from '../../core/faults.js';

export interface JwtLogin {
  auth: 'jwt';
  loginUrl: string;
  clientId: string;
  username: string;
  /** Empty for the one that suits the login URL. */
  audience?: string;
  privateKey: KeyObject;
}

/** Salesforce wants an expiry at most 3 minutes ahead. */
const lifetimeSeconds = 170;

export function signAssertion({ loginUrl, clientId, username, audience, privateKey }: JwtLogin, now: number): string {
  const sandbox = /\.sandbox\.|\.scratch\.|^test\.salesforce\.com$/.test(new URL(loginUrl).hostname);
  const claims = {
    iss: clientId,
    sub: username,
    aud: audience || `https://${sandbox ? 'test' : 'login'}.salesforce.com`,
    exp: Math.floor(now / 1000) + lifetimeSeconds,
  };
  const unsigned = [{ alg: 'RS256' }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'));
  const signature = sign('sha256', Buffer.from(unsigned.join('.')), privateKey).toString('base64url');
  return [...unsigned, signature].join('.');
}

/** Reads a PKCS#1 or PKCS#8 key however it was pasted: on one line, with `\n` escapes, in quotes, or without its armour. */
export function parsePrivateKey(pasted: string): KeyObject {
  const text = pasted.replace(/\\+[rn]/g, '\n');
  const refuse = (problem: string): never => {
    throw new SettingError(`The private key ${problem}`);
  };
  if (/ENCRYPTED PRIVATE KEY|Proc-Type:/.test(text)) {
    refuse('has a passphrase. Remove it with: openssl pkey -in encrypted.key -out plain.key');
  }
  const armoured = /BEGIN\s+(?:[A-Z]+\s+)?PRIVATE\s+KEY-+([^-]*)/.exec(text)?.[1];
  if (armoured === undefined && /BEGIN\s+(CERTIFICATE|(RSA\s+)?PUBLIC)/.test(text)) {
    refuse(
      'field holds a certificate or public key. That goes to Salesforce; paste the "BEGIN PRIVATE KEY" file here.',
    );
  }
  const der = Buffer.from(armoured ?? text, 'base64');
  const key = readKey(der, 'pkcs8') ?? readKey(der, 'pkcs1') ?? readKey(der, 'sec1');
  if (!key) return refuse('cannot be read. Paste the whole PEM file, from "-----BEGIN" to "PRIVATE KEY-----".');
  if (key.asymmetricKeyType !== 'rsa') refuse('is not an RSA key, which Salesforce needs.');
  return key;
}

function readKey(key: Buffer, type: 'pkcs1' | 'pkcs8' | 'sec1'): KeyObject | undefined {
  try {
    return createPrivateKey({ key, format: 'der', type });
  } catch {
    return undefined;
  }
}
