const fs = require('node:fs');
const path = require('node:path');
const { cleanUp, cleanUpLast } = require('../../support/clean-up.js');
const { hasFinished, healthOf, queryStore } = require('../../support/health.js');
const { NodeRed, startNodeRed } = require('../../support/node-red.js');
const { startSimulator } = require('../../support/simulator.js');

const channel = '/data/AccountChangeEvent';
const timings = { silentNodeMs: 300, lateErrorMs: 600, functionDoneMs: 2000, drainMs: 300, saveMs: 10, stalledMs: 500 };

const source = (id, wires, more) => ({
  id,
  type: 'salesforce-in',
  org: 'org',
  channel,
  wires: [[wires].flat(), ['notices']],
  ...more,
});
const probe = (id, wires = []) => ({ id, type: 'probe', wires: [[wires].flat()] });
const namesOf = (messages) => messages.map(({ payload }) => payload.Name);

let shared;

/** Starting Node-RED takes longer than most tests, so they share one, which is emptied after each. */
async function deployInShared({ flow, timings, globals }) {
  if (!shared) {
    shared = new NodeRed({ flow: [probe('sent')], settings: { mqttReconnectTime: 50, nodesExcludes: [] } });
    cleanUpLast(async () => {
      await shared?.dispose();
      shared = undefined;
    });
    await shared.start();
  }
  const red = shared;
  cleanUp(async () => {
    shared = undefined;
    await red.deploy([probe('sent')]).catch(async (error) => {
      await red.dispose();
      throw error;
    });
    fs.rmSync(path.join(red.userDir, 'salesforce-boomi'), { recursive: true, force: true });
    shared = red;
  });
  await red.evaluate(
    (RED, given) => {
      const settings = RED.settings.salesforceBoomi;
      settings.timings = { ...(settings.quickTimings ??= settings.timings), ...given.timings };
      const { global } = RED.nodes.getNode('sent').context();
      for (const name of global.keys()) global.set(name, undefined);
      for (const [name, value] of Object.entries(given.globals)) global.set(name, value);
    },
    { timings, globals },
  );
  red.log = '';
  for (const { id } of [...flow, { id: 'end' }]) red.messages(id).length = red.statuses(id).length = 0;
  await red.deploy(flow);
  return red;
}

/** One source, `in`, wired through the probe `sent` to the node `first`. A test that `restarts` gets its own Node-RED. */
async function startRig(nodes, { globals = {}, sourceSettings, moreTimings, restarts = false } = {}) {
  const sim = await startSimulator();
  const flowOf = (rest, changed) => [
    sim.orgNode({ id: 'org' }),
    source('in', 'sent', { ...sourceSettings, ...changed }),
    probe('sent', 'first'),
    probe('notices'),
    ...rest,
  ];
  const options = { flow: flowOf(nodes), timings: { ...timings, ...moreTimings } };
  const red = restarts
    ? await startNodeRed({ ...options, settings: { functionGlobalContext: globals } })
    : await deployInShared({ ...options, globals });
  await red.shows('in', 'green');
  const sent = red.messages('sent');
  const newest = () => String(sim.org.events(channel).at(-1).replayId);
  const rows = () => queryStore(red, 'in', 'SELECT * FROM salesforce_boomi_attempts ORDER BY id');
  return {
    sim,
    red,
    sent,
    redeploy: (rest, type = 'nodes', changed = {}) => red.deploy(flowOf(rest, changed), type),
    create: (...names) => names.map((Name) => sim.org.create('Account', { Name })),
    setGlobal: (name, value) =>
      red.evaluate((RED, given) => RED.nodes.getNode('sent').context().global.set(given.name, given.value), {
        name,
        value,
      }),
    getGlobal: (name) => red.evaluate((RED, given) => RED.nodes.getNode('sent').context().global.get(given), name),
    /** The rows that the source has stored. */
    rows,
    /** Waits until its unfinished events have been tried this often in all. */
    failedTries: (count) => red.until(async () => (await rows()).reduce((sum, { tries }) => sum + tries, 0) >= count),
    health: () => healthOf(red, 'in'),
    /** How many events have finished. */
    finished: () => healthOf(red, 'in').then(({ total, totals }) => total + totals.caught + totals.skipped),
    /** Waits until every event so far has finished. */
    allFinished: () =>
      red
        .until(() => hasFinished(red, 'in', newest()), `event ${newest()} to finish`)
        .catch(async (error) => {
          throw new Error(`${JSON.stringify(await healthOf(red, 'in'))}\n${error.message}`);
        }),
  };
}

module.exports = { channel, namesOf, probe, source, startRig, timings };
