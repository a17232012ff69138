import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';
import { ConnectionFault } from '../../core/faults.js';
import { signInNeeded } from './login-fault.js';
import type { Session } from './session.js';

/** What a browser sign-in gave, as of its latest renewal. */
export interface Grant {
  /** The refresh token goes to this address and app only. */
  loginUrl: string;
  clientId: string;
  refreshToken: string;
  /** Kept too, since with rotation each renewal revokes the access token that other instances are using. */
  session: Session;
  /** Tells which of two copies is the newer. */
  renewals: number;
  /** The process that is renewing it, and so may have spent `refreshToken`. */
  renewer?: string;
}

const format = 1;
const cipherName = 'aes-256-gcm';

export function newTokenKey(): string {
  return randomBytes(32).toString('base64url');
}

/** Each sign-in has a key of its own, and so a place of its own: an old one can never overwrite a new one. */
export function grantName(tokenKey: string): string {
  return createHash('sha256').update(tokenKey).digest('hex').slice(0, 32);
}

export function sealGrant(grant: Grant, tokenKey: string): string {
  const iv = randomBytes(12);
  const cipher = createCipheriv(cipherName, Buffer.from(tokenKey, 'base64url'), iv);
  const data = Buffer.concat([cipher.update(JSON.stringify(grant)), cipher.final()]);
  const tag = cipher.getAuthTag();
  return JSON.stringify({
    format,
    iv: iv.toString('base64'),
    tag: tag.toString('base64'),
    data: data.toString('base64'),
  });
}

export function openGrant(sealed: string, tokenKey: string): Grant {
  let problem = 'is damaged';
  try {
    const stored = JSON.parse(sealed) as { format: number; iv: string; tag: string; data: string };
    if (stored.format > format) problem = 'comes from a newer release of this package';
    if (stored.format === format) {
      const key = Buffer.from(tokenKey, 'base64url');
      const decipher = createDecipheriv(cipherName, key, Buffer.from(stored.iv, 'base64'), { authTagLength: 16 });
      decipher.setAuthTag(Buffer.from(stored.tag, 'base64'));
      return JSON.parse(Buffer.concat([decipher.update(stored.data, 'base64'), decipher.final()]).toString()) as Grant;
    }
  } catch {
    // Whatever is wrong with it, the remedy is the same.
  }
  throw signInAgain(`The saved sign-in ${problem}.`);
}

export function signInAgain(reason: string): ConnectionFault {
  const message = `${reason} Open the salesforce-org node, sign in and deploy.`;
  return new ConnectionFault(message, { code: signInNeeded, pace: 'slow' });
}
