const assert = require('node:assert/strict');
const { startNodeRed } = require('../support/node-red.js');
const { order, orderOutput, orderSource } = require('../support/org-flows.js');
const { startSimulator } = require('../support/simulator.js');

const sources = [...orderSource('cometd', { transport: 'cometd' }), ...orderSource('pubsub', { transport: 'pubsub' })];
const outputs = [...orderOutput('rest', { transport: 'rest' }), ...orderOutput('grpc', { transport: 'pubsub' })];
const subscribed = (red) => Promise.all(['cometd', 'pubsub'].map((id) => red.shows(id, 'green')));

describe('the salesforce-org node', () => {
  for (const auth of ['client-credentials', 'jwt']) {
    it(`logs in twice by ${auth} for 4,000 messages with a revocation halfway`, async () => {
      const sim = await startSimulator({ loginsPerHour: 5 });
      const red = await startNodeRed({ flow: [sim.orgNode({ auth }), ...sources, ...outputs] });
      await subscribed(red);
      for (const total of [2000, 4000]) {
        const messages = Array.from({ length: 1000 }, (_, index) => ({ payload: order(index) }));
        await Promise.all(['rest', 'grpc'].map((id) => red.inject(id, messages)));
        await Promise.all(['cometd-events', 'pubsub-events'].map((id) => red.received(id, total)));
        if (total === 2000) sim.trigger('revokeTokens');
      }
      assert.deepEqual([sim.counters.logins, sim.counters.published], [2, 4000]);
    });
  }

  it('shows each failure of the login, lets the flow catch it, and recovers without a deploy', async () => {
    const sim = await startSimulator();
    const flow = [
      sim.orgNode(),
      ...sources,
      ...orderOutput('rest', { transport: 'rest', retryMs: 50 }),
      { id: 'catch', type: 'catch', scope: ['rest'], wires: [['caught']] },
      { id: 'caught', type: 'probe', wires: [[]] },
    ];
    const red = await startNodeRed({ flow });
    for (const [fault, text] of [
      [{ oauth: 'no client credentials user enabled' }, /no client credentials user/],
      [{ status: 503, body: '<html>Down</html>' }, /HTTP 503/],
      [{ status: 200, body: '' }, /HTTP 200/],
      [{ reset: true }, /broke/],
    ]) {
      await subscribed(red);
      const failure = sim.fault('oauth.token', { ...fault, times: Infinity });
      sim.trigger('revokeTokens');
      await Promise.all(['cometd', 'pubsub'].map((id) => red.shows(id, 'red', text)));
      const caught = red.messages('caught').length;
      await red.inject('rest', { payload: order('refused') });
      assert.match((await red.received('caught', caught + 1)).at(-1).error.message, text);
      sim.org.publish('/event/Order__e', order('meanwhile'));
      failure.clear();
    }
    await Promise.all(['cometd-events', 'pubsub-events'].map((id) => red.received(id, 4)));
  });

  it('says what to switch off, and does not loop, when Pub/Sub refuses every token', async () => {
    const sim = await startSimulator({ jwtAccessTokens: true });
    for (let n = 0; n < 10; n++) sim.org.define(`Order${n}__e`, []);
    const flow = [
      sim.orgNode(),
      ...Array.from({ length: 10 }, (_, n) =>
        orderSource(`s${n}`, { transport: 'pubsub', channel: `Order${n}__e` }),
      ).flat(),
    ];
    const red = await startNodeRed({ flow, timings: { retryFirstMs: 100, retryLongestMs: 60_000 } });
    await red.until(() => /JSON Web Token/.test(red.log) && sim.count('pubsub') >= 50);
    assert.ok(sim.counters.logins <= 10, `${sim.counters.logins} logins`);
  });

  it('shows a wrong setting on the nodes that use it, and sends nothing', async () => {
    const sim = await startSimulator();
    const red = await startNodeRed({
      flow: [sim.orgNode({ credentials: { clientSecret: '${UNSET}' } }), ...sources, ...outputs],
    });
    for (const id of ['cometd', 'rest']) await red.shows(id, 'red', /environment variable UNSET/);
    assert.equal(sim.connections.length, 0);
  });

  it('lets its users say goodbye before it closes its connections', async () => {
    const sim = await startSimulator();
    const red = await startNodeRed({ flow: [sim.orgNode(), ...sources, ...outputs] });
    await subscribed(red);
    await red.deploy([]);
    assert.equal(sim.counters.sessions, 0);
    await red.until(() => sim.counters.openConnections === 0);
    assert.doesNotMatch(red.log, /\[error\]/);
  });
});
