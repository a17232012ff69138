const assert = require('node:assert/strict');
const { gate, heldAtGate, openGate, overBothTransports, range, useNodeRed } = require('../support/receiving.js');
const { expectEqualReplica, replicaOf } = require('../support/replica.js');

const accounts = { channel: '/data/AccountChangeEvent' };
const snapshot = { ...accounts, start: 'snapshot' };
const longText = (mark) =>
  range(0, 100)
    .map((line) => `Line ${line} of a long text ${line === 50 ? mark : ''}`)
    .join('\r\n');
const seed = (rig, count) => {
  rig.org.seed('Account', count, (index) => ({ Name: `A${index}` }));
  return rig.org.records('Account').map(({ Id }) => Id);
};
const changes = (messages) => messages.map(({ salesforce }) => `${salesforce.changeType} ${salesforce.recordId}`);
const queries = (rig) => rig.sim.calls('rest.query').map(({ url }) => decodeURIComponent(url.replace(/.*?q=/, '')));

describe('a replica', () => {
  const start = useNodeRed();

  overBothTransports(start, (open) => {
    it('gets every record, then what changed between the pages, and nothing from before', async () => {
      const rig = await open({ queryPageSize: 10 });
      const ids = seed(rig, 45);
      rig.org.update(ids[0], { Phone: 'before the snapshot' });
      const before = () => {
        rig.org.update([ids[1], ids[40]], { Phone: 'meanwhile' });
        rig.org.delete([ids[2], ids[41], ids[42]]);
        rig.org.undelete(ids[42]);
      };
      rig.sim.fault('rest.query', { skip: 2, before });
      await rig.subscribe(snapshot);
      await rig.notice('snapshot', /Finished/);
      await expectEqualReplica(rig);
      const types = rig.events.map(({ salesforce }) => salesforce.changeType);
      assert.deepEqual(types.slice(0, 44), Array(44).fill('snapshot'));
      assert.deepEqual(types.slice(44).sort(), 'create delete delete delete undelete update update'.split(' '));
      const progress = rig.notices('snapshot').map(({ state, rows, total }) => [state, rows, total]);
      assert.deepEqual(progress, [
        ['started', 0, undefined],
        ['loaded', 44, 45],
        ['finished', undefined, undefined],
      ]);
    });

    it('gets rows with the names and formats of events, for each object of a channel', async () => {
      const rig = await open();
      rig.org.enablePersonAccounts();
      const records = [
        ['Account', { Name: 'Acme', BillingCity: 'Oslo', AnnualRevenue: 1.5 }],
        ['Account', { FirstName: 'Kim', LastName: 'Lee' }],
        ['Contact', { FirstName: 'Kim', LastName: 'Lee', Birthdate: '1990-02-03' }],
        ['Store__c', { Site__Latitude__s: 1, Inspected__c: '2027-01-02T10:30:00.000Z', Opens_At__c: '09:30:00.000Z' }],
      ];
      await rig.subscribe({ channel: '/data/ChangeEvents' });
      for (const [object, fields] of records)
        rig.org.create(object, { Name: fields.LastName ? undefined : 'N', ...fields });
      await rig.received(records.length);
      await rig.act('rewind', { to: 'snapshot' });
      await rig.received(2 * records.length);
      const withoutNulls = ({ payload, salesforce }) => [
        salesforce.entity,
        Object.fromEntries(Object.entries(payload).filter(([, value]) => value !== null)),
      ];
      const [events, rows] = [rig.events.slice(0, 4), rig.events.slice(4)].map((part) => part.map(withoutNulls));
      assert.deepEqual(rows, events);
    });

    it('is loaded only as fast as the flow goes, and after a kill from where it was', async () => {
      const rig = await open({ queryPageSize: 20 });
      const ids = seed(rig, 200);
      await rig.subscribe({ ...snapshot, maxInFlight: 10, between: [gate(`msg.payload.Id >= '${ids[70]}'`)] });
      await rig.received(70);
      await rig.until(async () => (await rig.stored()).checkpoint.loads[0].afterId === ids[79]);
      await rig.red.shows('in', 'green', /snapshot Account \d+%/);
      assert.ok(queries(rig).length <= 6, `${queries(rig).length} queries`);
      await rig.red.kill();
      rig.org.update(ids[3], { Phone: 'while it was down' });
      rig.org.delete(ids[85]);
      await rig.red.start();
      await rig.until(() => heldAtGate(rig.red));
      await openGate(rig.red);
      await rig.notice('snapshot', /Finished/);
      await expectEqualReplica(rig);
      const resumed = changes(rig.events.slice(70)).filter((change) => change.startsWith('snapshot'));
      assert.deepEqual(
        resumed.sort(),
        ids.slice(70).flatMap((id) => (id === ids[85] ? [] : `snapshot ${id}`)),
      );
    });

    it('gets the value for a diff, the record for a gap, and a delete for what is gone, in order', async () => {
      const rig = await open();
      const [a, b, c, d] = range(0, 4).map((index) =>
        rig.org.create('Account', { Name: `A${index}`, Fax: '1', Description: longText('old') }),
      );
      await rig.subscribe(accounts);
      rig.org.update(a, { Description: longText('new') }, { keepModifiedDate: true });
      rig.org.update(b, { Fax: null }, { gap: true });
      rig.org.update(c, { Phone: '2' }, { gap: true });
      rig.org.delete(c, { silent: true });
      rig.org.update(d, { Phone: '3' });
      const [diff, gap, gone] = await rig.received(4);
      assert.deepEqual(rig.org.events(accounts.channel)[4].diffFields, ['Description']);
      assert.deepEqual(changes(rig.events), [`update ${a}`, `update ${b}`, `delete ${c}`, `update ${d}`]);
      assert.deepEqual(diff.payload, { Id: a, Description: longText('new') });
      assert.deepEqual([gap.payload.Name, gap.payload.Fax, gone.payload], ['A1', null, { Id: c }]);
    });

    it('fetches by batch, never by event', async () => {
      const rig = await open();
      const ids = seed(rig, 1000);
      await rig.subscribe(accounts);
      for (const id of ids) rig.org.update(id, { Phone: id }, { gap: true });
      await rig.received(1000);
      assert.deepEqual(
        rig.events.map(({ payload }) => payload.Phone),
        ids,
      );
      assert.ok(queries(rig).length <= 25, `${queries(rig).length} queries`);
    });

    it('passes nothing over while fetching fails, and spends no deliveries on trying', async () => {
      const rig = await open();
      const [id] = seed(rig, 1);
      await rig.subscribe(accounts);
      rig.org.update(id, { Fax: '1' });
      await rig.received(1);
      const page = { done: true, totalSize: 1 };
      const bodies = [
        '<html>',
        '',
        {},
        { ...page, records: [null] },
        { ...page, records: [{}] },
        { ...page, done: false, records: [] },
      ];
      const faults = [...bodies.map((body) => ({ status: 200, body })), { cut: true }, { status: 503 }];
      const scripted = faults.map((fault) => rig.sim.fault('rest.query', fault));
      rig.org.update(id, { Phone: '2' }, { gap: true });
      await rig.received(2);
      assert.ok(scripted.every(({ hits }) => hits === 1));
      assert.deepEqual([rig.events[1].salesforce.changeType, rig.events[1].payload.Phone], ['update', '2']);
      assert.ok(rig.sim.counters.deliveries <= 4, `${rig.sim.counters.deliveries} deliveries`);
    });

    it('follows fields that are added and removed', async () => {
      const rig = await open();
      rig.org.addField('Account', { name: 'Old__c', type: 'string' });
      const [id] = seed(rig, 1);
      await rig.subscribe(accounts);
      rig.org.update(id, { Phone: '1' }, { gap: true });
      await rig.received(1);
      rig.org.removeField('Account', 'Old__c');
      rig.org.update(id, { Phone: '2' }, { gap: true });
      await rig.received(2);
      rig.org.addField('Account', { name: 'New__c', type: 'string' });
      rig.org.update(id, { New__c: '3' }, { gap: true });
      assert.equal((await rig.received(3))[2].payload.New__c, '3');
    });

    it('gets the whole record with each change under fullRecord', async () => {
      const rig = await open();
      const id = rig.org.create('Contact', { FirstName: 'Kim', LastName: 'Lee' });
      await rig.subscribe({ channel: '/data/Contact', fullRecord: true });
      rig.org.update(id, { Phone: '1' });
      const [{ payload, salesforce }] = await rig.received(1);
      assert.deepEqual({ ...payload, IsDeleted: false }, rig.org.record(id));
      assert.deepEqual(salesforce.changedFields, ['LastModifiedDate', 'Phone']);
      rig.org.delete(id);
      assert.deepEqual((await rig.received(2))[1].payload, { Id: id });
      assert.equal(queries(rig).length, 1);
    });

    it('is repaired after an overflow, with rows stamped long before their commit, and after a wildcard', async () => {
      const rig = await open();
      const ids = seed(rig, 6);
      const { clock } = rig.sim;
      rig.passHours(1);
      await rig.subscribe(snapshot);
      await rig.received(6);
      clock.at(clock.now() - 600_000, () => rig.org.update(ids[0], { Phone: '1' }, { silent: true }));
      rig.org.delete(ids[1], { silent: true });
      rig.org.overflow('Account');
      await expectEqualReplica(rig);
      const repairs = rig.events.slice(6).filter(({ salesforce }) => ids.includes(salesforce.recordId));
      assert.deepEqual(changes(repairs), [`snapshot ${ids[0]}`, `delete ${ids[1]}`]);

      clock.at(clock.now() - 3_600_000, () => rig.org.update(ids[2], { Phone: '2' }, { silent: true }));
      rig.org.wildcard('Account');
      await expectEqualReplica(rig);
    });

    it('is right where queries lag behind events', async () => {
      const rig = await open({ queryLagMs: 200 }, { visibleMs: 250 });
      const ids = seed(rig, 2);
      rig.org.update(ids[0], { Phone: 'just before the snapshot' });
      await rig.subscribe(snapshot);
      await rig.received(2);
      rig.org.create('Account', { Name: 'Not yet visible' }, { gap: true });
      await rig.received(3);
      rig.org.update(ids[1], { Phone: '1' }, { silent: true });
      rig.org.overflow('Account');
      await expectEqualReplica(rig);
    });

    it('reads a record again while the query still shows it as it was before its event', async () => {
      const rig = await open({}, { visibleMs: 20 });
      const [edited, removed, gapped] = seed(rig, 3);
      rig.org.update(edited, { Description: longText('old') }, { silent: true });
      await rig.subscribe(accounts);
      // Only the simulator's clock ends this lag, and only once a query has met it.
      rig.sim.behaviour.queryLagMs = 60_000;
      const endLag = () => rig.sim.clock.advance(120_000);
      const cases = [
        [() => rig.org.create('Account', { Name: 'New' }, { gap: true }), 'create', 'Name', 'New'],
        [() => rig.org.update(edited, { Description: longText('new') }), 'update', 'Description', longText('new')],
        [() => rig.org.update(gapped, { Phone: '1' }, { gap: true }), 'update', 'Phone', '1'],
        [() => rig.org.delete(removed, { gap: true }), 'delete', 'Id', removed],
      ];
      for (const [index, [change, changeType, field, value]] of cases.entries()) {
        rig.sim.fault('rest.query', { before: () => rig.sim.fault('rest.query', { before: endLag }) });
        // Dated ahead, the event stays recent however slow the machine is.
        rig.sim.clock.at(rig.sim.clock.now() + 60_000, change);
        const { salesforce, payload } = (await rig.received(index + 1))[index];
        assert.deepEqual([salesforce.changeType, payload[field]], [changeType, value]);
      }
    });

    it('gets the edits and deletes of an outage longer than the retention', async () => {
      const rig = await open();
      const ids = seed(rig, 4);
      await rig.subscribe(snapshot);
      rig.org.update(ids[0], { Fax: '1' });
      await expectEqualReplica(rig);
      await rig.duringOutage(() => {
        rig.org.update(ids[0], { Fax: null });
        rig.org.delete(ids[1]);
        rig.passHours(73);
        rig.org.update(ids[2], { Fax: 'retained' });
      });
      assert.equal((await rig.notice('gap')).deletesMayBeMissing, false);
      await expectEqualReplica(rig);
    });

    it('costs one query when a quiet position has aged, and warns when it is older than the recycle bin', async () => {
      const rig = await open();
      await rig.subscribe(accounts);
      await expectEqualReplica(rig);
      await rig.duringOutage(() => rig.passHours(16 * 24));
      await rig.notice('gap', /older than the recycle bin, so deletes may be missing/);
      await expectEqualReplica(rig);
      assert.equal(queries(rig).length, 1);
    });

    it('goes on receiving, with a warning, when it may not query after an expiry', async () => {
      const rig = await open();
      await rig.subscribe(accounts);
      await expectEqualReplica(rig);
      const body = [{ errorCode: 'INVALID_TYPE', message: 'not supported' }];
      rig.sim.fault('rest.query', { status: 503 });
      rig.sim.fault('rest.query', { times: Infinity, status: 400, body });
      await rig.duringOutage(() => rig.passHours(73));
      await rig.notice('gap', /Account cannot be loaded.*INVALID_TYPE/);
      await expectEqualReplica(rig);
    });

    it('is repaired after an event that cannot be decoded', async () => {
      const rig = await open();
      await rig.subscribe(accounts);
      rig.org.create('Account', { Name: 'Garbled' }, { silent: true });
      rig.org.publishRaw(accounts.channel, { bytes: Buffer.from([0xff]), data: { payload: 7 } });
      await expectEqualReplica(rig);
    });

    it('resynchronises some ids, a time or everything on request', async () => {
      const rig = await open();
      const ids = seed(rig, 450);
      rig.passHours(1);
      await rig.subscribe(accounts);
      const resync = async (request) => {
        const [from, finished] = [
          rig.events.length,
          rig.notices('snapshot').filter(({ state }) => state === 'finished'),
        ];
        await rig.act('resync', request);
        await rig.until(
          () => rig.notices('snapshot').filter(({ state }) => state === 'finished').length > finished.length,
        );
        await rig.until(async () => !(await rig.stored()).checkpoint.loads && (await rig.health()).inFlight === 0);
        return changes(rig.events.slice(from));
      };
      rig.org.delete(ids[0], { silent: true });
      rig.org.emptyRecycleBin();
      rig.org.delete(ids[1], { silent: true });
      rig.org.update(ids[2], { Phone: '1' }, { silent: true });

      const some = await resync({ ids: ids.slice(0, 420).map((id) => id.slice(0, 15)) });
      assert.deepEqual(
        some,
        ids.slice(0, 420).map((id, index) => `${index < 2 ? 'delete' : 'snapshot'} ${id}`),
      );
      const since = new Date(rig.sim.clock.now() - 1000).toISOString();
      assert.deepEqual(await resync({ since }), [`delete ${ids[1]}`, `snapshot ${ids[2]}`]);
      assert.equal((await resync({})).length, 449);
      await expectEqualReplica(rig);

      await rig.act('resync', { ids: '003xx0000000001AAA' });
      assert.match((await rig.red.received('errors', 1))[0].error.message, /not the id of a record of Account/);
    });

    it('reads 800 fields within the limit on a URI', async () => {
      const rig = await open({ queryPageSize: 200 });
      const names = range(0, 800).map((index) => `A_field_with_a_rather_long_name_${index}__c`);
      rig.org.define(
        'Wide__c',
        names.map((name) => ({ name, type: 'double' })),
      );
      const ids = range(0, 210).map((row) => rig.org.create('Wide__c', { [names[0]]: row, [names[799]]: -row - 1 }));
      rig.sim.fault('rest.query', { skip: 1, before: () => rig.org.delete(ids[5]) });
      await rig.subscribe({ channel: 'Wide__c', start: 'snapshot' });
      await rig.received(210);
      rig.org.update(ids.slice(10), { [names[400]]: 7 }, { gap: true });
      await rig.received(410);
      const ends = (row) => [row.Id, ...[0, 400, 799].map((index) => row[names[index]])];
      assert.deepEqual(Object.values(replicaOf(rig.events)).map(ends), rig.org.records('Wide__c').map(ends));
      assert.ok(rig.sim.calls('rest.query').every(({ url }) => url.length < 16_384));
    });
  });

  it('is read in smaller pages where its texts are long', async () => {
    const rig = await start('auto');
    const Notes__c = 'x'.repeat(130_000);
    rig.org.seed('Store__c', 300, () => ({ Notes__c }));
    const func = 'msg.payload = msg.payload.Notes__c.length; return msg;';
    const measure = { id: 'measure', type: 'function', outputs: 1, func, wires: [['events']] };
    await rig.subscribe({ channel: 'Store__c', start: 'snapshot', between: [measure] });
    const lengths = (await rig.received(300)).map(({ payload }) => payload);
    assert.deepEqual(lengths, Array(300).fill(130_000));
    const limits = queries(rig).flatMap((query) => /LIMIT (\d+)/.exec(query)?.[1] ?? []);
    assert.deepEqual(limits, ['2000', '250', '65']);
  });

  describe('of a PushTopic', () => {
    it("is loaded by the topic's query and the subscription's filter, and repaired after an expiry", async () => {
      const rig = await start('auto');
      const query = "SELECT Id, Name, Industry, CreatedDate FROM Account WHERE Rating = 'Hot' OR Rating = 'Warm'";
      const create = (Name, Rating, Industry) => rig.org.create('Account', { Name, Rating, Industry });
      const ids = [create("O'Neil & Co", 'Hot', 'Media'), create('B', 'Warm', 'Energy')];
      create('Outside the query', 'Cold', 'Energy');
      create('Outside the filter', 'Hot', 'Media');
      const channel = "/topic/Rated?Industry='Energy'&Name='O\\'Neil & Co'";
      await rig.subscribe({ channel, start: 'snapshot', pushTopic: { name: 'Rated', query } });
      await rig.received(2);
      rig.org.update(ids[1], { Name: 'C' });
      const [, row, event] = await rig.received(3);
      assert.deepEqual(changes(rig.events), [`snapshot ${ids[0]}`, `snapshot ${ids[1]}`, `update ${ids[1]}`]);
      assert.deepEqual({ ...row.payload, Name: 'C' }, event.payload);
      assert.equal(row.salesforce.kind, 'pushTopic');

      await rig.duringOutage(() => {
        rig.org.delete(ids[0]);
        rig.passHours(25);
      });
      await rig.received(5);
      assert.deepEqual(Object.keys(replicaOf(rig.events)), [ids[1]]);

      rig.org.update(ids[1], { Rating: 'Cold' });
      await rig.act('resync', { ids: ids[1] });
      assert.deepEqual(replicaOf(await rig.received(6)), {});
    });

    it('gets the whole record under fullRecord', async () => {
      const rig = await start('auto');
      await rig.subscribe({ channel: '/topic/Accounts', fullRecord: true });
      rig.org.create('Account', { Name: 'A', Fax: 'not in the query' });
      assert.equal((await rig.received(1))[0].payload.Fax, 'not in the query');
    });
  });
});
