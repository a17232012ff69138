// Watches a field of many records in a real Node-RED, and reports time, memory and stalls for each phase.
// Usage: node test/bench/watch.js [records] [postgres]
const { cpus } = require('node:os');
const { healthOf } = require('../support/health.js');
const { NodeRed } = require('../support/node-red.js');
const { Postgres } = require('../support/postgres.js');
const { openSimulator } = require('../support/simulator.js');
const { sleep } = require('../support/until.js');

const megabyte = 1024 * 1024;
const records = Number(process.argv[2] ?? 1_000_000);
const events = Math.min(records, 100_000);
const channel = '/data/OpportunityChangeEvent';

function flowOf(sim, url) {
  const source = { id: 'in', type: 'salesforce-in', org: 'org', channel, watch: 'StageName', store: url && 'store' };
  const initialize = "global.set('tally', { known: 0 });";
  const func = "if (msg.salesforce.previous.StageName === 'Open') global.get('tally').known++;";
  return [
    sim.orgNode(),
    ...(url ? [{ id: 'store', type: 'event-store', credentials: { url } }] : []),
    { ...source, wires: [['count'], []] },
    { id: 'count', type: 'function', outputs: 0, initialize, func, wires: [] },
  ];
}

/** Starts the stall measurement afresh. */
function readingOf(red) {
  return red.evaluate(() => {
    const stallMs = globalThis.delays?.max / 1e6;
    globalThis.delays?.disable();
    globalThis.gc();
    (globalThis.delays = require('node:perf_hooks').monitorEventLoopDelay({ resolution: 1 })).enable();
    const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
    return { stallMs, cpuUs: userCPUTime + systemCPUTime, peak: maxRSS * 1024, live: process.memoryUsage().heapUsed };
  });
}

async function measure(red, phase, count, begin, hasEnded) {
  const before = await readingOf(red);
  const startedAt = performance.now();
  await begin();
  while (!(await hasEnded())) await sleep(100);
  const seconds = (performance.now() - startedAt) / 1000;
  const after = await readingOf(red);
  return {
    Phase: phase,
    Count: count,
    Seconds: Number(seconds.toFixed(1)),
    'Per second': Math.round(count / seconds),
    'CPU µs each': Number(((after.cpuUs - before.cpuUs) / count).toFixed(1)),
    'Longest stall ms': Math.round(after.stallMs),
    'Live heap MB': Math.round(after.live / megabyte),
    'Peak MB': Math.round(after.peak / megabyte),
  };
}

async function run(sim, red, url) {
  sim.org.seed('Opportunity', records, (index) => ({ Name: `Deal ${index}`, StageName: 'Open' }));
  const table = sim.org.catalogue.table('Opportunity');
  // A stride that is prime spreads the changes over the whole table.
  const flood = (fields) => () =>
    sim.org.flood(channel, events, (index) => ({ Id: table.idAt((index * 7919) % records), ...fields }));
  const known = () => red.evaluate((RED) => RED.nodes.getNode('count').context().global.get('tally').known);
  const isAtEnd = async () => Number((await healthOf(red, 'in')).position.replayId) >= sim.org.bus.lastId;
  const notices = red.messages('notices');
  await red.deploy(flowOf(sim, url).map((node) => (node.id === 'in' ? { ...node, watch: '' } : node)));
  await red.shows('in', 'green');
  red.statuses('in').push({});
  const flow = [...flowOf(sim, url), { id: 'notices', type: 'probe', wires: [] }];
  flow.find(({ id }) => id === 'in').wires[1] = ['notices'];
  const isLoaded = () =>
    red.statuses('in').some(({ text }) => /^loading/.test(text)) && red.status('in').fill === 'green';
  return [
    await measure(red, 'First load', records, () => red.deploy(flow, 'nodes'), isLoaded),
    await measure(red, 'Other changes', events, flood({ Amount: 1 }), isAtEnd),
    await measure(red, 'Watched changes', events, flood({ StageName: 'Won' }), async () => (await known()) === events),
    await measure(
      red,
      'Resync',
      records,
      () => red.inject('in', { action: 'resync' }),
      () => notices.some(({ payload }) => payload.state === 'finished'),
    ),
  ];
}

async function main() {
  console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}; the simulator shares them`);
  const postgres = process.argv[3] === 'postgres' ? new Postgres() : undefined;
  const sim = await openSimulator({ ledgerSize: 100 });
  const red = new NodeRed({ timings: null });
  try {
    await Promise.all([postgres?.create({ durable: true }), red.start()]);
    console.table(await run(sim, red, await postgres?.newDatabase()));
  } finally {
    await red.dispose();
    await sim.close();
    await postgres?.dispose();
  }
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
