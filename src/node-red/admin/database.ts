/** What the dialogs ask of an event-store. */
import type { NodeAPI } from 'node-red';
import type { Database } from '../../store/postgres/database.js';
import type { Check } from '../../salesforce/catalogue/entries.js';
import { timingsOf } from '../runtime.js';
import { requiredText } from '../settings.js';
import { draftOf } from './draft.js';

const whoAndWhere = `SELECT format('version %s, database %s, user %s',
  current_setting('server_version'), current_database(), current_user) AS detail`;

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

/** Test connection. It creates nothing. */
export async function testStore(RED: NodeAPI, posted: unknown): Promise<{ checks: Check[] }> {
  const rows = await withDatabase(RED, posted, ({ query }) => query<{ detail: string }>(whoAndWhere));
  return { checks: rows.map(({ detail }) => ({ subject: 'database', ok: true, detail })) };
}
