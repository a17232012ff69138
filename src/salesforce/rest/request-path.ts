import { SettingError } from '../../core/faults.js';

const longestPath = 16_000;

/** A path as it was typed, escaped and with `..` worked out. It can name no host. The editor uses this file too. */
export function requestPath(typed: string): string {
  if (/^([a-z][a-z\d+.-]*:|[/\\]{2})/i.test(typed) || /^[^?]*\\|\p{Cc}/u.test(typed)) {
    throw new SettingError(
      'The path must be one on the org, such as /limits or /services/apexrest/orders, with no host.',
    );
  }
  const { pathname, search } = new URL(`https://org.invalid/${typed.replace(/^\//, '').replaceAll('#', '%23')}`);
  // URL leaves these in a query, where searches have them and Salesforce refuses them.
  const path = pathname.replace(/^\/+/, '/') + search.replace(/[{}|\\^`]|%(?![\da-f]{2})/gi, encodeURIComponent);
  if (path.length > longestPath) throw new SettingError(`The path is longer than ${longestPath} characters.`);
  return path;
}
