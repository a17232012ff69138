/** Moves a node's place, unread events, unfinished attempts and memory from this machine's journal to PostgreSQL. */
import { randomUUID } from 'node:crypto';
import type { Checkpoint } from '../../core/position.js';
import {
  attemptColumns,
  isUnfinished,
  putAttempts,
  setCheckpoint,
  type Consumer,
  type StoredAttempt,
} from '../consumer.js';
import { consumerId, createConsumer, isOrphan, type ConsumerName, type ConsumerRecord } from '../consumers.js';
import { sql } from '../engine.js';
import { copyMemory } from '../memory.js';
import { idOf } from '../schema.js';
import type { Migration, OpenOptions, Store } from '../store.js';

const attemptsPerStep = 100;

/** @param withLocal Runs `work` on this machine's store, if it has one. */
export function moveFromLocalStore(
  withLocal: <T>(work: (local: Store) => Promise<T>) => Promise<T | undefined>,
): Migration {
  return (store, name, options) =>
    withLocal(async (local) => {
      for (const migrate of local.options.migrations) await migrate(local, name, options);
      if (options.mode === 'perInstance') return moveRows(local, store, name, options);
      const there = await store.consumers.ofChannel(name);
      const own = there.find(({ id }) => id === consumerId(name));
      const here = await local.consumers.ofChannel(name);
      const orphansIn = (records: ConsumerRecord[]): ConsumerRecord[] =>
        records.filter((record) => isOrphan(record, (id) => store.options.nodeExists(id)));
      // A deleted node's place in the database is newer than any that it left here.
      const mayAdopt =
        options.adopts && !own?.checkpoint && orphansIn(there).length === 0 && orphansIn(here).length === 1;
      const from = here.find(({ id }) => id === consumerId(name)) ?? (mayAdopt ? orphansIn(here)[0] : undefined);
      if (!from) return undefined;
      const moved = await move(local, from, store, name, own, options);
      return moved
        ? "Carrying on from the position in this machine's file. From now on it is kept in PostgreSQL."
        : undefined;
    });
}

async function move(
  local: Store,
  from: ConsumerRecord,
  store: Store,
  name: ConsumerName,
  own: ConsumerRecord | undefined,
  options: OpenOptions,
): Promise<boolean> {
  const id = consumerId(name);
  // Where both have a place, only the earlier one is sure to skip nothing.
  const isEarlier = (from.checkpoint?.position?.time ?? Infinity) <= (own?.checkpoint?.position?.time ?? Infinity);
  const checkpoint =
    from.checkpoint && !own?.moved && isEarlier && (await copyUnread(local, from.checkpoint, store, name, options));
  const takeMemory = checkpoint
    ? await copyMemory(
        { engine: local.engine, consumer: from.id, checkpoint: from.checkpoint! },
        { engine: store.engine, consumer: id, checkpoint },
        options.signal,
      )
    : [];
  // An instance without this journal may have started first, from nowhere. Without its lease it starts again from here.
  const withdraw = sql`DELETE FROM salesforce_boomi_leases WHERE name = ${id}`;
  const marked = sql`UPDATE salesforce_boomi_consumers SET moved = 1 WHERE id = ${id}`;
  await store.engine.transact([
    createConsumer(name),
    ...(checkpoint ? [withdraw, setCheckpoint(id, checkpoint), ...takeMemory] : []),
    marked,
  ]);

  // The same channel's stream in the database has other events under these numbers.
  const streamOf = ({ stream }: StoredAttempt): string | undefined =>
    checkpoint && stream === from.checkpoint?.stream ? checkpoint.stream : undefined;
  await moveAttempts(local, from.id, async (page) => {
    await store.engine.query(withdraw);
    const lastId = await store.consumers.lastId(id);
    const renumbered = page.map((row, at) => ({ ...row, id: lastId + at + 1, stream: streamOf(row) }));
    await store.engine.transact([withdraw, ...putAttempts(id, renumbered)]);
  });
  // The local place stays, so that going back to it repeats events rather than skipping them.
  await local.engine.query(sql`UPDATE salesforce_boomi_consumers SET active = 0, adopted = 1 WHERE id = ${from.id}`);
  return Boolean(checkpoint);
}

/** Other instances may be running, so the rows go to a consumer that none of them has. */
async function moveRows(local: Store, store: Store, name: ConsumerName, options: OpenOptions): Promise<undefined> {
  let consumer: Consumer | undefined;
  try {
    await moveAttempts(local, consumerId(name), async (page) => {
      const to = (consumer ??= await store.acquire(name, options));
      await to.save({ put: page.map((row) => ({ ...row, id: to.takeIds() })), remove: [] });
    });
  } finally {
    await consumer?.release();
  }
}

/** Each page is deleted once it is stored, so a crash in between repeats it. */
async function moveAttempts(local: Store, id: string, save: (page: StoredAttempt[]) => Promise<void>): Promise<void> {
  const unfinished = sql`FROM salesforce_boomi_attempts WHERE consumer = ${id} AND ${isUnfinished}`;
  for (;;) {
    const page = await local.engine.query<StoredAttempt>(
      sql`SELECT ${attemptColumns} ${unfinished} ORDER BY id LIMIT ${attemptsPerStep}`,
    );
    if (page.length === 0) return;
    await save(page);
    await local.engine.query(sql`DELETE ${unfinished} AND id <= ${page.at(-1)!.id}`);
  }
}

/** The copy is a stream without a subscription. The source reads it to its end, and goes on from its position. */
async function copyUnread(
  local: Store,
  checkpoint: Checkpoint,
  store: Store,
  { channel }: ConsumerName,
  { keepMs, signal }: OpenOptions,
): Promise<Checkpoint> {
  const { stream, seq = 0 } = checkpoint;
  const state = stream === undefined ? undefined : await local.streams.state(stream);
  if (stream === undefined || !state) return checkpoint;
  const copy = idOf(randomUUID());
  await store.streams.create(copy, channel, keepMs, state.position);
  const lease = await store.leases.acquire(copy, signal, () => undefined);
  try {
    let start: { seq: number; bytes: number } | undefined;
    for await (const batch of local.streams.search(stream, seq, state.head)) {
      signal.throwIfAborted();
      start ??= { seq: batch.seq, bytes: batch.writtenBytes - batch.entries.length };
      await store.streams.append(lease, copy, [batch], state);
    }
    await store.streams.append(lease, copy, [], state);
    await lease.write([
      sql`UPDATE salesforce_boomi_streams SET first_seq = ${start?.seq ?? state.head},
        pruned_bytes = ${start?.bytes ?? state.writtenBytes} WHERE id = ${copy}`,
    ]);
  } finally {
    await lease.release();
  }
  return { ...checkpoint, stream: copy, nextStream: undefined };
}
