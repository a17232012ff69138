import { once } from 'node:events';
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { messageOf } from '../../core/faults.js';
import type { Reply, Request } from './protocol.js';

/** By path, the threads that keep a file locked although nobody uses it. */
const resting = new Map<string, { thread: Thread; timer: NodeJS.Timeout; stamp: string | undefined }>();

/** The worker that has one SQLite file open. The file's lock lasts until it has ended. */
export class Thread {
  private worker: Worker | undefined;
  private readonly waiting: ((reply: Reply) => void)[] = [];
  private ending: Promise<unknown> | undefined;

  private constructor(private readonly path: string) {}

  /** The one that is resting on the file, unless that has been moved or replaced; or else a new one. */
  static async for(path: string): Promise<Thread> {
    const { thread, timer, stamp } = resting.get(path) ?? {};
    resting.delete(path);
    clearTimeout(timer);
    thread?.worker?.ref();
    if (thread && !thread.ending && stamp === (await stampOf(path))) return thread;
    await thread?.end();
    return new Thread(path);
  }

  request(request: Request): Promise<Reply> {
    return new Promise((resolve) => {
      (this.worker ??= this.startWorker()).postMessage(request);
      this.waiting.push(resolve);
    });
  }

  /** Ends after `ms`, unless it is taken again. It does not keep the process alive meanwhile. */
  async rest(ms: number): Promise<void> {
    if (!this.worker) return;
    await this.request({ kind: 'rest' });
    const stamp = await stampOf(this.path);
    resting.set(this.path, { thread: this, stamp, timer: setTimeout(() => void this.end(), ms).unref() });
    this.worker?.unref();
  }

  end(): Promise<unknown> {
    const { worker } = this;
    return (this.ending ??= Promise.allSettled(worker ? [once(worker, 'exit'), this.request({ kind: 'close' })] : []));
  }

  private startWorker(): Worker {
    const execArgv = ['--disable-warning=ExperimentalWarning'];
    let cause = 'its thread ended';
    return new Worker(join(__dirname, 'worker.js'), { workerData: this.path, execArgv })
      .on('message', (reply: Reply) => this.waiting.shift()?.(reply))
      .on('error', (error) => (cause = messageOf(error)))
      .on('exit', () => {
        this.worker = undefined;
        for (const settle of this.waiting.splice(0)) settle({ error: cause });
      });
  }
}

async function stampOf(path: string): Promise<string | undefined> {
  const file = await stat(path).catch(() => undefined);
  return file && `${file.ino} ${file.size} ${file.mtimeMs}`;
}
