import type { NodeAPI } from 'node-red';
import { ConnectionFault } from '../core/faults.js';
import { FileSecrets, type SecretStore } from '../store/secret-store.js';
import type { GrantStores } from '../salesforce/auth/saved-grant.js';
import type { EventStoreNode } from './nodes/event-store.js';
import { stateFolder } from './runtime.js';

/** Where browser sign-ins are kept: in the flows' event-store if they have one, which needs no setting on the org. */
export function grantStoresOf(RED: NodeAPI): GrantStores {
  const files: SecretStore = {
    withLock: async (name, work) => new FileSecrets(stateFolder(RED, 'sign-ins')).withLock(name, work),
  };
  const database = eventStore(RED)?.secrets;
  return database ? { main: database, spare: files } : { main: files };
}

/** Every instance must choose the same one: the first by id, of those that a source selects if there are any. */
function eventStore(RED: NodeAPI): EventStoreNode | undefined {
  const ids: string[] = [];
  const selected = new Set<unknown>();
  RED.nodes.eachNode((node) => {
    const { id, type, z, d: disabled, store } = node as typeof node & { d?: boolean; store?: unknown };
    // One that belongs to a tab does not run while that tab is disabled.
    if (type === 'event-store' && !disabled && (!z || RED.nodes.getNode(id))) ids.push(id);
    selected.add(store);
  });
  const id = ids.sort().find((candidate) => selected.has(candidate)) ?? ids[0];
  if (id === undefined) return undefined;
  const node = RED.nodes.getNode(id) as EventStoreNode | null;
  // Renewing without it, during a deploy, would leave the other instances with a spent token.
  if (!node) throw new ConnectionFault('The event-store is not running.', { code: 'STORE_FAILED', pace: 'soon' });
  return node;
}
