const assert = require('node:assert/strict');
const { startNodeRed } = require('../support/node-red.js');
const { ask } = require('../support/org-flows.js');
const { startSimulator } = require('../support/simulator.js');
const { openEditor } = require('./editor.js');
const { probe, source, start } = require('./org-flow.js');

const orders = { channel: '/event/Order__e' };
const hook = { type: 'boomi-in', credentials: { secret: 'open' } };
const poll = { type: 'boomi-in', mode: 'poll', environment: 'boomi', topic: 'orders', subscription: 'node-red' };
const toBoomi = { type: 'boomi-out', environment: 'boomi', topic: 'orders' };
const toOrg = { type: 'salesforce-out', org: 'org', ...orders };
const fromOrg = { type: 'salesforce-in', org: 'org', ...orders };

const unstartable = [
  [{ type: 'boomi-in', path: 'orders' }, /Secret is empty/],
  [{ ...hook, path: 'my orders' }, /must be like "orders"/],
  [{ ...hook, path: 'many', maxInFlight: 2_000_000 }, /from 1 to 1000000/],
  [{ ...poll, subscription: '' }, /Subscription is empty/],
  [{ ...poll, topic: 'a/b' }, /not a Boomi topic name/],
  [{ ...toBoomi, mode: 'single', contentType: 'a json' }, /look like application\/json/],
  [{ ...toBoomi, retryMs: 90_000_000 }, /Retry time/],
  [{ ...toBoomi, topic: '' }, /Topic is empty/],
  [{ ...toOrg, channel: '/data/AccountChangeEvent' }, /Only Salesforce publishes/],
  [{ ...toOrg, channel: '/u/alerts', transport: 'pubsub' }, /does not carry generic/],
  [{ ...toOrg, onError: 'retry' }, /must be one of/],
  [{ ...fromOrg, start: 'snapshot' }, /has no records/],
  [{ ...fromOrg, start: 'replayId', replayId: '1,042' }, /replay id is "1,042"/],
  [{ ...fromOrg, channel: '/u/alerts', transport: 'pubsub' }, /Pub\/Sub does not carry/],
  [{ ...fromOrg, channel: 'Account', start: 'snapshot' }, /ambiguous/],
  [{ type: 'event-ack', action: 'nack' }, /must be one of/],
];

describe('the warning triangle', function () {
  this.timeout(240_000);

  it('marks each node that cannot start, with the reason that the runtime gives', async () => {
    const nodes = unstartable.map(([node], index) => ({ ...node, id: `n${index}`, y: 40 * index, wires: [[], []] }));
    const sim = await startSimulator();
    const red = await startNodeRed({ flow: [sim.orgNode(), sim.boomiNode(), ...nodes] });
    const editor = await openEditor(red);
    await editor.settled();
    const running = (await ask(red, 'health', {})).nodes;
    for (const [index, [, reason]] of unstartable.entries()) {
      const { state, detail } = running.find(({ id }) => id === `n${index}`).health;
      assert.equal(state, 'not started');
      assert.match(detail, reason);
      await editor.marks(`n${index}`, reason);
      assert.deepEqual(await editor.problems(`n${index}`), [detail]);
    }
  });

  it('marks config nodes and their users, without a dialog being opened, and takes variables on trust', async () => {
    const sim = await startSimulator();
    const configs = [
      [sim.orgNode({ credentials: { clientSecret: undefined } }), /consumer secret is empty/],
      [sim.orgNode({ id: 'browser', auth: 'browser' }), /Nobody has signed in/],
      [sim.orgNode({ id: 'version', apiVersion: '20' }), /API version/],
      [sim.orgNode({ id: 'long', keepDays: 3651 }), /from 0 to 3650/],
      [sim.boomiNode({ credentials: { token: undefined } }), /token is empty/],
      [sim.boomiNode({ id: 'half', credentials: { platformToken: 'x' } }), /both the platform user/],
      [sim.boomiNode({ id: 'negative', keepDays: -1 }), /from 0 to 3650/],
      [{ id: 'store', type: 'event-store' }, /URL is empty/],
    ];
    const valid = [
      sim.orgNode({ id: 'variables', loginUrl: '${URL}', apiVersion: '$(VERSION)', keepDays: '0,5' }),
      sim.boomiNode({ id: 'platform', platform: true, keepDays: 0 }),
      source({ id: 'fine', org: 'variables', channel: '${CHANNEL}', start: 'snapshot' }),
    ];
    const users = [source({ ...orders, y: 200 }), { ...poll, id: 'poll', y: 300, wires: [[]] }];
    const red = await startNodeRed({ flow: [...configs.map(([node]) => node), ...valid, ...users, probe] });
    const editor = await openEditor(red);
    for (const [{ id }, reason] of configs) await editor.marks(id, reason);
    await editor.marks('in', /org/);
    await editor.marks('poll', /selected config node/);
    for (const { id } of valid) assert.deepEqual(await editor.problems(id), []);

    await editor.open('org');
    await editor.fill({ clientSecret: sim.oauth.clientSecret });
    await editor.done();
    assert.deepEqual([await editor.problems('org'), await editor.problems('in')], [[], []]);
  });

  it('comes with the reason beside the field, and stays away after a deploy', async () => {
    const { editor } = await start([
      { ...hook, id: 'hook', path: 'orders', x: 200, wires: [[]] },
      { id: 'copy', type: 'boomi-in', path: '/Orders/', maxInFlight: 'many', x: 200, y: 200, wires: [[]] },
    ]);
    await editor.marks('hook', /Another boomi in node has this path/);
    await editor.open('copy');
    await editor.sees('Another boomi in node has this path');
    await editor.sees('Max in flight is "many"');
    await editor.screenshot('boomi-in-problems');
    await editor.fill({ path: 'invoices', maxInFlight: '10', secret: 'open' });
    assert.equal(await editor.dialog.locator('.sfb-invalid, .sfb-problem').count(), 0);
    await editor.done();
    await editor.red.until(async () => (await editor.problems('hook')).length === 0);
    await editor.deploy();
    await editor.settled();
    assert.deepEqual(await editor.problems('copy'), []);
    assert.equal(
      'checks' in
        JSON.parse(await editor.page.evaluate(() => JSON.stringify(RED.nodes.convertNode(RED.nodes.node('copy'))))),
      false,
    );
  });
});
