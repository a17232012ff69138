const assert = require('node:assert/strict');
const { Memory } = require('../../dist/store/memory.js');
const { prune } = require('./store-behaviour.js');
const { at, fill, openConsumer, save } = require('./stores.js');

const query = (store, text) => store.engine.query({ text, values: [] });
const keysIn = async (store, table, key) =>
  (await query(store, `SELECT ${key} AS key FROM salesforce_boomi_${table} ORDER BY 1`)).map((row) => row.key);
const note = (seq) => ({ event: `e${seq}`, stream: 's', seq, note: { seq } });

/** Gives a node a checkpoint and a memory with these states and notes. */
async function remember(store, nodeId, checkpoint, states, notes) {
  const consumer = await openConsumer(store, nodeId, { adopts: false });
  const memory = await Memory.create(store.engine, consumer);
  await save(consumer, checkpoint);
  await memory.write(states, notes);
  return { consumer, memory };
}

/** `open(options)` gives a store on the current test's data, once the last one is closed. */
function behavesAsMemory(open) {
  it('is added to a journal that lacks its tables, and keeps any text', async () => {
    const old = open();
    await save(await openConsumer(old, 'b'), at(3));
    for (const table of ['memories', 'records', 'notes']) await query(old, `DROP TABLE salesforce_boomi_${table}`);
    await old.close();
    const store = open();
    const state = { text: "'; -- \0 \u{1F600}" };
    const { memory } = await remember(store, 'a', at(0), [{ record: 'r', state }], [note(1)]);
    assert.deepEqual([...(await memory.states(['r', 'unknown']))], [['r', state]]);
    assert.deepEqual([...(await memory.notes(['e1']))], [['e1', { seq: 1 }]]);
    assert.deepEqual(await store.checkpointOf({ owner: 'org', channel: '/event/order__e', nodeId: 'b' }), at(3));
  });

  it("is not written once the lease is another's", async () => {
    const store = open();
    const { memory } = await remember(store, 'a', at(0), []);
    await query(store, `UPDATE salesforce_boomi_leases SET holder = 'other'`);
    await assert.rejects(memory.write([{ record: 'r', state: 1 }], [note(1)]), { code: 'LEASE_LOST' });
    assert.deepEqual([await keysIn(store, 'records', 'record'), await keysIn(store, 'notes', 'event')], [[], []]);
  });

  it('loses expired states, and the notes of pruned events that its source has taken', async () => {
    const store = open();
    await fill(store, 's', 3, { received: 0 });
    const states = [1, Date.now() + 60_000, undefined].map((expires, index) => ({
      record: `r${index}`,
      state: 1,
      expires,
    }));
    const { consumer } = await remember(store, 'a', at(15), states, [5, 12, 25].map(note));
    await prune(store);
    assert.deepEqual(await keysIn(store, 'records', 'record'), ['r1', 'r2']);
    assert.deepEqual(await keysIn(store, 'notes', 'event'), ['e12', 'e25']);
    await consumer.release(true);
    await prune(store);
    assert.deepEqual([(await store.streams.state('s')).first, await keysIn(store, 'notes', 'event')], [30, ['e25']]);
  });

  it('goes a week after its node, while that of a running node stays', async () => {
    const store = open();
    const many = Array.from({ length: 2500 }, (_, index) => ({ record: `gone${index}`, state: 1 }));
    await (await remember(store, 'deleted', at(0), many, [note(1)])).consumer.release(true);
    await (await remember(store, 'a', at(0), [{ record: 'kept', state: 1 }])).consumer.release();
    await prune(store);
    assert.equal((await keysIn(store, 'records', 'record')).length, 2501);
    await query(store, `UPDATE salesforce_boomi_consumers SET saved = saved - ${8 * 86_400_000}`);
    await prune(store);
    assert.deepEqual([await keysIn(store, 'records', 'record'), await keysIn(store, 'notes', 'event')], [['kept'], []]);
    assert.equal((await keysIn(store, 'memories', 'id')).length, 1);
  });
}

module.exports = { behavesAsMemory };
