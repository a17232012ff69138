/** One trial: a new server process and a new Node-RED, so that no run inherits another's heap or compiled code. */
const { fork } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { NodeRed } = require('../support/node-red.js');
const { privateCa } = require('../support/private-ca.js');
const { sleep } = require('../support/until.js');
const { startProfile, writeProfile } = require('./profile.js');

const nodesDir = [path.join(__dirname, '..', 'support', 'test-nodes'), path.join(__dirname, 'nodes')];

async function startServer({ shape = {}, idle = false, roundTripMs = 0 }) {
  const { ca, ...certificate } = await privateCa();
  const child = fork(path.join(__dirname, 'server', 'main.js'));
  const exited = once(child, 'exit');
  const ask = async (order, argument) => {
    child.send({ order, argument });
    const [reply] = await Promise.race([once(child, 'message'), exited]);
    if (child.exitCode !== null || child.signalCode !== null) throw new Error('The server exited.');
    return reply;
  };
  const { httpPort, pubsubPort } = await ask('start', { shape, idle, roundTripMs, certificate });
  const stop = () => (child.kill(), exited);
  return {
    url: `http://127.0.0.1:${httpPort}`,
    pubsubEndpoint: `localhost:${pubsubPort}`,
    ca,
    ask,
    stop,
  };
}

/** Runs `work(red, server)` on `setUp.flow`. A warning or error in the log voids the trial. */
async function withFlow(setUp, work) {
  const server = await startServer(setUp);
  const bareDir = setUp.withoutPackage ? fs.mkdtempSync(path.join(os.tmpdir(), 'node-red-bench-')) : undefined;
  const red = new NodeRed({
    flow: setUp.flow(server),
    timings: null,
    settings: { nodesDir, nodesExcludes: [], ...setUp.settings },
    userDir: bareDir,
  });
  try {
    await red.start();
    // The test harness reports each status over IPC, and HTTP Request sets two for each message.
    await red.evaluate((RED) => {
      const listener = RED.events.listeners('node-status').find((each) => String(each).includes('process.send'));
      RED.events.off('node-status', listener);
    });
    const result = await work(red, server);
    const complaint = /^.*\[(warn|error)\] \[.*$/m.exec(red.log.slice(red.log.indexOf('Starting flows')));
    if (complaint) throw new Error(`The trial is void: ${complaint[0]}`);
    return result;
  } finally {
    await red.dispose();
    await server.stop();
    if (bareDir) fs.rmSync(bareDir, { recursive: true, force: true });
  }
}

const read = (red) => red.evaluate(() => globalThis.bench.read());

function rates(before, after) {
  const events = after.events - before.events;
  if (events === 0) throw new Error('No event arrived while measuring.');
  const perSecond = (events * 1000) / (after.ms - before.ms);
  return { events, perSecond, cpuMicros: ((after.cpuMs - before.cpuMs) * 1000) / events, peakMb: after.peakMb };
}

/** Steady throughput: warms up once events flow, then measures for a fixed time. `profile` names a CPU profile. */
function throughput(setUp, { seconds, warmUp }, profile) {
  return withFlow(setUp, async (red, server) => {
    await red.until(async () => (await read(red)).events > 0, 'the first event');
    await sleep(warmUp * 1000);
    if (profile) await startProfile(red);
    const [before, serverBefore] = await Promise.all([read(red), server.ask('counters')]);
    await sleep(seconds * 1000);
    const [after, serverAfter] = await Promise.all([read(red), server.ask('counters')]);
    if (profile) await writeProfile(red, profile);
    const result = rates(before, after);
    const { events: published } = await server.ask('counters');
    if (published > 0 && published < after.events) throw new Error('The flow counted more events than the server got.');
    return {
      ...result,
      requestsPer1000: ((serverAfter.requests - serverBefore.requests) * 1000) / result.events,
      serverLoad: (serverAfter.cpuMs - serverBefore.cpuMs) / (after.ms - before.ms),
    };
  });
}

/** A job of fixed size, between the two `marks` of the flow's sink. */
function job(setUp, profile) {
  return withFlow(setUp, async (red) => {
    if (profile) await startProfile(red);
    const finished = async () => {
      await sleep(200);
      const readings = await red.evaluate(() => globalThis.bench.readings);
      return readings.length === 2 && readings;
    };
    const [first, last] = await red.until(finished, 'the job to finish', 600_000);
    if (profile) await writeProfile(red, profile);
    return rates(first, last);
  });
}

module.exports = { job, throughput, withFlow };
