const assert = require('node:assert/strict');
const { overBothTransports, useNodeRed } = require('../support/receiving.js');

const accounts = { channel: '/data/AccountChangeEvent' };
const files = { channel: '/data/ContentVersion' };
const notes = { name: 'Notes__c', type: 'longtext' };
const changes = (messages) => messages.map(({ salesforce }) => `${salesforce.changeType} ${salesforce.recordId}`);
const warnings = (rig, pattern) =>
  rig.red.log
    .slice(rig.logStart)
    .split('\n')
    .filter((line) => line.includes('[warn]') && pattern.test(line));

/** Gives the ids of a file of the user's own and of another user's. */
function defineFiles(rig) {
  const fields = [{ name: 'Title', type: 'string' }, { name: 'OwnerId', type: 'reference' }, notes];
  rig.org.define('ContentVersion', fields, { keyPrefix: '068' });
  return [{}, { OwnerId: '005xx0000000002AAA' }].map((owner) => rig.org.create('ContentVersion', owner));
}

describe('fetching records for events', () => {
  const start = useNodeRed();

  overBothTransports(start, (open) => {
    it("keeps each event's own values with fullRecord, though the record has moved on", async () => {
      const rig = await open();
      const id = rig.org.create('Account', { Name: 'Acme', Fax: '1' });
      await rig.subscribe({ ...accounts, fullRecord: true });
      rig.org.update(id, { Phone: 'first', Fax: null });
      rig.org.update(id, { Phone: 'second', Fax: '2' });
      assert.deepEqual(
        (await rig.received(2)).map(({ payload: { Name, Phone, Fax } }) => [Name, Phone, Fax]),
        [
          ['Acme', 'first', null],
          ['Acme', 'second', '2'],
        ],
      );
    });

    for (const fullRecord of [false, true]) {
      it(`has the value of a field that is a moment old, with fullRecord ${fullRecord}`, async () => {
        const rig = await open();
        const id = rig.org.create('Account', { Name: 'Acme' });
        await rig.subscribe({ ...accounts, fullRecord });
        rig.org.update(id, { Phone: '1' }, { gap: true });
        await rig.received(1);
        for (const [index, options] of [{ diff: true }, { gap: true }, { diff: true }].entries()) {
          const name = `Notes${index}__c`;
          rig.org.addField('Account', { ...notes, name });
          rig.org.update(id, { [name]: 'New text' }, options);
          assert.equal((await rig.received(index + 2))[index + 1].payload[name], 'New text');
        }
      });
    }

    it('makes no delete of a record that the user cannot see, and warns once', async () => {
      const rig = await open();
      const [own, other] = defineFiles(rig);
      await rig.subscribe(files);
      rig.org.update(other, { Title: 'Gap' }, { gap: true });
      rig.org.update(other, { Title: 'Diff', Notes__c: 'Text' }, { diff: true });
      await rig.received(2);
      assert.equal(rig.events[1].payload.Title, 'Diff');
      await rig.act('resync', { ids: [other, own] });
      await rig.notice('snapshot', /Finished/);
      rig.org.delete(other);
      assert.deepEqual(changes(await rig.received(4)), [
        `update ${other}`,
        `update ${other}`,
        `snapshot ${own}`,
        `delete ${other}`,
      ]);
      assert.equal(warnings(rig, /cannot query every ContentVersion record.*"Query All Files"/).length, 1);
    });
  });

  it('asks for no definition for a diff of a field that it knows', async () => {
    const rig = await start('auto');
    const id = rig.org.create('Account', { Name: 'Acme' });
    await rig.subscribe(accounts);
    const describesAfter = async (count) => {
      rig.org.update(id, { Description: `Text ${count}` }, { diff: true });
      await rig.received(count);
      return rig.sim.calls('rest.describe').filter(({ url }) => url.includes('ChangeEvent')).length;
    };
    assert.deepEqual([await describesAfter(1), await describesAfter(2)], [1, 1]);
  });

  it('warns of a diff whose field is gone before it is read', async () => {
    const rig = await start('auto');
    rig.org.addField('Account', notes);
    const id = rig.org.create('Account', { Name: 'Acme' });
    await rig.subscribe(accounts);
    rig.sim.fault('rest.query', { before: () => rig.org.removeField('Account', notes.name) });
    rig.org.update(id, { Notes__c: 'Text' }, { diff: true });
    await rig.received(1);
    await rig.logs(/Account.Notes__c has changed, but its value is missing/);
  });

  it("makes no delete of a PushTopic's record that sharing may hide, and warns once", async () => {
    const rig = await start('auto');
    rig.org.permissions.PermissionsViewAllData = false;
    const id = rig.org.create('Account', { Name: 'Seen' });
    await rig.subscribe({ channel: '/topic/Accounts' });
    for (const count of [1, 2]) {
      await rig.act('resync', { ids: ['001xx0000000099AAA', id] });
      await rig.received(count);
    }
    assert.deepEqual(changes(rig.events), [`snapshot ${id}`, `snapshot ${id}`]);
    await rig.logs(/"View All" on Account/);
    assert.equal(warnings(rig, /"View All" on Account/).length, 1);
  });

  it("warns at its start, and not again after a fault, of person accounts and other users' files", async () => {
    const rig = await start('auto');
    defineFiles(rig);
    rig.org.addField('Account', { name: 'IsPersonAccount', type: 'boolean' });
    const members = rig.org.records('PlatformEventChannelMember');
    rig.org.delete(members.find(({ SelectedEntity }) => SelectedEntity === 'ContactChangeEvent').Id);
    const spots = /person accounts.*Contact|"Query All Files"/;
    await rig.subscribe({ channel: '/data/ChangeEvents' });
    await rig.until(() => warnings(rig, spots).length === 2);
    rig.sim.fault('rest.query', { status: 503 });
    rig.org.create('Account', { Name: 'Acme' }, { gap: true });
    await rig.received(1);
    assert.equal(rig.red.messages('errors').length, 1);
    assert.deepEqual([warnings(rig, /person accounts/).length, warnings(rig, /Query All Files/).length], [1, 1]);
  });

  it('warns of nothing where Contact is captured and the user sees all files', async () => {
    const rig = await start('auto');
    defineFiles(rig);
    rig.org.addField('Account', { name: 'IsPersonAccount', type: 'boolean' });
    rig.org.permissions.PermissionsQueryAllFiles = true;
    await rig.subscribe({ channel: '/data/ChangeEvents' });
    await rig.until(() => rig.sim.calls('rest.query').some(({ url }) => url.includes('QueryAllFiles')));
    rig.org.create('Account', { Name: 'Acme' }, { gap: true });
    await rig.received(1);
    assert.deepEqual(warnings(rig, /person accounts|Query All Files/), []);
  });
});
