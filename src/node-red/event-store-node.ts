import type { Node } from 'node-red';
import type { PostgresSecrets } from '../store/postgres/secrets.js';
import type { Store } from '../store/store.js';
import type { Acquired } from './sharing.js';

/** Both functions throw the SettingError of a URL that cannot be used. Nothing is contacted until it is needed. */
export interface EventStoreNode extends Node<{ url?: unknown }> {
  acquire(): Acquired<{ store: Store; secrets: PostgresSecrets }>;
  /** For a node that keeps connections of its own. */
  url(): URL;
}
