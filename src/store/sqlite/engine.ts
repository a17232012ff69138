import { statfs } from 'node:fs/promises';
import { dirname } from 'node:path';
import { ConnectionFault } from '../../core/faults.js';
import { sql, type Engine, type Space, type Statement } from '../engine.js';
import { damaged, requireFormat } from '../schema.js';
import { inMemory, type Request } from './protocol.js';
import { Thread } from './thread.js';

/** Each step holds up other requests for a few milliseconds. */
const pagesPerCompaction = 500;

export interface SqliteOptions {
  /** The file is opened no sooner than this resolves. */
  free?: Promise<void>;
  /** For how long the file stays locked after closing, so that another process cannot take it during a deploy. */
  restMs?: number;
}

/** SQLite in a worker thread. The file is opened on first use, and again after a failure to open it. */
export class SqliteEngine implements Engine {
  readonly shared = false;
  readonly durable: boolean;
  private thread: Promise<Thread> | undefined;
  private formatChecked = false;
  private closed = false;

  /** `label` is the path of the file. */
  constructor(
    readonly label: string,
    private readonly options: SqliteOptions = {},
  ) {
    this.durable = label !== inMemory;
  }

  query<R>(statement: Statement): Promise<R[]> {
    return this.checked({ kind: 'query', statement }) as Promise<R[]>;
  }

  transact(statements: readonly Statement[], guard?: Statement): Promise<boolean> {
    return this.checked({ kind: 'transact', statements, guard }) as Promise<boolean>;
  }

  async space(): Promise<Space> {
    const { size, pages, free } = await this.pages();
    const disk = this.durable ? await statfs(dirname(this.label)).catch(() => undefined) : undefined;
    // Some network volumes report a size of 0.
    const freeOnDisk = disk?.blocks ? disk.bavail * disk.bsize : Infinity;
    return { usedBytes: (pages - free) * size, freeBytes: freeOnDisk + free * size };
  }

  async compact(): Promise<void> {
    for (let { free } = await this.pages(); free > 0; free -= pagesPerCompaction) {
      await this.checked({ kind: 'script', text: `PRAGMA incremental_vacuum(${pagesPerCompaction})` });
    }
    await this.checked({ kind: 'script', text: 'PRAGMA wal_checkpoint(TRUNCATE)' });
  }

  /** `secure_delete` would not do: it leaves old copies of the rows that SQLite has moved between pages. */
  async scrub(): Promise<void> {
    await this.checked({ kind: 'script', text: 'VACUUM; PRAGMA wal_checkpoint(TRUNCATE)' });
  }

  async close(): Promise<void> {
    const { thread, options } = this;
    this.closed = true;
    this.thread = undefined;
    await thread?.then((open) => (this.durable && options.restMs ? open.rest(options.restMs) : open.end()));
    // A later engine waits only for this one, which may never have opened the file.
    await options.free;
  }

  private async pages(): Promise<Record<'size' | 'pages' | 'free', number>> {
    const [counts] = await this.query<Record<'size' | 'pages' | 'free', number>>(
      sql`SELECT page_size AS size, page_count AS pages, freelist_count AS free
        FROM pragma_page_size, pragma_page_count, pragma_freelist_count`,
    );
    return counts!;
  }

  private async checked(request: Request): Promise<unknown> {
    if (!this.formatChecked) {
      const statement = sql`SELECT format FROM salesforce_boomi_format`;
      const [row] = (await this.request({ kind: 'query', statement })) as { format: unknown }[];
      requireFormat(row?.format, this.label);
      this.formatChecked = true;
    }
    return this.request(request);
  }

  private async request(request: Request): Promise<unknown> {
    if (this.closed) throw this.fault('the journal was closed');
    const thread = await (this.thread ??= Promise.resolve(this.options.free).then(() => Thread.for(this.label)));
    const { result, error } = await thread.request(request);
    if (error !== undefined) throw this.fault(error);
    return result;
  }

  private fault(cause: string): ConnectionFault {
    const { label } = this;
    if (/malformed|not a database|no such (table|column)|file format/.test(cause)) return damaged(label, cause);
    if (/database is locked/.test(cause)) {
      const message = `Another Node-RED is using ${label}. This one waits until it stops; give each its own user directory.`;
      return new ConnectionFault(message, { code: 'JOURNAL_IN_USE', pace: 'soon' });
    }
    if (/photostructure|native build/.test(cause)) {
      const message = `SQLite is not available for Node.js ${process.version} on this machine. Use Node.js 22.13 or later, or select an event-store.`;
      return new ConnectionFault(message, { code: 'STORE_FAILED', pace: 'slow' });
    }
    const message = `The journal cannot be written, so no events are taken: ${cause}. Make ${dirname(label)} writable, with free space.`;
    return new ConnectionFault(message, { code: 'JOURNAL_UNWRITABLE', pace: 'soon' });
  }
}
