import { SettingError } from '../../core/faults.js';
import { refusePlaceholder, unquoted } from '../../core/pasted.js';
import { isLoopback } from '../../net/loopback.js';

/** The hosts that a browser shows for an org, none of which takes logins. The first group is its My Domain name. */
const browserHost = /^(.+?)\.(?:lightning\.force|(?:my\.)?salesforce-setup)\.com$/;
/** An CreditEstimate Cloud site has its own login, under the site's path. */
const siteHost = /\.my\.site\.com$/;

/** The address to log in at, without a final slash, from whatever address of the org was pasted. */
export function parseLoginUrl(pasted: string): string {
  refusePlaceholder(pasted, 'The login URL');
  const given = unquoted(pasted);
  const hasScheme = given.includes('://');
  const url = URL.parse(hasScheme ? given : `https://${given}`);
  const local = isLoopback(url?.hostname ?? '');
  if (!url || !/^https?:$/.test(url.protocol) || url.username || !(local || url.hostname.includes('.'))) {
    throw new SettingError(
      "The login URL must be the org's My Domain address, such as https://acme.my.salesforce.com.",
    );
  }
  if (url.protocol === 'http:' && !local) {
    throw new SettingError(`The login URL must start with https://. Plain http is for this machine only.`);
  }
  if (local && !hasScheme) url.protocol = 'http:';
  url.hostname = url.hostname.replace(browserHost, '$1.my.salesforce.com');
  const site = siteHost.test(url.hostname) && /^\/(?!(?:s|services|login)(?:\/|$))[^/]+/.exec(url.pathname)?.[0];
  return url.origin + (site || '');
}
