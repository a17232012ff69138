/** Reads Boomi's REST URLs. The editor uses this file too, so it imports nothing from Node.js. */
import { SettingError } from '../core/faults.js';
import { refusePlaceholder, unquoted } from '../core/pasted.js';
import { isLoopback } from '../net/loopback.js';

/** Where an environment is. Every URL of its topics follows from this. */
export interface EnvironmentAddress {
  origin: string;
  /** The path up to and including `/rest`, which a gateway may lengthen. */
  root: string;
  account: string;
  environmentId: string;
}

export interface TopicUrl extends EnvironmentAddress {
  form: 'multi' | 'single' | 'consume' | 'consume-batch';
  topic: string | undefined;
  subscription: string | undefined;
}

/** Longest first, so that `consume/batch` is not taken for `consume`. */
const formPaths = { 'consume-batch': '/consume/batch', consume: '/consume', single: '/singlemsg', multi: '' };
const longestName = 255;

/** Takes any of a topic's four URLs. Errors never quote it, since a token may have been pasted by mistake. */
export function parseTopicUrl(typed: string): TopicUrl {
  refusePlaceholder(typed, 'The URL');
  const url = webAddress(typed.trim().replace(/^(POST|GET)\s+/i, ''));
  const [, root, rest] = /^(.*?\/rest)(\/.*)$/i.exec(url?.pathname.replace(/\/+/g, '/') ?? '') ?? [];
  const forms = Object.keys(formPaths) as TopicUrl['form'][];
  const form = forms.find((candidate) => rest?.toLowerCase().startsWith(`${formPaths[candidate]}/`));
  const [account, environmentId, topic, subscription, extra] = namesIn(form && rest?.slice(formPaths[form].length));
  if (!url || !root || !form || !account || !environmentId || (form.startsWith('consume') ? extra : subscription)) {
    throw new SettingError(
      'The URL must look like https://usa-east-web.eventstreams.boomi.com/rest/<account>/<environment id>/<topic>. ' +
        'Copy it from View REST on any topic in Boomi.',
    );
  }
  return { origin: url.origin, root: `${root.slice(0, -4)}rest`, account, environmentId, form, topic, subscription };
}

/** An http or https address, which may lack its scheme or stand in quotes. */
export function webAddress(typed: string): URL | undefined {
  const bare = unquoted(typed);
  const hasScheme = /^[\w+]+:\/\//.test(bare);
  try {
    const url = new URL(hasScheme ? bare : `https://${bare}`);
    if (!hasScheme && isLoopback(url.hostname)) url.protocol = 'http:';
    return /^https?:$/.test(url.protocol) ? url : undefined;
  } catch {
    return undefined;
  }
}

function namesIn(path: string | undefined): string[] {
  try {
    return (path ?? '').split('/').filter(Boolean).map(decodeURIComponent);
  } catch {
    return [];
  }
}

/** A topic's or subscription's name, given as it is or as a URL of this environment. */
export function nameIn(typed: string, kind: 'topic' | 'subscription', environment: EnvironmentAddress): string {
  let name = unquoted(typed);
  if (/\/rest\//i.test(name)) {
    const url = parseTopicUrl(name);
    if (url.account !== environment.account || url.environmentId !== environment.environmentId) {
      throw new SettingError(`The ${kind}'s URL belongs to another Boomi environment than the selected one.`);
    }
    name = url[kind] ?? '';
  }
  refusePlaceholder(name, `The ${kind}`);
  // A slash or dots could lead a request to another path, and Boomi may create a mistyped topic that keeps nothing.
  if (name.length > longestName || /^\.{0,2}$|[/\\\p{Cc}\p{Cs}]/u.test(name)) {
    throw new SettingError(
      `${JSON.stringify(name.slice(0, 60))} is not a Boomi ${kind} name: it must have 1 to ${longestName} ` +
        'characters, and no slash or line break.',
    );
  }
  return name;
}

export function pathOf(environment: EnvironmentAddress, form: TopicUrl['form'], ...names: string[]): string {
  const { root, account, environmentId } = environment;
  return `${root}${formPaths[form]}/${[account, environmentId, ...names].map(encodeURIComponent).join('/')}`;
}
