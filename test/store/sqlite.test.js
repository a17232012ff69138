const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { behavesAsStore, prune } = require('../support/store-behaviour.js');
const { at, fill, journalPath, leave, openConsumer, save, sqliteStore } = require('../support/stores.js');

describe('the SQLite store', () => {
  let file;
  beforeEach(() => (file = journalPath()));
  const open = (options) => sqliteStore(options, file);

  behavesAsStore(open);

  it('is readable by its owner only, and shrinks when old events go', async () => {
    const store = open();
    await fill(store, 's', 50, { bytes: 10_000, received: 0 });
    await prune(store);
    assert.equal(fs.statSync(file).mode & 0o077, 0);
    const sizes = fs
      .readdirSync(path.dirname(file))
      .map((name) => fs.statSync(path.join(path.dirname(file), name)).size);
    assert.ok(sizes.reduce((sum, size) => sum + size) < 1e6, String(sizes));
  });

  const damages = {
    'is empty': () => Buffer.alloc(0),
    'is cut short': (bytes) => bytes.subarray(0, 20_000),
    'is not a database': () => Buffer.from('not a database '.repeat(100)),
    'has its tables overwritten': (bytes) => bytes.fill(0xff, 16_384),
  };
  for (const [name, damage] of Object.entries(damages)) {
    it(`is reported and left in place if it ${name}`, async () => {
      const store = open();
      await leave(store, 'a', at(1));
      await store.close();
      const damaged = damage(fs.readFileSync(file));
      fs.writeFileSync(file, damaged);
      const again = open();
      await assert.rejects(openConsumer(again, 'a'), {
        code: 'JOURNAL_DAMAGED',
        pace: 'never',
        message: /journal\.sqlite/,
      });
      await again.close();
      assert.deepEqual(fs.readFileSync(file), damaged);
    });
  }

  it('keeps all that it had when the disk is full, and goes on when there is room', async () => {
    const store = open();
    const limit = (pages) => store.engine.query({ text: `PRAGMA max_page_count = ${pages}`, values: [] });
    await fill(store, 's', 1);
    await limit(1);
    const lease = await store.leases.tryAcquire('s');
    const state = { ...(await store.streams.state('s')), head: 11 };
    const batch = {
      seq: 10,
      next: 11,
      writtenBytes: 1e6,
      received: 1,
      position: state.position,
      entries: `["${'x'.repeat(1e6)}"]`,
    };
    await assert.rejects(store.streams.append(lease, 's', [batch], state), {
      code: 'JOURNAL_UNWRITABLE',
      message: /disk is full/,
    });
    assert.equal((await store.streams.state('s')).head, 10);
    await limit(1e6);
    await store.streams.append(lease, 's', [batch], state);
    assert.deepEqual([(await store.streams.read('s', 0))[0].seq, (await store.streams.read('s', 10))[0].seq], [0, 10]);
  });

  it('leaves the last of a disk free', async () => {
    const store = open();
    const space = store.engine.space.bind(store.engine);
    store.engine.space = async () => ({ ...(await space()), freeBytes: 90e6 });
    await save(await openConsumer(store, 'a'), at(0));
    await fill(store, 's', 10, { bytes: 10_000 });
    await fill(store, 'finished', 10, { bytes: 10_000 });
    await prune(store);
    assert.match(store.pruner.refusal('s'), /disk .* nearly full/);
    assert.deepEqual([(await store.streams.state('s')).first, (await store.streams.state('finished')).first], [0, 100]);
  });
});
