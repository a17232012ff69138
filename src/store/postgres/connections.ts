import { EventEmitter } from 'node:events';
import {
  Client,
  Pool,
  TypeOverrides,
  types,
  type ClientConfig,
  type PoolClient,
  type QueryResult,
  type QueryResultRow,
} from 'pg';
import { messageOf } from '../../core/faults.js';
import { connectionStrings } from './url.js';

export interface ConnectionLimits {
  connectionTimeoutMillis: number;
  query_timeout?: number;
  types?: ClientConfig['types'];
}

/** `pg` gives a bigint as text. None of the journal's is too large for a number. */
export const bigintsAsNumbers = new TypeOverrides();
bigintsAsNumbers.setTypeParser(types.builtins.INT8, Number);

/** A pool that, like psql, tries TLS first where the URL leaves it open. Import this file lazily: it loads `pg`. */
export class Connections {
  private readonly first: Pool;
  private readonly withoutTls: Pool | undefined;

  constructor(url: URL, limits: ConnectionLimits) {
    const { first, withoutTls } = connectionStrings(url);
    const config = { ...limits, enableChannelBinding: url.searchParams.get('channel_binding') === 'require' };
    this.first = poolOf({ ...config, connectionString: first });
    this.withoutTls = withoutTls === undefined ? undefined : poolOf({ ...config, connectionString: withoutTls });
  }

  connect(): Promise<PoolClient> {
    return this.use((pool) => pool.connect());
  }

  query<Row extends QueryResultRow>(text: string, values?: unknown[]): Promise<QueryResult<Row>> {
    return this.use((pool) => pool.query<Row>(text, values));
  }

  async end(): Promise<void> {
    await Promise.all([this.first.end(), this.withoutTls?.end()]);
  }

  /** TLS is tried again once the last unencrypted connection has ended. */
  private async use<T>(work: (pool: Pool) => Promise<T>): Promise<T> {
    const { first, withoutTls } = this;
    if (withoutTls?.totalCount) return work(withoutTls);
    try {
      return await work(first);
    } catch (error) {
      if (!withoutTls || !refusesTls(error)) throw error;
      return work(withoutTls);
    }
  }
}

/** The server has no TLS, has none that Node.js accepts, or lets this user in only without it. */
function refusesTls(error: unknown): boolean {
  const { code } = error as { code?: string };
  return /^(ERR_SSL_|EPROTO |28000 .*pg_hba\.conf)|does not support SSL/.test(`${code} ${messageOf(error)}`);
}

function poolOf(config: ClientConfig): Pool {
  const pool = new Pool({
    ...config,
    fallback_application_name: 'node-red-salesforce-boomi',
    Client: newClient as unknown as typeof Client,
  });
  // Unheard, a broken connection's error would end the process. The next query reports the outage.
  return pool.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined));
}

/** A Client throws if it cannot read a certificate file, and the pool makes clients where nothing would catch that. */
function newClient(config: ClientConfig): EventEmitter {
  try {
    return new Client(config);
  } catch (error) {
    const connect = (report: (error: unknown) => void): void => process.nextTick(report, error);
    return Object.assign(new EventEmitter(), { connect });
  }
}
