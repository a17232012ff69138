// Users test their own flows with node-red-node-test-helper, which has no hooks and no user directory.
const assert = require('node:assert/strict');
const helper = require('node-red-node-test-helper');
const { cleanUp } = require('../support/clean-up.js');
const { order } = require('../support/org-flows.js');
const { startSimulator } = require('../support/simulator.js');
const { temporaryFolder } = require('../support/temporary-folder.js');
const { until } = require('../support/until.js');

const files = require('../../package.json')['node-red'].nodes;
let runtime;
const modules = [...Object.values(files).map((file) => require(`../../${file}`)), (RED) => void (runtime = RED)];

/** Starts the nodes, and gives the live list of what the node `sink` receives. */
async function load(nodes) {
  const flow = [...nodes, { id: 'sink', type: 'helper', wires: [] }].map((given) => {
    const node = given.wires ? { x: 100, y: 100, z: 'tab', ...given } : { ...given };
    delete node.credentials;
    return node;
  });
  const credentials = Object.fromEntries(nodes.map((node) => [node.id, node.credentials]));
  cleanUp(() => helper.unload());
  await helper.load(modules, [{ id: 'tab', type: 'tab' }, ...flow], credentials);
  const received = [];
  helper.getNode('sink').on('input', (msg) => received.push(msg));
  return received;
}

/** The helper's spies are shared by all nodes. */
function callsOf(id, method) {
  const node = helper.getNode(id);
  return node[method].getCalls().flatMap((call) => (call.thisValue === node ? [call.args[0]] : []));
}

function shows(id, fill) {
  const status = () => callsOf(id, 'status').at(-1);
  return until(
    () => status()?.fill === fill && status(),
    () => `${id} to show ${fill}; it shows ${JSON.stringify(status())}`,
  );
}

describe('under node-red-node-test-helper', () => {
  before(() => {
    helper.init(require.resolve('node-red'));
    return new Promise((resolve) => helper.startServer(resolve));
  });
  after(() => new Promise((resolve) => helper.stopServer(resolve)));

  it('loads every node type, and those that lack a setting say which', async () => {
    const ports = { 'event-simulator': { port: 0, pubsubPort: 0 } };
    await load(Object.keys(files).map((type) => ({ id: type, type, wires: [], ...ports[type] })));
    for (const type of Object.keys(files)) assert.equal(helper.getNode(type)?.type, type);
    for (const [type, reason] of [
      ['salesforce-in', /Channel is empty/i],
      ['salesforce-out', /Channel is empty/],
      ['boomi-in', /Path is empty/],
      ['boomi-out', /Topic is empty/],
    ]) {
      assert.match((await shows(type, 'red')).fullText, reason);
    }
  });

  for (const transport of ['pubsub', 'rest']) {
    it(`publishes a Platform Event over ${transport}, and rejects a bad one`, async () => {
      const sim = await startSimulator();
      const out = { id: 'out', type: 'salesforce-out', org: 'org', channel: 'Order__e', transport };
      const received = await load([sim.orgNode(), { ...out, wires: [['sink'], ['sink']] }]);
      for (const payload of [order(1), {}]) helper.getNode('out').receive({ payload });
      await until(() => received.length === 2);
      assert.equal(received[0].published.eventId, sim.org.events('/event/Order__e')[0].eventId);
      assert.equal(received[1].error.code, 'REQUIRED_FIELD_MISSING');
    });
  }

  it('publishes to Boomi', async () => {
    const sim = await startSimulator();
    const out = { id: 'out', type: 'boomi-out', environment: 'boomi', topic: 'orders', wires: [['sink']] };
    const received = await load([sim.boomiNode(), out]);
    helper.getNode('out').receive({ payload: { n: 1 } });
    await until(() => received.length === 1);
    const [stored] = sim.boomi.messages('orders');
    assert.deepEqual([stored.payload, received[0].published.topic], ['{"n":1}', 'orders']);
  });

  const source = {
    id: 'in',
    type: 'salesforce-in',
    org: 'org',
    channel: 'Order__e',
    ack: 'send',
    wires: [['sink'], []],
  };

  it('says that salesforce-in needs a user directory', async () => {
    const sim = await startSimulator();
    await load([sim.orgNode(), source]);
    assert.match((await shows('in', 'red')).fullText, /no user directory/);
  });

  it('refuses to run a source that it cannot track, and names the cure', async () => {
    const sim = await startSimulator();
    helper.settings({ userDir: temporaryFolder() });
    cleanUp(() => helper.settings({}));
    await load([sim.orgNode(), { ...source, ack: 'flow' }]);
    assert.match((await shows('in', 'red')).fullText, /cannot be followed .* has no RED\.hooks.*send/);
    assert.equal(sim.counters.openStreams, 0);
  });

  it('receives events once it has a user directory, and finishes each on sending it', async () => {
    const sim = await startSimulator();
    helper.settings({ userDir: temporaryFolder() });
    cleanUp(() => helper.settings({}));
    const received = await load([
      sim.orgNode(),
      { ...source, maxInFlight: 1, wires: [['ack'], []] },
      { id: 'ack', type: 'event-ack', wires: [['sink']] },
    ]);
    await shows('in', 'green');
    for (const number of [1, 2, 3]) sim.org.publish('/event/Order__e', order(number));
    await until(() => received.length >= 3);
    assert.deepEqual(
      received.map((msg) => msg.payload.Order_Number__c),
      ['1', '2', '3'],
    );
  });

  it('answers a webhook', async () => {
    const webhook = { id: 'in', type: 'boomi-in', path: 'orders', ack: 'send', credentials: { secret: 's3cret' } };
    const received = await load([{ ...webhook, wires: [['sink']] }]);
    await shows('in', 'green');
    // The helper serves only the admin app. That parses the body first, as an app that embeds Node-RED may.
    runtime.httpAdmin.use(runtime.httpNode);
    await helper.request().post('/boomi/orders').set('x-webhook-secret', 's3cret').send({ n: 1 }).expect(200);
    await until(() => received.length === 1);
    assert.deepEqual(received[0].payload, { n: 1 });
  });
});
