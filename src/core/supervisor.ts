import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { backoffMs } from './backoff.js';
import { asConnectionFault, type ConnectionFault } from './faults.js';
import type { Condition } from './health.js';
import type { Timings } from './timings.js';

export interface SupervisorOptions {
  timings: Timings;
  /** One connection. It is called again when it settles. */
  connect(signal: AbortSignal): Promise<void>;
  /** A fault that users should hear of. Repeats are left out. */
  onFault(fault: ConnectionFault): void;
  /** `failing` has changed. */
  onChange(): void;
}

/** The one reconnect loop: one connection at a time, until it is stopped. */
export class Supervisor {
  /** Set from a fault until `recovered` is called. */
  failing: Condition | undefined;
  /** While `failing`: when the next connection is made, or the present one was. Absent if none will be. */
  nextTryAt: number | undefined;
  private current = new AbortController();
  private interruption: ConnectionFault | undefined;
  private stopped = false;
  private failures = 0;
  private reported: string | undefined;
  private steady: NodeJS.Timeout | undefined;
  private readonly loop: Promise<void>;

  constructor(private readonly options: SupervisorOptions) {
    this.loop = Promise.resolve().then(() => this.run());
  }

  /** The connection is up. If it stays so for a while, that counts as proof that it works. */
  recovered(): void {
    this.steady ??= setTimeout(() => this.worked(), 20 * this.options.timings.retryFirstMs);
    if (!this.failing) return;
    this.failing = this.nextTryAt = undefined;
    this.options.onChange();
  }

  /** There is proof that the connection works, so the back-off starts afresh. */
  worked(): void {
    this.failures = 0;
    this.reported = undefined;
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
      if (this.failing) this.nextTryAt = Date.now();
      let fault = await this.step((signal) => this.options.connect(signal));
      while (fault && !this.stopped) {
        const cause = fault;
        this.show(cause);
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
      clearTimeout(this.steady);
      this.steady = undefined;
    }
    return this.interruption;
  }

  private show(fault: ConnectionFault): void {
    if (++this.failures === 1 && fault.pace === 'now') return;
    this.failing = { level: 'failing', state: fault.pace === 'never' ? 'stopped' : 'retrying', detail: fault.message };
    this.options.onChange();
    const kind = `${fault.code} ${fault.pace}`;
    if (kind !== this.reported) this.options.onFault(fault);
    this.reported = kind;
  }

  private waitAfter(fault: ConnectionFault, signal: AbortSignal): Promise<unknown> {
    if (signal.aborted) return Promise.resolve();
    this.nextTryAt = undefined;
    if (fault.pace === 'never') return once(signal, 'abort');
    const waitMs = backoffMs(this.failures, fault, this.options.timings);
    if (this.failing) this.nextTryAt = Date.now() + waitMs;
    return sleep(waitMs, undefined, { signal });
  }
}

/** Resolves only when the signal aborts. */
export async function untilAborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, 'abort');
}
