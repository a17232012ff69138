import type { Consumer, StoredAttempt } from '../../store/consumer.js';
import type { ConsumerName } from '../../store/consumers.js';
import type { Store } from '../../store/store.js';
import { Backlog } from '../backlog.js';
import { asConnectionFault, type ConnectionFault } from '../faults.js';
import { mostRecentBytes, Recent, type Ended } from '../recent.js';
import { Supervisor, untilAborted } from '../supervisor.js';
import { fromRow, toLeaving, toRow, type LeavingMessage, type OutboxMessage } from './outbox-message.js';
import { weigh } from './serialise.js';
import { StoredOrder, WaitingLists } from './waiting-lists.js';

export interface OutboxRowsOptions {
  store: Store;
  nodeId: string;
  keepMs: number;
  hasOneDestination: boolean;
  /** The rows are known, or cannot be known for now; or some have been written, or have fallen due. */
  onChange(): void;
  /** The store has failed. Repeats are left out. */
  onFault(fault: ConnectionFault): void;
}

type Unsaved = OutboxMessage | LeavingMessage;

/** One write holds up the event loop for a few milliseconds. */
const rowsPerWrite = 1000;
const bytesPerWrite = 2_000_000;

/** The part of an outbox that is in the store. On PostgreSQL each process has rows of its own. */
export class OutboxRows {
  readonly waiting = new WaitingLists();
  parked = new Backlog(() => this.options.onChange());
  readonly recent = new Recent();
  /** Until the first try to open the store has ended. */
  isOpening = true;
  /** Older messages may yet come, from a process whose lease has not run out. */
  awaitsOlder = false;
  /** How many messages have been skipped. */
  skipped = 0;
  fault: ConnectionFault | undefined;
  /** Those whose row is missing or out of date, in order of arrival, each with the number of its last change. */
  readonly unsaved = new Map<Unsaved, number>();
  /** The size of those among them that are leaving memory. */
  leavingBytes = 0;
  private changes = 0;
  /** By id, the messages that have a row, and the rows to delete with the time at which each was received. */
  private readonly inMemory = new Map<number, Unsaved>();
  private readonly removed = new Map<number, number>();
  private consumer: Consumer | undefined;
  private turn: Promise<unknown> = Promise.resolve();
  private readonly supervisor: Supervisor;

  constructor(private readonly options: OutboxRowsOptions) {
    this.supervisor = new Supervisor({
      timings: options.store.options.timings,
      connect: (signal) => this.open(signal),
      onFault: (fault) => options.onFault(fault),
      onChange: () => undefined,
    });
    options.store.pruner.on('change', this.onChange);
  }

  /** Absent while the store is not open. */
  get consumerId(): string | undefined {
    return this.consumer?.id;
  }

  /** Why no more can be stored, if so. */
  get refusal(): string | undefined {
    return this.consumer && this.options.store.pruner.refusal(this.consumer.id);
  }

  get hasChanges(): boolean {
    return this.unsaved.size + this.removed.size > 0;
  }

  /** Gives a message that stays in memory an up-to-date row. */
  put(message: OutboxMessage): void {
    this.unsaved.set(message, ++this.changes);
  }

  /** Leaves a message to the store, as parked if it is `due`, and else at the end of its destination's list. */
  leave(message: OutboxMessage): void {
    const leaving = toLeaving(message);
    this.unsaved.delete(message);
    this.unsaved.set(leaving, ++this.changes);
    this.leavingBytes += leaving.data.length;
    if (leaving.id !== undefined) this.inMemory.set(leaving.id, leaving);
    if (leaving.due === undefined) this.waiting.expect(leaving.destination);
  }

  /** The message is published or given up. */
  remove(message: OutboxMessage): void {
    this.unsaved.delete(message);
    if (message.id === undefined) return;
    this.inMemory.delete(message.id);
    this.parked.release(message.id);
    this.removed.set(message.id, message.received);
  }

  /** Lets the event browser show a message that has been removed. */
  remember({ id, copy, received, parkings }: OutboxMessage, outcome: Ended['outcome'], trail: Ended['trail']): void {
    if (!this.consumer) return;
    const message = (copy.req ?? copy.res) ? { ...copy, req: undefined, res: undefined } : copy;
    let bytes;
    try {
      bytes = weigh(message, mostRecentBytes);
    } catch {
      return;
    }
    id ??= this.consumer.takeIds();
    this.recent.add({ id, outcome, message, received, ended: Date.now(), bytes, tries: parkings + 1, trail });
  }

  /** Never rejects: `fault` says how it went. */
  async save(): Promise<void> {
    // Each write is a turn of its own, so that a flood of messages does not keep older ones from being loaded.
    while (this.hasChanges && (await this.inTurn((consumer) => this.write(consumer))));
  }

  /** Gives `take` up to `most` messages from the front of a destination's list, or else of the parked ones that are due. */
  async load(destination: string | undefined, most: number, take: (message: OutboxMessage) => void): Promise<void> {
    await this.inTurn(async (consumer) => {
      const ids = (destination === undefined ? this.parked.ready : this.waiting.lists.get(destination)) ?? [];
      const wanted = ids.slice(0, most);
      const { attempts, count } = wanted.length > 0 ? await consumer.load(wanted) : { attempts: [], count: 0 };
      // An earlier parked message has fallen due meanwhile.
      if (wanted.some((id, index) => ids[index] !== id)) return;
      const messages = new Map(attempts.map((row) => [row.id, fromRow(row)]));
      for (const id of ids.splice(0, count)) if (!messages.has(id)) this.parked.release(id);
      if (destination !== undefined && ids.length === 0) this.waiting.lists.delete(destination);
      for (const [id, message] of messages) {
        this.inMemory.set(id, message);
        take(message);
      }
    });
  }

  /** Gives up messages, whose rows stay as skipped. `withdraw` must stop those in memory, and clear their ids. */
  async skip(ids: ReadonlySet<number>, withdraw: () => void): Promise<void> {
    const isSaved = await this.inTurn(async (consumer) => {
      const isUnsaved = (id: number): boolean => this.unsaved.has(this.inMemory.get(id)!);
      while ([...ids].some(isUnsaved)) await this.write(consumer);
      withdraw();
      for (const id of ids) this.inMemory.delete(id);
      this.waiting.drop(ids);
      this.parked.drop(ids);
      this.skipped += ids.size;
      await consumer.save({ put: [], remove: [], skip: [...ids] });
    });
    if (!isSaved) throw this.fault ?? new Error('The store of this output is not open.');
  }

  async receivedAt(id: number | undefined): Promise<number | undefined> {
    return id === undefined ? undefined : this.consumer?.receivedAt(id);
  }

  /** `unsaved` then holds what could not be kept. */
  async close(): Promise<void> {
    this.options.store.pruner.off('change', this.onChange);
    await this.save();
    await this.supervisor.stop();
    // The store may have come back since it was last tried.
    if (this.unsaved.size > 0) await this.saveOnce().catch(() => undefined);
    this.parked.stop();
  }

  private async saveOnce(): Promise<void> {
    const consumer = await this.openConsumer(AbortSignal.timeout(this.options.store.options.timings.leaseMs));
    await this.inTurn(() => this.restore(consumer, false), consumer);
    await this.save();
    await consumer.release();
  }

  private get name(): ConsumerName {
    return { owner: 'outbox', channel: '', nodeId: this.options.nodeId };
  }

  private openConsumer(signal: AbortSignal): Promise<Consumer> {
    return this.options.store.open(this.name, { signal, keepMs: this.options.keepMs, mode: 'perInstance' });
  }

  private readonly onChange = (): void => this.options.onChange();

  /** Reads and writes take turns, so that each message is in a list or in memory, and never both. False on a fault. */
  private inTurn(work: (consumer: Consumer) => Promise<void>, given?: Consumer): Promise<boolean> {
    const result = this.turn.then(async () => {
      const consumer = given ?? (this.fault ? undefined : this.consumer);
      try {
        if (consumer) await work(consumer);
        return consumer !== undefined;
      } catch (error) {
        this.supervisor.interrupt((this.fault = asConnectionFault(error)));
        return false;
      } finally {
        if (consumer) this.onChange();
      }
    });
    return (this.turn = result);
  }

  private async open(signal: AbortSignal): Promise<void> {
    const [{ store }, name] = [this.options, this.name];
    let opened: Consumer | undefined;
    try {
      const consumer = (opened = await this.openConsumer(signal));
      const ending = AbortSignal.any([signal, consumer.lease.lost]);
      const restore = async (awaitsOlder = false): Promise<void> => {
        await this.inTurn(() => this.restore(consumer, awaitsOlder), consumer);
        void this.save();
      };
      if (this.isOpening) await store.consumers.adoptLeftOver(consumer, name, ending, () => restore(true));
      await restore();
      void store.consumers.watchAbandoned(consumer, name, ending, () => restore());
      this.supervisor.recovered();
      await untilAborted(ending);
      consumer.lease.lost.throwIfAborted();
    } catch (error) {
      if (!signal.aborted) this.fault = asConnectionFault(opened?.lease.lost.reason ?? error);
      throw this.fault ?? error;
    } finally {
      await this.turn;
      Object.assign(this, { consumer: undefined, isOpening: false, awaitsOlder: false });
      this.onChange();
      await opened?.release();
    }
  }

  /** Lists the rows afresh. While the lease was lost, others may have taken rows away, and used their ids again. */
  private async restore(consumer: Consumer, awaitsOlder: boolean): Promise<void> {
    const { store, hasOneDestination } = this.options;
    const order = new StoredOrder();
    const parked = new Map<number, number>();
    const known = new Set<number>();
    for await (const page of consumer.summaries()) {
      for (const row of page) {
        const isKnown = (this.inMemory.get(row.id)?.received ?? this.removed.get(row.id)) === row.received;
        if (isKnown) known.add(row.id);
        else if (row.outcome === 'parked') parked.set(row.id, row.due ?? 0);
        else order.add(row);
      }
    }
    for (const [id, message] of this.inMemory) {
      if (known.has(id)) continue;
      message.id = undefined;
      this.inMemory.delete(id);
      this.unsaved.set(message, ++this.changes);
    }
    for (const id of this.removed.keys()) if (!known.has(id)) this.removed.delete(id);
    this.waiting.lists = order.lists(hasOneDestination, store.engine.shared);
    this.parked.stop();
    this.parked = new Backlog(this.onChange);
    for (const [id, due] of parked) this.parked.park(id, undefined, due);
    Object.assign(this, { consumer, awaitsOlder, fault: undefined, isOpening: false });
  }

  private async write(consumer: Consumer): Promise<void> {
    const written: [Unsaved, number][] = [];
    const put: StoredAttempt[] = [];
    let bytes = 0;
    for (const entry of this.unsaved) {
      if (put.length === rowsPerWrite || bytes > bytesPerWrite) break;
      const [message] = entry;
      const row = toRow(message, (message.id ??= consumer.takeIds()), this.options.nodeId);
      this.inMemory.set(row.id, message);
      written.push(entry);
      put.push(row);
      bytes += row.data.length;
    }
    const remove = [...this.removed.keys()].slice(0, 10 * rowsPerWrite);
    if (put.length + remove.length === 0) return;
    await consumer.save({ put, remove });
    for (const id of remove) this.removed.delete(id);
    for (const [message, change] of written) {
      if (this.unsaved.get(message) === change) this.unsaved.delete(message);
      if (!('data' in message)) continue;
      this.leavingBytes -= message.data.length;
      this.inMemory.delete(message.id!);
      if (message.due === undefined) this.waiting.add(message.destination, message.id!);
      else this.parked.park(message.id!, undefined, message.due);
    }
  }
}
