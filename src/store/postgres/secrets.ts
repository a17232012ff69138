import type { SecretSlot, SecretStore } from '../secret-store.js';
import type { Timings } from '../../core/timings.js';
import type { Database, Query } from './database.js';
import type { PostgresEngine } from './engine.js';

export class PostgresSecrets implements SecretStore {
  constructor(
    private readonly database: Database,
    private readonly engine: PostgresEngine,
    private readonly timings: Timings,
  ) {}

  /** Creates nothing, for a database that may never have been used. */
  async peek(name: string): Promise<string | undefined> {
    const { query } = this.database;
    if ((await query(`SELECT 1 WHERE to_regclass('salesforce_boomi_secrets') IS NOT NULL`)).length === 0)
      return undefined;
    return readSealed(query, name);
  }

  async withLock<T>(name: string, work: (slot: SecretSlot) => Promise<T>): Promise<T> {
    await this.engine.withTables(() => Promise.resolve());
    // The holder of the lock may be waiting for one request to the service that issues the secret.
    return this.database.transaction(this.timings.requestMs + this.timings.leaseMs, async (query) => {
      await query('SELECT pg_advisory_xact_lock(hashtext($1))', [`salesforce_boomi_secrets ${name}`]);
      return work({
        read: () => readSealed(query, name),
        write: async (sealed) => {
          await query(
            'INSERT INTO salesforce_boomi_secrets VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET sealed = $2',
            [name, sealed],
          );
        },
      });
    });
  }
}

async function readSealed(query: Query, name: string): Promise<string | undefined> {
  return (await query<{ sealed: string }>('SELECT sealed FROM salesforce_boomi_secrets WHERE name = $1', [name]))[0]
    ?.sealed;
}
