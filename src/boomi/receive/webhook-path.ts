/** The editor uses this file too, so it imports nothing from Node.js. */
import { SettingError } from '../../core/faults.js';

/** The part after `/boomi/`, from that part alone, the whole path or the whole URL. */
export function parseWebhookPath(typed: string): string {
  const path = typed.replace(/^(https?:\/\/.*?)?\/*\bboomi\/(?=.)/i, '').replace(/^\/+|\/+$/g, '');
  if (path.split('/').every((part) => /^[\w.~-]+$/.test(part) && !/^\.+$/.test(part))) return path;
  throw new SettingError(`Path is "${typed}", but must be like "orders": letters, digits, "-", "_", "." and "/".`);
}
