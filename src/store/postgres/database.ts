import type { Pool, PoolClient, QueryConfig, QueryResultRow } from 'pg';
import { ConnectionFault, messageOf, SettingError } from '../../core/faults.js';
import { unquoted } from '../../core/pasted.js';
import type { Timings } from '../../core/timings.js';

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

/** Matched against the code and message: what someone must change, as opposed to an outage. */
const advice: [RegExp, string][] = [
  [/^28|SASL/, "Check the user and password in the event-store's URL, and the server's pg_hba.conf."],
  [/^3D/, "Create the database, or correct its name in the event-store's URL."],
  [/^(42501|3F)/, 'Let the user create tables in its schema, and read and write the salesforce_boomi tables.'],
  [/^25006/, "Point the event-store's URL at the primary server."],
  [/does not support SSL/, "Switch TLS on in the server, or take sslmode out of the event-store's URL."],
  [/CERT|UNABLE_TO_VERIFY/, "Add sslrootcert=<path of the CA certificate> to the event-store's URL."],
];

/** A pool of connections whose every failure is a ConnectionFault. It connects on first use. */
export class Database {
  private readonly url: URL;
  private pool: Promise<Pool> | undefined;
  private closed = false;

  constructor(
    pasted: string,
    private readonly timings: Timings,
  ) {
    const url = URL.parse(unquoted(pasted).replace(/^jdbc:/i, ''));
    // An unescaped "/", "?" or "#" in a password would turn part of it into the host, which messages show.
    if (!url || !/^postgres(ql)?:$/.test(url.protocol) || (url.pathname + url.search + url.hash).includes('@')) {
      throw new SettingError(
        "The event-store's URL must look like postgres://user:password@host:5432/database. " +
          'Within its parts, write / ? # @ as %2F %3F %23 %40.',
      );
    }
    this.url = url;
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
      throw this.fault(error);
    }
  };

  /** The server ends the transaction, and frees its locks, if this instance goes silent for `patienceMs`. */
  async transaction<T>(patienceMs: number, work: (query: Query) => Promise<T>): Promise<T> {
    const fail = (error: unknown): never => {
      throw this.fault(error);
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

  private open(): Promise<Pool> {
    if (this.closed) return Promise.reject(new Error('the event-store was closed'));
    return (this.pool ??= import('pg').then(({ Pool }) => {
      const pool = new Pool({
        connectionString: this.url.href,
        fallback_application_name: 'node-red-salesforce-boomi',
        connectionTimeoutMillis: this.timings.leaseMs,
        query_timeout: this.timings.leaseMs,
      });
      // Unheard, a broken connection's error would end the process. The next query reports the outage.
      return pool.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined));
    }));
  }

  private fault(error: unknown): ConnectionFault {
    const code = String((error as { code?: string } | undefined)?.code);
    const fix = advice.find(([pattern]) => pattern.test(`${code} ${messageOf(error)}`))?.[1];
    const problem = `PostgreSQL at ${this.url.host || 'localhost'} ${fix ? 'cannot be used' : 'is not available'}`;
    return new ConnectionFault(`${problem}: ${messageOf(error) || code}. ${fix ?? ''}`.trim(), {
      code: 'STORE_FAILED',
      pace: fix ? 'slow' : 'soon',
    });
  }
}
