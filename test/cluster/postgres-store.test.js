const assert = require('node:assert/strict');
const { defaultTimings: timings } = require('../../dist/core/timings.js');
const { moveFromLocalStore } = require('../../dist/store/migrations/move.js');
const { Database } = require('../../dist/store/postgres/database.js');
const { PostgresEngine } = require('../../dist/store/postgres/engine.js');
const { PostgresSecrets } = require('../../dist/store/postgres/secrets.js');
const { cleanUp } = require('../support/clean-up.js');
const { usePostgres } = require('../support/postgres.js');
const { behavesAsStore } = require('../support/store-behaviour.js');
const {
  at,
  fill,
  leave,
  nameOf,
  openConsumer: claim,
  row,
  save,
  sqliteStore,
  storeOn,
} = require('../support/stores.js');
const { sleep, until } = require('../support/until.js');

describe('the PostgreSQL store', () => {
  const postgres = usePostgres();
  let url;
  beforeEach(async () => (url = await postgres.newDatabase()));

  function connect(to = url) {
    const database = new Database(to, timings);
    cleanUp(() => database.close());
    return database;
  }
  const open = (options) => storeOn(new PostgresEngine(connect(), timings), options);
  const secretsOn = (database, waits = timings) =>
    new PostgresSecrets(database, new PostgresEngine(database, waits), waits);

  behavesAsStore(open);

  it('grants one of many instances that start together, and keeps the rest waiting', async () => {
    const waiting = new Set();
    const granted = [];
    const stop = new AbortController();
    const claims = Array.from({ length: 6 }, (_, index) =>
      claim(open(), 'a', { signal: stop.signal, onStandby: () => waiting.add(index) }).then(
        (held) => granted.push(held),
        (error) => assert.equal(error.name, 'AbortError'),
      ),
    );
    await until(() => waiting.size === 5);
    await sleep(1.5 * timings.leaseMs);
    assert.equal(granted.length, 1);
    await save(granted[0], at(3));
    await granted[0].release();
    await until(() => granted.length === 2);
    assert.deepEqual(granted[1].checkpoint, at(3));
    stop.abort();
    await Promise.all(claims);
  });

  it('refuses the write of a holder that does not yet know it was replaced', async () => {
    const first = await claim(open(), 'a');
    await postgres.query(url, `UPDATE salesforce_boomi_leases SET holder = 'other', expires = 0`);
    const second = await claim(open(), 'a');
    await save(second, at(2));
    await assert.rejects(save(first, at(1)), { code: 'LEASE_LOST' });
    assert.ok(first.lease.lost.aborted);
    await first.release();
    await save(second, at(3));
  });

  it('gives up its claim while the database is down, and can claim again afterwards', async () => {
    const store = open();
    const held = await claim(store, 'a');
    await save(held, at(1));
    await postgres.stop();
    await until(() => held.lease.lost.aborted);
    assert.match(held.lease.lost.reason.message, /PostgreSQL at 127.0.0.1:\d+ is not available/);
    await held.release();
    await assert.rejects(claim(store, 'a'), { code: 'STORE_FAILED', pace: 'soon' });
    await postgres.start();
    assert.deepEqual((await claim(store, 'a')).checkpoint, at(1));
  });

  it('gives up its claim before the lease ends when the database hangs', async () => {
    const held = await claim(open(), 'a');
    await connect().transaction(60_000, async (query) => {
      await query('SELECT FROM salesforce_boomi_leases FOR UPDATE');
      await until(() => held.lease.lost.aborted);
    });
    assert.match(held.lease.lost.reason.message, /not renewed in time/);
    await assert.rejects(save(held, at(1)), { code: 'LEASE_LOST' });
  });

  it('says what is wrong with a URL, without showing the password', async () => {
    for (const [wrong, advice] of [
      [url.replace(postgres.password, 'hunter2'), /Check the user and password/],
      [url.replace(`:${postgres.password}`, ''), /Check the user and password/],
      [`${url}?sslmode=verify-full`, /Switch TLS on/],
      [`${url}_typo`, /Create the database/],
    ]) {
      await assert.rejects(connect(wrong).query('SELECT 1'), ({ message, pace }) => {
        return pace === 'slow' && advice.test(message) && !/hunter2|pg-pass/.test(message);
      });
    }
    await connect(`"jdbc:${url.replace('postgres', 'postgresql')}"`).query('SELECT 1');
  });

  it('gives each instance rows of its own, and those of one that has gone to another', async () => {
    const perInstance = { mode: 'perInstance', adopts: false };
    const store = open({ timings: { leaseMs: 1000 } });
    const [staying, leaving] = [await claim(store, 'a', perInstance), await claim(open(), 'a', perInstance)];
    for (const consumer of [staying, leaving])
      await save(consumer, undefined, [row(consumer.takeIds(), { key: consumer.id })]);
    const stop = new AbortController();
    const adopted = [];
    const watching = store.consumers.watchAbandoned(staying, nameOf('a'), stop.signal, async (afterId) => {
      for await (const page of staying.summaries(afterId)) adopted.push(...page.map(({ key }) => key));
    });
    await sleep(700);
    assert.deepEqual(adopted, []);
    await leaving.release();
    await until(() => adopted.length > 0);
    stop.abort();
    await watching;
    assert.deepEqual(adopted, [leaving.id]);
  });

  describe("taking over from this machine's journal", () => {
    let local;
    beforeEach(async () => {
      local = sqliteStore();
      await fill(local, 's', 3);
      await leave(local, 'a', at(15), [row(1, { outcome: 'parked' })]);
    });
    const moving = (nodes) => open({ nodes, migrations: [moveFromLocalStore((work) => work(local))] });

    it('takes the place once, with the unread events and the unfinished ones', async () => {
      const store = moving();
      const held = await claim(store, 'a');
      const { stream, ...place } = held.checkpoint;
      assert.deepEqual({ ...place, stream: 's' }, at(15));
      assert.deepEqual(
        (await store.streams.read(stream, 15)).map(({ seq }) => seq),
        [10, 20],
      );
      assert.deepEqual((await store.streams.state(stream)).position, at(30).position);
      assert.equal((await held.load([1])).attempts[0].outcome, 'parked');
      assert.match(held.notice, /file/);
      await save(held, at(90), [], [1]);
      await held.release();
      const again = await claim(moving(), 'a');
      assert.deepEqual([again.checkpoint, (await again.load([1, 2])).attempts], [at(90), []]);
    });

    it('goes back to it when an instance without the journal started first', async () => {
      const early = await claim(open(), 'a');
      await save(early, at(100));
      const late = await claim(moving(), 'a');
      await until(() => early.lease.lost.aborted);
      assert.deepEqual(late.checkpoint.position, at(15).position);
    });

    it('keeps an earlier place of its own, and never looks at the other again', async () => {
      await leave(open(), 'a', at(2));
      const held = await claim(moving(), 'a');
      assert.deepEqual([held.checkpoint, held.notice], [at(2), undefined]);
      await save(held, at(90));
      await held.release();
      assert.deepEqual((await claim(moving(), 'a')).checkpoint, at(90));
    });

    it("adopts a deleted node's place", async () => {
      assert.deepEqual((await claim(moving(['b']), 'b')).checkpoint.position, at(15).position);
    });

    it("prefers a deleted node's place in the database to its old one here", async () => {
      await leave(moving(), 'a', at(90));
      assert.deepEqual((await claim(moving(['b']), 'b')).checkpoint, at(90));
    });
  });

  it("frees a secret's lock when its holder goes silent, and refuses that holder's write", async () => {
    let wake;
    const impatient = secretsOn(connect(), { requestMs: 2000, leaseMs: 2000 });
    const silent = impatient.withLock('n', (slot) =>
      new Promise((resolve) => (wake = resolve)).then(() => slot.write('late')),
    );
    await until(() => wake);
    const other = secretsOn(connect());
    await other.withLock('n', (slot) => slot.write('newer'));
    wake();
    await assert.rejects(silent, { code: 'STORE_FAILED' });
    assert.equal(await other.withLock('n', (slot) => slot.read()), 'newer');
  });

  it('lets one instance at a time change a secret, and keeps nothing of a failed change', async () => {
    const stores = Array.from({ length: 4 }, () => secretsOn(connect()));
    const count = (store) =>
      store.withLock('n', async (slot) => slot.write(String(Number((await slot.read()) ?? 0) + 1)));
    await Promise.all([...stores, ...stores, ...stores].map(count));
    const failing = (slot) => slot.write('lost').then(() => Promise.reject(new Error('no')));
    await assert.rejects(stores[0].withLock('n', failing), /no/);
    assert.equal(await stores[1].withLock('n', (slot) => slot.read()), '12');
  });
});
