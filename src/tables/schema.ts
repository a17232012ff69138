/** The PostgreSQL schema that holds the tables: connections to it, and transactions on it. */
import type { PoolClient, QueryConfig, QueryResultRow } from 'pg';
import { type ConnectionFault, ContentFault, messageOf } from '../core/faults.js';
import type { Timings } from '../core/timings.js';
import type { Connections } from '../store/postgres/connections.js';
import { databaseFault, type Advice } from '../store/postgres/fault.js';

export type Query = <Row extends QueryResultRow>(text: string, values?: unknown[]) => Promise<Row[]>;

/**
 * - `share`: reads, and writes of changes, beside each other.
 * - `repair`: alone among all nodes and machines that use the schema.
 * - `alter`: alone too, and with time to rewrite a large table.
 */
export type Purpose = 'share' | 'repair' | 'alter';

const alterMs = 3_600_000;
/** While ALTER TABLE waits for somebody's long query, every later query of the table waits behind it. */
const alterLockMs = 5000;

/** Bad data, a broken constraint, a row or table that is too large, or an error raised by a trigger. */
const refusedRow = /^(22|23|27|44|54|P0)/;
/** A table or column is not as it was when last read. */
const outdated = /^(42P01|42703|42804|3F000)$/;

const advice: Advice = [
  [/^42501/, 'Let the user create the schema, or create tables in it. It must own the tables that it keeps there.'],
  [/^0A000/, 'A field has changed its type. Drop what depends on its column, and create that again afterwards.'],
  [/^42P10/, 'Give the table its primary key on id again.'],
];

export class Schema {
  private connections: Promise<Connections> | undefined;
  private closed = false;
  private readonly outdatedFaults = new WeakSet<object>();

  constructor(
    readonly name: string,
    private readonly url: URL,
    private readonly timings: Timings,
  ) {}

  /** Rejects with a ContentFault if the database refuses a row, and otherwise with a ConnectionFault. */
  async transaction<T>(purpose: Purpose, signal: AbortSignal, work: (query: Query) => Promise<T>): Promise<T> {
    const client = await this.connect();
    const patienceMs = purpose === 'alter' ? alterMs : this.timings.requestMs;
    const query: Query = async <Row extends QueryResultRow>(text: string, values?: unknown[]) => {
      try {
        // The server gives up first, so that no statement goes on waiting there.
        return (await client.query<Row>({ text, values, query_timeout: 1.5 * patienceMs } as QueryConfig)).rows;
      } catch (error) {
        throw this.faultOf(error);
      }
    };
    const drop = (): void => void client.end().catch(() => undefined);
    signal.addEventListener('abort', drop);
    let isReusable = false;
    try {
      signal.throwIfAborted();
      await query(this.opening(client, purpose, patienceMs));
      const result = await work(query);
      await query('COMMIT');
      isReusable = true;
      return result;
    } catch (error) {
      // Finding a refused row takes many tries. Otherwise dropping the connection rolls back, without waiting.
      if (error instanceof ContentFault) isReusable = await query('ROLLBACK').then(Boolean, () => false);
      throw error;
    } finally {
      signal.removeEventListener('abort', drop);
      client.release(!isReusable);
    }
  }

  /** Whether a transaction failed because somebody has changed a table since it was read. */
  wasAltered(fault: unknown): boolean {
    return this.outdatedFaults.has(fault as object);
  }

  async close(): Promise<void> {
    this.closed = true;
    await (await this.connections)?.end();
  }

  private opening(client: PoolClient, purpose: Purpose, patienceMs: number): string {
    const lock = purpose === 'share' ? 'pg_advisory_xact_lock_shared' : 'pg_advisory_xact_lock';
    return `BEGIN ISOLATION LEVEL READ COMMITTED;
      SET LOCAL TimeZone = 'UTC';
      SET LOCAL statement_timeout = ${Math.ceil(patienceMs)};
      SET LOCAL idle_in_transaction_session_timeout = ${Math.ceil(3 * this.timings.requestMs)};
      SELECT ${lock}(hashtext('salesforce-table'), hashtext(${client.escapeLiteral(this.name)}));
      ${purpose === 'alter' ? `SET LOCAL lock_timeout = ${alterLockMs}` : ''}`;
  }

  private async connect(): Promise<PoolClient> {
    try {
      if (this.closed) throw new Error('the node was stopped');
      this.connections ??= import('../store/postgres/connections.js').then(
        ({ Connections }) => new Connections(this.url, { connectionTimeoutMillis: this.timings.requestMs }),
      );
      return await (await this.connections).connect();
    } catch (error) {
      throw databaseFault(error, this.url);
    }
  }

  private faultOf(error: unknown): ContentFault | ConnectionFault {
    const { code = '', column } = error as { code?: string; column?: string };
    if (refusedRow.test(code)) {
      return new ContentFault(`PostgreSQL refused the row: ${messageOf(error)}.`, 'ROW_REFUSED', column);
    }
    const fault = databaseFault(error, this.url, advice);
    if (outdated.test(code)) this.outdatedFaults.add(fault);
    return fault;
  }
}
