/** What the dialogs ask of an event-store. */
import { randomBytes } from 'node:crypto';
import type { NodeAPI } from 'node-red';
import { messageOf } from '../../core/faults.js';
import type { Database, Query } from '../../store/postgres/database.js';
import type { Check } from '../../salesforce/catalogue/entries.js';
import { timingsOf } from '../runtime.js';
import { requiredText } from '../settings.js';
import { draftOf } from './draft.js';

const whoAndWhere = `SELECT format('version %s, database %s, user %s',
  current_setting('server_version'), current_database(), current_user) AS detail`;

const closedTables = `SELECT relname AS name FROM pg_class
  WHERE starts_with(relname, 'salesforce_boomi_') AND relkind = 'r' AND pg_table_is_visible(oid) AND NOT (
    SELECT bool_and(has_table_privilege(pg_class.oid, needed)) FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) needed
  ) ORDER BY relname`;

export async function withDatabase<T>(
  RED: NodeAPI,
  posted: unknown,
  work: (database: Database) => Promise<T>,
): Promise<T> {
  const { credentials } = draftOf(RED, 'event-store', posted);
  const { Database } = await import('../../store/postgres/database.js');
  const database = new Database(requiredText(credentials.url, 'The PostgreSQL URL'), timingsOf(RED));
  return work(database).finally(() => database.close());
}

/** Test connection. It leaves nothing behind. */
export function testStore(RED: NodeAPI, posted: unknown): Promise<{ checks: Check[] }> {
  return withDatabase(RED, posted, async (database) => {
    const [server] = await database.query<{ detail: string }>(whoAndWhere);
    const tables = await database.transaction(timingsOf(RED).requestMs, checkTables).then(
      (detail) => ({ ok: true, detail }),
      (error: unknown) => ({ ok: false, detail: messageOf(error) }),
    );
    return {
      checks: [
        { subject: 'database', ok: true, detail: server!.detail },
        { subject: 'tables', ...tables },
      ],
    };
  });
}

/** Only a real try covers every cause: a missing right, no schema on the search path, a read-only server. */
async function checkTables(query: Query): Promise<string> {
  const name = `salesforce_boomi_test_${randomBytes(8).toString('hex')}`;
  await query(`SAVEPOINT trial; CREATE TABLE ${name} (); ROLLBACK TO trial`);
  const closed = await query<{ name: string }>(closedTables);
  if (closed.length > 0) throw new Error(`Let the user read and write ${closed.map((row) => row.name).join(', ')}.`);
  const [place] = await query<{ schema: string }>('SELECT current_schema() AS schema');
  return `can be created in the schema ${place!.schema}`;
}
