import { SettingError } from '../core/faults.js';
import { refusePlaceholder, unquoted } from '../core/pasted.js';

/** A bearer token as people paste it: perhaps with its header's name and scheme, in quotes, or broken over lines. */
export function bareToken(typed: string, label: string): string {
  refusePlaceholder(typed, label);
  const token = unquoted(typed)
    .replace(/^(Authorization:\s*)?Bearer(\s+|$)/i, '')
    .replace(/\s+/g, '');
  if (/^[\x21-\x7e]+$/.test(token)) return token;
  throw new SettingError(`${label} is empty, or has characters that no token has. Copy it again.`);
}
