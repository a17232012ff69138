import type { PoolClient, QueryConfig, QueryResultRow } from 'pg';
import type { Timings } from '../../core/timings.js';
import type { Connections } from './connections.js';
import { databaseFault } from './fault.js';
import { parseUrl } from './url.js';

export type Query = <Row extends QueryResultRow>(text: string, values?: unknown[]) => Promise<Row[]>;

/** The lock keeps instances that start together from colliding, which IF NOT EXISTS alone does not. */
const createTables = `
  SELECT pg_advisory_xact_lock(hashtext('salesforce_boomi_tables'));
  CREATE TABLE IF NOT EXISTS salesforce_boomi_positions (
    owner text NOT NULL,
    channel text NOT NULL,
    node_id text NOT NULL,
    format integer NOT NULL,
    position text,
    saved_at timestamptz,
    took_file boolean NOT NULL DEFAULT false,
    adopted_by text,
    instance uuid,
    lease uuid,
    lease_until timestamptz NOT NULL DEFAULT '-infinity',
    PRIMARY KEY (owner, channel, node_id)
  );
  CREATE TABLE IF NOT EXISTS salesforce_boomi_secrets (name text PRIMARY KEY, sealed text NOT NULL);`;

const undefinedTable = '42P01';

/** A pool of connections whose every failure is a ConnectionFault. It connects on first use. */
export class Database {
  private readonly url: URL;
  private pool: Promise<Connections> | undefined;
  private closed = false;

  constructor(
    pasted: string,
    private readonly timings: Timings,
  ) {
    this.url = parseUrl(pasted);
  }

  /** One statement in a transaction of its own, so that a frozen instance never holds a lock on a position. */
  readonly query: Query = async <Row extends QueryResultRow>(text: string, values?: unknown[]) => {
    try {
      const pool = await this.open();
      const result = await pool.query<Row>(text, values).catch(async (error: { code?: string }) => {
        if (error.code !== undefinedTable) throw error as Error;
        await pool.query(createTables);
        return pool.query<Row>(text, values);
      });
      return result.rows;
    } catch (error) {
      throw databaseFault(error, this.url);
    }
  };

  /** The server ends the transaction, and frees its locks, if this instance goes silent for `patienceMs`. */
  async transaction<T>(patienceMs: number, work: (query: Query) => Promise<T>): Promise<T> {
    const fail = (error: unknown): never => {
      throw databaseFault(error, this.url);
    };
    const client: PoolClient = await this.open()
      .then((pool) => pool.connect())
      .catch(fail);
    const query: Query = async <Row extends QueryResultRow>(text: string, values?: unknown[]) => {
      const config = { text, values, query_timeout: patienceMs } as QueryConfig;
      return (await client.query<Row>(config).catch(fail)).rows;
    };
    try {
      await query(`BEGIN; SET LOCAL idle_in_transaction_session_timeout = ${Math.ceil(patienceMs)}`);
      const result = await work(query);
      await query('COMMIT');
      client.release();
      return result;
    } catch (error) {
      // Dropping the connection rolls back, without waiting for a server that may be gone.
      client.release(true);
      throw error;
    }
  }

  async close(): Promise<void> {
    this.closed = true;
    await (await this.pool)?.end();
  }

  private open(): Promise<Connections> {
    if (this.closed) return Promise.reject(new Error('the event-store was closed'));
    const { leaseMs } = this.timings;
    return (this.pool ??= import('./connections.js').then(
      ({ Connections }) => new Connections(this.url, { connectionTimeoutMillis: leaseMs, query_timeout: leaseMs }),
    ));
  }
}
