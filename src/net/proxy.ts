import { unescape } from 'node:querystring';
import { SettingError } from '../core/faults.js';
import { isLoopback } from './loopback.js';

export interface ProxySettings {
  url: string;
  /** Hosts to reach directly: `example.com` (with its subdomains), `*.example.com`, `example.com:443` or `*`. */
  noProxy?: readonly string[];
  username?: string;
  password?: string;
}

export interface Proxy {
  /** Scheme, host and port only, so it is safe to show. */
  readonly url: URL;
  /** `user:password`, not encoded. */
  readonly credentials: string | undefined;
}

/** The selected proxy replaces the environment, as it does in Node-RED's HTTP Request node. */
export function proxyFor(target: URL, selected: ProxySettings | undefined, env: NodeJS.ProcessEnv): Proxy | undefined {
  const settings = selected ?? fromEnvironment(target, env);
  if (!settings || settings.noProxy?.some((entry) => exempts(entry, target))) return undefined;
  // A proxy on another machine cannot reach this one's loopback, and would see its plain text.
  if (isLoopback(target.hostname) && !isLoopback(addressOf(settings)?.hostname ?? '')) return undefined;
  return parseProxy(settings);
}

function fromEnvironment(target: URL, env: NodeJS.ProcessEnv): ProxySettings | undefined {
  const variable = (name: string): string => (env[name] || env[name.toUpperCase()] || '').trim();
  const url =
    (target.protocol === 'https:' && variable('https_proxy')) || variable('http_proxy') || variable('all_proxy');
  return url ? { url, noProxy: variable('no_proxy').split(/[\s,]+/) } : undefined;
}

function exempts(entry: string, target: URL): boolean {
  const pattern = entry.trim().toLowerCase();
  if (pattern === '*') return true;
  const [, host, port] = /^\*?\.?(.+?)(?::(\d+))?$/.exec(pattern) ?? [];
  if (host === undefined || (port !== undefined && Number(port) !== portOf(target))) return false;
  return target.hostname === host || target.hostname.endsWith(`.${host}`);
}

export function portOf(url: URL): number {
  return Number(url.port) || (url.protocol === 'https:' ? 443 : 80);
}

function addressOf({ url }: ProxySettings): URL | null {
  return URL.parse(url.includes('://') ? url : `http://${url}`);
}

/** Errors never quote the address, which can hold a password. */
export function parseProxy(settings: ProxySettings): Proxy {
  const address = addressOf(settings);
  if (!address || !/^https?:$/.test(address.protocol)) {
    throw new SettingError(
      'The proxy address must look like http://proxy.example.com:8080. Check the proxy config node, or HTTPS_PROXY.',
    );
  }
  const username = settings.username || unescape(address.username);
  const password = settings.password || unescape(address.password);
  return { url: new URL(address.origin), credentials: username ? `${username}:${password}` : undefined };
}
