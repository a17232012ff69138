const assert = require('node:assert/strict');
const { overBothTransports, range, useNodeRed } = require('../support/receiving.js');

const megabyte = 1024 * 1024;
/** The simulator encodes this many events and sends them in turn. It is prime, so that no lost batch goes unseen. */
const cycle = 97;
const orders = '/event/Order__e';

function flood(rig, count, fields) {
  rig.org.flood(orders, count, (index) => ({ Order_Number__c: 'A', Quantity__c: index, ...fields }), {
    distinct: cycle,
  });
}

/** Checks the order inside Node-RED, since reporting each message would cost more than receiving it. */
function counter({ open, delayMs = 0 }) {
  const initialize = `global.set('tally', { next: 0, wrong: 0, open: ${open}, held: [] });`;
  const func = `
    const tally = global.get('tally');
    if (msg.payload.Quantity__c !== tally.next++ % ${cycle}) tally.wrong++;
    if (!tally.open) await new Promise((resolve) => tally.held.push(resolve));
    ${delayMs ? `await new Promise((resolve) => setTimeout(resolve, ${delayMs}));` : ''}`;
  return { id: 'counter', type: 'function', outputs: 0, func, initialize, wires: [] };
}

function tally(red, open = false) {
  return red.evaluate((RED, opens) => {
    const state = RED.nodes.getNode('counter').context().global.get('tally');
    if (opens) state.open = true;
    if (opens) for (const resolve of state.held.splice(0)) resolve();
    return { next: state.next, wrong: state.wrong };
  }, open);
}

function memoryOf(red) {
  return red.evaluate(async () => {
    // Buffers are freed a moment after the collection that finds them.
    for (let round = 0; round < 3; round++) await new Promise((resolve) => setImmediate(resolve, globalThis.gc()));
    const { heapUsed, external } = process.memoryUsage();
    return heapUsed + external;
  });
}

/** How many there are of each thing that a closed node could leave behind. */
function leftoversOf(red) {
  return red.evaluate((RED) => {
    const { hooks } = require('node:module').createRequire(process.argv[1])('@node-red/util');
    const resources = process.getActiveResourcesInfo();
    const hookNames = ['onSend', 'preRoute', 'preDeliver', 'postDeliver', 'onReceive', 'postReceive', 'onComplete'];
    return Object.fromEntries([
      ...['Timeout', 'TCPSocketWrap'].map((kind) => [kind, resources.filter((each) => each === kind).length]),
      ...hookNames.map((name) => [name, Number(hooks.has(name))]),
      ...RED.events.eventNames().map((name) => [String(name), RED.events.listenerCount(name)]),
    ]);
  });
}

describe('salesforce-in under load', () => {
  const start = useNodeRed({ timings: { cometdLingerMs: 100 } });
  const impatient = { pollGraceMs: 2000, noCreditMs: 100, ledgerSize: 100 };

  overBothTransports(start, (open) => {
    async function stallBefore(count, fields) {
      const rig = await open(impatient);
      await rig.subscribe({ between: [counter({ open: false })] });
      const before = await memoryOf(rig.red);
      flood(rig, count, fields);
      const isInJournal = async () => {
        const { counts, inFlight } = await rig.health();
        return counts.waiting + inFlight === count;
      };
      await rig.until(isInJournal, undefined, 240_000);
      const growth = (await memoryOf(rig.red)) - before;

      await tally(rig.red, true);
      await rig.until(async () => (await tally(rig.red)).next >= count, undefined, 240_000);
      assert.deepEqual(await tally(rig.red), { next: count, wrong: 0 });
      assert.ok(rig.sim.counters.deliveries <= 1.1 * count, `${rig.sim.counters.deliveries} deliveries`);
      return growth / megabyte;
    }

    it('grows by under 50 MB with 1,000,000 events waiting, and then gets them all', async function () {
      this.timeout(300_000);
      const growth = await stallBefore(1_000_000);
      assert.ok(growth < 50, `${growth} MB`);
    });

    it('grows by under 50 MB with 1 MB events waiting', async () => {
      const growth = await stallBefore(200, { Details__c: 'x'.repeat(1_000_000) });
      assert.ok(growth < 50, `${growth} MB`);
    });

    it('costs at most 1.1 deliveries an event in a slow flow', async () => {
      const rig = await open({ ...impatient, batchSize: 30, noCreditMs: 10 }, { cometdLingerMs: 10 });
      await rig.subscribe({ maxInFlight: 10, between: [counter({ open: true, delayMs: 40 })] });
      flood(rig, 400);
      await rig.until(async () => (await tally(rig.red)).next >= 400);
      assert.deepEqual(await tally(rig.red), { next: 400, wrong: 0 });
      assert.ok(rig.sim.counters.deliveries <= 440, `${rig.sim.counters.deliveries} deliveries`);
    });

    for (const type of ['full', 'flows', 'nodes']) {
      it(`is left with one subscription after 20 "${type}" deploys, and with nothing once removed`, async () => {
        const rig = await open();
        const clean = await leftoversOf(rig.red);
        await rig.subscribe();
        const stages = [rig.subscribing, rig.transport === 'cometd' ? 'cometd.handshake' : 'pubsub.getTopic'];
        for (const round of range(0, 20)) {
          const slow = round % 2 === 0 && rig.sim.fault(stages[(round / 2) % 2], { delayMs: 150, onlyNew: true });
          await rig.deploy({ name: `deploy ${round}` }, type);
          rig.order();
          if (slow) await rig.until(() => slow.hits === 1);
          else await rig.until(() => rig.orderNumbers.includes(round));
        }
        await rig.idle();
        assert.deepEqual([...new Set(rig.orderNumbers)], range(0, 20));
        rig.events.length = 0;
        await rig.expectOrders([]);
        await rig.until(() => rig.subscriptions === 1);

        await rig.red.deploy([]);
        await rig.until(() => rig.subscriptions === 0 && rig.sim.counters.openConnections === 0);
        let left;
        const isClean = async () => {
          left = Object.entries(await leftoversOf(rig.red)).filter(([name, count]) => count > (clean[name] ?? 0));
          return left.length === 0;
        };
        await rig.until(isClean, () => `no more of ${JSON.stringify(left)}`, 10_000);
      });
    }
  });
});
