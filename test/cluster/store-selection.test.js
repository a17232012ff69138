const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { startNodeRed } = require('../support/node-red.js');
const { order, orderSource, signIn } = require('../support/org-flows.js');
const { usePostgres } = require('../support/postgres.js');
const { startSimulator } = require('../support/simulator.js');

/** The store of example 10. Its URL leads to this test's server, which has neither that user nor that database. */
function exampleStore({ port }) {
  const store = require('../../examples/10 Several machines.json').find(({ type }) => type === 'event-store');
  return { ...store, credentials: { url: Object.assign(new URL(store.credentials.url), { port }).href } };
}

describe('selecting an event-store', () => {
  const postgres = usePostgres();
  let sim, red, org, published;
  beforeEach(async () => {
    [sim, red, published] = [await startSimulator({ rotateRefreshTokens: true }), await startNodeRed(), 0];
    org = await signIn(red, sim);
  });

  const notices = () => red.messages('notices').map(({ payload }) => payload.message);
  const deploy = (store, ...more) => {
    red.statuses('in').push({});
    const source = orderSource('in', { store, wires: [['in-events'], ['notices']] });
    return red.deploy([org, ...source, { id: 'notices', type: 'probe', wires: [] }, ...more]);
  };

  /** The sign-in is renewed, and an event comes. */
  async function works() {
    await red.shows('in', 'green');
    const { logins } = sim.counters;
    sim.trigger('revokeTokens');
    sim.org.publish('/event/Order__e', order(published++));
    await red.until(() => red.messages('in-events').at(-1)?.payload.Order_Number__c === String(published - 1));
    await red.shows('in', 'green');
    assert.equal(sim.counters.logins, logins + 1);
  }

  it('has no effect while no node does: that of example 10, one that is down, or one that is up', async () => {
    await deploy('');
    await works();
    await deploy('', exampleStore(postgres));
    await works();
    org = await signIn(red, sim);
    await deploy('', exampleStore(postgres));
    await works();
    const unselected = await postgres.newStoreNode();
    const disabled = { id: 'off', type: 'salesforce-out', org: 'org', store: 'store', d: true, wires: [] };
    await deploy('', unselected, disabled);
    await works();
    const tables = "SELECT FROM pg_tables WHERE tablename LIKE 'salesforce_boomi%'";
    assert.deepEqual(await postgres.query(unselected.credentials.url, tables), []);
    await postgres.stop();
    await works();
    assert.doesNotMatch(red.log, /\[error\]/);
    assert.equal(red.messages('in-events').length, published);
  });

  it('leaves a sign-in that is in the database reachable when it is selected no more', async () => {
    const store = await postgres.newStoreNode();
    await deploy('store', store);
    await works();
    await red.deploy([org]);
    fs.rmSync(path.join(red.userDir, 'salesforce-boomi', 'sign-ins'), { recursive: true });
    await deploy('', exampleStore(postgres), store);
    await works();
    await deploy('');
    await works();
  });

  it('makes a source that moves to an empty store say where it starts', async () => {
    const [first, second] = [await postgres.newStoreNode(), { ...(await postgres.newStoreNode()), id: 'second' }];
    await deploy('store', first);
    await works();
    await deploy('second', second);
    await works();
    await deploy('');
    await works();
    const saying = /has no saved position for this node on \/event\/Order__e, so it starts with new events/;
    assert.deepEqual(
      notices().map((message) => saying.test(message)),
      [true, true, true],
    );
    assert.equal(red.log.match(/\[warn\].*has no saved position/g).length, 3);
  });
});
