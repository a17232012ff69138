const assert = require('node:assert/strict');
const { startNodeRed } = require('../support/node-red.js');
const { gate, openGate, useNodeRed } = require('../support/receiving.js');
const { startSimulator } = require('../support/simulator.js');

const timings = { alertClearMs: 1500 };
const probes = ['other', 'answers'].map((id) => ({ id, type: 'probe', wires: [] }));
const monitor = (properties) => ({
  ...{ id: 'monitor', type: 'event-monitor', afterSeconds: 1, path: 'ops', wires: [['other'], ['answers']] },
  ...properties,
});
const func =
  "if (!global.get('mended') && msg.payload.Order_Number__c === '0') throw new Error('No customer 4711'); return msg;";
const poison = { id: 'check', type: 'function', func, outputs: 1, wires: [['events']] };

const get = async (red, path, headers) => {
  const response = await fetch(red.url + path, { headers: { Connection: 'close', ...headers } });
  return { status: response.status, text: await response.text() };
};
const alertsOf = (red) => red.messages('other').map(({ alert }) => `${alert.type} ${alert.state}`);
const alerted = async (red, ...wanted) => {
  const messages = await red.received('other', wanted.length);
  assert.deepEqual(alertsOf(red), wanted);
  return messages.at(-1);
};

describe('event-monitor', () => {
  const start = useNodeRed({ timings });
  const more = [monitor(), ...probes];
  const mend = ({ red }, mended) =>
    red.evaluate((RED, given) => RED.nodes.getNode('events').context().global.set('mended', given), mended);
  // Under load, a start can take longer than the second after which these tests want an alert.
  const subscribe = async (rig, properties = {}, own = {}) => {
    await rig.subscribe(properties);
    rig.red.statuses('monitor').length = 0;
    await rig.red.deploy(rig.flow({ ...properties, more: [monitor(own), ...probes] }), 'nodes');
    await rig.red.shows('monitor', 'green');
  };

  async function park(rig) {
    await subscribe(rig, { between: [poison] }, { afterSeconds: 60 });
    await mend(rig, false);
    await rig.until(() => (rig.order(), alertsOf(rig.red).length > 0));
  }

  it('sends one alert for an outage and one when it is over, through a deploy, and answers 503 between them', async () => {
    const rig = await start('pubsub');
    const { red } = rig;
    await subscribe(rig, { name: 'Orders' });
    assert.deepEqual(await get(red, '/ops/health'), { status: 200, text: 'OK' });
    await rig.duringOutage(async () => {
      const { topic, payload, alert } = await alerted(red, 'failing open');
      assert.deepEqual([topic, alert.nodeId], ['The salesforce-in node "Orders" is failing', 'in']);
      assert.match(payload, /no contact for \d+ s\. Its status is "retrying": .+/);
      await rig.deploy({ name: 'Orders', more });
      assert.deepEqual(await get(red, '/OPS/health/?x=1'), { status: 503, text: 'Failing or lagging' });
      await red.shows('monitor', 'red', /^1 alert$/);
    });
    assert.match((await alerted(red, 'failing open', 'failing cleared')).topic, /^Cleared: .*"Orders" is failing$/);
    assert.equal((await get(red, '/ops/health')).status, 200);
  });

  it('tells of lag behind a node that is green and slow', async () => {
    const rig = await start('pubsub');
    await subscribe(rig, { between: [gate()] });
    rig.order(3);
    assert.match((await alerted(rig.red, 'lagging open')).payload, /3 events to finish, and the oldest is \d+ s old/);
    assert.equal((await get(rig.red, '/ops/health')).status, 503);
    await openGate(rig.red);
    await alerted(rig.red, 'lagging open', 'lagging cleared');
  });

  it('tells of a parked event, stays healthy, and keeps its data out of the metrics', async () => {
    const rig = await start('pubsub');
    await park(rig);
    assert.match((await alerted(rig.red, 'parked open')).payload, /has parked 1 event\..*No customer 4711/);
    assert.equal((await get(rig.red, '/ops/health')).status, 200);
    const { text } = await get(rig.red, '/ops/metrics');
    assert.match(text, /^salesforce_boomi_unfinished_events\{node_id="in".*outcome="parked"\} 1$/m);
    assert.doesNotMatch(text, /customer/);
    await rig.act('skip');
    await alerted(rig.red, 'parked open', 'parked cleared');
  });

  it('finds a parked event and retries it, when a message asks', async () => {
    const rig = await start('pubsub');
    const { red } = rig;
    await park(rig);
    const ask = async (request) => {
      red.messages('answers').length = 0;
      await red.inject('monitor', { ...request, topic: 'mine' });
      const [answer] = await red.received('answers', 1);
      assert.equal(answer.topic, 'mine');
      return answer.payload;
    };
    const filter = { nodeId: 'in', outcome: 'parked' };
    const { events } = await ask({ action: 'search', filter });
    assert.equal(events.length, 1);
    assert.equal((await ask({ action: 'show', id: events[0].id })).message.payload.Order_Number__c, '0');
    await mend(rig, true);
    assert.equal((await ask({ action: 'retry', filter })).count, 1);
    await rig.until(() => rig.orderNumbers.includes(0));
    await red.inject('monitor', { action: 'frobnicate' });
    await rig.logs(/\[error\] \[event-monitor:monitor\].*frobnicate/);
  });

  it('tells of an allocation that is nearly used', async () => {
    const rig = await start('pubsub', {}, { limitsMs: 2000 });
    Object.assign(rig.org.allocations.deliveries, { max: 1000, used: 850 });
    await rig.subscribe({ more: [monitor({ afterSeconds: 60 }), ...probes] });
    const { payload, alert } = await alerted(rig.red, 'allocation open');
    assert.match(payload, /near its limit of event deliveries a day\. It has used 850 of 1,000 \(85%\)/);
    assert.deepEqual([alert.nodeId, alert.allocation], ['org', 'DailyDeliveredPlatformEvents']);
    rig.org.allocations.deliveries.used = 10;
    await alerted(rig.red, 'allocation open', 'allocation cleared');
  });

  it('asks an org that refuses its allocations only once', async () => {
    const rig = await start('pubsub');
    rig.sim.fault('rest.limits', { status: 403, body: [{ errorCode: 'API_DISABLED_FOR_ORG' }], times: Infinity });
    const out = { id: 'out', type: 'salesforce-out', org: 'org', channel: '/event/Order__e', wires: [] };
    await rig.red.deploy([rig.sim.orgNode(), out, ...more]);
    await rig.until(() => rig.sim.count('rest.limits') > 0);
    const ask = async () =>
      (await rig.red.admin('/salesforce-boomi/org/allocations', { method: 'POST', json: {} })).json();
    await ask();
    const asked = rig.sim.count('rest.limits');
    assert.ok((await ask()).orgs[0].problem);
    assert.equal(rig.sim.count('rest.limits'), asked);
  });

  it('demands its secret for the metrics alone, and serves nothing without a path or once it is deleted', async () => {
    const { red } = await start('pubsub');
    await red.deploy([monitor({ path: ' /ops/events/ ', credentials: { secret: ' Bearer s3cret ' } }), ...probes]);
    const statuses = (...calls) => Promise.all(calls.map(async (call) => (await get(red, ...call)).status));
    const metrics = (token) => ['/ops/events/metrics', token && { Authorization: `Bearer ${token}` }];
    assert.deepEqual(
      await statuses(['/ops/events/health'], metrics(), metrics('s3cre'), metrics('s3cret')),
      [200, 401, 401, 200],
    );
    await red.deploy([monitor({ path: '' }), ...probes]);
    assert.deepEqual(await statuses(['/ops/events/health'], metrics('s3cret'), ['/health']), [404, 404, 404]);
    await red.deploy([monitor({ path: '/' }), ...probes]);
    assert.deepEqual(await statuses(['/health']), [200]);
    await red.deploy([]);
    assert.deepEqual(await statuses(['/health']), [404]);
  });

  it('does not start with a setting that cannot be used, and says which', async () => {
    const { red } = await start('pubsub');
    const cases = [
      [{ path: 'http://127.0.0.1:1880/ops' }, /without a host/],
      [{ afterSeconds: '1 min' }, /Alert after is "1 min"/],
      [{ path: 'OPS' }, /Another event-monitor node already serves/],
      [{ path: 'a', credentials: { secret: '${UNSET_SECRET}' } }, /UNSET_SECRET, which is not set/],
    ];
    await red.deploy([...more, ...cases.map(([properties], index) => monitor({ id: `bad${index}`, ...properties }))]);
    for (const [index, [, reason]] of cases.entries()) await red.shows(`bad${index}`, 'red', reason);
  });
});

describe('event-monitor, with a small journal under httpNodeRoot', () => {
  it('tells of a journal that unfinished events fill, and not of one full of finished ones', async () => {
    const sim = await startSimulator();
    const salesforceBoomi = { journalMB: 2, timings: { ...timings, statusMs: 20, pruneMs: 50 } };
    const source = { id: 'in', type: 'salesforce-in', org: 'org', channel: '/event/Order__e', wires: [['sink']] };
    const sink = { id: 'sink', type: 'function', func: '', outputs: 0, wires: [] };
    const flow = [sim.orgNode(), source, sink, monitor({ afterSeconds: 600 }), ...probes];
    const red = await startNodeRed({ flow, settings: { salesforceBoomi, httpNodeRoot: '/api' } });
    await red.shows('in', 'green');
    const isLoaded = () =>
      red.evaluate(() => Object.keys(require.cache).some((file) => file.endsWith('prom-client/index.js')));
    assert.equal(await isLoaded(), false);
    const size = async () =>
      Number(/^salesforce_boomi_journal_bytes\S+ (\d+)$/m.exec((await get(red, '/api/ops/metrics')).text)?.[1]);
    for (let round = 1; round <= 16; round++) {
      sim.org.flood('/event/Order__e', 400);
      await red.shows('in', 'green', new RegExp(` ${round * 400} done`));
    }
    await red.until(async () => (await size()) > 1_600_000);
    assert.deepEqual([alertsOf(red), await isLoaded()], [[], true]);
    await red.inject('in', { action: 'pause' });
    sim.org.flood('/event/Order__e', 8000);
    assert.match((await alerted(red, 'journal open')).payload, /Unfinished events take most of its 2 MB/);
    await red.inject('in', { action: 'resume' });
    await alerted(red, 'journal open', 'journal cleared');
  });
});
