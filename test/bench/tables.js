/** Salesforce to PostgreSQL, on a server with its default settings: each commit waits for the disk. */
const { Postgres } = require('../support/postgres.js');
const { sleep } = require('../support/until.js');
const { oursIn } = require('./flows.js');
const { figure, medians, table } = require('./report.js');
const { accountFields } = require('./shapes.js');
const { throughput, withFlow } = require('./trial.js');

const channel = '/data/AccountChangeEvent';
const columnTypes = { string: 'text', double: 'numeric', datetime: 'timestamptz' };

async function withPostgres(work) {
  const postgres = new Postgres();
  await postgres.create({ durable: true });
  await work(postgres).finally(() => postgres.dispose());
}

function ours(url, source) {
  const between = [{ type: 'salesforce-table', org: 'org', database: 'postgres' }];
  const flow = oursIn(channel, 'pubsub', { source, between });
  return (server) => [{ id: 'postgres', type: 'event-store', credentials: { url } }, ...flow(server)];
}

function peer(database) {
  return ({ pubsubEndpoint }) => [
    { id: 'peer', type: 'pubsub-client-upsert', pubsubEndpoint, channel, database, wires: [['sink']] },
    { id: 'sink', type: 'bench-sink', wires: [] },
  ];
}

async function requireRows(postgres, url, name, least) {
  const [{ count }] = await postgres.query(url, `SELECT count(name)::int FROM ${name}`);
  if (count < least) throw new Error(`The flow counted ${least} events, but the table has ${count} rows.`);
}

const changesRow = table('Changes to PostgreSQL (the goal is 5x)', {
  Node: 5,
  'Events/s': 9,
  'CPU µs/event': 12,
  'Peak MB': 7,
  Speed: 6,
});

function changes(options) {
  return withPostgres(async (postgres) => {
    const columns = accountFields({}).map(({ name, type }) => `${name} ${columnTypes[type]}`);
    const trial = (flowOf, name, profile) => async (round) => {
      const url = await postgres.newDatabase();
      await postgres.query(url, `CREATE TABLE account (id text COLLATE "C" PRIMARY KEY, ${columns})`);
      const result = await throughput({ flow: flowOf(url) }, options, round === 0 && profile);
      await requireRows(postgres, url, name, result.events);
      return result;
    };
    const trials = [trial(ours, 'salesforce.account', options.profile && 'table-changes'), trial(peer, 'account')];
    const [own, other] = await medians(options.rounds, trials);
    changesRow('ours', own.perSecond, own.cpuMicros, own.peakMb, `${figure(own.perSecond / other.perSecond)}x`);
    changesRow('peer', other.perSecond, other.cpuMicros, other.peakMb);
  });
}

const loadRow = table('A snapshot into PostgreSQL (live heap is what survives a garbage collection)', {
  Rows: 9,
  Seconds: 7,
  'Rows/s': 7,
  'CPU µs/row': 10,
  'Live heap MB': 12,
  'Peak MB': 7,
});

async function timeLoad(red, rows) {
  const reach = async (count) => {
    const reading = async () => {
      await sleep(20);
      const now = await red.evaluate(() => globalThis.bench.read());
      return now.events >= count && now;
    };
    return red.until(reading, `${count} rows`, 600_000);
  };
  const first = await reach(1);
  let liveMb = 0;
  for (const share of [0.25, 0.5, 0.75]) {
    await reach(rows * share);
    liveMb = Math.max(liveMb, await red.evaluate(() => (globalThis.gc(), process.memoryUsage().heapUsed / 2 ** 20)));
  }
  const last = await reach(rows);
  const perSecond = (1000 * (rows - first.events)) / (last.ms - first.ms);
  return {
    perSecond,
    cpuMicros: (1000 * (last.cpuMs - first.cpuMs)) / (rows - first.events),
    liveMb,
    peakMb: last.peakMb,
  };
}

function load(options) {
  return withPostgres(async (postgres) => {
    for (const rows of [100_000, 1_000_000]) {
      const trial = async () => {
        const url = await postgres.newDatabase();
        const setUp = { flow: ours(url, { start: 'snapshot' }), idle: true, shape: { rows } };
        const result = await withFlow(setUp, (red) => timeLoad(red, rows));
        await requireRows(postgres, url, 'salesforce.account', rows);
        return result;
      };
      const [{ perSecond, cpuMicros, liveMb, peakMb }] = await medians(options.rounds, [trial]);
      loadRow(rows, rows / perSecond, perSecond, cpuMicros, liveMb, peakMb);
    }
  });
}

module.exports = { 'table-changes': changes, 'table-load': load };
