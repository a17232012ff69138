const assert = require('node:assert/strict');
const { version } = require('../../package.json');
const { overBothTransports, useNodeRed } = require('../support/receiving.js');

const text = (name) => ({ name, type: 'string' });
const checkbox = (list, name) => ({ name: list + name, type: 'boolean', list });
const pick = (fields, pattern) => Object.fromEntries(Object.entries(fields).filter(([name]) => pattern.test(name)));

describe('receiving objects and events that differ from the usual', () => {
  const start = useNodeRed();

  overBothTransports(start, (open) => {
    it('gives each record of a merged event an id that a replay repeats', async () => {
      const rig = await open();
      const ids = [1, 2, 3].map(() => rig.org.create('Account', { Name: 'Acme' }, { silent: true }));
      await rig.subscribe({ channel: '/data/Account' });
      rig.org.update(ids, { Phone: '1' });
      await rig.received(3);
      await rig.act('rewind', { to: 'earliest' });
      await rig.received(6);
      const eventIds = rig.events.map(({ salesforce }) => salesforce.eventId);
      assert.equal(new Set(eventIds).size, 3);
      assert.deepEqual(eventIds.slice(3), eventIds.slice(0, 3));
    });

    it('marks a gap event, and no other', async () => {
      const rig = await open();
      await rig.subscribe({ channel: '/data/Account' });
      rig.org.update(rig.org.create('Account', { Name: 'Acme' }), { Phone: '1' }, { gap: true });
      await rig.received(2);
      assert.deepEqual(
        rig.events.map(({ salesforce }) => salesforce.gap),
        [undefined, true],
      );
      assert.equal(rig.events[1].payload.Phone, '1');
    });

    it("gives a user's checkboxes as a query does", async () => {
      const rig = await open();
      const permissions = ['MarketingUser', 'SFContentUser'].map((name) => checkbox('UserPermissions', name));
      rig.org.catalogue.define('User', 'object', [
        text('Username'),
        checkbox('EmailPreferences', 'AutoBcc'),
        ...permissions,
      ]);
      rig.org.addToChannel('ChangeEvents', 'User');
      await rig.subscribe({ channel: '/data/User' });
      const id = rig.org.create('User', { EmailPreferencesAutoBcc: true, UserPermissionsSFContentUser: true });
      await rig.received(1);
      rig.org.update(id, { UserPermissionsMarketingUser: true, UserPermissionsSFContentUser: false });
      await rig.received(2);
      assert.deepEqual(
        rig.events.map(({ payload }) => pick(payload, /Permissions|Preferences/)),
        [
          { EmailPreferencesAutoBcc: true, UserPermissionsMarketingUser: false, UserPermissionsSFContentUser: true },
          { EmailPreferencesAutoBcc: true, UserPermissionsMarketingUser: true, UserPermissionsSFContentUser: false },
        ],
      );
    });

    it('gives the parts of EventLocation their own names', async () => {
      const rig = await open();
      rig.org.define('PersonLifeEvent', [{ name: 'EventLocation', type: 'address' }]);
      const id = rig.org.create('PersonLifeEvent', { EventLocationCity: 'Oslo' });
      await rig.subscribe({ channel: '/data/PersonLifeEvent' });
      for (const [index, EventLocationCity] of ['Paris', null].entries()) {
        rig.org.update(id, { EventLocationCity });
        await rig.received(index + 1);
        assert.deepEqual(pick(rig.events[index].payload, /City/), { EventLocationCity });
      }
    });

    it('receives a platform event whose name ends like a change event', async () => {
      const rig = await open();
      rig.org.catalogue.define('CdsChangeEvent', 'event', [text('Note')]);
      await rig.subscribe({ channel: '/event/CdsChangeEvent' });
      rig.org.publish('/event/CdsChangeEvent', { Note: 'Hello' });
      await rig.received(1);
      assert.deepEqual([rig.events[0].salesforce.kind, rig.events[0].payload.Note], ['platformEvent', 'Hello']);
    });
  });

  it('gives Opportunity.Fiscal on a PushTopic as a query does', async () => {
    const rig = await start('cometd');
    rig.org.addField('Opportunity', text('Fiscal'));
    rig.org.create('PushTopic', { Name: 'Deals', Query: 'SELECT Id, Fiscal FROM Opportunity', ApiVersion: 68 });
    await rig.subscribe({ channel: '/topic/Deals' });
    const Id = rig.org.create('Opportunity', { Name: 'Deal', Fiscal: '2027 2' });
    await rig.received(1);
    assert.deepEqual(rig.events[0].payload, { Id, Fiscal: '2027 2' });
  });

  it('has archived tasks in a snapshot, and no deleted ones', async () => {
    const rig = await start('pubsub');
    rig.org.define('Task', [text('Subject'), { name: 'IsArchived', type: 'boolean' }], { keyPrefix: '00T' });
    rig.org.delete(rig.org.create('Task', { Subject: 'Deleted' }));
    rig.org.create('Task', { Subject: 'Archived', IsArchived: true });
    rig.org.create('Task', { Subject: 'Due' });
    await rig.subscribe({ channel: '/data/Task', start: 'snapshot' });
    await rig.until(() => rig.events.some(({ payload }) => payload.Subject === 'Due'));
    assert.deepEqual(
      rig.events.map(({ payload }) => payload.Subject),
      ['Archived', 'Due'],
    );
  });

  it('keeps every digit of an amount, in a snapshot and over CometD', async () => {
    const rig = await start('cometd');
    const id = rig.org.create('Account', { Name: 'Acme', AnnualRevenue: '999999999999999999' });
    await rig.subscribe({ channel: '/data/Account', start: 'snapshot' });
    await rig.received(1);
    rig.org.update(id, { AnnualRevenue: '1234567890123456.78' });
    await rig.until(() => rig.events.at(-1).salesforce.changeType === 'update');
    const amounts = [rig.events[0], rig.events.at(-1)].map(({ payload }) => payload.AnnualRevenue);
    assert.deepEqual(amounts, ['999999999999999999', '1234567890123456.78']);
  });

  it('moves to CometD for an event that Pub/Sub does not carry, and names itself in each call', async () => {
    const rig = await start('auto');
    rig.org.standardVolume.add('/event/Order__e');
    await rig.subscribe();
    await rig.expectOrders();
    assert.match((await rig.notice('transport')).message, /Pub\/Sub refused \/event\/Order__e/);
    for (const kind of ['oauth.token', 'pubsub.getTopic', 'cometd.handshake']) {
      assert.equal(rig.sim.calls(kind)[0].headers['user-agent'].split(' ')[0], `node-red-salesforce-boomi/${version}`);
    }
  });

  it('keeps to Pub/Sub for an event that neither transport knows yet', async () => {
    const rig = await start('auto');
    await rig.deploy({ channel: '/event/Later__e' });
    await rig.until(() => rig.sim.calls('cometd.subscribe').length > 0 && rig.red.status('in').fill === 'red');
    rig.org.define('Later__e', []);
    await rig.subscribed();
    assert.deepEqual([rig.sim.counters.openStreams, rig.sim.calls('cometd.subscribe').length], [1, 1]);
  });

  it('keeps its subscription while GetTopic is throttled', async () => {
    const rig = await start('pubsub');
    const grpc = { code: 8, errorCode: 'service.protection.triggered' };
    rig.sim.fault('pubsub.getTopic', { times: 3, grpc });
    await rig.subscribe();
    await rig.expectOrders();
    assert.equal(rig.sim.calls('pubsub.subscribe').length, 1);
  });
});
