const assert = require('node:assert/strict');
const { createHash } = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');
const { parseTopicUrl } = require('../../dist/boomi/topic-url.js');
const { healthOf, queryStore } = require('../support/health.js');
const { startNodeRed } = require('../support/node-red.js');
const { startSimulator } = require('../support/simulator.js');

const poll = (more) => ({
  id: 'in',
  type: 'boomi-in',
  mode: 'poll',
  environment: 'boomi',
  topic: 'orders',
  subscription: 'node-red',
  wires: [['got']],
  ...more,
});
/** Never finishes with a message whose `n` is `stuckFrom` or more. */
const sink = (stuckFrom = Infinity) => [
  { id: 'got', type: 'probe', wires: [['work']] },
  {
    id: 'work',
    type: 'function',
    func: `if (msg.payload.n >= ${stuckFrom}) await new Promise(() => {});`,
    wires: [[]],
  },
];
const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);

async function start(nodes, behaviour) {
  const sim = await startSimulator({ timeScale: 0.05, ...behaviour });
  const red = await startNodeRed({ flow: [sim.boomiNode(), ...nodes] });
  await red.shows('in', 'green');
  return {
    sim,
    red,
    deploy: (given) => red.deploy([sim.boomiNode(), ...given]),
    publish: (from, to) => range(from, to).forEach((n) => sim.boomi.publish('orders', `{"n":${n}}`, { site: 'north' })),
    got: async (count) => (await red.received('got', count)).map((msg) => msg.payload.n),
    done: (count, id = 'in') => red.until(async () => (await healthOf(red, id))?.total === count),
  };
}

describe('boomi-in polling', () => {
  it('delivers in order from every shape of reply', async () => {
    const { sim, red, publish, got, done } = await start([poll(), ...sink()]);
    let count = 0;
    for (const [boomiConsumeReply, boomiEmptyReply] of [
      ['array', '204'],
      ['wrapper', '[]'],
      ['raw', 'empty'],
    ]) {
      Object.assign(sim.behaviour, { boomiConsumeReply, boomiEmptyReply });
      const polls = sim.calls('boomi.consume').length;
      await red.until(() => sim.calls('boomi.consume').length > polls + 1);
      publish(count, (count += boomiConsumeReply === 'raw' ? 5 : 250));
      assert.deepEqual(await got(count), range(0, count));
    }
    const messages = red.messages('got');
    assert.deepEqual(messages[0].boomi, { messageId: '9120:1:0', topic: 'orders', subscription: 'node-red' });
    assert.ok(messages.every((msg) => msg.properties.site === 'north'));
    await done(count);
  });

  it('says so when consume is missing or a reply is lost, and uses the one-message URL where only that exists', async () => {
    const { sim, red, publish, got } = await start([poll(), ...sink()]);
    sim.behaviour.boomiConsumeReply = 'missing';
    await red.shows('in', 'red', /does not offer REST consume/);
    sim.fault('boomi.consume', { times: Infinity, status: 404, when: ({ url }) => url.includes('/batch/') });
    sim.behaviour.boomiConsumeReply = 'array';
    publish(0, 3);
    assert.deepEqual(await got(3), [0, 1, 2]);

    sim.fault('boomi.consume', { dropReply: true, onlyNew: true, before: () => publish(3, 5) });
    await red.until(() => /The reply to a poll was lost/.test(red.log));
    assert.deepEqual(await got(4), [0, 1, 2, 4]);
  });

  it('polls on while the window is full, and delivers what was unfinished after a kill and a re-import', async () => {
    const { sim, red, publish, got, deploy, done } = await start([poll({ maxInFlight: 10 }), ...sink(4)]);
    publish(0, 40);
    assert.deepEqual(await got(14), range(0, 14));
    await red.until(() => sim.boomi.backlog().length === 0);
    await red.until(async () => (await queryStore(red, 'in', 'SELECT 1 FROM salesforce_boomi_attempts')).length === 10);
    await red.kill();

    await red.start();
    await red.until(async () => (await healthOf(red, 'in'))?.inFlight === 10);
    const before = red.messages('got').length;
    await deploy([poll({ id: 'imported' }), ...sink()]);
    await done(36, 'imported');
    const again = (await got(before + 26)).slice(before);
    assert.deepEqual(again.slice(-26), range(14, 40));
    assert.ok(again.every((n) => n >= 4));
  });

  it('lets a poll finish when Node-RED stops, and keeps its messages', async () => {
    const { sim, red, publish, got } = await start([poll(), ...sink()]);
    let stopped;
    sim.fault('boomi.consume', {
      onlyNew: true,
      async before() {
        stopped = red.stop();
        await red.until(() => /Stopping flows/.test(red.log));
        publish(0, 3);
      },
    });
    await red.until(() => stopped !== undefined);
    await stopped;
    assert.deepEqual([sim.boomi.backlog().length, red.messages('got').length], [0, 0]);
    await red.start();
    assert.deepEqual(await got(3), [0, 1, 2]);
  });

  it('stops polling while the journal cannot be written, and keeps the reply in hand', async () => {
    const { sim, red, got, done } = await start([poll(), ...sink()]);
    await queryStore(red, 'in', 'PRAGMA max_page_count = 1');
    for (const n of range(0, 150)) sim.boomi.publish('orders', JSON.stringify({ n, filler: 'x'.repeat(2000) }));
    await red.shows('in', 'red', /disk is full/);
    assert.equal(sim.boomi.backlog().length, 50);
    await red.evaluate((_RED, monitor) => {
      const { store } = require(monitor).monitoredNodes().get('in').source.options;
      return store.engine.query({ text: 'PRAGMA max_page_count = 100000', values: [] });
    }, require.resolve('../../dist/node-red/monitor.js'));
    await done(150);
    assert.deepEqual(await got(150), range(0, 150));
    await red.shows('in', 'green');
  });

  it('imports a spool of format 1, stops at a damaged file, and shares a subscription with no other node', async () => {
    const { sim, red, got, deploy } = await start([poll(), ...sink()]);
    await red.stop();
    const { account, environmentId } = parseTopicUrl(sim.boomiNode().url);
    const name = createHash('sha256').update(`${account}/${environmentId}/orders/node-red`).digest('hex').slice(0, 24);
    const folder = path.join(red.userDir, 'salesforce-boomi', 'spools', name);
    fs.mkdirSync(folder, { recursive: true });
    const body = '["{\\"n\\":0}","{\\"n\\":1}"]';
    const file = `{"version":1,"batch":true,"time":1,"contentType":"","properties":{},"bytes":${body.length}}\n${body}`;
    fs.writeFileSync(path.join(folder, 'position.json'), '{"version":1,"time":1,"reply":7,"index":1}');
    fs.writeFileSync(path.join(folder, '7.reply'), file);
    fs.writeFileSync(path.join(folder, '8.reply'), file.slice(0, -3));
    await red.start();
    assert.deepEqual(await got(1), [1]);
    await red.shows('in', 'red', /^stopped/);
    await red.until(() => /8\.reply is damaged/.test(red.log));
    assert.ok(fs.existsSync(path.join(folder, '8.reply')));

    fs.rmSync(path.join(folder, '8.reply'));
    await deploy([poll(), poll({ id: 'twin' }), ...sink()]);
    await red.until(() => ['in', 'twin'].some((id) => /in use/.test(red.status(id)?.text)));
    await red.until(() => !fs.existsSync(folder));
    assert.equal(red.messages('got').length, 1);
  });
});
