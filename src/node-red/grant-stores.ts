import type { NodeAPI } from 'node-red';
import { ConnectionFault } from '../core/faults.js';
import type { GrantStores } from '../salesforce/auth/saved-grant.js';
import type { PostgresSecrets } from '../store/postgres/secrets.js';
import { FileSecrets, type SecretStore } from '../store/secret-store.js';
import type { EventStoreNode } from './event-store-node.js';
import { stateFolder } from './runtime.js';

/** Where browser sign-ins are kept: in an event-store if a node has selected one, which needs no setting on the org. */
export function grantStoresOf(RED: NodeAPI): GrantStores {
  const files: SecretStore = {
    withLock: async (name, work) => new FileSecrets(stateFolder(RED, 'sign-ins')).withLock(name, work),
  };
  const { selected, others } = eventStores(RED);
  const databaseOf = (id: string): SecretStore => ({
    withLock: (name, work) => withSecrets(RED, id, (secrets) => secrets.withLock(name, work)),
  });
  if (selected !== undefined) return { main: databaseOf(selected), spare: files };
  // The first release kept sign-ins in any event-store. One that is there stays there, since other instances may share it.
  const elsewhere = async (name: string, hasFile: boolean): Promise<SecretStore | undefined> => {
    const found = await Promise.allSettled(others.map((id) => withSecrets(RED, id, (secrets) => secrets.peek(name))));
    const holder = others[found.findIndex((result) => result.status === 'fulfilled' && result.value !== undefined)];
    if (holder !== undefined) return databaseOf(holder);
    // Without a file, a database that is down may have the only copy.
    for (const result of hasFile ? [] : found)
      if (result.status === 'rejected' && result.reason instanceof ConnectionFault) throw result.reason;
    return undefined;
  };
  return { main: files, elsewhere };
}

async function withSecrets<T>(RED: NodeAPI, id: string, work: (secrets: PostgresSecrets) => Promise<T>): Promise<T> {
  const node = RED.nodes.getNode(id) as EventStoreNode | null;
  // Renewing without it, during a deploy, would leave the other instances with a spent token.
  if (!node) throw new ConnectionFault('The event-store is not running.', { code: 'STORE_FAILED', pace: 'soon' });
  const { secrets, release } = node.acquire();
  return work(secrets).finally(release);
}

/** Every instance must choose the same one: the first by id of those that an enabled node selects. */
function eventStores(RED: NodeAPI): { selected: string | undefined; others: string[] } {
  const ids: string[] = [];
  const users: { z?: string; store: unknown }[] = [];
  const disabledTabs = new Set<string | undefined>();
  RED.nodes.eachNode((node) => {
    const { id, type, z, d, disabled, store } = node as typeof node & {
      d?: boolean;
      disabled?: boolean;
      store?: unknown;
    };
    if (type === 'tab' && disabled) disabledTabs.add(id);
    // One that belongs to a tab does not run while that tab is disabled.
    if (type === 'event-store' && !d && (!z || RED.nodes.getNode(id))) ids.push(id);
    if (store && !d) users.push({ z, store });
  });
  const isSelected = (id: string): boolean => users.some(({ z, store }) => store === id && !disabledTabs.has(z));
  return { selected: ids.sort().find(isSelected), others: ids };
}
