const assert = require('node:assert/strict');
const { healthOf } = require('../support/health.js');
const { gate, heldAtGate, openGate, range, useNodeRed } = require('../support/receiving.js');
const { seedAccounts } = require('../support/record-flows.js');
const { sleep } = require('../support/until.js');

describe('the record nodes, in a flow', () => {
  const start = useNodeRed();

  describe('salesforce-query with one message for each row', () => {
    const query = (next) => ({
      ...{ id: 'query', type: 'salesforce-query', org: 'org', query: 'SELECT Name FROM Account', output: 'each' },
      wires: [[next], []],
    });
    const causes = { tracked: (rig) => rig.order(), untracked: (rig) => rig.red.inject('query', {}) };
    const names = range(0, 20).map((index) => `Account ${index}`);

    async function startQuery(between, cause) {
      const rig = await start('pubsub', { queryPageSize: 5 });
      seedAccounts(rig.sim, names.length);
      await rig.subscribe({ between: [query(between[0].id), ...between] });
      await cause(rig);
      return rig;
    }

    /** Only time can show that no further page is asked for. */
    async function expectPages(rig, count) {
      await sleep(300);
      assert.equal(rig.sim.count('rest.query'), count);
    }

    for (const [kind, cause] of Object.entries(causes)) {
      it(`reads no page while a row of the last is being worked on, for a message that is ${kind}`, async () => {
        const rig = await startQuery([gate("msg.payload.Name === 'Account 7'")], cause);
        await rig.received(9);
        await expectPages(rig, 2);
        assert.deepEqual([await heldAtGate(rig.red), (await rig.health()).inFlight], [1, kind === 'tracked' ? 1 : 0]);
        await openGate(rig.red);
        assert.deepEqual((await rig.received(20)).map(({ payload }) => payload.Name).sort(), names.toSorted());
        await rig.idle();
      });

      it(`reads no page while an output waits out an outage, for a message that is ${kind}`, async () => {
        const write = { id: 'write', type: 'salesforce-write', org: 'org', operation: 'create', object: 'Store__c' };
        let outage;
        const rig = await startQuery([{ ...write, wires: [['events'], []] }], (started) => {
          outage = started.sim.fault('rest.record', { status: 503, times: Infinity });
          return cause(started);
        });
        await rig.until(() => outage.hits > 2);
        await expectPages(rig, 1);
        outage.clear();
        await rig.received(20);
        assert.deepEqual(
          rig.org.records('Store__c').map(({ Name }) => Name),
          names,
        );
      });

      it(`goes on after a row has failed, for a message that is ${kind}`, async () => {
        const func = `if (msg.parts.index === 2 && !context.get('failed')) { context.set('failed', true); throw new Error('once'); }
          return msg;`;
        const rig = await startQuery([{ id: 'sink', type: 'function', outputs: 1, func, wires: [['events']] }], cause);
        await rig.until(() => rig.events.some(({ parts }) => parts.index === 19));
        await rig.idle();
        assert.deepEqual([rig.events.length, rig.sim.count('rest.query')], [kind === 'tracked' ? 20 : 19, 4]);
      });
    }
  });

  it('salesforce-write keeps untracked messages through an outage and a kill, in order', async () => {
    const rig = await start('pubsub');
    const write = { id: 'write', type: 'salesforce-write', org: 'org', object: 'Order__c', wires: [['events'], []] };
    await rig.deploy({ d: true, more: [{ ...write, externalId: 'Order_Number__c' }] });
    const send = (from, to) =>
      rig.red.inject(
        'write',
        range(from, to).map((index) => ({ payload: { Order_Number__c: `N-${index % 100}`, Amount__c: index } })),
      );
    rig.sim.trigger('salesforceDown');
    await send(0, 300);
    await rig.red.shows('write', 'red');
    // The outbox has 250 ms to start its write.
    await sleep(1500);
    await rig.red.kill();
    await rig.red.start();
    await send(300, 350);
    rig.sim.trigger('salesforceUp');
    await rig.until(async () => rig.events.length >= 350 && (await healthOf(rig.red, 'write')).inFlight === 0);
    assert.deepEqual(
      rig.events.map(({ payload }) => payload.Amount__c).sort((a, b) => a - b),
      range(0, 350),
    );
    assert.deepEqual(
      rig.org.records('Order__c').map(({ Amount__c }) => Amount__c),
      [...range(300, 350), ...range(250, 300)],
    );
  });
});
