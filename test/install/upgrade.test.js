// Each test runs 0.1.0, puts this release in its place, and goes on with whatever 0.1.0 has stored.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { freePorts } = require('../../scripts/free-ports.js');
const { queryStore } = require('../support/health.js');
const { startNodeRed } = require('../support/node-red.js');
const { order, orderSource, signIn } = require('../support/org-flows.js');
const { usePostgres } = require('../support/postgres.js');
const { range } = require('../support/receiving.js');
const { startSimulator } = require('../support/simulator.js');
const { useFirstRelease } = require('./first-release.js');

const orders = '/event/Order__e';
const accounts = '/data/AccountChangeEvent';
const probe = (id) => ({ id, type: 'probe', wires: [] });

describe('an upgrade from 0.1.0', function () {
  this.timeout(180_000);
  const release = useFirstRelease();
  const postgres = usePostgres();
  let sim, red, published;
  beforeEach(async () => ([sim, published] = [await startSimulator({ rotateRefreshTokens: true }), 0]));

  const source = (id, more) => orderSource(id, { wires: [[`${id}-events`], ['notices']], ...more });
  const numbersAt = (id, at = red) => at.messages(`${id}-events`).map(({ payload }) => Number(payload.Order_Number__c));
  const noticeTypes = () => red.messages('notices').map(({ payload }) => payload.type);
  const publish = (count) => range(0, count).forEach(() => sim.org.publish(orders, order(published++)));
  const filesIn = (folder) =>
    fs
      .readdirSync(path.join(red.userDir, 'salesforce-boomi', folder), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile());
  const newStore = () => postgres.newStoreNode();

  async function startOld(flow, green = []) {
    red = await startNodeRed({ flow: [...flow, probe('notices')], root: release.root });
    for (const id of green) await red.shows(id, 'green');
  }

  /** 0.1.0 has finished this many events at the source, and takes no more. */
  async function pauseAfter(id, count) {
    await red.shows(id, 'green', new RegExp(`\\b${count} done$`));
    await red.inject(id, { action: 'pause' });
    await red.shows(id, 'grey', /paused/);
  }

  async function upgrade(meanwhile) {
    await red.stop();
    red.messages('notices').length = 0;
    await meanwhile?.();
    red.install();
    await red.start();
  }

  /** After one more event, nothing earlier can still come. */
  async function expectEachOnce(ids, from = 0) {
    publish(1);
    for (const id of ids) {
      await red.until(() => numbersAt(id).includes(published - 1));
      assert.deepEqual(numbersAt(id), range(from, published), id);
    }
  }

  const engines = { 'position files': () => undefined, 'PostgreSQL rows': newStore };
  for (const transport of ['pubsub', 'cometd']) {
    for (const [stored, storeNode] of Object.entries(engines)) {
      describe(`with ${stored}, over ${transport}`, () => {
        let flowOf;
        beforeEach(async () => {
          const store = await storeNode();
          flowOf = (sources) => [
            sim.orgNode(),
            ...(store ? [store] : []),
            ...Object.entries(sources).flatMap(([id, more]) => source(id, { transport, store: store?.id, ...more })),
          ];
        });
        const deploy = (sources) => red.deploy([...flowOf(sources), probe('notices')], 'nodes');

        for (const first of ['behind', 'ahead', 'all']) {
          it(`takes each source of one channel on from its own place, with ${first} started first`, async () => {
            const all = { unused: {}, behind: {}, ahead: {} };
            await startOld(flowOf(all), Object.keys(all));
            await red.inject('unused', { action: 'pause' });
            await red.shows('unused', 'grey', /paused/);
            publish(10);
            await pauseAfter('behind', 10);
            publish(10);
            await pauseAfter('ahead', 20);
            const off = { d: true };
            if (first !== 'all') await deploy({ unused: off, behind: off, ahead: off });
            await upgrade(() => publish(10));
            if (first !== 'all') {
              await deploy({ unused: off, behind: off, ahead: off, [first]: {} });
              await expectEachOnce([first]);
              await deploy(all);
            }
            await expectEachOnce(Object.keys(all));
            assert.deepEqual(noticeTypes(), []);
            await red.until(() => sim.counters.subscriptions + sim.counters.openStreams === 1);
            await red.stop();
            await red.start();
            await expectEachOnce(Object.keys(all));
          });
        }

        it('gives only the source whose place has expired a gap, and repeats nothing for the other', async () => {
          await startOld(flowOf({ expired: {}, current: {} }), ['expired', 'current']);
          publish(5);
          await pauseAfter('expired', 5);
          publish(5);
          await red.received('current-events', 10);
          sim.clock.advance(80 * 3_600_000);
          sim.trigger('revokeTokens');
          publish(5);
          await pauseAfter('current', 15);
          await deploy({ expired: { d: true }, current: { d: true } });
          await upgrade(() => publish(5));
          await deploy({ expired: {}, current: { d: true } });
          await red.received('expired-events', 15);
          await deploy({ expired: {}, current: {} });
          await expectEachOnce(['current']);
          await red.received('expired-events', 16);
          assert.deepEqual(numbersAt('expired'), [...range(0, 5), ...range(10, 21)]);
          assert.deepEqual(noticeTypes(), ['gap']);
        });

        it('goes on in the middle of a snapshot, and then gives the changes that came meanwhile', async () => {
          sim.org.seed('Account', 5000, (index) => ({ Name: `Account ${index}` }));
          const records = sim.org.records('Account');
          sim.fault('rest.query', { silence: true, when: (call) => call.url.includes(records[1999].Id) });
          await startOld(flowOf({ in: { channel: accounts, start: 'snapshot' } }));
          await red.shows('in', 'green', /\b2000 done/);
          sim.org.update(records[0].Id, { Name: 'Before' });
          await upgrade(() => sim.org.update(records[1].Id, { Name: 'During' }));
          await red.received('in-events', 5002);
          sim.org.update(records[2].Id, { Name: 'After' });
          assert.deepEqual(
            (await red.received('in-events', 5003)).map(({ payload }) => payload.Name),
            [...range(0, 5000).map((index) => `Account ${index}`), 'Before', 'During', 'After'],
          );
        });

        it("lets a flow that is imported again take a deleted node's place", async () => {
          await startOld(flowOf({ old: {} }), ['old']);
          publish(5);
          await pauseAfter('old', 5);
          await deploy({});
          await upgrade(() => publish(5));
          await deploy({ again: {} });
          await expectEachOnce(['again'], 5);
        });
      });
    }
  }

  it('finds the position of a source inside a subflow, and takes one along to a store that is selected later', async () => {
    const [inner] = source('inner', { z: 'sub', wires: [[], []] });
    const subflow = {
      id: 'sub',
      type: 'subflow',
      name: 'Orders',
      in: [],
      out: [{ wires: [{ id: 'inner', port: 0 }] }],
    };
    const flow = [
      sim.orgNode(),
      subflow,
      inner,
      { id: 'use', type: 'subflow:sub', wires: [['use-events']] },
      probe('use-events'),
    ];
    await startOld([...flow, ...source('moved')], ['use-inner', 'moved']);
    publish(5);
    for (const id of ['use-inner', 'moved']) await pauseAfter(id, 5);
    await red.deploy(flow, 'nodes');
    await upgrade(() => publish(5));
    await red.deploy([...flow, await newStore(), ...source('moved', { store: 'store' }), probe('notices')], 'nodes');
    await expectEachOnce(['use', 'moved']);
  });

  it('waits in a rolling upgrade until the old instance lets go, which cannot take the source back', async () => {
    const flow = [sim.orgNode(), await newStore(), ...source('in', { store: 'store' })];
    await startOld(flow, ['in']);
    const upgraded = await startNodeRed({ flow: [...flow, probe('notices')] });
    await upgraded.shows('in', 'grey', /standby/);
    publish(5);
    await red.shows('in', 'green', /5 done$/);
    await red.stop();
    publish(5);
    await upgraded.received('in-events', 5);
    await red.start();
    await red.shows('in', 'red');
    publish(1);
    await upgraded.received('in-events', 6);
    assert.deepEqual([numbersAt('in'), numbersAt('in', upgraded)], [range(0, 5), range(5, 11)]);
  });

  for (const [where, selected] of [
    ['a file', undefined],
    ['a selected event-store', 'store'],
    ['an event-store that no node selects', ''],
  ]) {
    it(`renews a browser sign-in that is in ${where}`, async () => {
      const stores = selected === undefined ? [] : [await newStore()];
      await startOld(stores);
      const flow = [await signIn(red, sim), ...stores, ...source('in', { store: selected }), probe('notices')];
      await red.deploy(flow);
      await red.shows('in', 'green');
      sim.trigger('revokeTokens');
      publish(3);
      await pauseAfter('in', 3);
      await upgrade(() => {
        sim.trigger('revokeTokens');
        // Another instance has only the database.
        if (stores.length > 0) fs.rmSync(path.join(red.userDir, 'salesforce-boomi', 'sign-ins'), { recursive: true });
      });
      await expectEachOnce(['in']);
      sim.trigger('revokeTokens');
      await expectEachOnce(['in']);
    });
  }

  it('keeps the simulated org, with its records and the position in it', async () => {
    const [port, pubsubPort] = await freePorts([0, 0]);
    const org = { ...sim.orgNode(), loginUrl: `http://127.0.0.1:${port}`, pubsubEndpoint: `127.0.0.1:${pubsubPort}` };
    const simulator = { id: 'sim', type: 'event-simulator', port, pubsubPort, wires: [['ledger']] };
    const create = (...names) =>
      red.inject(
        'sim',
        names.map((Name) => ({ action: 'create', topic: 'Account', payload: { Name } })),
      );
    await startOld([simulator, probe('ledger'), org, ...source('in', { channel: accounts })], ['in']);
    await create('a', 'b');
    await pauseAfter('in', 2);
    await create('c');
    await upgrade();
    await red.shows('in', 'green');
    await create('d');
    const namesIn = (messages) => messages.map(({ Name, payload }) => Name ?? payload.Name);
    assert.deepEqual(namesIn(await red.received('in-events', 4)), ['a', 'b', 'c', 'd']);
    await red.inject('sim', { action: 'ledger', topic: 'Account' });
    assert.deepEqual(namesIn((await red.received('ledger', 1))[0].payload), ['a', 'b', 'c', 'd']);
  });

  for (const [engine, storeNode] of Object.entries({ SQLite: () => undefined, PostgreSQL: newStore })) {
    it(`carries positions, a spool and undecodable events to ${engine}, though it is killed at every step`, async () => {
      sim.behaviour.timeScale = 0.05;
      const store = await storeNode();
      const poll = {
        id: 'poll',
        type: 'boomi-in',
        mode: 'poll',
        environment: 'boomi',
        topic: 'orders',
        subscription: 'node-red',
      };
      const func = 'if (msg.payload.Order_Number__c < 2) return msg; await new Promise(() => {});';
      const flowOf = (more, pollTo) => [
        ...[sim.orgNode(), sim.boomiNode(), probe('poll-events'), ...(more.store ? [store] : [])],
        ...[...source('behind', more), ...source('ahead', more), { ...poll, wires: [[pollTo]], ...more }],
        { id: 'stuck', type: 'function', func, wires: [['poll-events']] },
      ];
      await startOld(flowOf({}, 'stuck'), ['behind', 'ahead', 'poll']);
      for (const number of range(0, 3)) {
        for (const each of range(3 * number, 3 * number + 3)) sim.boomi.publish('orders', JSON.stringify(order(each)));
        await red.until(() => sim.boomi.backlog().length === 0);
      }
      await red.shows('poll', 'green', /2 done.* 7 in flight/);
      const replayId = String(sim.org.publishRaw(orders, { bytes: Buffer.from([255, 255, 255]) }));
      publish(5);
      await pauseAfter('behind', 5);
      publish(5);
      await pauseAfter('ahead', 10);
      // Without wires nothing is sent, so that no kill can repeat an event.
      await red.deploy(flowOf({ store: store?.id, d: true }, 'poll-events'));
      await red.stop();
      assert.ok(filesIn('spools').length >= 4 && filesIn('positions').length === 4);

      red.install();
      const flowFile = path.join(red.userDir, 'flows.json');
      const unwired = JSON.parse(fs.readFileSync(flowFile)).map((node) =>
        node.d ? { ...node, d: false, wires: [] } : node,
      );
      fs.writeFileSync(flowFile, JSON.stringify(unwired));
      publish(5);
      red.execArgv = ['--require', require.resolve('./halt-migration.js')];
      const isMigrated = () => filesIn('spools').length + filesIn('positions').length === 0;
      let step = 0;
      while (!isMigrated()) {
        red.env.HALT_AT = ++step;
        await red.start();
        await red.until(() => red.log.includes(`Halted at step ${step}.`) || isMigrated());
        await red.kill();
      }
      assert.ok(step >= 4, `${step} kills`);

      red.execArgv = [];
      await red.start();
      await red.deploy([...flowOf({ store: store?.id }, 'poll-events'), probe('notices')]);
      await expectEachOnce(['behind', 'ahead']);
      sim.boomi.publish('orders', JSON.stringify(order(9)));
      await red.received('poll-events', 10);
      assert.deepEqual(numbersAt('poll'), range(0, 10));
      const skipped = await queryStore(
        red,
        'ahead',
        "SELECT data FROM salesforce_boomi_attempts WHERE outcome = 'skipped'",
      );
      assert.deepEqual(
        skipped.map(({ data }) => JSON.parse(data).message.payload).map((kept) => [kept.replayId, kept.raw]),
        Array(2).fill([replayId, '////']),
      );
    });
  }
});
