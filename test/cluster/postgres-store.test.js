const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { FilePositions } = require('../../dist/store/file-positions.js');
const { Database } = require('../../dist/store/postgres/database.js');
const { PostgresPositions } = require('../../dist/store/postgres/positions.js');
const { PostgresSecrets } = require('../../dist/store/postgres/secrets.js');
const { defaultTimings: timings } = require('../../dist/core/timings.js');
const { cleanUp } = require('../support/clean-up.js');
const { at, behavesAsPositionStore, claim, leave } = require('../support/position-store-behaviour.js');
const { usePostgres } = require('../support/postgres.js');
const { temporaryFolder } = require('../support/temporary-folder.js');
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
  const open = (files) => new PostgresPositions(connect(), files, timings);
  const update = (assignments, values) =>
    postgres.query(url, `UPDATE salesforce_boomi_positions SET ${assignments}`, values);

  behavesAsPositionStore(() => ({
    open,
    overwrite: (format, position) => update(`format = $1, position = $2 WHERE node_id = 'a'`, [format, position]),
  }));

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
    await granted[0].save(at(3));
    await granted[0].release();
    await until(() => granted.length === 2);
    assert.deepEqual(granted[1].position, at(3));
    stop.abort();
    await Promise.all(claims);
  });

  it('refuses the write of a holder that does not yet know it was replaced', async () => {
    const first = await claim(open(), 'a');
    await update('lease = gen_random_uuid(), lease_until = now()');
    const second = await claim(open(), 'a');
    await second.save(at(2));
    await assert.rejects(first.save(at(1)), { code: 'LEASE_LOST' });
    assert.ok(first.lost.aborted);
    await first.release();
    await second.save(at(3));
  });

  it('gives up its claim while the database is down, and can claim again afterwards', async () => {
    const store = open();
    const held = await claim(store, 'a');
    await held.save(at(1));
    await postgres.stop();
    await until(() => held.lost.aborted);
    assert.match(held.lost.reason.message, /PostgreSQL at 127.0.0.1:\d+ is not available/);
    await held.release();
    await assert.rejects(claim(store, 'a'), { code: 'STORE_FAILED', pace: 'soon' });
    await postgres.start();
    assert.deepEqual((await claim(store, 'a')).position, at(1));
  });

  it('gives up its claim before the lease ends when the database hangs', async () => {
    const held = await claim(open(), 'a');
    await connect().transaction(60_000, async (query) => {
      await query('SELECT FROM salesforce_boomi_positions FOR UPDATE');
      await until(() => held.lost.aborted);
    });
    assert.match(held.lost.reason.message, /not renewed in time/);
    await assert.rejects(held.save(at(1)), { code: 'LEASE_LOST' });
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

  describe('taking over from files', () => {
    let files;
    beforeEach(async () => {
      files = new FilePositions(temporaryFolder());
      await leave(files, 'a', at(5));
    });

    it("uses the file's position once", async () => {
      const held = await claim(open(files), 'a');
      assert.deepEqual(held.position, at(5));
      assert.match(held.adopted, /file/);
      await held.save(at(9));
      await held.release();
      assert.deepEqual((await claim(open(files), 'a')).position, at(9));
    });

    it('goes back to it when an instance without the file started first', async () => {
      const early = await claim(open(), 'a');
      await early.save(at(100));
      const late = claim(open(files), 'a');
      await until(() => early.lost.aborted);
      await early.release();
      assert.deepEqual((await late).position, at(5));
    });

    it('keeps an earlier position of its own, and never looks at the file again', async () => {
      await leave(open(), 'a', at(2));
      const held = await claim(open(files), 'a');
      assert.deepEqual([held.position, held.adopted], [at(2), undefined]);
      await held.save(at(9));
      await held.release();
      assert.deepEqual((await claim(open(files), 'a')).position, at(9));
    });

    it("adopts a deleted node's file", async () => {
      assert.deepEqual((await claim(open(files), 'b')).position, at(5));
    });

    it("prefers a deleted node's row to its old file", async () => {
      await leave(open(files), 'a', at(9));
      await (await claim(open(files), 'b')).release();
      assert.deepEqual((await claim(open(files), 'b')).position, at(9));
    });

    it('needs no writable disk', async () => {
      const dangling = path.join(temporaryFolder(), 'unmounted');
      fs.symlinkSync(path.join(dangling + '-target', 'volume'), dangling);
      await leave(open(new FilePositions(dangling)), 'c', at(1));
      assert.deepEqual((await claim(open(), 'c')).position, at(1));
    });
  });

  it("frees a secret's lock when its holder goes silent, and refuses that holder's write", async () => {
    let wake;
    const impatient = new PostgresSecrets(connect(), { requestMs: 2000, leaseMs: 2000 });
    const silent = impatient.withLock('n', (slot) =>
      new Promise((resolve) => (wake = resolve)).then(() => slot.write('late')),
    );
    await until(() => wake);
    const other = new PostgresSecrets(connect(), timings);
    await other.withLock('n', (slot) => slot.write('newer'));
    wake();
    await assert.rejects(silent, { code: 'STORE_FAILED' });
    assert.equal(await other.withLock('n', (slot) => slot.read()), 'newer');
  });

  it('lets one instance at a time change a secret, and keeps nothing of a failed change', async () => {
    const stores = Array.from({ length: 4 }, () => new PostgresSecrets(connect(), timings));
    const count = (store) =>
      store.withLock('n', async (slot) => slot.write(String(Number((await slot.read()) ?? 0) + 1)));
    await Promise.all([...stores, ...stores, ...stores].map(count));
    const failing = (slot) => slot.write('lost').then(() => Promise.reject(new Error('no')));
    await assert.rejects(stores[0].withLock('n', failing), /no/);
    assert.equal(await stores[1].withLock('n', (slot) => slot.read()), '12');
  });
});
