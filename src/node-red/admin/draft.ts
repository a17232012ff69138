/** A config node as its dialog holds it, which may differ from what is deployed, or not be deployed at all. */
import type { Node, NodeAPI } from 'node-red';
import { SettingError } from '../../core/faults.js';
import { deployedConfig, type Values, valuesOf, withEnvironment } from './deployed.js';
import { tlsNodeOf } from './tls-draft.js';

export interface Draft {
  readonly id: string;
  /** With `${VAR}` filled in, as a deployed node would get them. */
  readonly config: Values;
  readonly credentials: Values;
  /** The running config node, when the draft changes nothing about it. */
  readonly unchanged: Node | undefined;
}

/** The properties that decide who gets to see a node's secrets. */
const destinations = {
  'salesforce-org': ['loginUrl', 'pubsubEndpoint', 'pubsubPlaintext', 'proxy', 'tls'],
  'boomi-environment': ['url', 'platformUrl', 'proxy', 'tls'],
  'event-store': [],
  'http proxy': ['url', 'noproxy'],
  'tls-config': [],
} satisfies Record<string, string[]>;

/** What the editor holds in place of a password that is stored in the runtime. */
const storedMark = '__PWRD__';

/** The editor writes "not set" in several ways. */
function same(one: unknown, other: unknown): boolean {
  const canonical = (value: unknown): string => JSON.stringify(value && value !== '_ADD_' ? value : '');
  return canonical(one) === canonical(other);
}

/** Stand-ins for the selected proxy and TLS config nodes, where they are new or changed since the last deploy. */
function editedNetwork(RED: NodeAPI, body: Values): Values {
  const edited: Values = {};
  const proxy = body.proxy ? draftOf(RED, 'http proxy', body.proxy) : undefined;
  if (proxy && !proxy.unchanged) edited.proxy = { ...proxy.config, credentials: proxy.credentials };
  const tls = body.tls ? draftOf(RED, 'tls-config', body.tls) : undefined;
  if (tls && !tls.unchanged) edited.tls = tlsNodeOf(RED, tls);
  return edited;
}

/**
 * Reads `{ id, config, credentials, proxy?, tls? }` from the editor. A credential of `__PWRD__` stands for the stored one,
 * which is given out only for the destinations that it was stored with.
 */
export function draftOf(RED: NodeAPI, type: keyof typeof destinations, posted: unknown): Draft {
  const body = valuesOf(posted);
  if (typeof body.id !== 'string' || body.id === '') throw new SettingError(`No ${type} config node is selected.`);
  const id = body.id;
  const config = valuesOf(body.config);
  const deployed = deployedConfig(RED, type, id);
  const stored = valuesOf(deployed && RED.nodes.getCredentials(id));
  const names: string[] = destinations[type];
  const network = names.includes('proxy') ? editedNetwork(RED, body) : {};
  const moved = deployed && names.some((name) => name in network || !same(config[name], deployed[name]));

  const credentials = Object.fromEntries(
    Object.entries(valuesOf(body.credentials)).map(([name, value]) => {
      if (value !== storedMark) return [name, value];
      if (!Object.hasOwn(stored, name)) return [name, ''];
      if (moved) {
        throw new SettingError(
          'A saved secret is sent only to the address that it was saved with, and the address, proxy or TLS setting ' +
            'has changed. Enter the secret again (or sign in again), or deploy first.',
        );
      }
      return [name, stored[name]];
    }),
  );
  const isUnchanged =
    deployed &&
    !moved &&
    Object.keys(config).every((name) => name === 'name' || same(config[name], deployed[name])) &&
    Object.keys(credentials).every((name) => same(credentials[name], stored[name]));
  return {
    id,
    config: { ...withEnvironment(RED, id, config), ...network },
    credentials: withEnvironment(RED, id, credentials),
    unchanged: (isUnchanged && RED.nodes.getNode(id)) || undefined,
  };
}
