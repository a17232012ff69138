const assert = require('node:assert/strict');
const { overBothTransports, range } = require('../support/receiving.js');
const { behavesAsWatch } = require('../support/watch-behaviour.js');
const { own, useWatching } = require('../support/watching.js');

const monitor = require.resolve('../../dist/node-red/monitor.js');
const silent = { silent: true };

/** What repairs and late failures read from the journal. */
function reread(rig) {
  return rig.red.evaluate(async (_RED, path) => {
    const { source } = require(path).monitoredNodes().get('in');
    const { stream, seq } = source.requireSession().window.received;
    return (await source.reread({ stream, from: 0, to: seq })).map(({ message }) => message);
  }, monitor);
}

describe('watch, in SQLite', () => behavesAsWatch());

describe('watch', () => {
  const start = useWatching();

  overBothTransports(start, (open) => {
    it('takes names in any spelling and compounds for their parts, and compares each type with its query', async () => {
      const rig = await open();
      const values = {
        Opened__c: '2026-05-01',
        Inspected__c: '2026-05-01T10:00:00.000Z',
        Opens_At__c: '09:30:00.000Z',
      };
      Object.assign(values, { Area__c: 12.5, Active__c: true, Notes__c: 'One\r\nTwo', Site__Latitude__s: 59.9 });
      const loaded = rig.org.create('Store__c', values);
      const watch = ' opened__C, Inspected__c;Opens_At__c\nArea__c Active__c, notes__c, site__c,';
      await rig.subscribe({ channel: 'Store__c', watch });
      const created = rig.org.create('Store__c', values);
      rig.org.update([loaded, created], { Name: 'Not watched' }, { gap: true });
      rig.org.update([loaded, created], { Area__c: null });
      const [, ...updates] = await rig.received(3);
      const previous = { ...values, Site__Longitude__s: null };
      assert.deepEqual([updates[0].salesforce.previous, updates[0].payload.Area__c], [previous, null]);
      assert.deepEqual([updates[1].salesforce.recordId, updates[1].payload.Area__c], [created, null]);
    });
  });

  it('passes only the records that differ after a gap, an overflow, an expiry or a resync', async () => {
    const rig = await start();
    const [a, b, c, gone] = rig.existing('A', 'B', 'C', 'Gone');
    rig.org.delete(gone);
    await rig.subscribe();
    rig.org.update(b, { Amount: 1 }, { gap: true });
    rig.stage(a, 'Quoted', { gap: true });
    assert.deepEqual(await rig.transitions(), ['A update Open>Quoted']);

    rig.stage(a, 'Won', silent);
    rig.org.update(b, { Amount: 2 }, silent);
    rig.org.delete(c, silent);
    rig.add('D', {}, silent);
    rig.org.overflow('Opportunity');
    assert.deepEqual(await rig.transitions(), ['A snapshot Quoted>Won', 'C delete Open>-', 'D snapshot ?>Open']);

    rig.stage(b, 'Quoted', silent);
    rig.org.undelete(c, silent);
    await rig.act('resync');
    assert.deepEqual(await rig.transitions(), ['B snapshot Open>Quoted', 'C snapshot Open>Open']);

    await rig.duringOutage(() => {
      rig.stage(b, 'Lost');
      rig.passHours(73);
    });
    await rig.received(1);
    assert.deepEqual(await rig.transitions(), ['B snapshot Quoted>Lost']);
  });

  it('misses no change that is made during the first load, and gives it no false earlier value', async () => {
    const rig = await start();
    const [a, b, c] = rig.existing('A', 'B', 'C');
    const refusal = rig.sim.fault('rest.query', { status: 503, times: Infinity });
    await rig.deploy();
    await rig.until(() => refusal.hits > 0);
    rig.stage(a, 'Won');
    rig.stage(b, 'Won', { gap: true });
    rig.stage(c, 'Won', silent);
    rig.org.overflow('Opportunity');
    refusal.clear();
    assert.deepEqual((await rig.transitions()).sort(), ['A update ?>Won', 'B update ?>Won', 'C snapshot ?>Won']);
  });

  it('shows how far the load is, sends nothing, and goes on from there after a kill', async () => {
    const rig = await start('pubsub', { queryPageSize: 10 });
    const ids = rig.existing(...range(0, 100).map((index) => `R${index}`));
    const hanging = rig.sim.fault('rest.query', { silence: true, skip: 6, times: Infinity });
    await rig.deploy();
    await rig.red.shows('in', 'yellow', /^loading fields 50%/);
    await rig.until(async () => (await rig.stored()).checkpoint.watched.loading.read === 50);
    await rig.red.kill();
    hanging.clear();
    await rig.red.start();
    await rig.subscribed();
    rig.stage([ids[0], ids[99]], 'Won');
    assert.deepEqual(await rig.transitions(), ['R0 update Open>Won', 'R99 update Open>Won']);
    assert.equal(rig.loads().length, 1);
  });

  it('sends the rows of a snapshot, and takes earlier values from the events before them', async () => {
    const rig = await start();
    const a = rig.add('A');
    await rig.subscribe({ start: 'snapshot' });
    rig.stage(a, 'Quoted');
    assert.deepEqual((await rig.transitions()).slice(1), ['A update Open>Quoted']);
    rig.stage(a, 'Won');
    await rig.drain();
    await rig.subscribe({ start: 'earliest', watch: 'StageName, Amount' });
    await rig.act('rewind');
    assert.deepEqual(await rig.transitions(), ['A create ?>Open', 'A update Open>Quoted', 'A update Quoted>Won']);
  });

  it('knows the values again after a rewind that passes events over', async () => {
    const rig = await start();
    const [a] = rig.existing('A');
    await rig.subscribe();
    await rig.act('pause');
    rig.add('Waiting');
    await rig.until(async () => (await rig.health()).counts.waiting === 1);
    rig.stage(a, 'Quoted');
    await rig.until(async () => (await rig.health()).counts.waiting === 2);
    await rig.act('rewind', { to: 'latest' });
    await rig.until(() => rig.loads().length === 2);
    await rig.act('resume');
    await rig.red.shows('in', 'green');
    rig.stage(a, 'Won');
    assert.deepEqual(await rig.transitions(), ['A update Quoted>Won']);
  });

  it('knows them again after an expiry that goes on with new events', async () => {
    const rig = await start();
    const [a] = rig.existing('A');
    await rig.subscribe({ onExpired: 'latest' });
    await rig.drain();
    await rig.duringOutage(() => {
      rig.stage(a, 'Quoted');
      rig.passHours(73);
    });
    await rig.until(() => rig.loads().length === 2);
    await rig.red.shows('in', 'green');
    rig.stage(a, 'Won');
    assert.deepEqual(await rig.transitions(), ['A update Quoted>Won']);
  });

  it('loads only the field that was added to the list, and trusts none that was left out for a while', async () => {
    const rig = await start();
    const a = rig.add('A', { Amount: 1 }, silent);
    await rig.subscribe();
    await rig.subscribe({ watch: 'Amount, StageName' });
    assert.match(rig.loads()[1], /^SELECT Id,IsDeleted,(LastModifiedDate,Amount|Amount,LastModifiedDate) FROM/);
    rig.org.update(a, { Amount: 2 });
    assert.deepEqual((await rig.drain())[0].salesforce.previous, { Amount: 1, StageName: 'Open' });
    await rig.subscribe({ watch: 'Amount' });
    rig.stage(a, 'Quoted');
    assert.deepEqual(await rig.drain(), []);
    await rig.subscribe();
    rig.stage(a, 'Won');
    assert.deepEqual(await rig.transitions(), ['A update Quoted>Won']);
  });

  it('names a field that cannot be watched, and keeps the events until that is mended', async () => {
    const rig = await start();
    await rig.deploy({ watch: 'Stage' });
    await rig.red.shows('in', 'red', /Opportunity has no field Stage /);
    await rig.until(() => rig.subscriptions > 0);
    rig.stage(rig.add('A'), 'Won');
    await rig.deploy({ watch: 'systemmodstamp' });
    await rig.red.shows('in', 'red', /Opportunity\.SystemModstamp cannot be watched/);
    await rig.deploy();
    assert.deepEqual(await rig.transitions(), ['A create ?>Open', 'A update Open>Won']);
  });

  it('remembers the changes that it drops, and filters alike when it reads the journal again', async () => {
    const rig = await start();
    const [a, b] = rig.existing('A', 'B');
    await rig.subscribe({ ignoreOwn: true, changeTypes: 'create, update', fullRecord: true });
    rig.stage(a, 'Quoted', own);
    rig.org.update(a, { Amount: 1 });
    rig.stage(a, 'Won');
    rig.org.update(b, { Amount: 1 }, { gap: true });
    const sent = await rig.drain();
    assert.deepEqual(
      sent.map(({ payload, salesforce }) => [salesforce.previous, payload.StageName]),
      [[{ StageName: 'Quoted' }, 'Won']],
    );
    rig.stage(b, 'Won', { gap: true });
    sent.push(...(await rig.drain()));
    rig.stage(b, 'Lost', silent);
    const brief = ({ payload, salesforce }) => [salesforce.eventId, salesforce.previous, payload.StageName];
    const again = (await reread(rig)).filter(({ payload }) => payload.Name !== 'last');
    assert.deepEqual(again.map(brief), sent.map(brief));
  });

  it("passes another's gap although the record was read for an own one first", async () => {
    const rig = await start();
    const [a] = rig.existing('A');
    await rig.subscribe({ ignoreOwn: true });
    rig.org.update(a, { Amount: 1 }, { ...own, gap: true });
    rig.stage(a, 'Won', { gap: true });
    assert.match((await rig.transitions()).join(), /^A update (\?|Open)>Won$/);
  });

  it('lets its notes go with the events of the journal', async () => {
    const rig = await start('pubsub', {}, { pruneMs: 50 });
    const flow = rig.flow;
    rig.flow = (properties) => flow(properties).map((node) => (node.id === 'org' ? { ...node, keepDays: 0 } : node));
    await rig.subscribe();
    rig.stage(rig.add('A'), 'Won');
    assert.equal((await rig.transitions()).length, 2);
    await rig.until(async () => (await rig.count('notes')) === 0);
  });
});

describe('changeTypes and ignoreOwn', () => {
  const start = useWatching();
  const types = (messages) => messages.map(({ salesforce }) => salesforce.changeType);

  overBothTransports(start, (open) => {
    it("drop this client's changes and no other's, and move the position past them", async () => {
      const rig = await open();
      await rig.subscribe({ watch: '', ignoreOwn: true });
      const a = rig.add('A', {}, own);
      for (const origin of [`${own.origin}-2`, own.origin.replace('=', '=my-'), ''])
        rig.stage(a, `by ${origin}`, { origin });
      assert.deepEqual(types(await rig.drain()), ['update', 'update', 'update']);
      rig.stage(a, 'Won', own);
      await rig.saved(rig.org.events('/data/OpportunityChangeEvent').at(-1).replayId);
      assert.deepEqual([rig.events, rig.loads()], [[], []]);
    });
  });

  it('pass the chosen types of a PushTopic, and rows unless only deletes are chosen', async () => {
    const rig = await start('cometd');
    const properties = { channel: '/topic/Accounts', watch: '', start: 'snapshot' };
    rig.org.create('Account', { Name: 'Old' });
    const other = { ...properties, id: 'deletes', type: 'salesforce-in', org: 'org', changeTypes: 'Delete' };
    const more = [
      { ...other, wires: [['other'], []] },
      { id: 'other', type: 'probe', wires: [] },
    ];
    await rig.subscribe({ ...properties, changeTypes: ['update', 'undelete'], more });
    await rig.subscribed('deletes');
    await rig.received(1);
    const id = rig.org.create('Account', { Name: 'New' });
    rig.org.update(id, { Name: 'Newer' });
    rig.org.delete(id);
    rig.org.undelete(id);
    assert.deepEqual(types(await rig.received(3)), ['snapshot', 'update', 'undelete']);
    assert.deepEqual(types(await rig.red.received('other', 1)), ['delete']);
  });
});
