const assert = require('node:assert/strict');
const { range, useNodeRed } = require('../support/receiving.js');
const { expectEqualReplica } = require('../support/replica.js');

const accounts = { channel: '/data/AccountChangeEvent' };
const snapshot = { ...accounts, start: 'snapshot' };
const refusal = (errorCode) => ({ status: 400, body: [{ errorCode, message: 'Ask for less.' }] });

function queryOf({ url }) {
  const soql = decodeURIComponent(url.replace(/.*?q=/, ''));
  return { soql, fields: /SELECT (\S+)/.exec(soql)[1].split(','), rows: Number(/LIMIT (\d+)/.exec(soql)?.[1] ?? 0) };
}

/** Fails every query for which `isTooMuch` holds. */
function refuse(rig, fault, isTooMuch) {
  return rig.sim.fault('rest.query', { ...fault, times: Infinity, when: (call) => isTooMuch(queryOf(call)) });
}

describe('a replica whose queries are too much for Salesforce', () => {
  const start = useNodeRed();

  async function seeded(count, timings) {
    const rig = await start('auto', {}, timings);
    rig.org.seed('Account', count, (index) => ({ Name: `A${index}`, Phone: `${index}`, Fax: `${-index}` }));
    return rig;
  }

  for (const code of ['QUERY_TIMEOUT', 'OPERATION_TOO_LARGE']) {
    it(`asks for fewer rows after ${code}, and seldom tries more again`, async () => {
      const rig = await seeded(3200);
      const refused = refuse(rig, refusal(code), ({ rows }) => rows > 40);
      await rig.subscribe(snapshot);
      await expectEqualReplica(rig);
      assert.ok(refused.hits <= 5, `${refused.hits} refusals`);
    });
  }

  it('asks for fewer rows when no answer comes', async () => {
    const rig = await seeded(10, { requestMs: 2000 });
    const silent = refuse(rig, { silence: true }, ({ rows }) => rows > 250);
    await rig.subscribe(snapshot);
    await expectEqualReplica(rig);
    assert.equal(silent.hits, 1);
  });

  it('asks for more again after a bad moment', async () => {
    const rig = await seeded(5100);
    rig.sim.fault('rest.query', refusal('QUERY_TIMEOUT'));
    await rig.subscribe(snapshot);
    await expectEqualReplica(rig);
    const limits = rig.sim.calls('rest.query').map((call) => queryOf(call).rows);
    assert.deepEqual(limits.slice(0, 2), [2000, 250]);
    assert.ok(limits.slice(2).includes(2000), limits.join());
  });

  for (const code of ['QUERY_TOO_COMPLICATED', 'QUERY_TIMEOUT']) {
    it(`asks for fewer fields after ${code}, in a snapshot, a fetch and a resync`, async () => {
      const rig = await seeded(40, { definitionMs: 1 });
      const refused = refuse(rig, refusal(code), ({ fields }) => fields.length > 12);
      await rig.subscribe(snapshot);
      await expectEqualReplica(rig);
      const [first, second] = rig.org.records('Account').map(({ Id }) => Id);
      const hits = refused.hits;
      rig.sim.clock.advance(5000);
      rig.org.update(first, { Fax: null }, { gap: true });
      await expectEqualReplica(rig);
      assert.ok(hits > 0 && refused.hits <= hits + 1, `${hits}, then ${refused.hits} refusals`);
      rig.org.delete(second, { silent: true });
      await rig.act('resync');
      await rig.notice('snapshot', /Finished the resync/);
      await expectEqualReplica(rig);
    });
  }

  it('searches range by range when a search of the whole object times out', async () => {
    const rig = await seeded(4500);
    const ids = rig.org.records('Account').map(({ Id }) => Id);
    rig.passHours(1);
    await rig.subscribe(accounts);
    const since = new Date(rig.sim.clock.now()).toISOString();
    rig.org.update([ids[1999], ids[4499]], { Phone: 'changed' }, { silent: true });
    rig.org.delete(ids[4000], { silent: true });
    // The last range is open at its end, and short.
    const isBounded = (soql) => soql.includes('Id <=') || soql.includes(`Id > '${ids[3999]}'`);
    refuse(rig, refusal('QUERY_TIMEOUT'), ({ soql }) => soql.includes('SystemModstamp >=') && !isBounded(soql));
    await rig.act('resync', { since });
    await rig.received(3);
    assert.deepEqual(
      rig.events.map(({ salesforce }) => [salesforce.changeType, salesforce.recordId]),
      [
        ['snapshot', ids[1999]],
        ['delete', ids[4000]],
        ['snapshot', ids[4499]],
      ],
    );
  });

  it('names a field that cannot be read even alone, and goes on once it can', async () => {
    const rig = await seeded(5);
    const refused = refuse(rig, refusal('QUERY_TOO_COMPLICATED'), ({ fields }) => fields.includes('Fax'));
    await rig.deploy(snapshot);
    await rig.notice('gap', /QUERY_TOO_COMPLICATED.*as small as it can be: Id,Fax of Account/);
    assert.deepEqual(rig.events, []);
    refused.clear();
    await rig.received(5);
    await expectEqualReplica(rig);
  });

  it('reads each row once, whichever queries are refused', async () => {
    const rig = await seeded(700);
    const codes = ['QUERY_TOO_COMPLICATED', 'QUERY_TIMEOUT'];
    for (const index of range(0, 6)) rig.sim.fault('rest.query', { ...refusal(codes[index % 2]), skip: index % 3 });
    await rig.subscribe(snapshot);
    await rig.notice('snapshot', /Finished/);
    await expectEqualReplica(rig);
    assert.equal(rig.events.length, 701);
  });
});
