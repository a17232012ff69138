import type { Consumer, StoredAttempt } from '../../store/consumer.js';
import type { Store } from '../../store/store.js';
import { Backlog } from '../backlog.js';
import { asConnectionFault, type ConnectionFault } from '../faults.js';
import { restoreMessage, storeMessage, type Message } from '../message.js';
import type { AttemptData } from '../source/attempt.js';
import { Supervisor, untilAborted } from '../supervisor.js';

/** One message of an outbox. */
export interface OutboxMessage {
  /** As it arrived, or the part of it that has not been published. */
  copy: Message;
  readonly destination: string;
  readonly received: number;
  /** The id of its row, once it has one. */
  id?: number | undefined;
  /** The error that has been reported for it. */
  error?: string | undefined;
  parkings: number;
  /** Set while it is parked: when it is tried next. */
  due?: number | undefined;
  /** It leaves memory once it is written. */
  leaves?: boolean;
}

export interface OutboxRowsOptions {
  store: Store;
  nodeId: string;
  keepMs: number;
  /** The rows are known, or cannot be known for now; or some have been written, or have fallen due. */
  onChange(): void;
}

const rowsPerWrite = 1000;

/** The part of an outbox that is in the store. On PostgreSQL each process has rows of its own. */
export class OutboxRows {
  /** By destination, the ids of the messages that are only in the store, in order. */
  readonly waiting = new Map<string, number[]>();
  /** By destination, how many more will be once they are written. */
  readonly leaving = new Map<string, number>();
  parked = new Backlog(() => this.options.onChange());
  /** Until the first try to open the store has ended. */
  isOpening = true;
  /** How many messages have been skipped. */
  skipped = 0;
  fault: ConnectionFault | undefined;
  /** Those whose row is missing or out of date, in order of arrival. */
  readonly unsaved = new Set<OutboxMessage>();
  private readonly inMemory = new Set<number>();
  private removed: number[] = [];
  private consumer: Consumer | undefined;
  private lastConsumerId: string | undefined;
  private lastId = 0;
  private writing: Promise<void> = Promise.resolve();
  private readonly supervisor: Supervisor;

  constructor(private readonly options: OutboxRowsOptions) {
    this.supervisor = new Supervisor({
      timings: options.store.options.timings,
      connect: (signal) => this.open(signal),
      onFault: () => undefined,
      onChange: () => undefined,
    });
  }

  /** Why no more can be stored, if so. */
  get refusal(): string | undefined {
    return this.consumer && this.options.store.pruner.refusal(this.consumer.id);
  }

  put(message: OutboxMessage, leaves = false): void {
    this.unsaved.add(message);
    if (!leaves || message.leaves) return;
    message.leaves = true;
    if (message.due === undefined) this.countLeaving(message, 1);
  }

  /** The message is published or given up. */
  remove(message: OutboxMessage): void {
    this.unsaved.delete(message);
    if (message.id === undefined) return;
    this.inMemory.delete(message.id);
    this.parked.release(message.id);
    this.removed.push(message.id);
  }

  get hasChanges(): boolean {
    return this.unsaved.size + this.removed.length > 0;
  }

  /** Never rejects: `fault` says how it went. */
  save(): Promise<void> {
    return (this.writing = this.writing.then(async () => {
      try {
        while (this.consumer && this.hasChanges) await this.write(this.consumer);
      } catch (error) {
        this.supervisor.interrupt((this.fault = asConnectionFault(error)));
      }
    }));
  }

  /** Takes some messages from the front of `ids`. */
  async load(ids: number[]): Promise<OutboxMessage[]> {
    const { consumer } = this;
    if (!consumer) return [];
    try {
      const { attempts, count } = await consumer.load(ids.slice(0, rowsPerWrite / 2));
      if (consumer !== this.consumer) return [];
      const found = new Set(attempts.map(({ id }) => id));
      for (const id of ids.splice(0, count)) if (!found.has(id)) this.parked.release(id);
      return attempts.map(({ id, key, received, error, data }) => {
        const { message: stored, parkings = 0 } = JSON.parse(data) as AttemptData;
        this.inMemory.add(id);
        return {
          id,
          copy: restoreMessage(stored!),
          destination: key ?? '',
          received,
          error: error ?? undefined,
          parkings,
        };
      });
    } catch (error) {
      this.supervisor.interrupt((this.fault = asConnectionFault(error)));
      return [];
    }
  }

  /** Gives up messages that are only in the store. They stay there, as skipped. */
  async skip(ids: readonly number[]): Promise<void> {
    const skip = ids.filter((id) => !this.inMemory.has(id));
    await this.consumer?.save({ put: [], remove: [], skip });
    for (const id of skip) this.parked.release(id);
    this.skipped += skip.length;
  }

  async receivedAt(id: number | undefined): Promise<number | undefined> {
    return id === undefined ? undefined : this.consumer?.receivedAt(id);
  }

  /** `unsaved` then holds what could not be kept. */
  async close(): Promise<void> {
    await this.save();
    await this.supervisor.stop();
    this.parked.stop();
  }

  private async open(signal: AbortSignal): Promise<void> {
    const { store, nodeId, keepMs } = this.options;
    const name = { owner: 'outbox', channel: '', nodeId };
    let consumer: Consumer | undefined;
    try {
      consumer = await store.open(name, { signal, keepMs, mode: 'perInstance' });
      await this.restoreAll(consumer);
      const ending = AbortSignal.any([signal, consumer.lease.lost]);
      void store.consumers.watchAbandoned(consumer, name, ending, (afterId) => this.restore(this.consumer!, afterId));
      this.supervisor.recovered();
      void this.save();
      await untilAborted(ending);
      consumer.lease.lost.throwIfAborted();
    } catch (error) {
      throw (this.fault = asConnectionFault(error));
    } finally {
      this.consumer = undefined;
      this.isOpening = false;
      this.options.onChange();
      await consumer?.release();
    }
  }

  /** After a lost lease, another instance may have taken the rows, so no id of before is used again. */
  private async restoreAll(consumer: Consumer): Promise<void> {
    consumer.takeIds(Math.max(0, this.lastId + 1 - consumer.takeIds(0)));
    if (this.lastConsumerId !== consumer.id) [this.removed, this.lastConsumerId] = [[], consumer.id];
    this.waiting.clear();
    this.parked.stop();
    this.parked = new Backlog(() => this.options.onChange());
    await this.restore(consumer, 0);
    Object.assign(this, { consumer, fault: undefined, isOpening: false });
    this.options.onChange();
  }

  private async restore(consumer: Consumer, afterId: number): Promise<void> {
    const removed = new Set(this.removed);
    for await (const page of consumer.summaries(afterId)) {
      for (const { id, key, outcome, due } of page) {
        this.lastId = Math.max(this.lastId, id);
        if (!this.inMemory.has(id) && !removed.has(id))
          this.list(id, key ?? '', outcome === 'parked' ? (due ?? 0) : undefined);
      }
    }
    this.options.onChange();
  }

  private list(id: number, destination: string, due: number | undefined): void {
    if (due !== undefined) return this.parked.park(id, undefined, due);
    const ids = this.waiting.get(destination) ?? [];
    this.waiting.set(destination, ids);
    ids.push(id);
  }

  private async write(consumer: Consumer): Promise<void> {
    const messages: OutboxMessage[] = [];
    const put: StoredAttempt[] = [];
    let bytes = 0;
    for (const message of this.unsaved) {
      if (messages.length === rowsPerWrite || bytes > 2_000_000) break;
      const id = (message.id ??= this.lastId = consumer.takeIds());
      const { copy, destination: key, received, error, parkings, due } = message;
      const data = JSON.stringify({ message: storeMessage(copy).value, parkings });
      const outcome = due !== undefined ? 'parked' : error === undefined ? 'waiting' : 'retrying';
      put.push({ id, key, outcome, tries: parkings, error, nodeId: this.options.nodeId, received, due, data });
      messages.push(message);
      bytes += data.length;
      this.inMemory.add(id);
    }
    const remove = this.removed.splice(0, rowsPerWrite * 10);
    const leaving = messages.filter(({ leaves }) => leaves);
    for (const message of messages) this.unsaved.delete(message);
    try {
      await consumer.save({ put, remove });
    } catch (error) {
      const newer = [...this.unsaved];
      this.unsaved.clear();
      for (const message of [...messages.filter(({ id }) => this.inMemory.has(id!)), ...newer])
        this.unsaved.add(message);
      this.removed = remove.concat(this.removed);
      throw error;
    }
    for (const message of leaving) {
      this.inMemory.delete(message.id!);
      if (message.due === undefined) this.countLeaving(message, -1);
      this.list(message.id!, message.destination, message.due);
    }
    this.options.onChange();
  }

  private countLeaving({ destination }: OutboxMessage, change: number): void {
    const count = (this.leaving.get(destination) ?? 0) + change;
    if (count === 0) this.leaving.delete(destination);
    else this.leaving.set(destination, count);
  }
}
