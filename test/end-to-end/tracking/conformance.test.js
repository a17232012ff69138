const assert = require('node:assert/strict');
const { runCleanUps } = require('../../support/clean-up.js');
const { hasFinished, healthOf } = require('../../support/health.js');
const { startNodeRed } = require('../../support/node-red.js');
const { startSimulator } = require('../../support/simulator.js');
const { temporaryFolder } = require('../../support/temporary-folder.js');
const { sleep, until } = require('../../support/until.js');
const { chain, fn } = require('./nodes.js');
const { startEcho, startHttp, startUdp } = require('./peers.js');
const { channel, namesOf, probe, source, timings } = require('./rig.js');
const shapesFor = require('./shapes.js');

const names = Object.keys(shapesFor({ folder: '', ports: {} }));
/** These never confirm a message, and so get them all again after the kill. */
const silent = new Set(['a silent node without done, beside']);
const idOf = (name) => `shape${names.indexOf(name)}x`;
const numbered = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix} ${index}`);

const byRecord = (all) => numbered('', 10).map((digit) => all.filter((name) => name.endsWith(digit.trim())));

/** Every shape runs behind its own source, all in one Node-RED. Each ends in a gate that keeps messages while it is shut. */
function flowOf(sim, shapes) {
  const gate = fn("if (global.get('shut')) await new Promise(() => {}); return msg;");
  const branches = names.flatMap((name) => {
    const id = idOf(name);
    return [
      source(`${id}source`, `${id}sent`, { maxInFlight: 10 }),
      probe(`${id}sent`, id),
      ...shapes[name](id, `${id}end`),
      probe(`${id}end`, `${id}gate`),
      ...chain(`${id}gate`, [gate], `${id}passed`),
      probe(`${id}passed`),
    ];
  });
  return [sim.orgNode({ id: 'org' }), probe('notices'), ...branches];
}

function conformsWith(settings) {
  const finished = numbered('finished', 40);
  const underWay = numbered('under way', 5);
  const seen = {};

  before(async function () {
    this.timeout(400000);
    const sim = await startSimulator();
    const ports = { echo: await startEcho(), udp: await startUdp() };
    const flow = flowOf(sim, shapesFor({ folder: temporaryFolder(), httpUrl: await startHttp(), ports }));
    const red = await startNodeRed({ flow, timings, settings: { ...settings, functionGlobalContext: { yes: true } } });
    const sent = (name) => red.messages(`${idOf(name)}sent`);
    // A shape that never gets there fails its own test below, not all of them.
    const forAll = (check) => until(() => names.every(check), '', 60000).catch(() => undefined);
    const caughtUp = async (name, count = finished.length) => {
      const [id, { replayId }] = [`${idOf(name)}source`, sim.org.events(channel).at(-1)];
      const { total, counts } = await healthOf(red, id);
      return silent.has(name) ? total + counts.unconfirmed === count : hasFinished(red, id, replayId);
    };
    await Promise.all(names.map((name) => red.shows(`${idOf(name)}source`, 'green')));

    // Ten records, so that later events also have to wait for earlier ones of their record.
    const ids = finished.slice(0, 10).map((Name) => sim.org.create('Account', { Name }));
    finished.slice(10).forEach((Name, index) => sim.org.update(ids[index % 10], { Name }));
    await forAll((name) => sent(name).length >= finished.length);
    await until(async () => (await Promise.all(names.map((name) => caughtUp(name)))).every(Boolean), '', 60000).catch(
      () => undefined,
    );
    for (const name of names)
      seen[name] = { firstRun: namesOf(sent(name)), status: red.status(`${idOf(name)}source`).text };

    await red.evaluate((RED) => RED.nodes.getNode('notices').context().global.set('shut', true));
    for (const name of names) red.messages(`${idOf(name)}end`).length = 0;
    for (const Name of underWay) sim.org.create('Account', { Name });
    await forAll((name) => red.messages(`${idOf(name)}end`).length > 0);
    // Long enough for an event that was wrongly taken for finished to be saved as such.
    await sleep(2 * timings.lateErrorMs);
    await red.kill();

    for (const name of names) sent(name).length = red.messages(`${idOf(name)}passed`).length = 0;
    await red.start();
    const hasFinishedAgain = async (name) => {
      const { total, totals, counts } = (await healthOf(red, `${idOf(name)}source`)) ?? {};
      seen[name].secondRun = total + totals?.caught + counts?.unconfirmed;
      return seen[name].secondRun >= underWay.length && (await caughtUp(name, finished.length + underWay.length));
    };
    await until(async () => (await Promise.all(names.map(hasFinishedAgain))).every(Boolean), '', 60000).catch(
      () => undefined,
    );
    await Promise.all(names.map(hasFinishedAgain));
    for (const name of names) seen[name].ended = red.messages(`${idOf(name)}passed`).length;
    await runCleanUps();
  });

  for (const name of names) {
    it(`${name}: a window of 10 does not stall, and only events under way come again after a kill`, () => {
      assert.deepEqual(byRecord(seen[name].firstRun), byRecord(finished), seen[name].status);
      assert.equal(seen[name].secondRun, underWay.length + (silent.has(name) ? finished.length : 0));
      assert.ok(seen[name].ended > 0, 'the events under way did not get to the end');
    });
  }
}

describe('flow tracking across the core nodes', () => conformsWith({}));
describe('flow tracking with runtimeSyncDelivery', () => conformsWith({ runtimeSyncDelivery: true }));
