const assert = require('node:assert/strict');
const { gate, heldAtGate, openGate, useNodeRed } = require('../support/receiving.js');
const { expectEqualReplica, loadsEnded, replicaOf } = require('../support/replica.js');

const accounts = { channel: '/data/AccountChangeEvent' };
const changes = (messages) => messages.map(({ salesforce }) => `${salesforce.changeType} ${salesforce.recordId}`);

function seed(rig, count, object = 'Account') {
  rig.org.seed(object, count, (index) => ({ Name: `N${index}` }));
  return rig.org.records(object).map(({ Id }) => Id);
}

describe('a resync', () => {
  const start = useNodeRed();

  it('takes an entity, alone or with a time or ids, and refuses what it does not know', async () => {
    const rig = await start('auto');
    const [account] = seed(rig, 1);
    const deals = seed(rig, 2, 'Opportunity');
    rig.passHours(1);
    await rig.subscribe({ channel: '/data/Sales__chn' });
    rig.org.update(deals[1], { Name: 'Changed' }, { silent: true });
    const resync = async (request) => {
      const finished = () => rig.notices('snapshot').filter(({ state }) => state === 'finished').length;
      const [from, before] = [rig.events.length, finished()];
      await rig.act('resync', request);
      await rig.until(() => finished() > before);
      await rig.idle();
      return rig.events.slice(from).map(({ payload }) => payload.Id);
    };
    const refused = [
      [{ entity: 'Contact' }, /msg.entity is "Contact", but \/data\/Sales__chn has Account, Opportunity/],
      [{ entity: 'Opportunity', ids: account }, /not the id of a record of Opportunity/],
      [{ object: 'Account' }, /takes msg.entity, msg.ids and msg.since, and does not know msg.object/],
    ];
    for (const [index, [request, pattern]] of refused.entries()) {
      await rig.act('resync', request);
      assert.match((await rig.red.received('errors', index + 1))[index].error.message, pattern);
    }
    assert.deepEqual(await resync({ entity: ' opportunity', payload: Date.now(), topic: '' }), deals);
    assert.deepEqual(await resync({ entity: 'Opportunity', since: rig.sim.clock.now() }), [deals[1]]);
    assert.deepEqual(await resync({ entity: 'Account,Opportunity', ids: deals[0] }), [deals[0]]);
    assert.equal(rig.events.length, 4);
  });

  for (const cause of ['request', 'wildcard']) {
    it(`lets live changes go first while its query takes long, after a ${cause}`, async () => {
      const rig = await start('auto');
      const ids = seed(rig, 3);
      await rig.subscribe(accounts);
      const before = () => {
        rig.org.update(ids[2], { Phone: 'live' });
        return rig.received(1);
      };
      rig.sim.fault('rest.query', { before });
      if (cause === 'request') await rig.act('resync');
      else rig.org.wildcard('Account');
      assert.deepEqual(changes(await rig.received(4)), [`update ${ids[2]}`, ...ids.map((id) => `snapshot ${id}`)]);
    });
  }

  it('lets a live change into the middle of a page, and the older row does not undo it, even after a kill', async () => {
    const rig = await start('auto');
    const ids = seed(rig, 1000);
    const between = [gate(`msg.payload.Id >= '${ids[20]}'`)];
    await rig.subscribe({ ...accounts, maxInFlight: 10, between });
    await rig.act('resync');
    await rig.until(async () => (await heldAtGate(rig.red)) === 10);
    rig.org.update([ids[25], ids[900]], { Name: 'Live' });
    rig.org.delete(ids[901]);
    await rig.until(async () => (await rig.health()).counts.waiting === 3);
    await openGate(rig.red);
    await rig.notice('snapshot', /Finished/);
    await expectEqualReplica(rig);
    const place = changes(rig.events).indexOf(`update ${ids[900]}`);
    assert.ok(place < 120, `the change was message ${place}`);

    await rig.red.kill();
    await rig.red.start();
    await rig.subscribed();
    await rig.act('resync');
    await rig.until(async () => (await heldAtGate(rig.red)) === 10);
    rig.org.update([ids[5], ids[25], ids[900]], { Name: 'Later' });
    await rig.until(async () => (await rig.health()).counts.waiting === 3);
    await rig.red.kill();
    await rig.red.start();
    await rig.until(() => heldAtGate(rig.red));
    await openGate(rig.red);
    await expectEqualReplica(rig);
  });

  it('undoes no change that its query does not show yet', async () => {
    const rig = await start('auto');
    const [edited, removed, untouched] = seed(rig, 3);
    await rig.subscribe(accounts);
    const changeUnseen = async () => {
      rig.sim.behaviour.queryLagMs = 60_000;
      rig.org.update(edited, { Name: 'New', Phone: '1' });
      rig.org.update(edited, { Phone: null });
      rig.org.delete(removed);
      await rig.received(3);
    };
    rig.sim.fault('rest.query', { before: changeUnseen });
    await rig.act('resync');
    await rig.notice('snapshot', /Finished/);
    await rig.idle();
    assert.deepEqual(changes(rig.events.slice(3)), [`snapshot ${edited}`, `snapshot ${untouched}`]);
    const { Name, Phone } = replicaOf(rig.events)[edited];
    assert.deepEqual([Name, Phone], ['New', null]);
  });

  it('holds up no change while its queries fail, shows that, and goes on afterwards', async () => {
    const rig = await start('auto', {}, { retryQuotaMs: 1500 });
    const ids = seed(rig, 3);
    await rig.subscribe(accounts);
    const body = [{ errorCode: 'REQUEST_LIMIT_EXCEEDED', message: 'TotalRequests Limit exceeded.' }];
    const outage = rig.sim.fault('rest.query', { status: 403, body, times: Infinity });
    await rig.act('resync');
    await rig.red.shows('in', 'red', /allocation of API requests/);
    rig.org.update(ids[0], { Phone: 'live' });
    await rig.received(1);
    await rig.until(() => outage.hits > 1);
    outage.clear();
    await loadsEnded(rig);
    await rig.red.shows('in', 'green');
    await expectEqualReplica(rig);
    assert.equal(rig.red.messages('errors').length, 1);
  });

  it('repairs each of several undecodable events, whatever comes between them', async () => {
    const rig = await start('auto');
    const [id] = seed(rig, 1);
    await rig.subscribe(accounts);
    await rig.act('pause');
    for (const round of [1, 2]) {
      rig.org.update(id, { Phone: `decoded ${round}` });
      rig.org.update(id, { Phone: `garbled ${round}` }, { silent: true });
      rig.org.publishRaw(accounts.channel, { bytes: Buffer.from([0xff]), data: { payload: 7 } });
    }
    await rig.until(async () => (await rig.health()).counts.waiting === 4);
    await rig.act('resume');
    await expectEqualReplica(rig);
  });
});
