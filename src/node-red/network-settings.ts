import { createSecureContext } from 'node:tls';
import type { NodeAPI } from 'node-red';
import { messageOf, SettingError } from '../core/faults.js';
import { Network, type TlsSettings } from '../net/network.js';
import { parseProxy, type ProxySettings } from '../net/proxy.js';
import { timingsOf } from './runtime.js';
import { configNode, requiredText, text } from './settings.js';

interface ProxyNode {
  url?: unknown;
  noproxy?: string[];
  credentials?: { username?: unknown; password?: unknown };
}

interface TlsNode {
  valid: boolean;
  addTLSOptions(options: object): TlsSettings;
}

/** The network that a config node's `proxy` and `tls` properties describe. It opens nothing until it is used. */
export function networkOf(RED: NodeAPI, config: Record<string, unknown>): Network {
  const proxy = selected<ProxyNode>(RED, config.proxy, 'http proxy');
  const tls = selected<TlsNode>(RED, config.tls, 'tls-config');
  return new Network({ proxy: proxy && proxySettings(proxy), tls: tls && tlsSettings(tls) }, timingsOf(RED));
}

/** A saved node names a config node by id. A dialog gives the values of one that is not deployed yet. */
function selected<T>(RED: NodeAPI, value: unknown, type: string): T | undefined {
  return typeof value === 'object' && value !== null ? (value as T) : configNode<T>(RED, value, type);
}

function proxySettings(node: ProxyNode): ProxySettings {
  const settings = {
    url: requiredText(node.url, "The proxy's URL"),
    noProxy: node.noproxy,
    username: text(node.credentials?.username, "The proxy's user name"),
    password: text(node.credentials?.password, "The proxy's password"),
  };
  parseProxy(settings);
  return settings;
}

/** The node's server name and ALPN protocol are left out: no one value suits the several hosts of a service. */
function tlsSettings(node: TlsNode): TlsSettings {
  // An invalid node silently leaves its certificates out.
  if (!node.valid) throw new SettingError('The selected TLS config node is not valid. Check its files and deploy.');
  const { ca, cert, key, pfx, passphrase, rejectUnauthorized } = node.addTLSOptions({});
  const settings = { ca, cert, key, pfx, passphrase, rejectUnauthorized: rejectUnauthorized !== false };
  try {
    createSecureContext(settings);
  } catch (error) {
    throw new SettingError(`The selected TLS config node's certificate or key cannot be used: ${messageOf(error)}`);
  }
  return settings;
}
