const assert = require('node:assert/strict');
const { Client } = require('pg');
const { cleanUp } = require('../support/clean-up.js');
const { change, useTables } = require('../support/tables.js');

const silent = { silent: true };
const foundIn = ({ missing, changed, extra, incomplete, repaired }) => ({
  missing,
  changed,
  extra,
  incomplete,
  repaired,
});
const nothing = { missing: 0, changed: 0, extra: 0, incomplete: 0, repaired: 0 };

describe("salesforce-table's verify", () => {
  const open = useTables();

  /** Stamps are in whole seconds, so later changes get a later one. */
  async function loaded(count, { behaviour, ...properties } = {}) {
    const rig = await open(behaviour);
    const ids = Array.from({ length: count }, (_, index) => rig.org.create('Account', { Name: `A${index}` }));
    await rig.deploy({ source: {}, ...properties });
    await rig.red.received('written', count);
    rig.sim.clock.advance(5000);
    return [rig, ids];
  }

  for (const onDelete of ['delete', 'mark']) {
    it(`finds, reports and repairs what no event showed, with onDelete: ${onDelete}`, async () => {
      const [rig, ids] = await loaded(30, { onDelete, behaviour: { queryPageSize: 7 } });
      const { org } = rig;
      const [equal] = await rig.verify();
      assert.deepEqual([equal.equal, equal.message], [true, 'salesforce.account: 30 checked, all equal.']);

      org.delete([ids[0], ids[7], ids[29]], silent);
      org.emptyRecycleBin();
      org.delete(ids[8], silent);
      org.update(ids[6], { Name: 'Renamed', Phone: '1' }, silent);
      await rig.query('DELETE FROM salesforce.account WHERE id = $1', [ids[14]]);
      await rig.query('UPDATE salesforce.account SET isdeleted = true WHERE id = $1', [ids[15]]);
      const found = { missing: 2, changed: 1, extra: 4, incomplete: 0 };

      const [looked] = await rig.verify({ repair: false });
      assert.deepEqual(foundIn(looked), { ...found, repaired: 0 });
      const [report] = await rig.verify({ entity: ' account' });
      assert.deepEqual(foundIn(report), { ...found, repaired: 7 });
      assert.deepEqual(report.ids, {
        missing: [ids[14], ids[15]],
        changed: [ids[6]],
        extra: [ids[0], ids[7], ids[8], ids[29]],
        incomplete: [],
      });
      assert.equal(report.equal, false);
      await rig.expectEqual();
      const flagged = await rig.query('SELECT FROM salesforce.account WHERE isdeleted');
      assert.equal(flagged.length, onDelete === 'mark' ? 4 : 0);
      assert.equal((await rig.verify())[0].equal, true);
    });
  }

  it('keeps rows from the moment that onDelete is set to mark', async () => {
    const [rig, ids] = await loaded(1);
    await rig.deploy({ onDelete: 'mark' });
    rig.org.delete(ids[0]);
    await rig.verify();
    assert.deepEqual(await rig.query('SELECT isdeleted FROM salesforce.account'), [{ isdeleted: true }]);
  });

  it('fills rows that began with an update, and a new column', async () => {
    const rig = await open();
    const ids = ['A', 'B'].map((Name) => rig.org.create('Account', { Name, Fax: '1' }));
    await rig.deploy({ source: { start: 'latest' } });
    await rig.red.shows('in', 'green');
    rig.org.update(ids[0], { Phone: '2' });
    await rig.red.received('written', 1);
    assert.deepEqual(foundIn((await rig.verify())[0]), { ...nothing, missing: 1, incomplete: 1, repaired: 2 });
    await rig.expectEqual();

    rig.org.addField('Account', { name: 'Vip__c', type: 'boolean' });
    rig.org.update(ids, { Vip__c: true }, { silent: true, keepModifiedDate: true });
    assert.deepEqual(foundIn((await rig.verify())[0]), { ...nothing, incomplete: 2, repaired: 2 });
    await rig.expectEqual();
  });

  it('goes through more rows than a page holds where the org has none', async () => {
    const [rig] = await loaded(1);
    await rig.query(`INSERT INTO salesforce.account (id)
      SELECT '001zz' || lpad(n::text, 10, '0') || 'AAA' FROM generate_series(1, 2600) n`);
    const [report] = await rig.verify();
    assert.deepEqual([report.extra, report.repaired, report.ids.extra.length], [2600, 2600, 100]);
    await rig.expectEqual();
  });

  it("adds only the records that the table's PushTopic reports on", async () => {
    const rig = await open();
    const { org } = rig;
    org.create('PushTopic', {
      Name: 'Oslo',
      Query: "SELECT Id, Name FROM Account WHERE BillingCity = 'Oslo'",
      ApiVersion: 68,
    });
    for (const BillingCity of ['Oslo', 'Paris']) org.create('Account', { Name: BillingCity, BillingCity });
    await rig.deploy({ source: { channel: '/topic/Oslo' } });
    await rig.red.received('written', 1);
    org.create('Account', { Name: 'Bulk', BillingCity: 'Oslo' }, { bulk: true });
    const [report] = await rig.verify();
    assert.deepEqual(foundIn(report), { ...nothing, missing: 1, repaired: 1 });
    assert.match(report.message, /Only ids were compared/);
    assert.deepEqual(await rig.query('SELECT name FROM salesforce.account ORDER BY id'), [
      { name: 'Oslo' },
      { name: 'Bulk' },
    ]);
  });

  it('keeps a row whose record the user may merely be unable to see', async () => {
    const rig = await open();
    const { org } = rig;
    org.permissions.PermissionsViewAllData = false;
    const [unseen, binned] = ['Unseen', 'Binned'].map((Name) => org.create('Account', { Name }));
    await rig.deploy({ source: { channel: '/topic/Accounts' } });
    await rig.red.received('written', 2);
    org.delete(unseen, silent);
    org.emptyRecycleBin();
    org.delete(binned, silent);
    const [report] = await rig.verify();
    assert.deepEqual([report.equal, report.ids.extra], [false, [binned]]);
    assert.match(report.error, /Give it "View All" on Account/);
    assert.deepEqual(await rig.query('SELECT id FROM salesforce.account'), [{ id: unseen }]);
  });

  it('repairs around a row that the database refuses, and goes on to the next table', async () => {
    const rig = await open();
    const { org } = rig;
    for (const object of ['Account', 'Opportunity']) org.create(object, { Name: 'First' });
    await rig.deploy({ source: { channel: '/data/Sales__chn' } });
    await rig.red.received('written', 2);
    await rig.query(`ALTER TABLE salesforce.account ADD CHECK (name <> 'Poison')`);
    const ids = ['A', 'Poison', 'B'].map((Name) => org.create('Account', { Name }, silent));
    const [accounts, opportunities] = await rig.verify({}, 2);
    assert.deepEqual([accounts.missing, accounts.repaired, opportunities.equal], [3, 2, true]);
    const [{ error }] = await rig.red.received('errors', 1);
    assert.match(error.message, new RegExp(`salesforce.account: ${ids[1]} could not be repaired.*check constraint`));
  });

  it('never writes a repair over a newer change', async () => {
    const [rig, ids] = await loaded(2);
    await rig.query('DELETE FROM salesforce.account');
    // The repair has read both records, and then waits for this lock, when the changes happen.
    const blocker = new Client(rig.url);
    await blocker.connect();
    cleanUp(() => blocker.end());
    await blocker.query('BEGIN');
    await blocker.query('INSERT INTO salesforce.account (id) VALUES ($1)', [ids[0]]);
    const verifying = rig.verify();
    const waiting = async () => (await rig.query('SELECT FROM pg_locks WHERE NOT granted')).length;
    await rig.red.until(async () => (await waiting()) === 1);
    rig.org.delete(ids[1]);
    await rig.red.until(async () => rig.written.length === 3 || (await waiting()) === 2);
    await blocker.query('ROLLBACK');
    await verifying;
    await rig.red.received('written', 3);
    await rig.expectEqual();
  });

  it('fails, and reports nothing as equal, when it cannot compare', async () => {
    const rig = await open();
    await rig.deploy();
    const errorOf = async (request) => {
      await rig.write({ action: 'verify', ...request });
      return rig.errors.at(-1).error.message;
    };
    assert.match(await errorOf(), /no table for this org yet/);
    await rig.write(change('create', 'Account', rig.org.create('Account', { Name: 'A' })));
    assert.match(await errorOf({ entity: 'Acount' }), /no table for Acount/);
    assert.match(await errorOf({ repair: 'perhaps' }), /msg.repair/);
    rig.sim.trigger('salesforceDown');
    assert.match(await errorOf(), /salesforce.account: /);
    assert.equal(rig.reports.at(-1).payload.equal, false);
    assert.equal((await rig.query('SELECT FROM salesforce.account')).length, 1);
  });
});
