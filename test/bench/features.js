/** Parked events, the outbox and `verify` at two sizes, against the simulator, which shares the cores. */
const { Browsing, picky, setMended } = require('../support/browsing.js');
const { cleanUp, runCleanUps } = require('../support/clean-up.js');
const { healthOf } = require('../support/health.js');
const { startNodeRed } = require('../support/node-red.js');
const { Postgres } = require('../support/postgres.js');
const { startSimulator } = require('../support/simulator.js');
const { sleep } = require('../support/until.js');
const { table } = require('./report.js');

const row = table('Features (the pause is the event loop’s longest)', {
  Step: 40,
  Count: 7,
  Seconds: 7,
  'CPU µs each': 11,
  'Pause ms': 8,
  'Live heap MB': 12,
});

function startReading() {
  const [cpu, pauses] = [process.cpuUsage(), require('node:perf_hooks').monitorEventLoopDelay({ resolution: 2 })];
  pauses.enable();
  globalThis.endReading = () => {
    const { user, system } = process.cpuUsage(cpu);
    pauses.disable();
    globalThis.gc();
    return { cpuUs: user + system, pauseMs: pauses.max / 1e6, liveMb: process.memoryUsage().heapUsed / 2 ** 20 };
  };
}

async function time(red, step, count, work, hasEnded = () => true) {
  await red.evaluate(startReading);
  const began = performance.now();
  await work();
  await red.until(async () => (await hasEnded()) || sleep(50), step, 600_000);
  const seconds = (performance.now() - began) / 1000;
  const { cpuUs, pauseMs, liveMb } = await red.evaluate(() => globalThis.endReading());
  row(step, count, seconds, cpuUs / count, pauseMs, liveMb);
}

const source = (channel, next, more) => ({
  id: 'in',
  type: 'salesforce-in',
  org: 'org',
  channel,
  wires: [[next], []],
  ...more,
});
const end = { id: 'end', type: 'change', rules: [], wires: [[]] };

/** Every other event is bad. Each needs successes between its tries, so good ones keep coming until all are parked. */
async function parked(sim, count) {
  const channel = '/event/Order__e';
  const flow = [sim.orgNode(), source(channel, 'check'), picky('end'), end];
  // With the default back-off, a window of bad events takes 9 s to park, and that wait is all that would be timed.
  const red = await startNodeRed({ flow, timings: { retryFirstMs: 5, retryLongestMs: 20 } });
  const counts = async () => (await healthOf(red, 'in'))?.counts;
  const order = (index) => ({ Order_Number__c: `${index % 2 ? 'bad' : 'good'} ${index}` });
  const allParked = async () => (sim.org.publish(channel, order(0)), (await counts())?.parked === count);
  const browse = new Browsing(red);
  const filter = { outcome: 'parked' };
  await red.shows('in', 'green');
  await time(red, 'Parked: fail three times', count, () => sim.org.flood(channel, 2 * count, order), allParked);
  await red.stop();
  await red.start();
  await red.until(allParked);
  await time(red, 'Parked: count', count, () => browse.ask('count', { filter }));
  await setMended(red, true);
  const noneLeft = async () => Object.values(await counts()).every((left) => left === 0);
  await time(red, 'Parked: retry all after a restart', count, () => browse.ask('retry', { filter }), noneLeft);
}

async function outbox(sim, count) {
  sim.boomi.createTopic('orders', ['reader']);
  const output = { id: 'out', type: 'boomi-out', environment: 'boomi', topic: 'orders', wires: [[], []] };
  const red = await startNodeRed({ flow: [sim.boomiNode(), output], timings: null });
  const outage = sim.fault('boomi.publish', { status: 503, times: Infinity });
  const sendAll = async (RED, total) => {
    for (let order = 0; order < total; order++) {
      RED.nodes.getNode('out').receive({ payload: { order, customer: 'Zoë', note: 'x'.repeat(order % 300) } });
      if (order % 100 === 0) await require('node:timers/promises').setImmediate();
    }
  };
  await time(red, 'Outbox: take during an outage', count, () => red.evaluate(sendAll, count));
  await red.stop();
  await red.start();
  const resume = () => (
    outage.clear(),
    red.evaluate(
      (_RED, file) => require(file).monitoredNodes().get('out').outbox.tryNow(),
      require.resolve('../../dist/node-red/monitor.js'),
    )
  );
  await time(
    red,
    'Outbox: publish after a restart',
    count,
    resume,
    async () => (await healthOf(red, 'out')).total === count,
  );
}

async function verify(sim, count) {
  const postgres = new Postgres();
  await postgres.create({ durable: true });
  cleanUp(() => postgres.dispose());
  sim.org.seed('Account', count, (index) => ({ Name: `Account ${index}`, AnnualRevenue: index * 10.5 }));
  const store = await postgres.newStoreNode();
  const flow = [
    ...[sim.orgNode(), store, source('/data/AccountChangeEvent', 'table', { start: 'snapshot' })],
    { id: 'table', type: 'salesforce-table', org: 'org', database: store.id, wires: [[], ['reports']] },
    { id: 'reports', type: 'probe', wires: [] },
  ];
  const red = await startNodeRed({ flow, timings: null });
  await red.until(async () => (await sleep(100), (await healthOf(red, 'in'))?.total >= count), 'the rows', 600_000);
  await postgres.query(store.credentials.url, "DELETE FROM salesforce.account WHERE name LIKE '%00'");
  const isRepaired = () => red.messages('reports').some(({ payload }) => payload.repaired > 0);
  await time(
    red,
    'Verify, with a hundredth to repair',
    count,
    () => red.inject('table', { action: 'verify' }),
    isRepaired,
  );
}

const atBothSizes = (measure) => async () => {
  for (const count of [10_000, 100_000]) {
    await measure(await startSimulator({ ledgerSize: 100 }), count).finally(runCleanUps);
  }
};

module.exports = { parked: atBothSizes(parked), outbox: atBothSizes(outbox), verify: atBothSizes(verify) };
