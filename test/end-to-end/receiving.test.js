const assert = require('node:assert/strict');
const { setTimeout: sleep } = require('node:timers/promises');
const { queryStore } = require('../support/health.js');
const { gate, openGate, overBothTransports, range, useNodeRed } = require('../support/receiving.js');

const text = 'Zoë 北京 🚚';
const pick = (object, ...names) => Object.fromEntries(names.map((name) => [name, object[name]]));

describe('salesforce-in', () => {
  const start = useNodeRed();

  overBothTransports(start, (open) => {
    it('gives a platform event in the documented shape', async () => {
      const rig = await open();
      await rig.subscribe();
      const fields = { Order_Number__c: 'A-1', Note__c: text, Due__c: '2027-03-04', Amount__c: 12.5 };
      rig.org.publish('/event/Order__e', fields);
      const [{ topic, payload, salesforce }] = await rig.received(1);
      const [{ replayId, eventId }] = rig.org.events('/event/Order__e');
      assert.equal(topic, '/event/Order__e');
      assert.deepEqual(pick(payload, ...Object.keys(fields)), fields);
      assert.deepEqual(pick(salesforce, 'kind', 'replayId', 'eventId', 'entity'), {
        kind: 'platformEvent',
        replayId: String(replayId),
        eventId,
        entity: 'Order__e',
      });
    });

    it('gives one message per record and change, with flat fields and null only for what was cleared', async () => {
      const rig = await open();
      await rig.subscribe({ channel: '/data/ChangeEvents' });
      const ids = ['A', 'B'].map((Name) => rig.org.create('Account', { Name, Fax: '1' }));
      const store = rig.org.create('Store__c', { Name: text });
      rig.org.update(ids, { BillingCity: 'Paris', Fax: null }, { keepModifiedDate: true });
      rig.org.update(store, { Site__Latitude__s: 59.9 }, { keepModifiedDate: true });
      rig.org.delete(ids[0]);
      const messages = (await rig.received(7)).slice(3);
      const seen = messages.map(({ payload, salesforce }) => [salesforce.changeType, salesforce.entity, payload]);
      const ofRecord = (id) => seen.filter(([, , { Id }]) => Id === id);
      assert.deepEqual(ofRecord(ids[0]), [
        ['update', 'Account', { Id: ids[0], BillingCity: 'Paris', Fax: null }],
        ['delete', 'Account', { Id: ids[0] }],
      ]);
      assert.deepEqual(ofRecord(ids[1]), [['update', 'Account', { Id: ids[1], BillingCity: 'Paris', Fax: null }]]);
      assert.deepEqual(ofRecord(store), [['update', 'Store__c', { Id: store, Site__Latitude__s: 59.9 }]]);
      assert.equal(rig.sim.count('rest.query'), 0);
    });

    it('takes several kinds of event from a custom channel', async () => {
      const rig = await open();
      await rig.subscribe({ channel: '/event/Orders__chn' });
      rig.order();
      rig.org.publish('/event/Low_Ink__e', { Model__c: 'X1' });
      const entities = (await rig.received(2)).map(({ salesforce }) => salesforce.entity);
      assert.deepEqual(entities, ['Order__e', 'Low_Ink__e']);
    });

    it("keeps one record's updates in order through a sink of random latency", async () => {
      const rig = await open();
      const func =
        'await new Promise((resolve) => setTimeout(resolve, (msg.payload.NumberOfEmployees * 7) % 5)); return msg;';
      const slow = { id: 'slow', type: 'function', outputs: 1, func, wires: [['events']] };
      await rig.subscribe({ channel: '/data/Account', between: [slow] });
      const id = rig.org.create('Account', { Name: 'A', NumberOfEmployees: 0 });
      for (const NumberOfEmployees of range(1, 30)) rig.org.update(id, { NumberOfEmployees });
      const counts = (await rig.received(30)).map(({ payload }) => payload.NumberOfEmployees);
      assert.deepEqual(counts, range(0, 30));
    });

    const starts = [
      ['latest', () => ({}), []],
      ['earliest', () => ({ start: 'earliest' }), [0, 1, 2]],
      ['-2', () => ({ start: 'replayId', replayId: -2 }), [0, 1, 2]],
      ['a replay id', ([first]) => ({ start: 'replayId', replayId: ` ${first.replayId} ` }), [1, 2]],
    ];
    for (const [name, settings, expected] of starts) {
      it(`starts from ${name}, and only the first time`, async () => {
        const rig = await open();
        rig.order(3);
        const properties = settings(rig.org.events('/event/Order__e'));
        await rig.subscribe(properties);
        await rig.expectOrders(expected);
        await rig.idle();
        await rig.red.deploy([]);
        rig.order();
        await rig.subscribe(properties);
        await rig.expectOrders([...expected, 3, 4]);
      });
    }

    it('mends letter case, and keeps its place however the channel is typed', async () => {
      const rig = await open();
      await rig.subscribe({ channel: ' order__E' });
      await rig.expectOrders();
      assert.equal(rig.events[0].topic, '/event/Order__e');
      await rig.idle();
      await rig.red.deploy([]);
      rig.order(2);
      const lookUps = rig.sim.count('rest.describeGlobal');
      await rig.subscribe();
      await rig.expectOrders();
      assert.equal(rig.sim.count('rest.describeGlobal'), lookUps);
    });

    it('names a channel that does not exist, and subscribes once it does', async () => {
      const rig = await open();
      await rig.deploy({ channel: 'Refund__e' });
      await rig.red.shows('in', 'red', /no channel \/event\/Refund__e/);
      await rig.until(() => rig.sim.count(rig.transport) > 8);
      rig.org.define('Refund__e', [{ name: 'Amount__c', type: 'double' }]);
      await rig.subscribed();
      assert.equal(rig.sim.count('rest.describeGlobal'), 1);
    });

    it('passes over an undecodable event once, and keeps its bytes', async () => {
      const rig = await open();
      await rig.subscribe();
      rig.order();
      const raw = { bytes: Buffer.from([0xff, 0xff, 0xff]), data: { payload: 7 } };
      const replayId = String(rig.org.publishRaw('/event/Order__e', raw));
      const notice = await rig.notice('undecodable');
      await rig.duringOutage(() => rig.order());
      await rig.expectOrders();
      const batches = await queryStore(
        rig.red,
        'in',
        "SELECT entries FROM salesforce_boomi_batches WHERE entries LIKE '%undecodable%'",
      );
      const kept = batches.flatMap(({ entries }) => JSON.parse(entries)).findLast(({ marker }) => marker);
      assert.deepEqual(pick(kept, 'replayId', 'raw'), { replayId, raw: notice.raw });
      assert.ok(kept.raw.length > 0);
      assert.equal(rig.notices('undecodable').length, 1);
      await rig.logs(/cannot be decoded/);

      for (let count = 0; count < 105; count++) rig.org.publishRaw('/event/Order__e', raw);
      await rig.expectOrders();
      assert.equal(rig.notices('undecodable').length, 106);
    });

    it('says once that an allocation has reached 80%', async () => {
      const rig = await open({}, { limitsMs: 20, definitionMs: 1 });
      rig.org.allocations.deliveries.max = 10;
      await rig.subscribe();
      rig.order(7);
      await rig.received(7);
      assert.deepEqual(rig.notices('allocation'), []);
      await rig.expectOrders();
      const notice = await rig.notice('allocation');
      assert.deepEqual(pick(notice, 'name', 'used', 'max'), { name: 'DailyDeliveredPlatformEvents', used: 8, max: 10 });
      const readings = rig.sim.count('rest.limits');
      await rig.until(() => rig.sim.count('rest.limits') > readings + 2);
      assert.equal(rig.notices('allocation').length, 1);
    });

    it('holds its place from the first subscription, whatever its start', async () => {
      const rig = await open();
      await rig.subscribe({ start: 'earliest' });
      await rig.red.deploy([]);
      rig.order();
      await rig.subscribe({ start: 'latest' });
      await rig.expectOrders();
    });

    it('pauses and resumes', async () => {
      const rig = await open();
      await rig.subscribe();
      await rig.act('pause');
      await rig.red.shows('in', 'grey', /paused/);
      rig.order(5);
      await rig.until(() => rig.sim.counters.deliveries > 0);
      await rig.idle();
      assert.equal(rig.events.length, 0);
      await rig.act('resume');
      await rig.expectOrders();
    });

    it('skips the event that holds it up', async () => {
      const rig = await open({}, { stalledMs: 100 });
      await rig.subscribe({ maxInFlight: 1, between: [gate("msg.payload.Order_Number__c === '1'")] });
      rig.order(3);
      await rig.notice('stalled');
      await rig.act('skip');
      await rig.expectOrders([0, 2]);
      assert.equal((await rig.notice('position')).skipped.payload.Order_Number__c, '1');
      await openGate(rig.red);
    });

    it('rewinds to the earliest event, a replay id, a time and the latest', async () => {
      const rig = await open();
      await rig.subscribe();
      rig.order(2);
      await rig.received(2);
      rig.passHours(1);
      await rig.duringOutage(() => rig.order(2));
      await rig.received(4);
      const ledger = rig.org.events('/event/Order__e');
      const rewinds = [
        ['earliest', 0],
        [String(ledger[0].replayId), 1],
        [new Date(ledger[2].time - 1000).toISOString(), 2],
      ];
      for (const [to, first] of rewinds) {
        rig.events.length = 0;
        await rig.act('rewind', { to });
        await rig.received(rig.ordered - first);
        await rig.expectOrders(range(first, rig.ordered));
      }

      rig.events.length = 0;
      await rig.duringOutage(async () => {
        rig.order(2);
        // The node's reading of Salesforce's clock can be a second behind.
        await sleep(2100);
        await rig.act('rewind', { to: 'latest' });
      });
      await rig.subscribed();
      await rig.expectOrders([]);
    });

    it('refuses a bad action and carries on', async () => {
      const rig = await open();
      await rig.subscribe();
      await rig.act('rewind', { to: '03/04/2027' });
      await rig.act('resync');
      const errors = await rig.red.received('errors', 2);
      assert.match(errors[0].error.message, /msg\.to is "03\/04\/2027"/);
      assert.match(errors[1].error.message, /has no records/);
      await rig.expectOrders();
      assert.equal(rig.sim.count(rig.subscribing), 1);
    });
  });

  describe('on channels that only CometD carries', () => {
    it('gives a generic event its text', async () => {
      const rig = await start('auto');
      await rig.subscribe({ channel: '/u/Alerts' });
      rig.org.publish('/u/alerts', text);
      const [{ topic, payload, salesforce }] = await rig.received(1);
      assert.deepEqual([topic, payload, salesforce.kind], ['/u/alerts', text, 'generic']);
      assert.deepEqual(rig.notices('transport'), []);
    });

    it("applies a PushTopic's filter, and keeps its place when the filter changes", async () => {
      const rig = await start('auto');
      const create = (Name, Industry) => rig.org.create('Account', { Name, Industry });
      await rig.subscribe({ channel: "/topic/Accounts?Industry = 'Energy'" });
      for (const [index, industry] of ['Energy', 'Media', 'Energy'].entries()) create(`A${index}`, industry);
      const [{ topic, salesforce }] = await rig.received(2);
      assert.deepEqual([topic, salesforce.kind, salesforce.changeType], ['/topic/Accounts', 'pushTopic', 'create']);
      await rig.idle();
      await rig.red.deploy([]);
      create('A3', 'Media');
      await rig.subscribe({ channel: "/topic/Accounts?Industry='Media'" });
      const names = (await rig.received(3)).map(({ payload }) => payload.Name);
      assert.deepEqual(names, ['A0', 'A2', 'A3']);
      assert.deepEqual(rig.notices('gap'), []);
    });

    it('creates its PushTopic, updates it when it differs, and else leaves it alone', async () => {
      const rig = await start('auto');
      const operations = { create: true, update: true, delete: false, undelete: false };
      const pushTopic = { name: 'Cases', query: 'SELECT Id, Subject FROM Case', operations, notifyForFields: 'All' };
      const topic = () => rig.org.records('PushTopic').find(({ Name }) => Name === 'Cases');
      await rig.subscribe({ channel: '', pushTopic });
      assert.deepEqual(pick(topic(), 'Query', 'NotifyForFields', 'NotifyForOperationDelete'), {
        Query: pushTopic.query,
        NotifyForFields: 'All',
        NotifyForOperationDelete: false,
      });
      await rig.subscribe({ channel: '', pushTopic });
      assert.equal(rig.sim.count('rest.record'), 1);

      const query = "SELECT Id, Subject, Priority FROM Case WHERE Priority = 'High'";
      await rig.subscribe({ channel: '', pushTopic: { ...pushTopic, name: 'cases', query } });
      assert.equal(topic().Query, query);
      const Id = rig.org.create('Case', { Subject: text, Priority: 'High' });
      assert.deepEqual((await rig.received(1))[0].payload, { Id, Subject: text, Priority: 'High' });
    });

    it('shows why Salesforce refuses its PushTopic', async () => {
      const rig = await start('auto');
      await rig.deploy({ channel: '', pushTopic: { name: 'Cases', query: 'SELECT Id, Nope FROM Case' } });
      await rig.red.shows('in', 'red', /INVALID_FIELD/);
      assert.match((await rig.red.received('errors', 1))[0].error.message, /No such column 'Nope'/);
    });
  });

  describe('choosing a transport', () => {
    const noPubsub = { times: Infinity, grpc: { code: 7, errorCode: 'tenant.license' } };

    for (const [from, to] of [
      ['cometd', 'pubsub'],
      ['pubsub', 'cometd'],
    ]) {
      it(`keeps its place by time from ${from} to ${to}`, async () => {
        const rig = await start(from);
        await rig.subscribe();
        rig.order(3);
        await rig.received(3);
        rig.passHours(1);
        await rig.duringOutage(() => rig.order());
        await rig.received(4);
        await rig.idle();
        await rig.red.deploy([]);
        rig.order(2);
        await rig.subscribe({ transport: to });
        await rig.expectOrders([0, 1, 2, 3, 3, 4, 5]);
        assert.equal((await rig.notice('transport')).transport, to);
      });
    }

    it('prefers Pub/Sub', async () => {
      const rig = await start('auto');
      await rig.subscribe();
      await rig.red.shows('in', 'green', /Pub\/Sub/);
      assert.equal(rig.sim.count('cometd'), 0);
    });

    it('falls back once where there is no Pub/Sub, and stays', async () => {
      const rig = await start('auto');
      const fault = rig.sim.fault('pubsub', noPubsub);
      await rig.subscribe();
      await rig.notice('transport', /Using CometD.*licence/);
      await rig.expectOrders();
      fault.clear();
      await rig.duringOutage(() => rig.order());
      await rig.expectOrders();
      await rig.red.shows('in', 'green', /CometD/);
      assert.equal(rig.notices('transport').length, 1);
    });

    it('falls back where the Pub/Sub port leads to something else', async () => {
      const rig = await start('auto');
      const [org, ...nodes] = rig.flow({});
      await rig.red.deploy([{ ...org, pubsubEndpoint: `127.0.0.1:${rig.sim.port}` }, ...nodes]);
      await rig.notice('transport', /Using CometD.*cannot be reached/);
      await rig.subscribed();
      await rig.expectOrders();
    });

    it('keeps to CometD when moving to Pub/Sub would spend the last of the allocation', async () => {
      const rig = await start('cometd', {}, { definitionMs: 1 });
      await rig.subscribe();
      await rig.expectOrders();
      await rig.idle();
      Object.assign(rig.org.allocations.deliveries, { max: 100, used: 92 });
      await rig.deploy({ transport: 'auto' });
      await rig.notice('transport', /few event deliveries left/);
      await rig.expectOrders();
      assert.equal(rig.sim.count('pubsub'), 0);
    });

    it('names the cause where Pub/Sub is demanded and missing', async () => {
      const rig = await start('pubsub');
      rig.sim.fault('pubsub', noPubsub);
      await rig.deploy();
      await rig.red.shows('in', 'red', /Pub\/Sub/);
      assert.match((await rig.red.received('errors', 1))[0].error.message, /no licence/);
      assert.equal(rig.sim.count('cometd'), 0);
    });

    it('waits out an outage of Pub/Sub that has worked, even across a deploy, but not for ever', async () => {
      const rig = await start('auto');
      await rig.subscribe();
      await rig.expectOrders();
      await rig.idle();
      const fault = rig.sim.fault('pubsub', noPubsub);
      await rig.deploy();
      const { hits } = fault;
      await rig.until(() => fault.hits > hits + 2);
      fault.clear();
      await rig.expectOrders();
      assert.equal(rig.sim.count('cometd'), 0);

      await rig.idle();
      await rig.red.evaluate((RED) => void (RED.settings.salesforceBoomi.timings.fallbackMs = 1));
      rig.sim.fault('pubsub', noPubsub);
      await rig.deploy();
      rig.order();
      await rig.until(() => rig.orderNumbers.includes(2));
      await rig.red.shows('in', 'green', /CometD/);
    });
  });
});
