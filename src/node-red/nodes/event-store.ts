import type { NodeAPI, NodeDef } from 'node-red';
import { parseUrl } from '../../store/postgres/url.js';
import type { EventStoreNode } from '../event-store-node.js';
import { load } from '../on-first-use.js';
import { eventStoreProperties } from '../properties/others.js';
import { readAll } from '../properties/readers.js';
import { share } from '../sharing.js';

export function register(RED: NodeAPI): void {
  function EventStore(this: EventStoreNode, config: NodeDef): void {
    RED.nodes.createNode(this, config);
    const pasted = (): string => readAll(eventStoreProperties, { ...this.credentials }).url;
    const { openDatabase } = load('./database.js') as typeof import('../database.js');
    this.url = () => parseUrl(pasted());
    this.acquire = share(
      this,
      () => openDatabase(RED, pasted()),
      ({ store }) => store.close(),
    );
  }

  RED.nodes.registerType<EventStoreNode, NodeDef, object, { url?: unknown }>('event-store', EventStore, {
    credentials: { url: { type: 'password' } },
  });
}
