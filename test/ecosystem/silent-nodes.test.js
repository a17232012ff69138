const assert = require('node:assert/strict');
const { sleep } = require('../support/until.js');
const { dashboardNodes, gateNode } = require('./support/node-red.js');
const { useRedis } = require('./support/redis.js');
const { distinct, probe, range, startRig, step } = require('./support/rig.js');
const { sqliteFile } = require('./support/sqlite.js');

const sink = step(
  'sink',
  "if (global.get('down') || msg.payload === global.get('poison')) throw new Error('Refused')",
  'end',
);
const setGlobal = ({ red }, name, value) =>
  red.evaluate((RED, given) => RED.nodes.getNode('sink').context().global.set(given.name, given.value), {
    name,
    value,
  });

describe('a third-party queue', () => {
  const timings = { silentNodeMs: 100, lateErrorMs: 300, holdMs: 500, parkedFirstMs: 300 };
  const queues = {
    'q-gate': {
      nodes: ['gate'],
      node: gateNode('queue', { defaultState: 'queueing', wires: [['sink']] }),
      release: () => ({ topic: 'control', payload: 'open' }),
    },
    'simple-message-queue': {
      nodes: ['queue'],
      node: { id: 'queue', type: 'simple-queue', firstMessageBypass: false, bypassInterval: '0', wires: [['sink']] },
      release: (count) => Array.from({ length: count }, () => ({ trigger: true })),
    },
  };
  const upsets = {
    'a deploy': (rig) => rig.deploy('full'),
    'a restart': ({ red }) => red.stop().then(() => red.start()),
    'a kill': ({ red }) => red.kill().then(() => red.start()),
  };

  for (const [name, { nodes, node, release }] of Object.entries(queues)) {
    /** Fills the queue past the window, and waits for longer than any of the timeouts. */
    async function fill(count) {
      const rig = await startRig({
        nodes,
        flow: [node, sink, probe('end')],
        first: 'queue',
        source: { maxInFlight: 10 },
        timings,
      });
      rig.publish(count);
      await rig.counts('unconfirmed', count);
      await sleep(2 * timings.holdMs);
      return rig;
    }

    for (const [what, upset] of Object.entries(upsets)) {
      it(`${name} loses nothing that it has held for long to ${what}`, async () => {
        const rig = await fill(50);
        await upset(rig);
        await rig.red.until(async () => {
          const { counts, inFlight } = (await rig.health()) ?? {};
          return counts?.unconfirmed === 50 && inFlight === 0 && /of 50 of/.test(rig.red.status('in').text);
        });
        await rig.red.inject('queue', release(50));
        await rig.allFinished();
        assert.deepEqual([rig.numbersAt('end'), rig.numbersAt('before')], [range(0, 50), range(0, 50)]);
      });
    }

    it(`${name} loses nothing when it opens into an outage, with a poison event`, async () => {
      const rig = await fill(50);
      await setGlobal(rig, 'down', true);
      await setGlobal(rig, 'poison', '7');
      await rig.red.inject('queue', release(50));
      await rig.counts('retrying', 50);
      await setGlobal(rig, 'down', false);
      await rig.red.received('end', 49);
      await setGlobal(rig, 'poison', undefined);
      await rig.allFinished();
      assert.deepEqual(
        [distinct(rig.numbersAt('end')), rig.numbersAt('end').length, rig.numbersAt('before').length],
        [range(0, 50), 50, 50],
      );
    });
  }
});

describe('a third-party node at the end of a branch', () => {
  const redis = useRedis();
  // No event could finish in time if any had to wait for one of these.
  const timings = { silentNodeMs: 600_000, lateErrorMs: 600_000 };
  const text = { id: 'last', type: 'ui-text', group: 'dashboard-group', value: 'payload', valueType: 'msg', wires: [] };
  const ends = {
    async 'an unwired SQLite node'() {
      const sqlite = sqliteFile();
      const select = step('last', "msg.topic = 'SELECT 1'; msg.payload = []", 'sqlite');
      const node = { id: 'sqlite', type: 'sqlite', mydb: 'sqlite-file', sqlquery: 'msg.topic', wires: [[]] };
      return { nodes: ['sqlite'], flow: [sqlite.configNode(), select, node] };
    },
    'a dashboard text': () => ({ nodes: ['dashboard'], flow: [...dashboardNodes(), text] }),
  };

  for (const [name, make] of Object.entries(ends)) {
    it(`holds up neither a channel nor a webhook, through a deploy and a kill: ${name}`, async () => {
      const { nodes, flow } = await make();
      const webhook = {
        id: 'hook',
        type: 'boomi-in',
        path: 'orders',
        credentials: { secret: 's3cret' },
        wires: [['last']],
      };
      const rig = await startRig({
        nodes,
        flow: [...flow, webhook],
        first: 'last',
        source: { maxInFlight: 10 },
        timings,
      });
      rig.publish(200);
      await rig.allFinished();
      const request = { method: 'POST', headers: { 'x-webhook-secret': 's3cret' }, body: 'one' };
      assert.equal((await fetch(`${rig.red.url}/boomi/orders`, request)).status, 200);
      await rig.deploy('full');
      await rig.red.kill();
      rig.publish(20);
      await rig.red.start();
      await rig.allFinished();
      assert.deepEqual(rig.numbersAt('before'), range(0, 220));
    });
  }

  it('is named with its cure if it says "done" before its server has answered', async () => {
    const push = { id: 'push', type: 'redis-out', server: 'redis', command: 'rpush', topic: '', obj: false, wires: [] };
    const rig = await startRig({ nodes: ['redis'], flow: [redis.configNode(), push], first: 'push' });
    const [{ nodeId, cure }] = (await rig.health()).unconfirmable.filter(({ nodeId }) => nodeId !== 'before');
    assert.equal(nodeId, 'push');
    assert.match(cure, /redis cmd/);
  });
});
