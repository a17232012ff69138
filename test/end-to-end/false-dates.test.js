const assert = require('node:assert/strict');
const { gate, heldAtGate, overBothTransports, range, useNodeRed } = require('../support/receiving.js');

const channel = '/event/Order__e';
const minuteMs = 60_000;
const hourMs = 60 * minuteMs;

/** Publishes the next order as a Pub/Sub client can: dated `offsetMs` from the true time. */
function orderDated(rig, offsetMs) {
  const CreatedDate = new Date(rig.sim.clock.now() + offsetMs).toISOString();
  const fields = { CreatedDate, CreatedById: rig.org.userId, Order_Number__c: String(rig.ordered++) };
  return rig.org.perform({ deed: 'publish', channel, fields });
}

/** Every order from `first` on has come, and any before it may have. */
async function expectOrdersFrom(rig, first) {
  rig.order();
  await rig.until(() => rig.orderNumbers.includes(rig.ordered - 1));
  assert.deepEqual([...new Set(rig.orderNumbers.filter((number) => number >= first))], range(first, rig.ordered));
}

/** Saves the position at `replayId`, with the orders after it unfinished, and stops the node. */
async function stopAt(rig, replayId, properties) {
  const ledger = rig.org.events(channel);
  const held = gate(`msg.payload.Order_Number__c > ${ledger.findIndex((event) => event.replayId === replayId)}`);
  await rig.deploy({ ...properties, between: [held] });
  await rig.saved(replayId);
  await rig.until(() => heldAtGate(rig.red));
  await rig.red.deploy([]);
}

describe('events that their publisher dated falsely', () => {
  const start = useNodeRed();

  overBothTransports(start, (open) => {
    const otherThan = (rig) => ({ transport: rig.transport === 'pubsub' ? 'cometd' : 'pubsub' });

    it('are not passed over in a change of transport', async () => {
      const rig = await open();
      await rig.subscribe();
      rig.order();
      await rig.received(1);
      await rig.idle();
      await rig.red.deploy([]);
      rig.org.bus.log(channel).expire();
      orderDated(rig, -10 * minuteMs);
      await rig.subscribe(otherThan(rig));
      await expectOrdersFrom(rig, 1);
    });

    it('do not carry the position past a backlog', async () => {
      const rig = await open();
      const replayId = orderDated(rig, 1000 * hourMs);
      rig.passHours(30);
      rig.order(3);
      rig.passHours(30);
      await stopAt(rig, replayId, { start: 'earliest' });
      rig.passHours(20);
      await rig.subscribe(otherThan(rig));
      await expectOrdersFrom(rig, 1);
      assert.deepEqual(rig.notices('gap'), []);
    });

    it('do not make a position seem expired', async () => {
      const rig = await open();
      const replayId = orderDated(rig, -1000 * hourMs);
      rig.order(3);
      await stopAt(rig, replayId, { start: 'earliest' });
      await rig.subscribe({ ...otherThan(rig), onExpired: 'latest' });
      await expectOrdersFrom(rig, 1);
      assert.deepEqual(rig.notices('gap'), []);
    });

    it('do not hide that replay ids were reset', async () => {
      const rig = await open();
      await rig.subscribe();
      rig.order();
      await rig.saved(orderDated(rig, 1000 * hourMs));
      await rig.duringOutage(() => {
        rig.sim.trigger('migrateOrg');
        rig.order();
        rig.org.bus.takeIds(100);
        orderDated(rig, -10 * minuteMs);
      });
      await rig.notice('gap', /migration/);
      await expectOrdersFrom(rig, 2);
    });

    for (const retained of [0, 2]) {
      it(`are taken once a replay of ${retained} older events has ended, also after a restart`, async () => {
        const rig = await open({}, { timeMarginMs: 400 });
        rig.order(retained);
        rig.passHours(1);
        await rig.subscribe();
        await rig.duringOutage(() => undefined);
        await rig.until(async () => (await rig.stored()).place.passUpTo !== undefined || rig.events.length > 0);
        await rig.red.deploy([]);
        orderDated(rig, -10 * minuteMs);
        await rig.subscribe();
        await expectOrdersFrom(rig, retained);
      });
    }
  });
});
