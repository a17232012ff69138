const assert = require('node:assert/strict');
const { healthOf } = require('../support/health.js');
const { order } = require('../support/org-flows.js');
const { range, useNodeRed } = require('../support/receiving.js');

const secret = 'a long random secret';
const fn = (func) => ({ id: 'work', type: 'function', outputs: 1, func, wires: [['events']] });
const catchAll = { id: 'catch', type: 'catch', wires: [['errors']] };
let webhooks = 0;

describe('what a webhook answers', () => {
  const startOrg = useNodeRed({ timings: { parkedFirstMs: 500, silentNodeMs: 300 } });

  async function start(...nodes) {
    const { red, sim } = await startOrg();
    const id = `in${++webhooks}`;
    const deploy = async (first, ...more) => {
      const probes = ['events', 'errors', 'other'].map((name) => ({ id: name, type: 'probe', wires: [] }));
      const webhook = { id, type: 'boomi-in', path: 'orders', credentials: { secret }, wires: [[first.id], []] };
      await red.deploy([sim.orgNode(), webhook, first, ...more, ...probes]);
    };
    const post = async (body, headers) => {
      const all = { 'x-webhook-secret': secret, 'content-type': 'application/json', connection: 'close', ...headers };
      const text = typeof body === 'string' ? body : JSON.stringify(body);
      return (await fetch(`${red.url}/boomi/orders`, { method: 'POST', headers: all, body: text })).status;
    };
    await deploy(...nodes);
    await red.shows(id, 'green');
    const published = () => sim.org.events('/event/Order__e').map(({ fields }) => Number(fields.Order_Number__c));
    return { red, sim, id, deploy, post, published, payloads: (at) => red.messages(at).map(({ payload }) => payload) };
  }

  for (const transport of ['pubsub', 'rest']) {
    const output = (wires = [[], []]) => ({
      id: 'out',
      type: 'salesforce-out',
      org: 'org',
      channel: 'Order__e',
      transport,
      wires,
    });

    it(`is 200 for a list with one bad event, whose others are published once, over ${transport}`, async () => {
      const { red, id, deploy, post, published, payloads } = await start(output(), catchAll);
      const bad = { Quantity__c: 5 };
      assert.equal(await post([order(0), bad, order(1)]), 200);
      await red.shows(id, 'red', /^retrying.*Order_Number__c/);
      await red.kill();
      await red.start();
      await red.shows(id, 'red', /^retrying.*Order_Number__c/);
      let next = 2;
      await red.until(async () => {
        assert.equal(await post([order(next++)]), 200);
        return (await healthOf(red, id)).counts.parked === 1;
      });
      await deploy(output([[], ['other']]));
      await red.received('other', 1);
      await red.shows(id, 'green');
      assert.deepEqual([published(), payloads('other')], [range(0, next), [[bad]]]);
    });

    it(`is 500 for a list with none but bad events, which stays Boomi's, over ${transport}`, async () => {
      const { red, id, post, published } = await start(output(), catchAll);
      assert.equal(await post([{}, {}]), 500);
      assert.equal(await post([order(0)]), 200);
      assert.deepEqual([published(), (await healthOf(red, id)).inFlight], [[0], 0]);
    });
  }

  it('is 500 for a failure, though a Catch node for all nodes hears of it, and the message is not tried again', async () => {
    const work = fn("node.send([null, msg]); if (msg.payload.bad) throw new Error('Down'); return msg;");
    const { red, id, post, payloads } = await start({ ...work, outputs: 2, wires: [['events'], ['other']] }, catchAll);
    for (const n of range(0, 3)) assert.equal(await post({ n, bad: true }), 500);
    await red.shows(id, 'red', /^refusing: .*Down/);
    assert.equal(await post({ n: 3 }), 200);
    await red.shows(id, 'green');
    await red.stop();
    await red.start();
    await red.shows(id, 'green');
    assert.equal(await post({ n: 4 }), 200);
    assert.deepEqual([payloads('other').map(({ n }) => n), payloads('errors').length], [range(0, 5), 3]);
  });

  it('is 200 for a failure that a Catch node handles', async () => {
    const { post, payloads } = await start(fn("throw new Error('Bad')"), { ...catchAll, scope: ['work'] });
    assert.equal(await post({ n: 0 }), 200);
    assert.deepEqual(payloads('errors'), [{ n: 0 }]);
  });

  it('is 200 for what a silent node has taken, which gets it again after a kill', async () => {
    const silent = (more) => ({ id: 'silent', type: 'without-done', wires: [['events']], ...more });
    const { red, id, deploy, post, payloads } = await start(silent({ silent: true }));
    assert.deepEqual(await Promise.all(range(0, 5).map((n) => post({ n }))), Array(5).fill(200));
    await red.kill();
    await red.start();
    await red.until(async () => (await healthOf(red, id))?.counts?.unconfirmed === 5);
    await deploy(silent());
    await red.received('events', 5);
    assert.deepEqual(
      payloads('events')
        .map(({ n }) => n)
        .sort(),
      range(0, 5),
    );
  });

  it('waits for no node that can never confirm', async () => {
    const sink = { id: 'sink', type: 'without-done', silent: true, wires: [] };
    const { red, deploy, id, post } = await start(sink);
    await red.evaluate((RED) => void (RED.settings.salesforceBoomi.timings.silentNodeMs = 3_600_000));
    await deploy(sink);
    await red.shows(id, 'green');
    assert.equal(await post({}), 200);
  });

  for (const [problem, body, headers, status, shown] of [
    ['a wrong secret', {}, { 'x-webhook-secret': 'an old one' }, 401, /^wrong secret/],
    ['a body that is not JSON', '<order/>', {}, 400, /^refusing: .*not JSON/],
    ['a form', 'a=b', { 'content-type': 'application/x-www-form-urlencoded' }, 415, /^refusing: .*Content-Type/],
  ]) {
    it(`shows in its status while it is sent ${problem}`, async () => {
      const { red, id, post } = await start(fn('return msg;'));
      assert.equal(await post(body, headers), status);
      await red.shows(id, 'red', shown);
      assert.doesNotMatch(red.status(id).text, /an old one/);
      assert.equal(await post({}), 200);
      await red.shows(id, 'green');
    });
  }

  it('goes on after a mistyped action that no Catch node can be given', async () => {
    const { red, id, post } = await start(fn('return msg;'), catchAll);
    await red.evaluate((RED, target) => {
      let deep = {};
      for (let level = 0; level < 100_000; level++) deep = { deep };
      const unreadable = Object.defineProperty({}, 'part', { enumerable: true, get: () => JSON.parse('{') });
      for (const payload of [deep, unreadable])
        for (const action of ['pasue', 'skip', 'resume']) RED.nodes.getNode(target).receive({ action, payload });
    }, id);
    await red.until(() => red.log.match(/"pasue".*No Catch or Complete node could be given/g)?.length === 2);
    assert.equal(await post({}), 200);
  });
});
