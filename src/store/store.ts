import type { Checkpoint } from '../core/position.js';
import type { Timings } from '../core/timings.js';
import type { Consumer } from './consumer.js';
import { consumerId, Consumers, type ConsumerName } from './consumers.js';
import type { Engine } from './engine.js';
import { Erasure } from './erasure.js';
import { Leases } from './leases.js';
import { Listing } from './listing.js';
import { Pruner } from './pruner.js';
import { Streams } from './streams.js';

/** Brings what was stored elsewhere, or by an earlier release, into the store. It may give a sentence for the user. */
export type Migration = (store: Store, name: ConsumerName, options: OpenOptions) => Promise<string | undefined>;

export interface StoreOptions {
  timings: Timings;
  mostBytes: number;
  /** Whether a node is in the flows, even disabled. The place of any other node is an orphan. */
  nodeExists(nodeId: string): boolean;
  /** Whether it is enabled too. */
  nodeRuns(nodeId: string): boolean;
  /** Run before a consumer is opened. */
  migrations: readonly Migration[];
}

export interface OpenOptions {
  signal: AbortSignal;
  /** How long finished events are kept. */
  keepMs: number;
  /** `exclusive` runs on one instance at a time. With `perInstance`, each has rows of its own and no checkpoint. */
  mode: 'exclusive' | 'perInstance';
  /** Whether a node without a place takes over that of a deleted one. */
  adopts?: boolean;
  /** Called while another instance holds the consumer. */
  onStandby?(): void;
}

/** The journal's one contract: the same methods and statements on SQLite and on PostgreSQL. */
export class Store {
  readonly leases: Leases;
  readonly streams: Streams;
  readonly consumers: Consumers;
  readonly pruner: Pruner;
  readonly listing: Listing;
  readonly erasure: Erasure;
  /** By the id of its first slot, the slot that a `perInstance` consumer had last. */
  private readonly slots = new Map<string, number>();

  constructor(
    readonly engine: Engine,
    readonly options: StoreOptions,
  ) {
    const { timings, mostBytes } = options;
    const onWritten = (bytes: number): void => this.pruner.written(bytes);
    this.leases = new Leases(engine, timings.leaseMs);
    this.streams = new Streams(engine, onWritten);
    this.consumers = new Consumers(engine, this.leases, onWritten);
    this.listing = new Listing(engine);
    this.erasure = new Erasure(engine);
    this.pruner = new Pruner(engine, {
      mostBytes,
      intervalMs: timings.pruneMs,
      nodeRuns: (id) => options.nodeRuns(id),
    });
  }

  /** Waits for the consumer's lease. Rejects with a ConnectionFault, whose pace is `never` if what is stored is damaged. */
  async open(name: ConsumerName, options: OpenOptions): Promise<Consumer> {
    let notice: string | undefined;
    for (const migrate of this.options.migrations) notice = (await migrate(this, name, options)) ?? notice;
    const consumer = await this.acquire(name, options);
    try {
      consumer.notice = notice;
      if (options.adopts && !consumer.checkpoint) {
        await this.consumers.adoptOrphan(consumer, name, (id) => this.options.nodeExists(id));
      }
      options.signal.throwIfAborted();
      this.pruner.written(0);
      return consumer;
    } catch (error) {
      await consumer.release();
      throw error;
    }
  }

  /** What is saved for a node, without its lease. */
  async checkpointOf(name: ConsumerName): Promise<Checkpoint | undefined> {
    return (await this.consumers.ofChannel(name)).find(({ nodeId }) => nodeId === name.nodeId)?.checkpoint;
  }

  async close(): Promise<void> {
    await this.pruner.stop();
    await this.engine.close();
  }

  /** Like `open`, without migrations or adoption. */
  async acquire(name: ConsumerName, options: OpenOptions): Promise<Consumer> {
    const { signal, keepMs, mode } = options;
    if (mode === 'exclusive' || !this.engine.shared) {
      const lease = await this.leases.acquire(consumerId(name), signal, () => options.onStandby?.());
      return this.consumers.open(name, consumerId(name), lease, keepMs);
    }
    // After an outage of the database, an instance finds its own rows again.
    const last = this.slots.get(consumerId(name));
    for (let next = last === undefined ? 0 : -1; ; next++) {
      const slot = next < 0 ? last! : next;
      const lease = await this.leases.tryAcquire(consumerId(name, slot));
      if (!lease) continue;
      this.slots.set(consumerId(name), slot);
      return this.consumers.open(name, consumerId(name, slot), lease, keepMs);
    }
  }
}
