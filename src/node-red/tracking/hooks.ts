import type { CompleteEvent, LogEntry, LogHandler, ReceiveEvent, Runtime, SendEvent } from './internals.js';

const label = 'salesforceBoomi';

export interface HookHandlers {
  onReceive: (event: ReceiveEvent) => void;
  onComplete: (event: CompleteEvent) => void;
  /** A promise delays the delivery. */
  onSend: (sends: SendEvent[]) => Promise<void> | undefined;
  onLog: (entry: LogEntry) => void;
}

/**
 * Each hook slows every message of every flow in the process, so it is installed only while it is needed. So does a log
 * handler, which Node-RED calls with three metrics for each message.
 */
export class Hooks {
  private installed = false;
  private sendsInstalled = false;
  private sendsWanted = false;
  private readonly logHandler: LogHandler = { emit: (_event, entry) => this.handlers.onLog(entry) };

  constructor(
    private readonly runtime: Runtime,
    private readonly handlers: HookHandlers,
  ) {}

  install(): void {
    if (this.installed) return;
    this.installed = true;
    this.runtime.hooks?.add(`onReceive.${label}`, this.handlers.onReceive);
    this.runtime.hooks?.add(`onComplete.${label}`, this.handlers.onComplete);
    this.runtime.log.addHandler(this.logHandler);
    if (this.sendsWanted) this.wantSends();
  }

  /** Many flows have no node whose sends say anything that `done` does not. */
  wantSends(): void {
    this.sendsWanted = true;
    if (!this.installed || this.sendsInstalled) return;
    this.sendsInstalled = true;
    this.runtime.hooks?.add(`onSend.${label}`, this.handlers.onSend);
  }

  /** Returns whether there were any to remove. */
  remove(): boolean {
    if (!this.installed) return false;
    this.installed = this.sendsInstalled = false;
    this.runtime.hooks?.remove(`*.${label}`);
    this.runtime.log.removeHandler(this.logHandler);
    return true;
  }
}
