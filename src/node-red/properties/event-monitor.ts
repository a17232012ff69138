import { SettingError } from '../../core/faults.js';
import { text, wholeNumber } from '../settings.js';
import type { Readers } from './readers.js';

/** With a slash at both ends. Undefined if none is given. */
export function monitorPath(value: unknown): string | undefined {
  const typed = text(value, 'Path');
  if (typed === '') return undefined;
  const parts = typed.split('/').filter(Boolean);
  if (parts.every((part) => /^[\w.~-]+$/.test(part) && !/^\.+$/.test(part))) return ['', ...parts, ''].join('/');
  throw new SettingError(
    `Path is "${typed}", but must be like "monitor", without a host: letters, digits, "-", "_", "." and "/".`,
  );
}

export const eventMonitorProperties = {
  afterSeconds: ({ afterSeconds }) => wholeNumber(afterSeconds, 'Alert after', { default: 60, min: 1, max: 604_800 }),
  path: ({ path }) => monitorPath(path),
  secret: ({ path, secret }) => (monitorPath(path) ? text(secret, 'Secret').replace(/^Bearer\s+/i, '') : ''),
} satisfies Readers;
