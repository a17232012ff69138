import type { SecretSlot, SecretStore } from '../secret-store.js';
import type { Timings } from '../../core/timings.js';
import type { Database } from './database.js';

export class PostgresSecrets implements SecretStore {
  constructor(
    private readonly database: Database,
    private readonly timings: Timings,
  ) {}

  async withLock<T>(name: string, work: (slot: SecretSlot) => Promise<T>): Promise<T> {
    // Creates the table if need be, which a transaction that has met its absence no longer can.
    await this.database.query('SELECT FROM salesforce_boomi_secrets LIMIT 0');
    // The holder of the lock may be waiting for one request to the service that issues the secret.
    return this.database.transaction(this.timings.requestMs + this.timings.leaseMs, async (query) => {
      await query('SELECT pg_advisory_xact_lock(hashtext($1))', [`salesforce_boomi_secrets ${name}`]);
      return work({
        read: async () =>
          (await query<{ sealed: string }>('SELECT sealed FROM salesforce_boomi_secrets WHERE name = $1', [name]))[0]
            ?.sealed,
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
