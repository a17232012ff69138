/** The thread that owns the SQLite file, so that no write or scan blocks Node-RED. */
import { closeSync, existsSync, mkdirSync, openSync, renameSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { parentPort, workerData } from 'node:worker_threads';
import type { Row, Statement } from '../engine.js';
import { addedTables, createTables, format } from '../schema.js';
import { inMemory, type Reply, type Request } from './protocol.js';

interface Prepared {
  all(...values: unknown[]): Row[];
}
interface Database {
  exec(text: string): void;
  prepare(text: string): Prepared;
  close(): void;
}
interface Library {
  DatabaseSync: new (path: string) => Database;
}

const path = workerData as string;
const mostPrepared = 200;
const prepared = new Map<string, Prepared>();
let database: Database | undefined;
let isSetUp = false;

function library(): Library {
  const builtIn = process.getBuiltinModule('node:sqlite') as Library | undefined;
  return builtIn ?? (createRequire(__filename)('@photostructure/sqlite') as Library);
}

/** The file gets its name only when it is whole, so one without tables is damaged and never taken for a new journal. */
function create(): void {
  const unfinished = `${path}.new`;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  for (const left of [unfinished, `${unfinished}-journal`, `${path}-wal`]) rmSync(left, { force: true });
  closeSync(openSync(unfinished, 'wx', 0o600));
  const fresh = new (library().DatabaseSync)(unfinished);
  try {
    fresh.exec(`PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL; BEGIN; ${createTables} COMMIT`);
  } finally {
    fresh.close();
  }
  renameSync(unfinished, path);
}

/** The exclusive lock keeps a second Node-RED out, and lets WAL work without shared memory on a network volume. */
function open(): Database {
  if (path !== inMemory && !existsSync(path)) create();
  const opened = new (library().DatabaseSync)(path);
  try {
    opened.exec(path === inMemory ? createTables : 'PRAGMA locking_mode = EXCLUSIVE');
    // Reading comes first, so that nothing is written to a damaged file.
    opened.exec('SELECT format FROM salesforce_boomi_format');
    opened.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8000000;
      PRAGMA wal_autocheckpoint = 500`);
    return opened;
  } catch (error) {
    opened.close();
    throw error;
  }
}

/** Apart from `open`, since `@photostructure/sqlite` cannot unlock a file once a statement has been prepared. */
function setUp(db: Database): void {
  db.exec('DELETE FROM salesforce_boomi_leases');
  const [found] = db.prepare('SELECT format FROM salesforce_boomi_format').all();
  if (found?.format === format) db.exec(addedTables);
  isSetUp = true;
}

function run(db: Database, { text, values }: Statement): Row[] {
  let statement = prepared.get(text);
  if (!statement) {
    if (prepared.size === mostPrepared) prepared.clear();
    statement = db.prepare(text.replaceAll('NOW_MS', "CAST(unixepoch('subsec') * 1000 AS integer)"));
    prepared.set(text, statement);
  }
  return statement.all(...values.map((value) => value ?? null));
}

function transact(db: Database, statements: readonly Statement[], guard: Statement | undefined): boolean {
  db.exec('BEGIN');
  try {
    const allowed = !guard || run(db, guard).length > 0;
    if (allowed) for (const statement of statements) run(db, statement);
    db.exec('COMMIT');
    return allowed;
  } catch (error) {
    try {
      db.exec('ROLLBACK');
    } catch {
      // After a full disk, SQLite has rolled back by itself.
    }
    throw error;
  }
}

function answer(request: Request): unknown {
  if (request.kind === 'close') return database?.close();
  if (request.kind === 'rest') {
    isSetUp = false;
    // The process may end meanwhile, and a copy of the file alone must then be whole.
    return database?.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  }
  database ??= open();
  if (!isSetUp) setUp(database);
  if (request.kind === 'script') return database.exec(request.text);
  if (request.kind === 'query') return run(database, request.statement);
  return transact(database, request.statements, request.guard);
}

parentPort?.on('message', (request: Request) => {
  let reply: Reply;
  try {
    reply = { result: answer(request) };
  } catch (error) {
    reply = { error: (error as Error).message };
  }
  parentPort?.postMessage(reply);
  if (request.kind === 'close') parentPort?.close();
});
