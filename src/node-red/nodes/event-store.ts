import type { Node, NodeAPI, NodeDef } from 'node-red';
import { messageOf } from '../../core/faults.js';
import type { FilePositions } from '../../store/file-positions.js';
import type { PositionStore } from '../../core/source/position-store.js';
import { Database } from '../../store/postgres/database.js';
import { PostgresPositions } from '../../store/postgres/positions.js';
import { PostgresSecrets } from '../../store/postgres/secrets.js';
import { parseUrl } from '../../store/postgres/url.js';
import type { SecretStore } from '../../store/secret-store.js';
import { onClose, timingsOf } from '../runtime.js';
import { requiredText } from '../settings.js';
import { fileStoreOf } from '../stores.js';

/** If the node's URL cannot be used, both stores reject with that SettingError. */
export interface EventStoreNode extends Node<{ url?: unknown }> {
  positions: PositionStore;
  secrets: SecretStore;
  /** For a node that keeps connections of its own. Throws the SettingError of a URL that cannot be used. */
  url(): URL;
}

/** A Node-RED that may not write has kept no positions in files. */
function formerStore(RED: NodeAPI): FilePositions | undefined {
  try {
    return fileStoreOf(RED);
  } catch {
    return undefined;
  }
}

export function register(RED: NodeAPI): void {
  function EventStore(this: EventStoreNode, config: NodeDef): void {
    RED.nodes.createNode(this, config);
    const pasted = (): string => requiredText(this.credentials?.url, "The event-store's URL");
    this.url = () => parseUrl(pasted());
    try {
      const timings = timingsOf(RED);
      const database = new Database(pasted(), timings);
      const positions = new PostgresPositions(database, formerStore(RED), timings);
      this.positions = positions;
      this.secrets = new PostgresSecrets(database, timings);
      onClose(this, async () => {
        // Its sources are closing at the same time, and have a last position to save.
        await positions.idle();
        await database.close();
      });
    } catch (error) {
      this.error(messageOf(error));
      const refuse = (): Promise<never> => Promise.reject(error as Error);
      this.positions = { claim: refuse };
      this.secrets = { withLock: refuse };
    }
  }

  RED.nodes.registerType<EventStoreNode, NodeDef, object, { url?: unknown }>('event-store', EventStore, {
    credentials: { url: { type: 'password' } },
  });
}
