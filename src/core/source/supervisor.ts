import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { backoffMs } from '../backoff.js';
import { asConnectionFault, type ConnectionFault } from '../faults.js';
import type { Timings } from '../timings.js';

export interface SupervisorOptions {
  timings: Timings;
  /** One connection. It calls `worked` when there is proof that it did, which starts the back-off afresh. */
  connect(signal: AbortSignal, worked: () => void): Promise<void>;
  /** `failures` counts those in a row. */
  onFault(fault: ConnectionFault, failures: number): void;
}

/** The one reconnect loop: one connection at a time, for as long as the source lives. */
export class Supervisor {
  private current = new AbortController();
  private interruption: ConnectionFault | undefined;
  private stopped = false;
  private failures = 0;
  private readonly loop: Promise<void>;

  constructor(private readonly options: SupervisorOptions) {
    this.loop = Promise.resolve().then(() => this.run());
  }

  /** Ends the connection or the wait. With a fault the next connection comes after its back-off, else at once. */
  interrupt(fault?: ConnectionFault): void {
    this.interruption = fault;
    this.current.abort();
  }

  stop(): Promise<void> {
    this.stopped = true;
    this.interrupt();
    return this.loop;
  }

  private async run(): Promise<void> {
    while (!this.stopped) {
      let fault = await this.step((signal) => this.options.connect(signal, () => (this.failures = 0)));
      while (fault && !this.stopped) {
        const cause = fault;
        this.options.onFault(cause, ++this.failures);
        fault = await this.step((signal) => this.waitAfter(cause, signal));
      }
    }
  }

  private async step(work: (signal: AbortSignal) => Promise<unknown>): Promise<ConnectionFault | undefined> {
    const controller = (this.current = new AbortController());
    this.interruption = undefined;
    try {
      await work(controller.signal);
    } catch (error) {
      if (!controller.signal.aborted) return asConnectionFault(error);
    } finally {
      controller.abort();
    }
    return this.interruption;
  }

  private waitAfter(fault: ConnectionFault, signal: AbortSignal): Promise<unknown> {
    if (signal.aborted) return Promise.resolve();
    if (fault.pace === 'never') return once(signal, 'abort');
    return sleep(backoffMs(this.failures, fault, this.options.timings), undefined, { signal });
  }
}
