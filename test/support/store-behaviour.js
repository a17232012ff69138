const assert = require('node:assert/strict');
const { at, fill, leave, nameOf, openConsumer, row, save } = require('./stores.js');

const day = 86_400_000;
const query = (store, text) => store.engine.query({ text, values: [] });
const summariesOf = async (consumer) => (await collect(consumer.summaries())).flat();

async function collect(iterable) {
  const all = [];
  for await (const item of iterable) all.push(item);
  return all;
}

/** A round may be under way that began before the test's last write. */
async function prune(store) {
  await store.pruner.run();
  await store.pruner.run();
}

/** What every engine must do. `open(options)` gives a store on the current test's data, once the last one is closed. */
function behavesAsStore(open) {
  describe('checkpoints', () => {
    it("are absent for a new node, and come back with the reader's own fields after a restart", async () => {
      const store = open();
      assert.equal((await openConsumer(store, 'b')).checkpoint, undefined);
      const checkpoint = { ...at(7), loads: [{ reason: 'snapshot', afterId: "'; --" }] };
      await leave(store, 'a', checkpoint);
      await store.close();
      assert.deepEqual((await openConsumer(open(), 'a')).checkpoint, checkpoint);
    });

    it('are kept apart by node, owner and channel, whatever their names hold', async () => {
      const store = open({ nodeExists: () => true });
      const names = [
        nameOf('a'),
        nameOf("a'/../?"),
        { ...nameOf('a'), owner: 'other' },
        { ...nameOf('a'), channel: '$1' },
      ];
      const options = { signal: new AbortController().signal, keepMs: 0, mode: 'exclusive' };
      for (const [index, name] of names.entries()) {
        const consumer = await store.open(name, options);
        await save(consumer, at(index));
        await consumer.release();
      }
      assert.deepEqual(await Promise.all(names.map((name) => store.checkpointOf(name))), [0, 1, 2, 3].map(at));
    });

    it('of a deleted node are copied to one new node, with what it had not finished, and stay for its return', async () => {
      const store = open();
      await leave(store, 'gone', at(5), [row(1, { outcome: 'parked' }), row(2, { outcome: 'skipped' })]);
      const both = await Promise.all([openConsumer(store, 'a'), openConsumer(store, 'b')]);
      const [heir, ...others] = both.filter(({ checkpoint }) => checkpoint);
      assert.deepEqual([heir.checkpoint, others], [at(5), []]);
      assert.match(heir.notice, /deleted node gone/);
      assert.deepEqual(
        (await summariesOf(heir)).map(({ key, outcome }) => [key, outcome]),
        [['r1', 'parked']],
      );
      await save(heir, at(9));
      assert.deepEqual((await openConsumer(store, 'gone')).checkpoint, at(5));
    });

    it('are not adopted from a node that exists or runs, nor by one that asks for another start', async () => {
      const store = open();
      await leave(store, 'b', at(1));
      await save(await openConsumer(store, 'running'), at(2));
      assert.equal((await openConsumer(store, 'a')).checkpoint, undefined);
      await leave(store, 'gone', at(3));
      assert.equal((await openConsumer(store, 'c', { adopts: false })).checkpoint, undefined);
    });

    it('are not guessed at between two deleted nodes', async () => {
      const store = open();
      await leave(store, 'x', at(1));
      await leave(store, 'y', at(2));
      const consumer = await openConsumer(store, 'a');
      assert.equal(consumer.checkpoint, undefined);
      assert.match(consumer.notice, /2 deleted nodes/);
    });

    it('stop their source if they are damaged, or of a newer format', async () => {
      const store = open();
      await leave(store, 'a', at(1));
      await query(store, `UPDATE salesforce_boomi_consumers SET checkpoint = '{"str'`);
      await assert.rejects(openConsumer(store, 'a'), { code: 'JOURNAL_DAMAGED', pace: 'never' });
      await query(store, 'UPDATE salesforce_boomi_format SET format = 3');
      await store.close();
      await assert.rejects(openConsumer(open(), 'a'), { message: /newer release/, pace: 'never' });
    });
  });

  describe('attempts', () => {
    it('are put, changed, skipped and removed with the checkpoint, and load in the order asked', async () => {
      const consumer = await openConsumer(open(), 'a');
      const odd = { error: "NUL \0 and ' stay text", data: JSON.stringify({ text: '\0 \ud800 é' }) };
      await save(consumer, at(1), [row(1), row(2), row(3, odd), row(4)]);
      await consumer.save({ put: [row(1, { outcome: 'parked', due: 5 })], remove: [2], skip: [4] });
      assert.deepEqual(
        (await summariesOf(consumer)).map(({ id, due }) => [id, due]),
        [
          [1, 5],
          [3, null],
        ],
      );
      const { attempts, count } = await consumer.load([4, 3, 2, 1]);
      assert.deepEqual([attempts.map(({ id }) => id), count, attempts[0].data], [[3, 1], 4, odd.data]);
    });

    it('load a few at a time when they are large, and are listed in pages when they are many', async () => {
      const consumer = await openConsumer(open(), 'a');
      const ids = Array.from({ length: 4500 }, (_, index) => index + 1);
      await save(
        consumer,
        at(1),
        ids.map((id) => row(id, id <= 5 && { data: 'x'.repeat(900_000) })),
      );
      assert.equal((await consumer.load(ids.slice(0, 200))).count, 3);
      assert.deepEqual(
        (await summariesOf(consumer)).map(({ id }) => id),
        ids,
      );
    });
  });

  describe('streams', () => {
    it('read from the batch that holds an entry, a bounded amount at a time', async () => {
      const store = open();
      await fill(store, 's', 30, { bytes: 5000 });
      const batches = await store.streams.read('s', 25);
      assert.equal(batches[0].seq, 20);
      assert.ok(batches.length > 1 && batches.length < 12, `${batches.length} batches`);
      assert.equal(store.streams.entriesOf(batches[0])[5].trim(), '<25>');
      assert.deepEqual(await store.streams.read('s', 300), []);
    });

    it('are searched for texts, and by time', async () => {
      const store = open();
      await fill(store, 's', 500, { count: 100 });
      const found = await collect(
        store.streams.search('s', 150, 45_000, ['<7>', '<199>', '<20050>', '<44999>', '<45000>', '%']),
      );
      assert.deepEqual(
        found.map(({ seq }) => seq),
        [100, 20_000, 44_900],
      );
      assert.equal((await collect(store.streams.search('s', 0, 50_000))).length, 500);
      assert.deepEqual([await store.streams.seqAt('s', 250), await store.streams.seqAt('s', 1e9)], [200, undefined]);
    });
  });

  describe('pruning', () => {
    const firstOf = async (store, id = 's') => (await store.streams.state(id)).first;

    it('drops finished events for their age, but none that a running source has yet to take', async () => {
      const store = open();
      await fill(store, 's', 100, { received: Date.now() - 2 * day });
      await fill(store, 's', 5);
      const consumer = await openConsumer(store, 'a');
      await save(consumer, at(555));
      await prune(store);
      assert.equal(await firstOf(store), 550);
      await save(consumer, at(1050));
      await prune(store);
      const { first, origin } = await store.streams.state('s');
      assert.deepEqual([first, origin], [1000, at(1000).position]);
    });

    it('keeps for the longest time that any source asks, and nothing finished if that is 0', async () => {
      const store = open();
      await fill(store, 's', 3, { received: Date.now() - 2 * day });
      await save(await openConsumer(store, 'a', { keepMs: 0 }), at(30), [
        row(1, { outcome: 'skipped' }),
        row(2, { outcome: 'parked' }),
      ]);
      const patient = await openConsumer(store, 'b', { keepMs: 3 * day });
      await save(patient, at(30));
      await prune(store);
      assert.equal(await firstOf(store), 0);
      await patient.release(true);
      await prune(store);
      assert.equal(await firstOf(store), 30);
      assert.deepEqual(await query(store, 'SELECT outcome FROM salesforce_boomi_attempts'), [{ outcome: 'parked' }]);
    });

    it('waits for a source that has only been stopped, and not for one that was deleted or disabled', async () => {
      const store = open();
      await fill(store, 's', 3, { received: 0 });
      await leave(store, 'a', at(10), [row(1)]);
      await prune(store);
      assert.equal(await firstOf(store), 10);
      await (await openConsumer(store, 'a')).release(true);
      await prune(store);
      assert.equal(await firstOf(store), 30);
      assert.equal((await query(store, 'SELECT id FROM salesforce_boomi_attempts')).length, 1);
    });

    it('drops the oldest finished events at the size bound, whatever their stream', async () => {
      const store = open({ mostBytes: 3e6 });
      await fill(store, 'older', 20, { bytes: 10_000, received: Date.now() - 1000 });
      await fill(store, 'newer', 20, { bytes: 10_000 });
      await prune(store);
      // A file takes a little more than its entries.
      assert.ok([140, 150].includes(await firstOf(store, 'older')));
      assert.equal(await firstOf(store, 'newer'), 0);
      assert.equal(store.pruner.refusal('newer'), undefined);
    });

    it('stops only the largest stream when unfinished events fill it, until they finish', async () => {
      const store = open({ mostBytes: 3e6 });
      const [large, small] = [await openConsumer(store, 'a'), await openConsumer(store, 'b')];
      await save(large, at(0));
      await save(small, { ...at(0), stream: 'small' });
      await fill(store, 's', 25, { bytes: 10_000 });
      await fill(store, 'small', 10, { bytes: 10_000 });
      await prune(store);
      assert.match(store.pruner.refusal('s'), /full of unfinished events \(3 MB\)/);
      assert.deepEqual([store.pruner.refusal('small'), await firstOf(store)], [undefined, 0]);
      await save(large, at(250));
      await prune(store);
      assert.equal(store.pruner.refusal('s'), undefined);
    });

    it('stops a consumer whose rows fill it, and deletes none of them', async () => {
      const store = open({ mostBytes: 1e6 });
      const consumer = await openConsumer(store, 'a');
      const noise = () => Buffer.from(crypto.getRandomValues(new Uint8Array(60_000))).toString('base64');
      await save(
        consumer,
        undefined,
        Array.from({ length: 20 }, (_, id) => row(id + 1, { outcome: 'parked', data: noise() })),
      );
      await prune(store);
      assert.match(store.pruner.refusal(consumer.id), /full/);
      assert.equal((await summariesOf(consumer)).length, 20);
    });
  });
}

module.exports = { behavesAsStore, prune };
