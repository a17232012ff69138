import { once } from 'node:events';
import { statfs } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { ConnectionFault, messageOf } from '../../core/faults.js';
import { sql, type Engine, type Space, type Statement } from '../engine.js';
import { damaged, requireFormat } from '../schema.js';
import { inMemory, type Reply, type Request } from './protocol.js';

/** Each step holds up other requests for a few milliseconds. */
const pagesPerCompaction = 500;

/** SQLite in a worker thread. The file is opened on first use, and again after a failure to open it. */
export class SqliteEngine implements Engine {
  readonly shared = false;
  readonly durable: boolean;
  private worker: Worker | undefined;
  private readonly waiting: ((reply: Reply) => void)[] = [];
  private formatChecked = false;
  private closed = false;

  /** `label` is the path of the file, which is opened no sooner than `free` resolves. */
  constructor(
    readonly label: string,
    private readonly free?: Promise<void>,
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
    // The file's lock lasts until the thread has ended.
    const ending = this.worker && [once(this.worker, 'exit'), this.request({ kind: 'close' })];
    this.closed = true;
    await Promise.allSettled(ending ?? []);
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
      await this.free;
      const statement = sql`SELECT format FROM salesforce_boomi_format`;
      const [row] = (await this.request({ kind: 'query', statement })) as { format: unknown }[];
      requireFormat(row?.format, this.label);
      this.formatChecked = true;
    }
    return this.request(request);
  }

  private async request(request: Request): Promise<unknown> {
    if (this.closed) throw this.fault('the journal was closed');
    const { result, error } = await new Promise<Reply>((resolve) => {
      (this.worker ??= this.startWorker()).postMessage(request);
      this.waiting.push(resolve);
    });
    if (error !== undefined) throw this.fault(error);
    return result;
  }

  private startWorker(): Worker {
    const execArgv = ['--disable-warning=ExperimentalWarning'];
    let cause = 'its thread ended';
    return new Worker(join(__dirname, 'worker.js'), { workerData: this.label, execArgv })
      .on('message', (reply: Reply) => this.waiting.shift()?.(reply))
      .on('error', (error) => (cause = messageOf(error)))
      .on('exit', () => {
        this.worker = undefined;
        for (const settle of this.waiting.splice(0)) settle({ error: cause });
      });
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
