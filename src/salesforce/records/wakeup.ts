import { EventEmitter, once } from 'node:events';

/** Work that goes on while events are sent. */
export interface Task<T> {
  /** Set once it has ended. */
  result?: PromiseSettledResult<T>;
}

/** Ends a reader's wait for something to do. A call that comes before the wait is not lost. */
export class Wakeup {
  private isDue = false;
  private readonly emitter = new EventEmitter();

  readonly call = (): void => {
    this.isDue = true;
    this.emitter.emit('call');
  };

  /** Calls when the work ends. */
  after<T>(work: Promise<T>): Task<T> {
    const task: Task<T> = {};
    void Promise.allSettled([work]).then(([result]) => {
      task.result = result;
      this.call();
    });
    return task;
  }

  async wait(signal: AbortSignal): Promise<void> {
    if (!this.isDue) await once(this.emitter, 'call', { signal });
    this.isDue = false;
  }
}
