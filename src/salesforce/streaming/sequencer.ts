import { EventEmitter, once } from 'node:events';
import type { Sink } from '../../core/source/feed.js';
import type { Replica } from '../records/replica.js';
import type { ChannelEvent } from './channel-event.js';
import type { StreamPosition } from './position.js';

type Task = () => Promise<void> | void;
interface Step {
  work: ChannelEvent[] | Task;
  count: number;
  bytes: number;
}

const mostEvents = 1000;
/** Enough for a transport to begin to ask for events. */
const roomDuringBriefTask = 10;
const mostBytes = 16 * 1024 * 1024;

/**
 * Keeps channel order while records are read from the org. Ordinarily it is empty and events pass straight through.
 * While it is not, it has room of its own, so that a subscription stays up through a long load.
 */
export class Sequencer {
  private readonly steps: Step[] = [];
  private readonly progress = new EventEmitter();
  private working: Promise<void> | undefined;
  private count = 0;
  private bytes = 0;

  /** `fail` must abort `signal`. Nothing is handed on after that. */
  constructor(
    private readonly sink: Sink<StreamPosition>,
    private readonly replica: Replica,
    private readonly signal: AbortSignal,
    private readonly fail: (error: unknown) => void,
  ) {}

  get busy(): boolean {
    return this.working !== undefined;
  }

  addEvents(events: ChannelEvent[], incomplete: boolean): void {
    if (events.length === 0) return;
    if (!incomplete && !this.working) return this.sink.push(events);
    let bytes = 0;
    for (const event of events) bytes += event.bytes;
    this.add({ work: events, count: events.length, bytes });
  }

  addPosition(position: StreamPosition): void {
    if (this.working) this.add({ work: () => this.sink.advance(position), count: 0, bytes: 0 });
    else this.sink.advance(position);
  }

  /** A task takes the room of one event that keeps `bytes` alive. */
  addTask(task: Task, bytes = 0): void {
    this.add({ work: task, count: 1, bytes });
  }

  /**
   * Leaves little room, so that events wait in the transport and do not enter the flow in one burst afterwards. From such
   * a burst at the start V8 can learn to keep all messages in its old generation, which adds half to their cost for good.
   */
  addBriefTask(task: Task): void {
    this.add({ work: task, count: mostEvents - roomDuringBriefTask, bytes: 0 });
  }

  room(): number {
    if (!this.working) return this.sink.room();
    return this.bytes < mostBytes ? Math.max(0, mostEvents - this.count) : 0;
  }

  async waitForRoom(signal: AbortSignal): Promise<void> {
    while (this.working) {
      if (this.room() >= mostEvents / 2) return;
      await once(this.progress, 'step', { signal });
    }
    await this.sink.waitForRoom(signal);
  }

  /** Never rejects. */
  async drained(): Promise<void> {
    while (this.working) await this.working;
  }

  private add(step: Step): void {
    this.steps.push(step);
    this.count += step.count;
    this.bytes += step.bytes;
    // Starting a tick later lets the events of one response share a query.
    this.working ??= Promise.resolve().then(() => this.work());
  }

  private async work(): Promise<void> {
    try {
      while (this.steps.length > 0) {
        this.signal.throwIfAborted();
        const { work, count, bytes } = this.next();
        await (Array.isArray(work) ? this.replica.complete(work, this.sink, this.signal) : work());
        this.count -= count;
        this.bytes -= bytes;
        this.progress.emit('step');
      }
    } catch (error) {
      this.fail(error);
    }
    this.working = undefined;
    this.progress.emit('step');
  }

  /** All events that wait next to each other are one step. */
  private next(): Step {
    const end = this.steps.findIndex((step) => !Array.isArray(step.work));
    if (end === 0) return this.steps.shift()!;
    const run = this.steps.splice(0, end < 0 ? this.steps.length : end);
    return {
      work: run.flatMap((step) => step.work as ChannelEvent[]),
      count: run.reduce((sum, step) => sum + step.count, 0),
      bytes: run.reduce((sum, step) => sum + step.bytes, 0),
    };
  }
}
