const path = require('node:path');
const { defaultTimings } = require('../../dist/core/timings.js');
const { SqliteEngine } = require('../../dist/store/sqlite/engine.js');
const { Store } = require('../../dist/store/store.js');
const { cleanUp } = require('./clean-up.js');
const { temporaryFolder } = require('./temporary-folder.js');

const day = 86_400_000;

/** A store that closes when the current test ends. `nodes` are the ids that are in the flows. */
function storeOn(engine, { nodes = ['a', 'b', 'c'], timings, ...options } = {}) {
  const isThere = (id) => nodes.includes(id);
  const store = new Store(engine, {
    timings: { ...defaultTimings, ...timings },
    mostBytes: 1e9,
    nodeExists: isThere,
    nodeRuns: isThere,
    migrations: [],
    ...options,
  });
  cleanUp(() => store.close());
  return store;
}

const journalPath = () => path.join(temporaryFolder(), 'journal.sqlite');
const sqliteStore = (options, file = journalPath()) => storeOn(new SqliteEngine(file), options);
const nameOf = (nodeId) => ({ owner: 'org', channel: '/event/order__e', nodeId });

/** Opens a node's consumer, which is released when the current test ends. */
async function openConsumer(store, nodeId, options) {
  const { signal } = new AbortController();
  const consumer = await store.open(nameOf(nodeId), {
    signal,
    keepMs: day,
    mode: 'exclusive',
    adopts: true,
    ...options,
  });
  cleanUp(() => consumer.lease.release());
  return consumer;
}

const at = (seq) => ({ stream: 's', seq, position: { transport: 'pubsub', time: seq, replayId: String(seq) } });
const save = (consumer, checkpoint, put = [], remove = []) => consumer.save({ checkpoint, put, remove });

/** Saves a checkpoint for a node, as one that has since stopped. */
async function leave(store, nodeId, checkpoint, put) {
  const consumer = await openConsumer(store, nodeId, { adopts: false });
  await save(consumer, checkpoint, put);
  await consumer.release();
}

const row = (id, more) => ({ id, key: `r${id}`, outcome: 'retrying', tries: 1, received: id, data: '{}', ...more });

/** Appends `batches` batches of `count` entries, each of about `bytes`, to a stream that it creates if need be. */
async function fill(store, id, batches, { count = 10, bytes = 10, received = Date.now(), keepMs = day } = {}) {
  await store.streams.create(id, 'channel', keepMs, { transport: 'pubsub', time: 0 });
  const lease = await store.leases.tryAcquire(id);
  const state = await store.streams.state(id);
  const stored = Array.from({ length: batches }, () => {
    const seq = state.head;
    const entries = JSON.stringify(Array.from({ length: count }, (_, index) => `<${seq + index}>`.padEnd(bytes)));
    state.head += count;
    state.position = at(state.head).position;
    return {
      seq,
      next: state.head,
      entries,
      received,
      position: state.position,
      writtenBytes: (state.writtenBytes += entries.length),
    };
  });
  await store.streams.append(lease, id, stored, state);
  await lease.release();
}

module.exports = { at, fill, journalPath, leave, nameOf, openConsumer, row, save, sqliteStore, storeOn };
