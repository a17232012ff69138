import type { PoolClient, QueryConfig, QueryResultRow } from 'pg';
import type { Timings } from '../../core/timings.js';
import type { Connections } from './connections.js';
import { databaseFault } from './fault.js';
import { parseUrl } from './url.js';

export type Query = <Row extends QueryResultRow>(text: string, values?: unknown[]) => Promise<Row[]>;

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

  /** One statement in a transaction of its own. */
  readonly query: Query = async <Row extends QueryResultRow>(text: string, values?: unknown[]) => {
    try {
      return (await (await this.open()).query<Row>(text, values)).rows;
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
    const { pool } = this;
    this.closed = true;
    this.pool = undefined;
    await (await pool)?.end();
  }

  private open(): Promise<Connections> {
    if (this.closed) return Promise.reject(new Error('the event-store was closed'));
    const { leaseMs } = this.timings;
    return (this.pool ??= import('./connections.js').then(
      ({ Connections, bigintsAsNumbers: types }) =>
        new Connections(this.url, { connectionTimeoutMillis: leaseMs, query_timeout: leaseMs, types }),
    ));
  }
}
