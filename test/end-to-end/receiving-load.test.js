const assert = require('node:assert/strict');
const { counter, flood, tally } = require('../support/flood.js');
const { overBothTransports, range, useNodeRed } = require('../support/receiving.js');

/** How many there are of each thing that a closed node could leave behind. */
function leftoversOf(red) {
  return red.evaluate((RED) => {
    const ofNodeRed = require('node:module').createRequire(process.argv[1]);
    const { hooks } = ofNodeRed('@node-red/util');
    const Node = ofNodeRed('@node-red/runtime/lib/nodes/Node.js');
    const isWatched = !String(Node.prototype._emitInput).includes('hooks.trigger');
    const resources = process.getActiveResourcesInfo();
    const hookNames = ['onSend', 'preRoute', 'preDeliver', 'postDeliver', 'onReceive', 'postReceive', 'onComplete'];
    return Object.fromEntries([
      ...['Timeout', 'TCPSocketWrap'].map((kind) => [kind, resources.filter((each) => each === kind).length]),
      ['watched inputs', Number(isWatched)],
      ...hookNames.map((name) => [name, Number(hooks.has(name))]),
      ...RED.events.eventNames().map((name) => [String(name), RED.events.listenerCount(name)]),
    ]);
  });
}

describe('salesforce-in under load', () => {
  const start = useNodeRed({ timings: { cometdLingerMs: 100 } });
  const impatient = { pollGraceMs: 2000, noCreditMs: 100, ledgerSize: 100 };

  overBothTransports(start, (open) => {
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
