const assert = require('node:assert/strict');
const { counter, flood, tally } = require('../support/flood.js');
const { overBothTransports, useNodeRed } = require('../support/receiving.js');

const megabyte = 1024 * 1024;

function memoryOf(red) {
  return red.evaluate(async () => {
    // Buffers are freed a moment after the collection that finds them.
    for (let round = 0; round < 3; round++) await new Promise((resolve) => setImmediate(resolve, globalThis.gc()));
    const { heapUsed, external } = process.memoryUsage();
    return heapUsed + external;
  });
}

describe('salesforce-in behind a flow that stands still', () => {
  const start = useNodeRed({ timings: { cometdLingerMs: 100 } });
  const impatient = { pollGraceMs: 2000, noCreditMs: 100, ledgerSize: 100 };

  overBothTransports(start, (open, transport) => {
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

    // The journal is the same for both transports, so one of them can do with fewer events.
    const many = transport === 'pubsub' ? 1_000_000 : 200_000;

    it(`grows by under 50 MB with ${many.toLocaleString('en')} events waiting, and then gets them all`, async function () {
      this.timeout(600_000);
      const growth = await stallBefore(many);
      assert.ok(growth < 50, `${growth} MB`);
    });

    it('grows by under 50 MB with 1 MB events waiting', async () => {
      const growth = await stallBefore(200, { Details__c: 'x'.repeat(1_000_000) });
      assert.ok(growth < 50, `${growth} MB`);
    });
  });
});
