// Carries events through a real Node-RED while things keep breaking, then checks the ledger.
const { createHash } = require('node:crypto');
const { parseArgs } = require('node:util');
const { MariaDb } = require('../ecosystem/support/mariadb.js');
const { nodeRedWith } = require('../ecosystem/support/node-red.js');
const { Postgres } = require('../support/postgres.js');
const { openSimulator } = require('../support/simulator.js');
const { sleep } = require('../support/until.js');
const { mayRepeat, planFaults } = require('./faults.js');
const { createLanes } = require('./lanes.js');

const usage = 'npm run soak -- [--short] [--seed <text>] [--events <count>] [--faults <count>]';
const mostHeapGrowthMb = 15;
const mostMoreHandles = 15;
/** How long the flow may take to catch up after one fault. This bounds the run. */
const recoveryMs = 90_000;
const slicesPerFault = 10;

function readOptions() {
  const text = { type: 'string' };
  const { values } = parseArgs({ options: { short: { type: 'boolean' }, seed: text, events: text, faults: text } });
  const events = Number(values.events ?? (values.short ? 100_000 : 1_000_000));
  const faults = Number(values.faults ?? (values.short ? 40 : 240));
  if (!Number.isInteger(events) || !Number.isInteger(faults) || faults < 10 || events < faults) {
    throw new Error(`Give at least 10 faults, and more events than faults: ${usage}`);
  }
  return { events, faults, seed: values.seed ?? '1' };
}

/** The Park-Miller generator. */
function seededRandom(seed) {
  let state = (createHash('sha256').update(seed).digest().readUInt32BE() % 0x7ffffffe) + 1;
  return () => (state = (state * 48271) % 0x7fffffff) / 0x7fffffff;
}

class Soak {
  faultCounts = new Map();
  /** By the fault after which they came. */
  duplicates = new Map();
  samples = [];
  #revisions = new Map();

  constructor(world, { events, faults, seed }) {
    this.world = world;
    this.sim = world.sim;
    this.random = seededRandom(seed);
    this.lanes = createLanes(world, events);
    this.perLane = Math.ceil(events / this.lanes.length);
    this.lastRestart = Math.floor(faults * 0.6);
    this.plan = planFaults(faults, this.lastRestart, this.random);
    const timings = { requestMs: 5000, cometdSilenceMs: 3000, pubsubSilenceMs: 3000, cometdLingerMs: 2000 };
    this.red = nodeRedWith({
      nodes: ['mysql'],
      flow: this.#flow(),
      timings: { ...timings, parkedFirstMs: 500, parkedAgainMs: 500 },
    });
  }

  total(figure) {
    return this.lanes.reduce((sum, lane) => sum + lane[figure], 0);
  }

  deploy = (type) => {
    const ids = this.lanes.flatMap((lane) => lane.nodes().map(({ id }) => id));
    this.#revisions.set(ids[Math.floor(this.random() * ids.length)], String(this.random()));
    return this.red.deploy(this.#flow(), type);
  };

  async kill() {
    const killedAt = Date.now();
    await this.red.kill();
    await this.red.start();
    for (const lane of this.lanes) await lane.afterKill?.(this.red, killedAt);
  }

  async run() {
    await this.red.start();
    for (const { id, type } of this.#flow()) if (type === 'salesforce-in') await this.red.shows(id, 'green');
    for (const [index, [name, cause]] of this.plan.entries()) {
      const duplicates = this.total('duplicates');
      await this.#sendThrough(cause, Math.round((this.perLane * (index + 1)) / this.plan.length));
      this.faultCounts.set(name, (this.faultCounts.get(name) ?? 0) + 1);
      await this.#caughtUp(`fault ${index + 1}, ${name}`);
      this.duplicates.set(name, (this.duplicates.get(name) ?? 0) + this.total('duplicates') - duplicates);
      // A scripted fault that is left over would strike during another.
      this.sim.clearFaults();
      if (index >= this.lastRestart) this.samples.push(await this.#sample());
      if ((index + 1) % 20 === 0) console.log(`${index + 1} faults, ${this.total('arrived')} events`);
    }
    await this.red.stop();
  }

  #flow() {
    const nodes = this.lanes.flatMap((lane) => lane.nodes((id) => this.#revisions.get(id) ?? ''));
    const { sim, mariadb, database, postgresUrl: url } = this.world;
    return [
      ...[sim.orgNode(), sim.boomiNode(), mariadb.configNode(database), ...nodes],
      { id: 'postgres', type: 'event-store', credentials: { url } },
      { id: 'catch', type: 'catch', scope: null, wires: [['debug']] },
      { id: 'debug', type: 'debug', active: true, wires: [] },
    ];
  }

  /** Sends each lane's events up to `goal` in slices, and causes the fault after one of them. */
  async #sendThrough(cause, goal) {
    const strikeAt = Math.floor(this.random() * (slicesPerFault - 1));
    const lastsMs = 100 + this.random() * 900;
    const { sent } = this.lanes[0];
    let cure;
    for (let slice = 0; slice < slicesPerFault; slice++) {
      const count = Math.round(sent + ((goal - sent) * (slice + 1)) / slicesPerFault);
      for (const lane of this.lanes) await lane.sendUpTo(count, this.random, this.red);
      await sleep(this.random() * 10);
      if (slice === strikeAt) cure = await cause(this);
    }
    if (cure) await sleep(lastsMs).then(cure);
  }

  #caughtUp(what) {
    let behind = this.lanes;
    const areCaughtUp = async () => {
      const states = await Promise.all(behind.map((lane) => lane.isCaughtUp(this.red)));
      return (behind = behind.filter((_lane, index) => !states[index])).length === 0;
    };
    const explain = (lane) => {
      const statuses = lane.nodes().map(({ id }) => this.red.status(id).text);
      return `lane ${lane.name} lacks ${lane.sent - lane.arrived} from ${lane.firstMissing()} (${statuses.join(' | ')})`;
    };
    return this.red.until(areCaughtUp, () => `events after ${what}: ${behind.map(explain).join('; ')}`, recoveryMs);
  }

  async #sample() {
    const { heapMb, resources } = await this.red.evaluate(() => {
      global.gc();
      const { heapUsed, arrayBuffers } = process.memoryUsage();
      return { heapMb: (heapUsed + arrayBuffers) / 2 ** 20, resources: process.getActiveResourcesInfo().length };
    });
    // Idle sockets do not count as active resources.
    return { heapMb, handles: resources + this.sim.counters.openConnections };
  }
}

/** The median of a figure in the first and last third of the samples. */
function trend(samples, figure) {
  const third = Math.ceil(samples.length / 3);
  return [samples.slice(0, third), samples.slice(-third)].map(
    (part) => part.map((sample) => sample[figure]).sort((a, b) => a - b)[third >> 1],
  );
}

/** Prints the figures, and returns what is wrong. */
async function report(soak, seconds) {
  const wrong = await Promise.all(soak.lanes.map((lane) => lane.wrongRecords()));
  const repeating = [...soak.duplicates].filter(([, count]) => count > 0);
  const rows = soak.lanes.map((lane, index) => ({
    object: lane.changes.object,
    from: lane.from,
    to: lane.to,
    events: lane.sent,
    lost: lane.sent - lane.arrived,
    duplicates: lane.duplicates,
    'wrong records': wrong[index].length,
  }));
  const [heap, handles] = [trend(soak.samples, 'heapMb'), trend(soak.samples, 'handles')];
  const { deliveries, logins } = soak.sim.counters;
  console.table(rows);
  for (const [index, records] of wrong.entries()) {
    for (const { Id, Serial__c } of records.slice(0, 10))
      console.log(`To ${rows[index].to}, ${Id} did not end at ${Serial__c}`);
  }
  console.log(`Faults: ${[...soak.faultCounts].map(([name, count]) => `${name} ${count}`).join(', ')}`);
  console.log(`Duplicates after: ${repeating.map(([name, count]) => `${name} ${count}`).join(', ')}`);
  console.log(`${soak.total('sent')} events, ${deliveries} deliveries and ${logins} logins in ${seconds} s`);
  console.log(
    `Over the last ${soak.samples.length} faults, in one process: memory from ${heap[0].toFixed(1)} to ` +
      `${heap[1].toFixed(1)} MB, handles from ${handles[0]} to ${handles[1]}`,
  );
  return [
    rows.some((row) => row['wrong records'] > 0) && "a record's last state is wrong",
    ...repeating.map(([name]) => !mayRepeat.has(name) && `"${name}" caused duplicates`),
    heap[1] - heap[0] > mostHeapGrowthMb && 'memory grew',
    handles[1] - handles[0] > mostMoreHandles && 'handles grew',
    /Error stopping node|TypeError|RangeError/.exec(soak.red.log)?.[0],
  ].filter(Boolean);
}

async function main() {
  const options = readOptions();
  console.log(`Soak with seed ${options.seed}: ${options.events} events, ${options.faults} faults`);
  const sim = await openSimulator({ ledgerSize: 0, pollHoldMs: 1000, keepaliveMs: 1000, batchSize: [1000, 37, 250] });
  const [mariadb, postgres] = [new MariaDb(), new Postgres()];
  let soak;
  try {
    await Promise.all([mariadb.create(), postgres.create()]);
    const [database, postgresUrl] = [await mariadb.newDatabase(), await postgres.newDatabase()];
    await mariadb.query(database, 'CREATE TABLE copies (n serial, Record__c char(18), Serial__c int)');
    soak = new Soak({ sim, mariadb, database, postgres, postgresUrl }, options);
    const started = Date.now();
    await soak.run();
    const problems = await report(soak, Math.round((Date.now() - started) / 1000));
    if (problems.length > 0) throw new Error(problems.join('; '));
    console.log('Passed: no event was lost, and every record ended right.');
  } finally {
    await sim.close();
    await Promise.all([mariadb.dispose(), postgres.dispose(), soak?.red.dispose()]);
  }
}

main().catch((error) => {
  console.error(`Failed: ${error.message}`);
  process.exitCode = 1;
});
