const assert = require('node:assert/strict');
const { healthOf } = require('./health.js');
const { gate, heldAtGate, openGate, range, useNodeRed } = require('./receiving.js');
const { sleep } = require('./until.js');

const accounts = '/data/AccountChangeEvent';
const fn = (id, func, next = 'events') => ({ id, type: 'function', outputs: 1, func, wires: [[next]] });
const source = (id, more) => ({
  id,
  type: 'salesforce-in',
  org: 'org',
  channel: '/event/Order__e',
  wires: [['other'], []],
  ...more,
});
const other = { id: 'other', type: 'probe', wires: [] };
const numbersOf = (messages) => messages.map(({ payload }) => Number(payload.Order_Number__c));

/** What a journal does for its sources, on any engine. `storeNode` gives an `event-store` for a test, or nothing. */
function behavesAsJournal(storeNode) {
  const startOrg = useNodeRed();

  async function start(transport = 'pubsub', behaviour = {}, timings = {}) {
    const rig = await startOrg(transport, behaviour, timings);
    const store = await storeNode();
    const flow = rig.flow.bind(rig);
    const withStore = (node) => (node.type === 'salesforce-in' ? { ...node, store: store?.id, transport } : node);
    rig.flow = (properties) => [...flow(properties).map(withStore), ...(store ? [store] : [])];
    return rig;
  }
  const setGlobal = (red, name, value) =>
    red.evaluate((RED, given) => RED.nodes.getNode('events').context().global.set(given.name, given.value), {
      name,
      value,
    });

  for (const transport of ['pubsub', 'cometd']) {
    it(`serves five sources from one subscription, over ${transport}`, async () => {
      const rig = await start(transport);
      const ids = ['b', 'c', 'd', 'e'];
      await rig.subscribe({ more: [other, ...ids.map((id) => source(id))] });
      for (const id of ids) await rig.subscribed(id);
      rig.order(300);
      await rig.red.received('other', 1200);
      await rig.expectOrders();
      assert.ok(rig.sim.counters.deliveries <= 330, `${rig.sim.counters.deliveries} deliveries`);
      assert.doesNotMatch(rig.red.log, /MaxListenersExceeded/);
    });
  }

  it('loses nothing while a sink is down for longer than Salesforce keeps events', async () => {
    const rig = await start();
    await rig.subscribe({
      between: [fn('sink', "if (global.get('down')) throw new Error('ECONNREFUSED'); return msg;")],
    });
    await setGlobal(rig.red, 'down', true);
    rig.order(5000);
    await rig.until(async () => {
      const { counts, inFlight } = await rig.health();
      return counts.waiting + inFlight === 5000;
    });
    rig.passHours(80);
    await rig.deploy({ between: [fn('sink', 'return msg;')] });
    await rig.received(5000);
    assert.deepEqual(
      rig.orderNumbers.toSorted((a, b) => a - b),
      range(0, 5000),
    );
  });

  it('rewinds by a minute without asking Salesforce', async () => {
    const rig = await start();
    await rig.subscribe();
    rig.order(5);
    await rig.received(5);
    const { logins } = rig.sim.counters;
    rig.passHours(1);
    rig.sim.trigger('dropClients');
    await rig.until(() => rig.sim.counters.logins > logins);
    const to = new Date(rig.sim.clock.now() - 60_000).toISOString();
    rig.order(20);
    await rig.received(25);
    await rig.idle();
    const { deliveries } = rig.sim.counters;
    await rig.act('rewind', { to });
    await rig.received(45);
    assert.equal(rig.sim.counters.deliveries, deliveries);
    await rig.expectOrders([...range(0, 25), ...range(5, 25)]);
  });

  it('repeats only the unfinished event after a clean restart', async () => {
    const rig = await start();
    const stuck =
      "if (msg.payload.Order_Number__c === '0' && !msg.salesforce.redelivered) await new Promise(() => {}); return msg;";
    await rig.subscribe({ between: [fn('sink', stuck)] });
    rig.order(201);
    await rig.received(200);
    await rig.red.stop();
    await rig.red.start();
    await rig.received(201);
    await rig.expectOrders([...range(1, 201), 0]);
  });

  it('lets other records go on while one waits for its own', async () => {
    const rig = await start();
    await rig.subscribe({ channel: accounts, between: [gate()] });
    for (const n of range(0, 100))
      rig.org.update(rig.org.create('Account', { Name: `${n} old` }), { Name: `${n} new` });
    await rig.until(async () => (await heldAtGate(rig.red)) === 100);
    await openGate(rig.red);
    const newest = new Map((await rig.received(200)).map(({ payload }) => [payload.Id, payload.Name]));
    assert.deepEqual(
      [...newest.values()],
      range(0, 100).map((n) => `${n} new`),
    );
  });

  it('loads a snapshot for a new source, though a deleted one has left a position', async () => {
    const rig = await start();
    await rig.subscribe({ channel: accounts });
    for (const Name of ['a', 'b', 'c']) rig.org.create('Account', { Name });
    await rig.received(3);
    await rig.idle();
    await rig.deploy({ id: 'second', channel: accounts, start: 'snapshot' });
    const rows = rig.org.records('Account').length;
    const loaded = (await rig.received(3 + rows)).slice(3);
    assert.deepEqual(new Set(loaded.map(({ salesforce }) => salesforce.changeType)), new Set(['snapshot']));
  });

  it('keeps what comes between a rewind to latest and a resume', async () => {
    const rig = await start();
    await rig.subscribe();
    await rig.act('pause');
    await rig.red.shows('in', 'grey', /paused/);
    await rig.act('rewind', { to: 'latest' });
    rig.order(2);
    await rig.until(() => rig.sim.counters.deliveries === 2);
    await sleep(100);
    assert.deepEqual(rig.events, []);
    await rig.act('resume');
    await rig.expectOrders();
  });

  it('gives a source that returns its own place, though another has adopted a copy and moved on', async () => {
    const rig = await start();
    await rig.subscribe();
    rig.order(3);
    await rig.received(3);
    await rig.idle();
    await rig.deploy({ id: 'b', wires: [['other'], []], more: [other] });
    rig.order(4);
    assert.deepEqual(numbersOf(await rig.red.received('other', 4)), range(3, 7));
    await rig.until(async () => (await healthOf(rig.red, 'b')).total === 4);
    await rig.deploy();
    await rig.expectOrders();
  });
}

module.exports = { behavesAsJournal };
