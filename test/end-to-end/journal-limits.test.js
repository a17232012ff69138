const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const { cleanUp } = require('../support/clean-up.js');
const { keepsItsLimits, useEmptyJournal } = require('../support/journal-limits.js');
const { startNodeRed } = require('../support/node-red.js');
const { range } = require('../support/receiving.js');

describe('the limits of a journal in SQLite', () => keepsItsLimits(() => undefined));

describe("the journal's file", () => {
  const start = useEmptyJournal();
  const withOutput = ({ sim }) => ({
    more: [sim.boomiNode(), { id: 'out', type: 'boomi-out', environment: 'boomi', topic: 'orders', wires: [] }],
  });
  const send = (red, from, to) =>
    red.inject(
      'out',
      range(from, to).map((payload) => ({ payload })),
    );

  async function expectPublished({ red, sim }, count) {
    sim.trigger('boomiUp');
    await red.until(() => sim.boomi.messages().length >= count);
    assert.deepEqual(
      sim.boomi.messages().map(({ payload }) => Number(payload)),
      range(0, count),
    );
  }

  it('keeps to journalMB, with text of three bytes a character too', async () => {
    const rig = await start({ journalMB: 3 });
    await rig.subscribe();
    while (rig.ordered < 400) {
      for (const number of range(rig.ordered, (rig.ordered += 5)))
        rig.org.publish('/event/Order__e', { Order_Number__c: String(number), Details__c: '東'.repeat(10_000) });
      await rig.received(rig.ordered);
      await rig.prune();
    }
    await rig.red.deploy([]);
    const { size } = fs.statSync(rig.file);
    assert.ok(size < 4e6, `${size} bytes, for 12 MB of events`);
  });

  describe('on a full disk', () => {
    before(function () {
      if (process.platform === 'linux') return;
      console.log("      Skipped: it takes Linux's prlimit to fill a disk for one process.");
      this.skip();
    });

    /** While a process may write no file of any size, every write fails as on a full disk. */
    function fillDisk({ red }) {
      const limit = (bytes) => execFileSync('prlimit', ['--pid', String(red.child.pid), `--fsize=${bytes}:`]);
      limit(0);
      cleanUp(() => limit('unlimited'));
      return () => limit('unlimited');
    }

    it('stops sources, says why, and loses and repeats nothing once there is room', async () => {
      const rig = await start();
      await rig.subscribe();
      await rig.expectOrders();
      const free = fillDisk(rig);
      rig.order(500);
      await rig.red.shows('in', 'red', /cannot be written.*free space/);
      rig.order(500);
      free();
      await rig.expectOrders();
      await rig.red.shows('in', 'green');
    });

    it('lets the flows restart meanwhile, and goes on by itself once there is room', async () => {
      const rig = await start();
      await rig.subscribe();
      await rig.expectOrders();
      await rig.idle();
      const free = fillDisk(rig);
      await rig.deploy({}, 'reload');
      await rig.red.shows('in', 'red', /cannot be written/);
      free();
      await rig.expectOrders();
      assert.doesNotMatch(JSON.stringify(rig.red.statuses('in')), /Another Node-RED/);
    });

    it('loses nothing to a kill meanwhile', async () => {
      const rig = await start();
      await rig.subscribe();
      await rig.expectOrders();
      fillDisk(rig);
      rig.order(500);
      await rig.red.shows('in', 'red', /cannot be written/);
      await rig.red.kill();
      await rig.red.start();
      await rig.until(() => new Set(rig.orderNumbers).size === 501);
    });

    it("keeps an output's messages in memory, says so, and stores them at a deploy once there is room", async () => {
      const rig = await start({}, { retryFirstMs: 30_000, retryLongestMs: 60_000 });
      rig.sim.trigger('boomiDown');
      await rig.subscribe(withOutput(rig));
      const free = fillDisk(rig);
      await send(rig.red, 0, 50);
      await rig.red.shows('out', 'red', /^cannot store: .*cannot be written.*HTTP 503/);
      await rig.logs(/wait in memory/);
      await send(rig.red, 50, 100);
      free();
      await rig.red.stop();
      await rig.red.start();
      await expectPublished(rig, 100);
    });
  });

  describe('that is damaged', () => {
    it('is left as it is, stops sources and never means "from now", until it is restored', async () => {
      const rig = await start();
      const { red, file } = rig;
      await rig.subscribe(withOutput(rig));
      await rig.expectOrders();
      await red.stop();
      const backup = fs.readFileSync(file);
      const damaged = Buffer.from(backup).fill(0xff, 100);
      fs.writeFileSync(file, damaged);
      rig.order(3);
      await red.start();
      await red.shows('in', 'red', /^stopped: The journal in .*journal\.sqlite is damaged/);
      await red.shows('out', 'yellow', /^cannot store: .*damaged/);
      await send(red, 0, 3);
      await expectPublished(rig, 3);
      await red.stop();
      assert.deepEqual([fs.readFileSync(file), rig.orderNumbers], [damaged, [0]]);
      fs.writeFileSync(file, backup);
      await red.start();
      await rig.expectOrders();
    });

    /** Has 300 orders journalled, and overwrites the page on which the first batch after one of them begins. */
    async function damageOrder(rig, number) {
      rig.orderLarge(300);
      await rig.until(async () => (await rig.stream()).head === 300 && (await rig.health()).inFlight === 0);
      await rig.deploy({ d: true });
      await rig.red.stop();
      const bytes = fs.readFileSync(rig.file);
      const place = bytes.indexOf('[{"topic"', bytes.indexOf(`"Order_Number__c":"${number}"`));
      const page = Math.floor(place / 16_384) * 16_384;
      fs.writeFileSync(rig.file, bytes.fill(0xff, page, page + 16_384));
      await rig.red.start();
    }

    it('stops a source at the first event that cannot be read', async () => {
      const rig = await start();
      await rig.subscribe();
      await rig.act('pause');
      await damageOrder(rig, 200);
      await rig.deploy();
      await rig.red.shows('in', 'red', /^stopped: .*is damaged/);
      assert.ok(rig.events.length < 300);
      assert.deepEqual(rig.orderNumbers, range(0, rig.events.length));
    });

    it('is reported when old events cannot be deleted, since it would grow without end', async () => {
      const rig = await start();
      await rig.subscribe();
      await damageOrder(rig, 100);
      await rig.red.deploy(rig.flow({}).map((node) => (node.id === 'org' ? { ...node, keepDays: 0 } : node)));
      await rig.red.shows('in', 'red', /is damaged/);
    });
  });

  it('makes a second Node-RED on the user directory wait and say why, and take over with nothing lost', async () => {
    const rig = await start();
    await rig.subscribe(withOutput(rig));
    const second = await startNodeRed({ flow: rig.flow(withOutput(rig)), userDir: rig.red.userDir });
    await second.shows('in', 'red', /Another Node-RED is using .*journal\.sqlite/);
    await second.shows('out', 'yellow', /^cannot store: Another Node-RED/);
    // The first one keeps the journal through its deploys.
    for (const name of range(0, 5)) {
      await rig.deploy({ ...withOutput(rig), name });
      await rig.expectOrders();
    }
    rig.sim.trigger('boomiDown');
    await send(rig.red, 0, 10);
    await rig.red.stop();
    rig.order(3);
    await second.shows('out', 'red', /^retrying/);
    await expectPublished({ red: second, sim: rig.sim }, 10);
    const numbers = (await second.received('events', 3)).map(({ payload }) => Number(payload.Order_Number__c));
    assert.deepEqual(numbers, range(5, 8));
    await second.stop();
    await rig.red.start();
  });
});
