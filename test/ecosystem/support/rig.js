const { hasFinished, healthOf } = require('../../support/health.js');
const { order } = require('../../support/org-flows.js');
const { range } = require('../../support/receiving.js');
const { startSimulator } = require('../../support/simulator.js');
const { startNodeRedWith } = require('./node-red.js');

const channel = '/event/Order__e';
const step = (id, func, next) => ({
  id,
  type: 'function',
  outputs: 1,
  func: `${func}; return msg;`,
  wires: [[next].flat()],
});
const probe = (id, next = []) => ({ id, type: 'probe', wires: [[next].flat()] });
const distinct = (values) => [...new Set(values.map(Number))].sort((one, other) => one - other);

/**
 * A source whose events, as their numbers in `msg.payload`, pass the probe `before` on their way to `first`. The flow
 * has the catch-all Catch node wired to Debug that most flows have.
 */
async function startRig({ nodes, flow, first, source, timings }) {
  const sim = await startSimulator();
  const flowOf = (name) => [
    sim.orgNode(),
    { id: 'in', type: 'salesforce-in', org: 'org', channel, wires: [['number'], []], ...source },
    step('number', "msg.topic = 'orders'; msg.payload = msg.payload.Order_Number__c", 'before'),
    probe('before', first),
    { id: 'catch', type: 'catch', scope: null, wires: [['debug']] },
    { id: 'debug', type: 'debug', active: true, tosidebar: true, wires: [] },
    ...flow.map((node) => (node.wires ? { ...node, info: name } : node)),
  ];
  const red = await startNodeRedWith({ nodes, flow: flowOf(''), timings });
  await red.shows('in', 'green');
  let [sent, deploys] = [0, 0];
  return {
    sim,
    red,
    publish: (count) => range(sent, (sent += count)).forEach((number) => sim.org.publish(channel, order(number))),
    /** Restarts the given nodes, or with `full` all. */
    deploy: (type) => red.deploy(flowOf(`deploy ${++deploys}`), type),
    numbersAt: (id) => red.messages(id).map(({ payload }) => Number(payload)),
    health: () => healthOf(red, 'in'),
    counts: (name, count) =>
      red.until(async () => (await healthOf(red, 'in'))?.counts?.[name] === count, `${count} ${name}`),
    allFinished: () =>
      red.until(
        () => hasFinished(red, 'in', sim.org.events(channel).at(-1).replayId),
        () => `all to finish; ${red.status('in').text}`,
      ),
  };
}

module.exports = { distinct, probe, range, startRig, step };
