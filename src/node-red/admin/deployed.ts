/** The flows as they were last deployed, whether or not their nodes run. */
import type { NodeAPI } from 'node-red';

export type Values = Record<string, unknown>;

export function valuesOf(posted: unknown): Values {
  return typeof posted === 'object' && posted !== null ? (posted as Values) : {};
}

/** The first of this type, or the one with this id. */
export function deployedConfig(RED: NodeAPI, type: string, id?: string): Values | undefined {
  let found: Values | undefined;
  RED.nodes.eachNode((config) => {
    if (config.type === type && (id === undefined || config.id === id)) found ??= valuesOf(config);
  });
  return found;
}

/** Like Node-RED, fills in only a value that is wholly `${VAR}`, and leaves it as it is when unset. */
export function withEnvironment(RED: NodeAPI, id: string, values: Values): Values {
  const scope = RED.nodes.getNode(id) ?? RED.nodes.getNode(String(deployedConfig(RED, 'global-config')?.id));
  const fill = (value: unknown): unknown =>
    typeof value === 'string' && /^\$\{[^}]+\}$/.test(value)
      ? (RED.util.evaluateNodeProperty(value, 'env', scope, {}) as unknown) || value
      : value;
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, fill(value)]));
}
