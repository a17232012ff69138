/** Finds a node's consumer, and what it can take over from others. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Checkpoint } from '../core/position.js';
import { Consumer, isUnfinished, setCheckpoint } from './consumer.js';
import { sql, type Engine, type Statement } from './engine.js';
import { isLeased, type Lease, type Leases } from './leases.js';
import { handOverMemory } from './memory.js';
import { fromColumn, idOf } from './schema.js';

/** Consumers are kept apart by all three. */
export interface ConsumerName {
  /** Whose channel it is, such as a Salesforce org id. */
  owner: string;
  channel: string;
  nodeId: string;
}

export interface ConsumerRecord {
  id: string;
  nodeId: string;
  checkpoint: Checkpoint | undefined;
  /** 1 once a new node has taken over a copy of its place. */
  adopted: number;
  /** 1 once its place has been taken from, or to, another store. */
  moved: number;
  leased: number;
}

/** The same node on another instance. `expires` is null if nobody has its lease. */
interface OtherConsumer {
  id: string;
  expires: number | null;
}

export function consumerId({ owner, channel, nodeId }: ConsumerName, slot = 0): string {
  return idOf(owner, channel, nodeId, slot);
}

export function createConsumer(name: ConsumerName, id = consumerId(name)): Statement {
  return sql`INSERT INTO salesforce_boomi_consumers (id, owner, channel, node_id, saved)
    VALUES (${id}, ${name.owner}, ${name.channel}, ${name.nodeId}, NOW_MS) ON CONFLICT DO NOTHING`;
}

export class Consumers {
  constructor(
    private readonly engine: Engine,
    private readonly leases: Leases,
    private readonly onWritten: (bytes: number) => void,
  ) {}

  /** All consumers of a channel, whatever their node. */
  async ofChannel({ owner, channel }: ConsumerName): Promise<ConsumerRecord[]> {
    const found = await this.engine.query<Omit<ConsumerRecord, 'checkpoint'> & { checkpoint: string | null }>(
      sql`SELECT id, node_id AS "nodeId", checkpoint, adopted, moved, CASE WHEN ${isLeased(sql`id`)} THEN 1 ELSE 0 END
        AS leased FROM salesforce_boomi_consumers WHERE owner = ${owner} AND channel = ${channel} ORDER BY id`,
    );
    return found.map((row) => ({ ...row, checkpoint: fromColumn(row.checkpoint, this.engine.label) }));
  }

  /** Releases the lease if it fails. */
  async open(name: ConsumerName, id: string, lease: Lease, keepMs: number): Promise<Consumer> {
    try {
      await lease.write([
        createConsumer(name, id),
        // The node has left whatever channel it read before.
        sql`UPDATE salesforce_boomi_consumers SET active = 0 WHERE node_id = ${name.nodeId} AND node_id <> ''
          AND NOT ${isLeased(sql`id`)}`,
        sql`UPDATE salesforce_boomi_consumers SET active = 1, adopted = 0, keep_ms = ${keepMs}, saved = NOW_MS WHERE id = ${id}`,
      ]);
      const consumer = new Consumer(this.engine, id, lease, (await this.lastId(id)) + 1, this.onWritten);
      consumer.checkpoint = (await this.ofChannel(name)).find((record) => record.id === id)?.checkpoint;
      return consumer;
    } catch (error) {
      await lease.release();
      throw error;
    }
  }

  /**
   * A flow that is imported again has new node ids, and should carry on where the old one stopped. The place is copied,
   * since the deleted node may return. Of several, none is taken.
   */
  async adoptOrphan(consumer: Consumer, name: ConsumerName, nodeExists: (id: string) => boolean): Promise<void> {
    const orphans = (await this.ofChannel(name)).filter((record) => isOrphan(record, nodeExists));
    const [orphan] = orphans;
    if (!orphan?.checkpoint) return;
    if (orphans.length > 1) {
      consumer.notice =
        `${orphans.length} deleted nodes (${orphans.map(({ nodeId }) => nodeId).join(', ')}) left positions on ` +
        `${name.channel}, so it is not clear which to carry on from. This node follows its start setting; rewind it ` +
        'to get earlier events.';
      return;
    }
    const offset = consumer.takeIds((await this.lastId(orphan.id)) + 1);
    const copied = await this.engine.transact(
      [
        sql`INSERT INTO salesforce_boomi_attempts SELECT ${consumer.id}, id + ${offset}, record, outcome, tries, error,
          node_id, stream, seq, received, changed, due, bytes, data
          FROM salesforce_boomi_attempts WHERE consumer = ${orphan.id} AND ${isUnfinished}`,
        setCheckpoint(consumer.id, orphan.checkpoint),
        ...handOverMemory(orphan.id, consumer.id),
      ],
      sql`UPDATE salesforce_boomi_consumers SET adopted = 1, active = 0 WHERE id = ${orphan.id} AND adopted = 0 RETURNING id`,
    );
    if (!copied) return;
    consumer.checkpoint = orphan.checkpoint;
    consumer.notice = `Carrying on from the position that the deleted node ${orphan.nodeId} left on ${name.channel}.`;
  }

  /** For a node that runs on every instance: takes over the rows of those that have gone, until the signal aborts. */
  async watchAbandoned(
    consumer: Consumer,
    name: ConsumerName,
    signal: AbortSignal,
    onAdopted: (afterId: number) => Promise<void>,
  ): Promise<void> {
    let afterId: number | undefined;
    while (this.engine.shared && !signal.aborted) {
      try {
        afterId ??= await this.adoptAbandoned(consumer, name);
        if (afterId !== undefined) await onAdopted(afterId);
        afterId = undefined;
      } catch {
        // A store that fails is reported by the lease.
      }
      await sleep(this.leases.leaseMs / 2, undefined, { signal }).catch(() => undefined);
    }
  }

  /**
   * Takes over the rows that this node's earlier processes have left. One that was killed still has its lease, so this
   * waits until each lease is renewed or has run out. `onWaiting` is called once, if that takes time.
   */
  async adoptLeftOver(
    consumer: Consumer,
    name: ConsumerName,
    signal: AbortSignal,
    onWaiting: () => Promise<void>,
  ): Promise<void> {
    let doubtful: OtherConsumer[] | undefined;
    while (this.engine.shared) {
      while ((await this.adoptAbandoned(consumer, name)) !== undefined);
      const before = doubtful;
      doubtful = (await this.othersWithRows(consumer, name)).filter(
        ({ id, expires }) => before?.some((was) => was.id === id && (expires ?? was.expires) === was.expires) ?? true,
      );
      if (doubtful.length === 0) return;
      if (!before) await onWaiting();
      await this.leases.beforeNextTry(signal);
    }
  }

  private othersWithRows(consumer: Consumer, name: ConsumerName): Promise<OtherConsumer[]> {
    return this.engine.query(
      sql`SELECT id, (SELECT expires FROM salesforce_boomi_leases WHERE name = c.id AND expires > NOW_MS) AS expires
        FROM salesforce_boomi_consumers AS c WHERE owner = ${name.owner} AND channel = ${name.channel}
        AND node_id = ${name.nodeId} AND id <> ${consumer.id}
        AND EXISTS (SELECT 1 FROM salesforce_boomi_attempts WHERE consumer = c.id AND ${isUnfinished})`,
    );
  }

  /** Gives the id before the rows that it has moved. */
  private async adoptAbandoned(consumer: Consumer, name: ConsumerName): Promise<number | undefined> {
    const abandoned = (await this.othersWithRows(consumer, name)).find(({ expires }) => expires === null);
    const lease = abandoned && (await this.leases.tryAcquire(abandoned.id));
    if (!lease) return undefined;
    try {
      const offset = consumer.takeIds((await this.lastId(abandoned.id)) + 1);
      await lease.write([
        sql`UPDATE salesforce_boomi_attempts SET consumer = ${consumer.id}, id = id + ${offset} WHERE consumer = ${abandoned.id}`,
      ]);
      return offset;
    } finally {
      await lease.release();
    }
  }

  async lastId(id: string): Promise<number> {
    const [row] = await this.engine.query<{ id: number | null }>(
      sql`SELECT max(id) AS id FROM salesforce_boomi_attempts WHERE consumer = ${id}`,
    );
    return Math.max(0, row?.id ?? 0);
  }
}

export function isOrphan(record: ConsumerRecord, nodeExists: (id: string) => boolean): boolean {
  return record.checkpoint !== undefined && !record.adopted && !record.leased && !nodeExists(record.nodeId);
}
