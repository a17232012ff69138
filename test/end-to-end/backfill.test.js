const assert = require('node:assert/strict');
const { gate, heldAtGate, openGate, overBothTransports, useNodeRed } = require('../support/receiving.js');
const { expectEqualReplica, loadsEnded, replicaOf } = require('../support/replica.js');

const accounts = { channel: '/data/AccountChangeEvent', start: 'snapshot' };
const sales = { channel: '/data/Sales__chn', start: 'snapshot' };
const checkbox = { name: 'Active__c', type: 'boolean', defaultValue: true };
const often = { definitionMs: 30 };

function seed(rig, object, count) {
  rig.org.seed(object, count, (index) => ({ Name: `N${index}` }));
  return rig.org.records(object).map(({ Id }) => Id);
}

const noticed = (rig) =>
  rig
    .notices('snapshot')
    .filter(({ state }) => state === 'noticed')
    .map(({ entity, fields }) => [entity, ...fields]);
const rowsOf = (rig, entity) =>
  rig.events.filter(({ salesforce }) => salesforce.changeType === 'snapshot' && salesforce.entity === entity);

/** Waits until the source has begun two more checks, so that one of them is whole and has had its effect. */
async function afterCheck(rig) {
  const checks = () => rig.sim.calls('rest.describe').filter(({ url }) => url.includes('/Account/')).length;
  const before = checks();
  await rig.until(() => checks() >= before + 2);
  await loadsEnded(rig);
}

/** Answers as Salesforce does to a user without Read on the object. The result gives the right. */
function withoutRight(rig, object) {
  const refusal = (status, errorCode) => ({ status, body: [{ errorCode, message: 'Unknown.' }], times: Infinity });
  const when = ({ url }) => new RegExp(`(/|FROM%20)${object}\\b`).test(url);
  const faults = [
    rig.sim.fault('rest.describe', { ...refusal(404, 'NOT_FOUND'), when }),
    rig.sim.fault('rest.query', { ...refusal(400, 'INVALID_TYPE'), when }),
  ];
  return { describes: faults[0], give: () => faults.forEach((fault) => fault.clear()) };
}

describe('a source that began with a snapshot', () => {
  const start = useNodeRed();

  overBothTransports(start, (open) => {
    it('loads an object again as soon as an event has a new field', async () => {
      const rig = await open();
      const ids = seed(rig, 'Account', 5);
      await rig.subscribe(accounts);
      await expectEqualReplica(rig);
      rig.org.addField('Account', checkbox);
      rig.org.update(ids[0], { Active__c: false });
      await rig.notice('snapshot', /Finished the backfill/);
      await expectEqualReplica(rig);
      assert.deepEqual(noticed(rig), [['Account', 'Active__c']]);
      assert.equal(replicaOf(rig.events)[ids[1]].Active__c, true);
      await rig.logs(/\[warn\].*Account has a new field, Active__c/);
    });

    it('loads an object as soon as its first event comes, and no other object', async () => {
      const rig = await open();
      seed(rig, 'Account', 3);
      const ids = seed(rig, 'Store__c', 50);
      await rig.subscribe(sales);
      await rig.notice('snapshot', /Finished/);
      rig.org.addToChannel('Sales__chn', 'Store__c');
      rig.org.update(ids[7], { Name: 'Changed' });
      await rig.notice('snapshot', /Finished the backfill/);
      await expectEqualReplica(rig, ['Account', 'Store__c']);
      assert.deepEqual([noticed(rig), rowsOf(rig, 'Account').length], [[['Store__c']], 3]);
    });
  });

  it('notices a field and an object that no event shows, once each, and loads nothing for a removed field', async () => {
    const rig = await start('auto', {}, often);
    seed(rig, 'Account', 3);
    seed(rig, 'Store__c', 4);
    await rig.subscribe(sales);
    await afterCheck(rig);
    rig.org.removeField('Account', 'Fax');
    await afterCheck(rig);
    assert.equal(rig.events.length, 3);
    rig.org.addField('Account', checkbox);
    rig.org.addToChannel('Sales__chn', 'Store__c');
    await rig.received(10);
    await afterCheck(rig);
    assert.deepEqual(noticed(rig).sort(), [['Account', 'Active__c'], ['Store__c']]);
    assert.equal(rig.events.length, 10);
    await expectEqualReplica(rig, ['Account', 'Store__c']);
  });

  it('notices what was added while Node-RED was down, and finishes a backfill that a kill cuts short', async () => {
    const rig = await start('auto', { queryPageSize: 10 });
    const ids = seed(rig, 'Account', 60);
    seed(rig, 'Store__c', 4);
    const between = [gate(`msg.payload.Active__c && msg.payload.Id >= '${ids[25]}'`)];
    await rig.subscribe({ ...sales, maxInFlight: 5, between });
    await expectEqualReplica(rig);
    await rig.red.kill();
    rig.org.addField('Account', checkbox);
    rig.org.addToChannel('Sales__chn', 'Store__c');
    await rig.red.start();
    await rig.until(async () => (await heldAtGate(rig.red)) === 5);
    await rig.stored();
    await rig.red.kill();
    await rig.red.start();
    await rig.until(() => heldAtGate(rig.red));
    await openGate(rig.red);
    await expectEqualReplica(rig, ['Account', 'Store__c']);
    assert.deepEqual(noticed(rig), [['Account', 'Active__c'], ['Store__c']]);
  });

  it('backfills a field that is added in the middle of the snapshot', async () => {
    const rig = await start('auto', { queryPageSize: 10 }, often);
    seed(rig, 'Account', 30);
    rig.sim.fault('rest.query', { skip: 2, before: () => rig.org.addField('Account', checkbox) });
    await rig.subscribe(accounts);
    await rig.notice('snapshot', /Finished the backfill/);
    await expectEqualReplica(rig);
  });

  it('loads an object again that has left the channel and is back', async () => {
    const rig = await start('auto', {}, often);
    const ids = seed(rig, 'Store__c', 3);
    const member = rig.org.addToChannel('Sales__chn', 'Store__c');
    await rig.subscribe(sales);
    await rig.received(3);
    rig.org.delete(member);
    rig.org.update(ids[0], { Name: 'Unseen' });
    rig.org.delete(ids[1]);
    await afterCheck(rig);
    rig.org.addToChannel('Sales__chn', 'Store__c');
    await rig.notice('snapshot', /Finished the backfill/);
    await expectEqualReplica(rig, ['Account', 'Store__c']);
  });

  it("backfills a field that a PushTopic's query gains", async () => {
    const rig = await start('auto', {}, often);
    const id = rig.org.create('Account', { Name: 'A', Fax: '1' });
    await rig.subscribe({ channel: '/topic/Accounts', start: 'snapshot' });
    await rig.received(1);
    rig.org.update(rig.org.records('PushTopic')[0].Id, { Query: 'SELECT Id, Name, Fax FROM Account' });
    assert.deepEqual((await rig.received(2))[1].payload, { Id: id, Name: 'A', Fax: '1' });
  });

  it('is one after a rewind to a snapshot and any later rewind, and no other source is', async () => {
    const rig = await start('auto', {}, often);
    const [id] = seed(rig, 'Account', 2);
    await rig.subscribe({ ...accounts, start: 'latest' });
    rig.org.addField('Account', { name: 'First__c', type: 'string' });
    rig.org.update(id, { First__c: '1' });
    await rig.received(1);
    const checks = rig.sim.calls('rest.describe').filter(({ url }) => url.includes('ChangeEvent'));
    assert.deepEqual(checks, []);
    await rig.act('rewind', { to: 'snapshot' });
    await expectEqualReplica(rig);
    await rig.red.kill();
    rig.org.addField('Account', checkbox);
    // The check must not come before the rewind.
    const outage = rig.sim.fault('rest.describe', { status: 503, times: Infinity });
    await rig.red.start();
    await rig.subscribed();
    await rig.act('rewind', { to: 'latest' });
    outage.clear();
    await rig.notice('snapshot', /Finished the backfill/);
    await expectEqualReplica(rig);
    assert.deepEqual(noticed(rig), [['Account', 'Active__c']]);
  });

  it('takes a position that does not say what was loaded to be whole, and watches from then on', async () => {
    const rig = await start('auto', {}, often);
    seed(rig, 'Account', 2);
    await rig.subscribe({ ...accounts, start: 'latest' });
    await rig.subscribe(accounts);
    await afterCheck(rig);
    assert.deepEqual(rig.events, []);
    rig.org.addField('Account', checkbox);
    await rig.notice('snapshot', /Finished the backfill/);
    await expectEqualReplica(rig);
  });

  describe('and lacks a right', () => {
    it('names it once, goes on with other objects and with events, and loads the object when it is given', async () => {
      const rig = await start('auto');
      seed(rig, 'Account', 3);
      const [deal] = seed(rig, 'Opportunity', 2);
      const right = withoutRight(rig, 'Account');
      await rig.deploy(sales);
      const notice = await rig.notice('gap', /Account cannot be loaded.*"Read" and "View All" on Account/);
      assert.deepEqual([notice.reason, notice.entity], ['refused', 'Account']);
      await rig.received(2);
      rig.org.update(deal, { Name: 'Live' });
      assert.equal((await rig.received(3))[2].payload.Name, 'Live');
      await rig.red.shows('in', 'yellow', /Account not loaded/);
      const { hits } = right.describes;
      await rig.until(() => right.describes.hits > hits);
      assert.equal(rig.notices('gap').length, 1);
      assert.ok(!rig.notices('snapshot').some(({ state }) => state === 'finished'));

      await rig.stored();
      await rig.red.kill();
      await rig.red.start();
      await rig.until(() => rig.notices('gap').length === 2);
      right.give();
      await rig.notice('snapshot', /Finished the snapshot/);
      await rig.red.shows('in', 'green');
      await expectEqualReplica(rig, ['Account', 'Opportunity']);
      assert.deepEqual([rowsOf(rig, 'Account').length, rowsOf(rig, 'Opportunity').length], [3, 2]);
    });

    it('loads an object again whose right was taken away for a while', async () => {
      const rig = await start('auto', {}, often);
      const [deal] = seed(rig, 'Opportunity', 2);
      await rig.subscribe(sales);
      await rig.received(2);
      const right = withoutRight(rig, 'Opportunity');
      rig.org.update(deal, { Name: 'Withheld' }, { silent: true });
      await rig.notice('gap', /"View All" on Opportunity/);
      right.give();
      await rig.notice('snapshot', /Finished the backfill/);
      await expectEqualReplica(rig, ['Account', 'Opportunity']);
    });

    it('gives up an object that leaves the channel, and keeps one load for many overflows', async () => {
      const rig = await start('auto');
      const member = rig.org.addToChannel('Sales__chn', 'Store__c');
      withoutRight(rig, 'Store__c');
      await rig.deploy(sales);
      await rig.red.shows('in', 'yellow', /Store__c not loaded/);
      for (let round = 0; round < 3; round++) {
        rig.org.overflow('Store__c');
        await expectEqualReplica(rig);
      }
      const { loads } = (await rig.stored()).checkpoint;
      assert.deepEqual(loads.map(({ reason }) => reason).sort(), ['overflow', 'snapshot']);
      rig.org.delete(member);
      await rig.red.shows('in', 'green');
    });

    it("names the right to list a channel's objects", async () => {
      const rig = await start('auto');
      seed(rig, 'Account', 3);
      const body = [{ errorCode: 'INVALID_TYPE', message: 'Not supported.' }];
      const refusal = rig.sim.fault('rest.tooling', { status: 400, body, times: Infinity });
      await rig.deploy(sales);
      await rig.notice('gap', /Sales__chn cannot be loaded.*"View Setup and Configuration"/);
      refusal.clear();
      await rig.notice('snapshot', /Finished the snapshot/);
      await rig.red.shows('in', 'green');
      await expectEqualReplica(rig);
    });

    it('loads the records that it sees, says so, and loads the rest when it sees all', async () => {
      const rig = await start('auto', {}, often);
      rig.org.define('ContentVersion', [{ name: 'OwnerId', type: 'reference' }], { keyPrefix: '068' });
      const ids = [{}, { OwnerId: '005xx0000000002AAA' }].map((fields) => rig.org.create('ContentVersion', fields));
      await rig.subscribe({ channel: '/data/ContentVersion', start: 'snapshot' });
      await rig.notice('snapshot', /Finished the snapshot/);
      await rig.logs(/Give it "Query All Files"/);
      assert.deepEqual(Object.keys(replicaOf(await rig.received(1))), [ids[0]]);
      rig.org.permissions.PermissionsQueryAllFiles = true;
      assert.deepEqual(Object.keys(replicaOf(await rig.received(3))), ids);
    });
  });
});
