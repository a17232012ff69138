import type { Timings } from '../../core/timings.js';
import { sql, type Engine, type Row, type Space, type Statement } from '../engine.js';
import { createTables, requireFormat } from '../schema.js';
import type { Database, Query } from './database.js';

const now = '(extract(epoch FROM clock_timestamp()) * 1000)::bigint';

/** The lock keeps instances that start together from colliding, which IF NOT EXISTS alone does not. */
const setUp = `SELECT pg_advisory_xact_lock(hashtext('salesforce_boomi_tables')); ${createTables}
  CREATE TABLE IF NOT EXISTS salesforce_boomi_secrets (name text PRIMARY KEY, sealed text NOT NULL);`;

/** The journal in PostgreSQL. Its tables are created on first use. */
export class PostgresEngine implements Engine {
  readonly shared = true;
  readonly durable = true;
  readonly label = 'PostgreSQL';
  private prepared: Promise<void> | undefined;

  constructor(
    private readonly database: Database,
    private readonly timings: Timings,
  ) {}

  query<R>(statement: Statement): Promise<R[]> {
    return this.withTables(() => run(this.database.query, statement) as Promise<R[]>);
  }

  /** The server frees the locks of an instance that freezes in here when its lease runs out. */
  transact(statements: readonly Statement[], guard?: Statement): Promise<boolean> {
    return this.withTables(() =>
      this.database.transaction(this.timings.leaseMs, async (query) => {
        if (guard && (await run(query, guard)).length === 0) return false;
        for (const statement of statements) await run(query, statement);
        return true;
      }),
    );
  }

  /** PostgreSQL compresses long values, so the sum of what was written can be the larger figure. */
  async space(): Promise<Space> {
    const [row] = await this.query<{ bytes: number }>(
      sql`SELECT (pg_total_relation_size('salesforce_boomi_attempts') + pg_total_relation_size('salesforce_boomi_history')
        + coalesce(sum(written_bytes - pruned_bytes), 0))::bigint
        AS bytes FROM salesforce_boomi_streams`,
    );
    return { usedBytes: row?.bytes ?? 0, freeBytes: Infinity };
  }

  /** Autovacuum does it. */
  compact(): Promise<void> {
    return Promise.resolve();
  }

  /** Autovacuum does that too, in its own time. */
  scrub(): Promise<void> {
    return Promise.resolve();
  }

  close(): Promise<void> {
    return this.database.close();
  }

  /** After any failure the tables are looked for again, since the database may be a new one. */
  async withTables<T>(work: () => Promise<T>): Promise<T> {
    try {
      await (this.prepared ??= this.prepare());
      return await work();
    } catch (error) {
      this.prepared = undefined;
      throw error;
    }
  }

  private async prepare(): Promise<void> {
    const { query } = this.database;
    const lacks = async (...names: string[]): Promise<boolean> =>
      (await query('SELECT 1 FROM unnest($1::text[]) AS name WHERE to_regclass(name) IS NULL', [names])).length > 0;
    if (await lacks('salesforce_boomi_format')) await query(setUp);
    requireFormat((await query('SELECT format FROM salesforce_boomi_format'))[0]?.format, this.label);
    if (await lacks('salesforce_boomi_memories', 'salesforce_boomi_history')) await query(setUp);
  }
}

function run(query: Query, { text, values }: Statement): Promise<Row[]> {
  let count = 0;
  return query(text.replaceAll('?', () => `$${++count}`).replaceAll('NOW_MS', now), [...values]);
}
