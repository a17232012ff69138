const { cleanUp } = require('./clean-up.js');
const { NodeRed } = require('./node-red.js');
const { startSimulator } = require('./simulator.js');

const probes = ['first', 'second', 'caught'];

/**
 * One Node-RED for a whole file. The result deploys a node of `type` as `node`, on a new simulator, with a probe on each
 * output (`first`, `second`) and on a Catch node (`caught`).
 */
function useRecordNode(type) {
  let red;
  before(async () => (red = await new NodeRed().start()));
  after(() => red.dispose());
  return async (properties, { nodes = [], org, behaviour, catches = true } = {}) => {
    const sim = await startSimulator(behaviour);
    cleanUp(() => red.deploy([]));
    for (const id of probes) red.messages(id).length = 0;
    await red.deploy([
      sim.orgNode(org),
      { id: 'node', type, org: 'org', wires: [['first'], ['second']], ...properties },
      { id: 'catch', type: 'catch', d: !catches, wires: [['caught']] },
      ...probes.map((id) => ({ id, type: 'probe', wires: [[]] })),
      ...nodes,
    ]);
    const send = (...payloads) =>
      red.inject(
        'node',
        payloads.map((payload) => ({ payload })),
      );
    const received = async (id, count, read) => (await red.received(id, count)).map(read);
    return {
      red,
      sim,
      send,
      results: (count, property = 'payload') => received('first', count, (msg) => msg[property]),
      rejections: (count) => received('second', count, ({ error }) => `${error.code} ${error.field}`),
      errors: (count) => received('caught', count, ({ error }) => error.message),
    };
  };
}

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** Adds Accounts named `Account 0` and so on, with the external ids `C-0` and so on. Gives their ids. */
function seedAccounts({ org }, count) {
  org.seed('Account', count, (index) => ({ Name: `Account ${index}`, External_Id__c: `C-${index}` }));
  return times(count, (index) => org.catalogue.table('Account').idAt(index));
}

module.exports = { seedAccounts, times, useRecordNode };
