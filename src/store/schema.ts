import { createHash } from 'node:crypto';
import { ConnectionFault } from '../core/faults.js';

/** Format 1 was position files, spools and the table salesforce_boomi_positions; see migrations/. */
export const format = 2;

/** A journal of this format that lacks these gains them when it is opened. See memory.ts and history.ts. */
export const addedTables = `
  CREATE TABLE IF NOT EXISTS salesforce_boomi_memories (id text PRIMARY KEY, consumer text NOT NULL);
  CREATE TABLE IF NOT EXISTS salesforce_boomi_records (
    memory text NOT NULL, record text NOT NULL, expires bigint, data text NOT NULL, PRIMARY KEY (memory, record)
  );
  CREATE INDEX IF NOT EXISTS salesforce_boomi_records_expiry ON salesforce_boomi_records (memory, expires)
    WHERE expires IS NOT NULL;
  CREATE TABLE IF NOT EXISTS salesforce_boomi_notes (
    memory text NOT NULL, event text NOT NULL, stream text NOT NULL, seq bigint NOT NULL, data text NOT NULL,
    PRIMARY KEY (memory, event)
  );
  CREATE INDEX IF NOT EXISTS salesforce_boomi_notes_entry ON salesforce_boomi_notes (memory, stream, seq);
  CREATE TABLE IF NOT EXISTS salesforce_boomi_history (
    stream text NOT NULL, block bigint NOT NULL, consumer text NOT NULL, next_seq bigint NOT NULL,
    bytes bigint NOT NULL, notes text NOT NULL,
    PRIMARY KEY (stream, block, consumer)
  );
  CREATE INDEX IF NOT EXISTS salesforce_boomi_attempts_entry ON salesforce_boomi_attempts (stream, seq)
    WHERE stream IS NOT NULL;`;

/** Valid in SQLite and in PostgreSQL. Times are epoch milliseconds. */
export const createTables = `
  CREATE TABLE IF NOT EXISTS salesforce_boomi_format (format integer PRIMARY KEY);
  CREATE TABLE IF NOT EXISTS salesforce_boomi_leases (
    name text PRIMARY KEY, instance text NOT NULL, holder text NOT NULL, expires bigint NOT NULL
  );
  CREATE TABLE IF NOT EXISTS salesforce_boomi_streams (
    id text PRIMARY KEY, channel text NOT NULL, keep_ms bigint NOT NULL, created bigint NOT NULL,
    first_seq bigint NOT NULL DEFAULT 0, head bigint NOT NULL DEFAULT 0,
    pruned_bytes bigint NOT NULL DEFAULT 0, written_bytes bigint NOT NULL DEFAULT 0,
    origin text, place text, status text
  );
  CREATE TABLE IF NOT EXISTS salesforce_boomi_batches (
    stream text NOT NULL, next_seq bigint NOT NULL, seq bigint NOT NULL, written_bytes bigint NOT NULL,
    received bigint NOT NULL, place_time bigint NOT NULL, place text NOT NULL, entries text NOT NULL,
    PRIMARY KEY (stream, next_seq)
  );
  CREATE TABLE IF NOT EXISTS salesforce_boomi_consumers (
    id text PRIMARY KEY, owner text NOT NULL, channel text NOT NULL, node_id text NOT NULL,
    keep_ms bigint NOT NULL DEFAULT 0, saved bigint NOT NULL DEFAULT 0,
    active integer NOT NULL DEFAULT 0, adopted integer NOT NULL DEFAULT 0, moved integer NOT NULL DEFAULT 0,
    stream text, seq bigint, next_stream text, checkpoint text
  );
  CREATE TABLE IF NOT EXISTS salesforce_boomi_attempts (
    consumer text NOT NULL, id bigint NOT NULL, record text, outcome text NOT NULL, tries integer NOT NULL,
    error text, node_id text, stream text, seq bigint, received bigint NOT NULL, changed bigint NOT NULL, due bigint,
    bytes bigint NOT NULL, data text NOT NULL,
    PRIMARY KEY (consumer, id)
  );
  ${addedTables}
  INSERT INTO salesforce_boomi_format SELECT ${format} WHERE NOT EXISTS (SELECT 1 FROM salesforce_boomi_format);`;

/** A short id that every instance derives alike. It is part of each message's token. */
export function idOf(...parts: readonly (string | number)[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 12);
}

export function damaged(label: string, reason: string): ConnectionFault {
  return new ConnectionFault(
    `The journal in ${label} is damaged (${reason}). It is left as it is, and no events are taken. Stop Node-RED, and ` +
      'restore the journal from a backup, or move it away to use the start settings.',
    { code: 'JOURNAL_DAMAGED', pace: 'never' },
  );
}

export function requireFormat(found: unknown, label: string): void {
  if (found === format) return;
  if (typeof found !== 'number' || found < format) throw damaged(label, 'it names no known format');
  const message = `The journal in ${label} comes from a newer release of this package. Update the package.`;
  throw new ConnectionFault(message, { code: 'JOURNAL_DAMAGED', pace: 'never' });
}

/** Reads a JSON column. */
export function fromColumn<T>(json: string | null, label: string): T | undefined {
  try {
    return json === null ? undefined : (JSON.parse(json) as T);
  } catch {
    throw damaged(label, 'a stored value is not JSON');
  }
}
