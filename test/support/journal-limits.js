const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { healthOf, pruneNow, queryStore } = require('./health.js');
const { range, useNodeRed } = require('./receiving.js');
const { sleep } = require('./until.js');

const orders = '/event/Order__e';
const inks = '/event/Low_Ink__e';
const filler = 'x'.repeat(10_000);
const probe = (id) => ({ id, type: 'probe', wires: [] });
const source = (id, more) => ({
  id,
  type: 'salesforce-in',
  org: 'org',
  channel: orders,
  wires: [['other'], []],
  ...more,
});
const numbersOf = (messages) => messages.map(({ payload }) => Number(payload.Order_Number__c));

/** Gives the enclosing suite one Node-RED, and each test an empty journal. `storeNode` gives an `event-store`, or nothing. */
function useEmptyJournal(storeNode = () => undefined) {
  const startOrg = useNodeRed({ timings: { pruneMs: 100, cometdLingerMs: 100 } });
  return async ({ journalMB, keepDays, transport = 'pubsub' } = {}, timings = {}) => {
    const rig = await startOrg(transport, { batchSize: 20 }, timings);
    const { red, sim } = rig;
    const store = await storeNode();
    const folder = path.join(red.userDir, 'salesforce-boomi');
    fs.rmSync(folder, { recursive: true, force: true });
    await red.evaluate((RED, given) => void (RED.settings.salesforceBoomi.journalMB = given), journalMB);
    const flow = rig.flow.bind(rig);
    const additions = {
      'salesforce-in': { store: store?.id, transport },
      'boomi-out': { store: store?.id },
      'salesforce-org': { keepDays },
    };
    rig.flow = (properties) => [
      ...flow(properties).map((node) => ({ ...additions[node.type], ...node })),
      ...[probe('other'), ...(store ? [store] : [])],
    ];
    const stream = async (channel = orders, id = 'in') => {
      const columns = 'first_seq AS first, head, written_bytes - pruned_bytes AS bytes';
      return (
        await queryStore(red, id, `SELECT ${columns} FROM salesforce_boomi_streams WHERE channel = '${channel}'`)
      )[0];
    };
    const prune = () => pruneNow(red, 'in');
    const orderLarge = (count) => {
      for (const number of range(rig.ordered, (rig.ordered += count)))
        sim.org.publish(orders, { Order_Number__c: String(number), Details__c: filler });
    };
    return Object.assign(rig, { stream, prune, orderLarge, file: path.join(folder, 'journal.sqlite') });
  };
}

/** What bounds a journal, on any engine. */
function keepsItsLimits(storeNode) {
  const start = useEmptyJournal(storeNode);

  describe('keepDays', () => {
    it('of 0 keeps nothing that is finished, and all that a paused source has yet to take', async () => {
      const rig = await start({ keepDays: 0 });
      await rig.subscribe();
      rig.order(10);
      await rig.until(async () => (await rig.stream()).first === 10);
      await rig.act('pause');
      await rig.red.shows('in', 'grey', /paused/);
      rig.order(10);
      await rig.until(async () => (await rig.stream()).head === 20);
      await rig.red.stop();
      rig.sim.trigger('salesforceDown');
      await rig.red.start();
      await rig.red.shows('in', 'red');
      await rig.prune();
      rig.sim.trigger('salesforceUp');
      await rig.expectOrders();
      await rig.until(async () => (await rig.stream()).bytes === 0);
      assert.deepEqual(rig.notices('gap'), []);
    });

    it('of 0 keeps a parked event, which goes on when the flow is mended', async () => {
      const rig = await start({ keepDays: 0 });
      const sink = (func) => ({ between: [{ id: 'sink', type: 'function', func, wires: [['events']] }] });
      await rig.subscribe(sink("if (msg.payload.Order_Number__c === '0') throw new Error('Bad'); return msg;"));
      await rig.until(async () => (rig.order(), (await rig.health()).counts.parked === 1));
      await rig.until(async () => (await rig.stream()).first === rig.ordered);
      await rig.deploy(sink('return msg;'));
      await rig.red.shows('in', 'yellow', /^1 parked/);
      await rig.act('retry');
      await rig.until(() => rig.orderNumbers.includes(0));
      await rig.expectOrders([...range(1, rig.ordered), 0]);
    });

    it('is the longest of the sources on a channel, and may be part of a day', async () => {
      const rig = await start({ keepDays: 0 });
      const withLong = (keepDays) => ({
        more: [rig.sim.orgNode({ id: 'long', keepDays }), source('b', { org: 'long' })],
      });
      await rig.subscribe(withLong(undefined));
      await rig.subscribed('b');
      rig.order(10);
      await Promise.all([
        rig.received(10),
        rig.red.received('other', 10),
        rig.saved(rig.org.events(orders)[9].replayId),
      ]);
      await healthOf(rig.red, 'b');
      await rig.prune();
      assert.equal((await rig.stream()).first, 0);
      await rig.deploy(withLong('0.00001'));
      await rig.subscribed();
      await rig.until(async () => (await rig.stream()).first === 10);
    });

    for (const transport of ['pubsub', 'cometd']) {
      it(`passes a disabled source, which gets a gap and what Salesforce still has, over ${transport}`, async () => {
        const rig = await start({ keepDays: 0, transport });
        await rig.subscribe({ more: [source('b')] });
        await rig.subscribed('b');
        rig.order(5);
        await rig.received(5);
        await rig.idle();
        await rig.deploy({ d: true, more: [source('b')] }, 'nodes');
        rig.order(5);
        await rig.until(async () => (await rig.stream(orders, 'b')).first === 10);
        await rig.deploy({ more: [source('b')] }, 'nodes');
        await rig.notice('gap', /journal no longer has/);
        await rig.expectOrders();
        assert.deepEqual(numbersOf(await rig.red.received('other', 11)), range(0, 11));
      });
    }
  });

  describe('journalMB', () => {
    it('drops the oldest finished events, and stops nothing', async () => {
      const rig = await start({ journalMB: 3 });
      await rig.subscribe();
      while (rig.ordered < 1000) {
        rig.orderLarge(20);
        await rig.received(rig.ordered);
      }
      await rig.idle();
      await rig.prune();
      const { first, head, bytes } = await rig.stream();
      assert.ok(first > 600 && head === 1000 && bytes > 1.5e6 && bytes <= 3e6, JSON.stringify({ first, head, bytes }));
      assert.ok(!rig.red.statuses('in').some(({ fill }) => fill === 'red'));
      await rig.act('rewind', { to: rig.events[899].salesforce.replayId });
      await rig.received(1100);
      await rig.expectOrders([...range(0, 1000), ...range(900, 1000)]);
      assert.equal(rig.sim.counters.deliveries, 1001);
    });

    for (const transport of ['pubsub', 'cometd']) {
      it(`stops only the largest channel when unfinished events fill it, and loses nothing, over ${transport}`, async () => {
        const rig = await start({ journalMB: 3, transport });
        await rig.subscribe({ more: [source('b', { channel: inks })] });
        await rig.subscribed('b');
        await rig.act('pause');
        rig.orderLarge(3000);
        await rig.red.shows('in', 'red', /^journal full: .*\(3 MB\).*journalMB/);
        await rig.until(() => rig.red.messages('errors').some(({ error }) => error.code === 'JOURNAL_FULL'));
        range(0, 20).forEach(() => rig.org.publish(inks, {}));
        await rig.red.received('other', 20);
        await rig.red.shows('b', 'green');
        await rig.prune();
        assert.ok((await rig.stream()).head < 3000);
        await rig.act('resume');
        await rig.expectOrders();
        await rig.red.shows('in', 'green');
        assert.deepEqual(rig.notices('gap'), []);
      });
    }

    it('holds when two channels are stuck', async () => {
      const rig = await start({ journalMB: 3 });
      rig.org.define('Note__e', [{ name: 'Text__c', type: 'textarea', length: 20_000 }]);
      await rig.subscribe({ more: [source('b', { channel: '/event/Note__e' })] });
      await rig.subscribed('b');
      for (const id of ['in', 'b']) await rig.red.inject(id, { action: 'pause' });
      while (rig.ordered < 500) {
        rig.orderLarge(10);
        for (let count = 0; count < 10; count++) rig.org.publish('/event/Note__e', { Text__c: filler });
        await sleep(30);
        await rig.prune();
      }
      for (const id of ['in', 'b']) await rig.red.shows(id, 'red', /^journal full/);
      const bytes = (await rig.stream()).bytes + (await rig.stream('/event/Note__e')).bytes;
      assert.ok(bytes < 7e6, `${bytes} of 10 MB`);
      for (const id of ['in', 'b']) await rig.red.inject(id, { action: 'resume' });
      await rig.expectOrders();
      await rig.red.received('other', 500);
    });

    it('gives QUEUE_FULL at the largest outbox, which publishes all that it has taken', async () => {
      const rig = await start({ journalMB: 3 });
      const { red, sim } = rig;
      const output = (id) => ({ id, type: 'boomi-out', environment: 'boomi', topic: id, wires: [] });
      const listener = { id: 'listener', type: 'catch', wires: [['other']] };
      sim.trigger('boomiDown');
      await rig.subscribe({ more: [sim.boomiNode(), output('orders'), output('cases'), listener] });
      let sent = 0;
      const send = (id, count) =>
        red.inject(
          id,
          range(sent, (sent += count)).map((n) => ({ payload: { n, filler } })),
        );
      await red.until(
        async () => (await send('orders', 10), /^cannot store: .*journal is full/.test(red.status('orders').text)),
      );
      await send('orders', 1);
      await red.until(() => red.messages('other').at(-1)?.payload.n === sent - 1);
      const refused = red.messages('other');
      assert.deepEqual([...new Set(refused.map(({ error }) => error.code))], ['QUEUE_FULL']);
      const taken = range(0, sent).filter((n) => !refused.some(({ payload }) => payload.n === n));
      await send('cases', 1);
      await rig.expectOrders();

      await rig.deploy({ more: [sim.boomiNode(), output('orders'), output('cases')] });
      sim.trigger('boomiUp');
      await red.shows('orders', 'green');
      await send('orders', 1);
      const numbersIn = (topic) => sim.boomi.messages(topic).map(({ payload }) => JSON.parse(payload).n);
      await red.until(() => numbersIn('orders').includes(sent - 1) && numbersIn('cases').length > 0);
      assert.deepEqual([numbersIn('orders'), numbersIn('cases')], [[...taken, sent - 1], [sent - 2]]);
    });

    it('stops a source and an output if it is no number', async () => {
      const rig = await start({ journalMB: 'much' });
      const output = { id: 'out', type: 'boomi-out', environment: 'boomi', topic: 'orders', wires: [] };
      await rig.deploy({ more: [rig.sim.boomiNode(), output] });
      for (const id of ['in', 'out']) await rig.red.shows(id, 'red', /journalMB in settings.js must be a number/);
    });
  });
}

module.exports = { keepsItsLimits, useEmptyJournal };
