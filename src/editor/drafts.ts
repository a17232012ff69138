/** Config nodes as the admin routes take them, so that dialogs work before the first deploy. */
import { defaultPorts } from '../simulator/sample-accounts.js';
import { type Form, storedMark } from './form.js';

export interface Draft {
  id: string;
  config: Record<string, unknown>;
  credentials: Record<string, unknown>;
  /** The selected `http proxy` and `tls-config` nodes, which may not be deployed either. */
  proxy?: Draft;
  tls?: Draft;
  /** The workspace's `event-simulator` that this node points at, which the runtime starts if it has to. */
  simulator?: Draft;
}

function simulatorAt(url: unknown): Draft | undefined {
  const port = /(?:127\.0\.0\.1|localhost):(\d+)/i.exec(String(url))?.[1];
  const isThere = (node: EditorNode): boolean => !node.d && (Number(node.port) || defaultPorts.port) === Number(port);
  return savedDraft(RED.nodes.filterNodes({ type: 'event-simulator' }).find(isThere)?.id);
}

/** The credentials that a config uses. One left over from another kind of login must not stand in the way. */
function credentialsInUse(node: EditorNode, config: Draft['config']): string[] {
  const unused = node.type !== 'salesforce-org' ? [] : config.auth === 'jwt' ? ['clientSecret'] : ['privateKey'];
  if (config.auth !== 'browser') unused.push('tokenKey');
  return Object.keys(node._def.credentials ?? {}).filter((name) => !unused.includes(name));
}

function draft(node: EditorNode, property: (name: string) => unknown, credential: (name: string) => unknown): Draft {
  const config = Object.fromEntries(Object.keys(node._def.defaults).map((name) => [name, property(name)]));
  const credentials = Object.fromEntries(credentialsInUse(node, config).map((name) => [name, credential(name)]));
  return {
    id: node.id,
    config,
    credentials,
    proxy: savedDraft(config.proxy),
    tls: savedDraft(config.tls),
    simulator: simulatorAt(config.loginUrl ?? config.url),
  };
}

/** What an open config dialog holds. */
export function formDraft(form: Form): Draft {
  const value = (name: string): unknown => form.value(name);
  return draft(form.node, value, value);
}

/** A config node in the workspace, deployed or not; undefined when there is none with this id. */
export function savedDraft(id: unknown): Draft | undefined {
  const node = typeof id === 'string' ? RED.nodes.node(id) : undefined;
  if (!node) return undefined;
  return draft(
    node,
    (name) => node[name],
    (name) => node.credentials?.[name] ?? storedMark,
  );
}
