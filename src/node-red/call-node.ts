/** What the nodes that ask a service and pass on its answer share: order, limits, status and closing. */
import { setMaxListeners } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Node, NodeAPI, NodeMessage } from 'node-red';
import { asConnectionFault, ConnectionFault, messageOf, SettingError } from '../core/faults.js';
import type { Health } from '../core/health.js';
import { queueLimits } from '../core/output/queue-limits.js';
import { abortable } from '../net/abortable.js';
import { Monitor } from './monitor.js';
import { onClose, timingsOf } from './runtime.js';
import { trackAsPlain } from './tracking/index.js';

export type Send = (messages: NodeMessage | (NodeMessage | NodeMessage[] | null)[]) => void;

export interface Caller<Answer> {
  /** Shown in the sidebar. */
  subject: string;
  /** Whether `next` may be under way together with the messages of `batch`, which is not empty. */
  joins(batch: readonly NodeMessage[], next: NodeMessage): boolean;
  /** An answer for each message. */
  ask(batch: readonly NodeMessage[], signal: AbortSignal): Promise<Promise<Answer>[]> | Promise<Answer>[];
  /** Called in the order in which the messages came. */
  deliver(msg: NodeMessage, answer: Answer, send: Send): Promise<void> | void;
  afterClose(): void;
}

interface Job {
  msg: NodeMessage;
  send: Send;
  done: (error?: Error) => void;
  arrived: number;
}

/** Undefined where the path leads nowhere. Node-RED throws if a parent object is missing. */
export function valueAt(RED: NodeAPI, msg: NodeMessage, path: string): unknown {
  try {
    return RED.util.getMessageProperty(msg, path);
  } catch {
    return undefined;
  }
}

/** Calls `done` once for each message. It retries nothing: a failure is the message's error. */
export class CallNode<Answer> {
  private readonly waiting: Job[] = [];
  private readonly closed = new AbortController();
  private readonly monitor: Monitor;
  private working: Promise<void> | undefined;
  private current: Job | undefined;
  private open = 0;
  private total = 0;
  /** The newest fault of the connection, until a message gets through. */
  private fault: ConnectionFault | undefined;
  private lastError: Health['lastError'];

  constructor(
    RED: NodeAPI,
    private readonly node: Node,
    private readonly caller: Caller<Answer>,
  ) {
    setMaxListeners(0, this.closed.signal);
    this.monitor = new Monitor({ node, subject: caller.subject, health: () => this.health() }, timingsOf(RED).statusMs);
    trackAsPlain(node);
    node.on('input', (msg, send, done) => this.take({ msg, send, done, arrived: performance.now() }));
    onClose(node, () => this.close());
    this.monitor.changed();
  }

  private take(job: Job): void {
    if (++this.open > queueLimits.events) {
      const message = `More than ${queueLimits.events.toLocaleString('en')} messages are waiting. Send them more slowly.`;
      return this.finish(job, new ConnectionFault(message, { code: 'QUEUE_FULL', pace: 'soon' }));
    }
    this.waiting.push(job);
    this.working ??= this.work();
    this.monitor.changed();
  }

  private async work(): Promise<void> {
    do {
      // Messages sent in one turn of the event loop arrive one by one. They share a batch, and no timer delays it.
      await nextTurn();
      const batch = [this.waiting[0]!.msg];
      while (batch.length < this.waiting.length && this.caller.joins(batch, this.waiting[batch.length]!.msg)) {
        batch.push(this.waiting[batch.length]!.msg);
      }
      await this.answer(this.waiting.splice(0, batch.length), batch);
    } while (this.waiting.length > 0);
    this.working = undefined;
  }

  private async answer(jobs: Job[], batch: NodeMessage[]): Promise<void> {
    const { signal } = this.closed;
    const asked = (async () => {
      signal.throwIfAborted();
      const answers = await this.caller.ask(batch, signal);
      // A failure is dealt with in its turn, which may be long after it happens.
      for (const answer of answers) answer.catch(() => undefined);
      return answers;
    })();
    for (const [index, job] of jobs.entries()) {
      this.current = job;
      try {
        const answer = await (await asked)[index]!;
        signal.throwIfAborted();
        const delivery = this.caller.deliver(job.msg, answer, job.send);
        if (delivery) await abortable(delivery, signal);
        this.finish(job);
      } catch (error) {
        this.finish(job, error instanceof SettingError ? asConnectionFault(error) : asError(error));
      }
    }
    this.current = undefined;
  }

  private finish({ done }: Job, error?: Error): void {
    this.open--;
    if (error) this.lastError = { message: error.message, time: Date.now() };
    else this.total++;
    if (!error || error instanceof ConnectionFault) this.fault = error;
    this.monitor.changed(this.level());
    try {
      done(error);
    } catch (thrown) {
      // Node-RED clones the message for Catch and Complete nodes. Out here, a throw from that would end the process.
      this.node.error(`${error?.message ?? ''} The message could not be passed on: ${messageOf(thrown)}`.trim());
    }
  }

  private level(): Health['level'] {
    return this.fault ? 'failing' : this.total > 0 ? 'ok' : 'idle';
  }

  private health(): Health {
    const { fault, total, lastError } = this;
    const oldest = (this.current ?? this.waiting[0])?.arrived;
    const lagMs = oldest === undefined ? 0 : Math.round(performance.now() - oldest);
    const state = fault ? 'failed' : 'ready';
    return { level: this.level(), state, detail: fault?.message, total, inFlight: this.open, lagMs, lastError };
  }

  private async close(): Promise<void> {
    const message = 'The node was stopped before the message had its answer.';
    this.closed.abort(new ConnectionFault(message, { code: 'CLOSED', pace: 'soon' }));
    await this.working;
    this.monitor.stop();
    this.caller.afterClose();
  }
}

/** JSONata throws plain objects, and a Function node's errors are of another realm. */
function asError(thrown: unknown): Error {
  return thrown instanceof Error
    ? thrown
    : new Error(messageOf((thrown as Partial<Error> | undefined)?.message ?? thrown));
}
