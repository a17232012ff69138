const assert = require('node:assert/strict');
const { healthOf } = require('../support/health.js');
const { useTables } = require('../support/tables.js');

const counts = async (rig) => (await healthOf(rig.red, 'in'))?.counts ?? {};
const namesIn = async (rig) =>
  (await rig.query('SELECT name FROM salesforce.account ORDER BY id')).map(({ name }) => name);

describe('salesforce-table behind a source, with no Catch node', () => {
  const open = useTables({ timings: { parkedFirstMs: 1000, parkedAgainMs: 1000 } });

  async function loaded(source = {}) {
    const rig = await open();
    const ids = ['A', 'B', 'C'].map((Name) => rig.org.create('Account', { Name }));
    await rig.deploy({ source, catches: false });
    await rig.red.received('written', 3);
    // Without a replay id to go on from, a restart would bring the creates too.
    rig.org.update(ids[0], { Website: 'a.example' });
    await rig.red.received('written', 4);
    return { rig, ids };
  }

  it('waits through an outage and a kill, with more events than the window holds, and parks none', async () => {
    const { rig, ids } = await loaded({ maxInFlight: 5 });
    await rig.postgres.stop();
    for (let round = 0; round < 10; round++) for (const id of ids) rig.org.update(id, { Phone: String(round) });
    await rig.red.shows('table', 'red');
    await rig.red.until(async () => (await counts(rig)).waiting === 25);
    await rig.red.kill();
    rig.red.statuses('table').length = 0;
    await rig.red.start();
    await rig.red.shows('table', 'red');
    assert.deepEqual([(await counts(rig)).parked, rig.written.length], [0, 4]);

    await rig.postgres.start();
    await rig.red.received('written', 34);
    await rig.expectEqual();
    for (const id of ids) {
      const phones = rig.written.slice(4).flatMap(({ payload }) => (payload.Id === id ? payload.Phone : []));
      assert.deepEqual(phones, [...'0123456789']);
    }
    await rig.red.shows('table', 'green');
    await rig.red.shows('in', 'green');
  });

  for (const kind of ['change', 'row of a resync']) {
    it(`parks a ${kind} that the database refuses alone, and ends with its record's newest state`, async () => {
      const { rig, ids } = await loaded();
      const [first, refused, last] = ids;
      await rig.query(`ALTER TABLE salesforce.account ADD CONSTRAINT no_poison CHECK (name <> 'Poison')`);
      rig.org.update(first, { Name: 'Before' });
      rig.org.update(refused, { Name: 'Poison', Fax: '1' }, { silent: kind !== 'change' });
      rig.org.update(last, { Name: 'After' });
      if (kind !== 'change') await rig.red.inject('in', { action: 'resync' });
      // Only the success of others tells a bad row from an outage.
      let others = 0;
      await rig.red.until(async () => {
        rig.org.update(first, { Phone: String(others++) });
        return (await counts(rig)).parked === 1;
      });
      await rig.red.shows('in', 'yellow', /1 parked.*no_poison/);

      rig.org.update(refused, { Fax: '2' });
      rig.org.update(last, { Name: 'Later' });
      await rig.red.until(async () => (await namesIn(rig))[2] === 'Later');
      assert.deepEqual(await namesIn(rig), ['Before', 'B', 'Later']);
      assert.deepEqual(await rig.query('SELECT fax FROM salesforce.account WHERE id = $1', [refused]), [{ fax: null }]);

      await healthOf(rig.red, 'in');
      await rig.red.kill();
      await rig.query('ALTER TABLE salesforce.account DROP CONSTRAINT no_poison');
      await rig.red.start();
      await rig.expectEqual();
      await rig.red.until(async () => Math.max(...Object.values(await counts(rig))) === 0);
      await rig.expectEqual();
    });
  }
});
