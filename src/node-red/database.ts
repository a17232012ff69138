import type { NodeAPI } from 'node-red';
import { Database } from '../store/postgres/database.js';
import { PostgresEngine } from '../store/postgres/engine.js';
import { PostgresSecrets } from '../store/postgres/secrets.js';
import type { Store } from '../store/store.js';
import { timingsOf } from './runtime.js';
import { postgresStore } from './stores.js';

/** What an `event-store` holds. Closing the store closes both. */
export function openDatabase(RED: NodeAPI, url: string): { store: Store; secrets: PostgresSecrets } {
  const timings = timingsOf(RED);
  const database = new Database(url, timings);
  const engine = new PostgresEngine(database, timings);
  return { store: postgresStore(RED, engine), secrets: new PostgresSecrets(database, engine, timings) };
}
