// Writes a backlog to the journal, reads it back and prunes it, and times Node-RED's event loop meanwhile.
const fs = require('node:fs');
const path = require('node:path');
const { flood } = require('./flood.js');
const { healthOf, pruneNow, queryStore } = require('./health.js');
const { startNodeRed } = require('./node-red.js');
const { startSimulator } = require('./simulator.js');
const { sleep } = require('./until.js');

/** Linux tells a thread's own CPU time here, which leaves out the waits that a busy machine adds. */
const threadTimes = '/proc/thread-self/schedstat';
const hasThreadTimes = fs.existsSync(threadTimes);

/** Runs inside Node-RED, and keeps the longest time between two turns of a timer. */
function watchEventLoop(_RED, file) {
  const { readFileSync } = require('node:fs');
  const read = () => ({ pauseMs: performance.now(), workMs: file ? parseInt(readFileSync(file, 'utf8')) / 1e6 : NaN });
  const longest = (globalThis.longest = { pauseMs: 0, workMs: 0 });
  let last = read();
  clearInterval(globalThis.watching);
  globalThis.watching = setInterval(() => {
    const now = read();
    for (const key of Object.keys(now)) longest[key] = Math.max(longest[key], now[key] - last[key]);
    last = now;
  }, 1).unref();
}

/** Gives the `seconds`, longest `pauseMs`, longest `workMs` and the file's `megabytes` of each phase. */
async function timeBacklog(count) {
  const sim = await startSimulator({ ledgerSize: 100 });
  const flow = [
    sim.orgNode(),
    { id: 'in', type: 'salesforce-in', org: 'org', channel: '/event/Order__e', wires: [['sink'], []] },
    // A light node, since a turn of the event loop includes what the flow does with a window of events.
    { id: 'sink', type: 'change', rules: [], wires: [[]] },
  ];
  const red = await startNodeRed({ flow, timings: null });
  const megabytes = () => fs.statSync(path.join(red.userDir, 'salesforce-boomi', 'journal.sqlite')).size / 1e6;

  async function measure(begin, isDone) {
    await red.evaluate(watchEventLoop, hasThreadTimes && threadTimes);
    const began = performance.now();
    await begin();
    await red.until(async () => (await sleep(200), isDone()), String(isDone), 600_000);
    const longest = await red.evaluate(() => globalThis.longest);
    return { ...longest, seconds: (performance.now() - began) / 1000, megabytes: megabytes() };
  }

  await red.shows('in', 'green');
  await red.inject('in', { action: 'pause' });
  const write = await measure(
    () => flood(sim, count),
    async () => (await healthOf(red, 'in')).counts.waiting === count,
  );
  const read = await measure(
    () => red.inject('in', { action: 'resume' }),
    async () => (await healthOf(red, 'in')).total === count,
  );
  // A deploy has pauses of its own, so the time to keep events is changed in the journal.
  const prune = await measure(
    async () => {
      await queryStore(red, 'in', 'UPDATE salesforce_boomi_consumers SET keep_ms = 0');
      await pruneNow(red, 'in');
    },
    async () => (await queryStore(red, 'in', 'SELECT 1 FROM salesforce_boomi_batches LIMIT 1')).length === 0,
  );
  return { write, read, prune };
}

module.exports = { hasThreadTimes, timeBacklog };
