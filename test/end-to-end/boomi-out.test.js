const assert = require('node:assert/strict');
const { startNodeRed } = require('../support/node-red.js');
const { startSimulator } = require('../support/simulator.js');

const probe = (id) => ({ id, type: 'probe', wires: [[]] });
const output = (more) => ({
  id: 'out',
  type: 'boomi-out',
  environment: 'boomi',
  topic: 'orders',
  wires: [['published'], []],
  ...more,
});
const catchAll = [{ id: 'catch', type: 'catch', wires: [['caught']] }, probe('caught')];
const source = (more) => ({
  id: 'in',
  type: 'salesforce-in',
  org: 'org',
  channel: '/event/Order__e',
  wires: [['out'], []],
  ...more,
});
const payloads = (messages) => messages.map((message) => message.payload);
const numbers = (count) => Array.from({ length: count }, (_, index) => String(index));
const ordersIn = (sim) => sim.boomi.messages().map(({ payload }) => JSON.parse(payload).Order_Number__c);

async function start(nodes, { platform, ...options } = {}) {
  const sim = await startSimulator();
  const flowOf = (given) => [
    sim.orgNode(),
    sim.boomiNode({ platform }),
    probe('published'),
    probe('rejected'),
    ...given,
  ];
  const red = await startNodeRed({ flow: flowOf(nodes), ...options });
  if (nodes.some((node) => node.id === 'in')) await red.shows('in', 'green');
  const order = (count) =>
    numbers(count).forEach((number) => sim.org.publish('/event/Order__e', { Order_Number__c: number }));
  const deploy = (given, type) => red.deploy(flowOf(given), type);
  return { sim, red, order, deploy };
}

describe('boomi-out', () => {
  it('publishes in order and in batches, and completes each message once with its id', async () => {
    const complete = { id: 'complete', type: 'complete', scope: ['out'], wires: [['completed']] };
    const { sim, red } = await start([output(), complete, probe('completed')]);
    await red.inject(
      'out',
      numbers(2500).map((n) => ({ payload: { n, name: 'Zoë 東京' }, properties: { n }, own: n })),
    );
    const published = await red.received('published', 2500);
    const stored = sim.boomi.messages();
    assert.deepEqual(
      payloads(stored),
      numbers(2500).map((n) => `{"n":"${n}","name":"Zoë 東京"}`),
    );
    assert.deepEqual(
      published.map((msg) => [msg.own, msg.published]),
      stored.map(({ properties, messageId }) => [properties.n, { topic: 'orders', messageId }]),
    );
    assert.equal(sim.calls('boomi.publish').length, 3);
    assert.equal((await red.received('completed', 2500)).length, 2500);
    await red.shows('out', 'green', /2500 done$/);
  });

  it('follows onError until the rejected output is wired, which takes no restart', async () => {
    const modes = ['fail', 'log', 'ignore'].map((onError) => output({ id: onError, onError }));
    const { sim, red, deploy } = await start([...modes, ...catchAll]);
    for (const id of ['ignore', 'log', 'fail']) await red.inject(id, [{ properties: id }, { payload: id }]);
    await red.received('published', 3);
    const [caught] = await red.received('caught', 1);
    assert.deepEqual([caught.properties, caught.error.code], ['fail', 'BAD_PROPERTIES']);
    await red.until(() => /boomi-out:log\] Not published: The properties must be an object/.test(red.log));
    assert.doesNotMatch(red.log, /boomi-out:ignore/);

    const rewired = (target) => [
      output({ id: 'fail', onError: 'fail', wires: [['published'], [target]] }),
      { ...probe('off'), d: true },
      ...catchAll,
    ];
    await deploy(rewired('off'), 'nodes');
    await red.inject('fail', {});
    assert.match((await red.received('caught', 2))[1].error.message, /payload is missing/);

    await deploy(rewired('rejected'), 'nodes');
    const messages = [{ payload: 'a' }, { payload: 'b', properties: 5 }, { payload: 'c' }, 'bare'];
    await red.inject('fail', { messages });
    const [rejected] = await red.received('rejected', 1);
    assert.deepEqual(
      [rejected.messages, rejected.error.indexes],
      [
        [messages[1], 'bare'],
        [1, 3],
      ],
    );
    const { published } = (await red.received('published', 4))[3];
    const [a, c] = sim.boomi.messages().slice(3);
    assert.deepEqual(
      published.map((receipt) => receipt?.messageId),
      [a.messageId, undefined, c.messageId, undefined],
    );
    await red.shows('fail', 'yellow', /^2 parked.*3 done$/);
    assert.equal(red.messages('caught').length, 2);
  });

  it('takes the topic from a message or the environment, and names a setting that it cannot use', async () => {
    const { sim, red } = await start(
      [
        output({ topic: 'route.to', topicType: 'msg', wires: [['published'], ['rejected']] }),
        output({ id: 'env', topic: 'TOPIC', topicType: 'env' }),
        output({ id: 'unset', topic: 'NO_TOPIC', topicType: 'env' }),
        output({ id: 'built', topic: 'orders-${TOPIC}', topicType: 'env' }),
        output({ id: 'half', topic: 'orders-${STAGE}', topicType: 'env' }),
        output({ id: 'lost', environment: '' }),
        ...catchAll,
      ],
      { env: { TOPIC: 'from env' } },
    );
    const topics = [' é? ', undefined, '../x', 'http://127.0.0.1:9/rest/a/b/c'];
    await red.inject(
      'out',
      topics.map((to) => ({ payload: 'a', route: to && { to } })),
    );
    await red.inject('env', { payload: 'b' });
    await red.inject('built', { payload: 'c' });
    await red.received('published', 3);
    assert.deepEqual(
      ['é?', 'from env', 'orders-from env'].map((topic) => payloads(sim.boomi.messages(topic))),
      [['a'], ['b'], ['c']],
    );
    const rejected = await red.received('rejected', 3);
    assert.deepEqual(
      rejected.map((msg) => msg.error.code),
      Array(3).fill('BAD_DESTINATION'),
    );

    await red.shows('unset', 'red', /NO_TOPIC, which is not set/);
    await red.shows('half', 'red', /STAGE, which is not set/);
    await red.inject('lost', { payload: 'c' });
    assert.match((await red.received('caught', 1))[0].error.message, /No boomi-environment/);
  });

  it('reports an untracked message after retryMs, whatever onError says, and keeps it through a deploy', async () => {
    const patient = (name) => output({ id: 'patient', onError: 'ignore', name });
    const nodes = [output({ retryMs: 100, onError: 'ignore', wires: [['published'], ['rejected']] }), ...catchAll];
    const { sim, red, deploy } = await start([...nodes, patient('before')]);
    sim.fault('boomi', { times: Infinity, status: 503, body: { message: `Down, ${sim.boomi.token}` } });
    await red.inject('patient', { payload: 'b' });
    await red.inject('out', { payload: 'a' });
    assert.match((await red.received('caught', 1))[0].error.message, /unavailable \(HTTP 503: Down/);
    await red.shows('out', 'red');
    await deploy([...nodes, patient('after')], 'nodes');
    sim.clearFaults();
    assert.deepEqual(payloads(await red.received('published', 2)).sort(), ['a', 'b']);
    assert.deepEqual([red.messages('rejected').length, red.messages('caught').length], [0, 1]);
    assert.ok(!JSON.stringify([red.log, red.messages('caught'), red.statuses('out')]).includes(sim.boomi.token));
  });

  describe('after salesforce-in', () => {
    it('loses nothing when Boomi is down for far longer than retryMs, with a catch-all Catch node', async () => {
      const nodes = [source({ maxInFlight: 50 }), output({ retryMs: 20 }), ...catchAll];
      const { sim, red, order } = await start(nodes, { timings: { holdMs: 300, silentNodeMs: 100, lateErrorMs: 100 } });
      sim.trigger('boomiDown');
      order(200);
      await red.shows('out', 'red', /^retrying/);
      await red.until(() => sim.calls('boomi.publish').length >= 9);
      sim.trigger('boomiUp');
      await red.received('published', 200);
      assert.deepEqual(ordersIn(sim), numbers(200));
      assert.deepEqual(red.messages('caught'), []);
      const { channel, eventId, replayId } = red.messages('published')[0].salesforce;
      assert.deepEqual(sim.boomi.messages()[0].properties, { channel, eventId, replayId, entity: 'Order__e' });
      await red.shows('out', 'green');
    });

    it('loses nothing to deploys of either node, or to a kill, during an outage', async () => {
      const nodes = (sourceName, outputName) => [
        source({ name: sourceName }),
        output({ name: outputName }),
        ...catchAll,
      ];
      const { sim, red, order, deploy } = await start(nodes('a', 'a'));
      const holdsEvents = async () => {
        const before = sim.calls('boomi.publish').length;
        await red.until(() => sim.calls('boomi.publish').length > before + 1);
      };
      sim.trigger('boomiDown');
      order(30);
      for (const step of [
        () => deploy(nodes('a', 'b'), 'nodes'),
        () => deploy(nodes('b', 'b'), 'nodes'),
        () => deploy(nodes('b', 'b')),
        () => red.kill().then(() => red.start()),
        () => deploy(nodes('b', 'c'), 'nodes'),
      ]) {
        await holdsEvents();
        await step();
      }
      sim.trigger('boomiUp');
      await red.received('published', 30);
      assert.deepEqual(ordersIn(sim), numbers(30));
    });

    it('holds events until a wrong setting is mended, with a catch-all Catch node', async () => {
      const { sim, red, order, deploy } = await start([source(), output({ topic: '${NO_TOPIC}' }), ...catchAll]);
      order(5);
      await red.shows('in', 'red', /has not started: Topic uses .* 5 in flight/);
      await deploy([source(), output(), ...catchAll], 'nodes');
      await red.received('published', 5);
      assert.deepEqual([ordersIn(sim), red.messages('caught')], [numbers(5), []]);
    });

    it('does not publish again when a later node fails the event', async () => {
      const flaky = {
        id: 'flaky',
        type: 'function',
        func: "if (!msg.salesforce.redelivered) throw new Error('Not yet'); return msg;",
        wires: [['published']],
      };
      const { sim, red, order } = await start([source(), output({ wires: [['flaky'], []] }), flaky]);
      order(5);
      const published = await red.received('published', 5);
      assert.deepEqual(
        published.map((msg) => msg.published.messageId).sort(),
        sim.boomi.messages().map((stored) => stored.messageId),
      );
    });

    for (const transport of ['pubsub', 'cometd']) {
      it(`keeps all 19 digits of a commit number through a JSON node, over ${transport}`, async () => {
        const { sim, red } = await start([
          source({ channel: '/data/AccountChangeEvent', transport, wires: [['header'], []] }),
          { id: 'header', type: 'function', func: 'msg.payload = msg.salesforce; return msg;', wires: [['json']] },
          { id: 'json', type: 'json', wires: [['out']] },
          output(),
        ]);
        sim.org.create('Account', { Name: 'Acme' });
        await red.received('published', 1);
        assert.match(sim.boomi.messages()[0].payload, /"commitNumber":"1794437524557225998"/);
      });
    }

    it('holds events while the topic has no subscription', async () => {
      const { sim, red, order } = await start([source(), output({ retryMs: 0 }), ...catchAll], { platform: true });
      sim.boomi.deleteSubscription('orders', 'node-red');
      order(5);
      await red.shows('out', 'red', /has no subscription/);
      sim.boomi.createTopic('orders');
      await red.received('published', 5);
      assert.equal(sim.boomi.backlog().length, 5);
    });
  });
});
