/** The event browser on a journal of 1,000,000 changes that have gone to Boomi. */
const { Browsing } = require('../support/browsing.js');
const { healthOf } = require('../support/health.js');
const { Postgres } = require('../support/postgres.js');
const { sleep } = require('../support/until.js');
const { sink, toBoomi } = require('./flows.js');
const { table } = require('./report.js');
const { withFlow } = require('./trial.js');

const events = 1_000_000;
const dist = (file) => require.resolve(`../../dist/${file}`);
const files = { monitor: dist('node-red/monitor.js'), engine: dist('store/engine.js') };

const row = table('The event browser (the pause is the event loop’s longest, the wait that of another query)', {
  Store: 22,
  Request: 30,
  Events: 9,
  ms: 6,
  'CPU ms': 6,
  'Pause ms': 8,
  'Wait ms': 7,
});

function startWatching(RED, { monitor }) {
  const { engine } = require(monitor).monitoredNodes().get('node0').journal.store;
  const pauses = require('node:perf_hooks').monitorEventLoopDelay({ resolution: 2 });
  const cpu = process.cpuUsage();
  let waitMs = 0;
  const timer = setInterval(async () => {
    const asked = performance.now();
    await engine.query({ text: 'SELECT 1', values: [] });
    waitMs = Math.max(waitMs, performance.now() - asked);
  }, 50);
  pauses.enable();
  globalThis.stopWatching = () => {
    const { user, system } = process.cpuUsage(cpu);
    clearInterval(timer);
    pauses.disable();
    return [(user + system) / 1000, pauses.max / 1e6, waitMs];
  };
}

/** A channel that is seldom busy has a row for each event. */
async function splitBatches(RED, files) {
  const { sql, rows } = require(files.engine);
  const { engine, streams, listing } = require(files.monitor).monitoredNodes().get('node0').journal.store;
  const [{ id, head }] = await listing.streams();
  for await (const batch of streams.search(id, 0, head)) {
    const { seq, next, writtenBytes, received, position, entries } = batch;
    const values = streams.entriesOf(batch).map((entry, at) => {
      const written = writtenBytes - Math.round((entries.length * (next - seq - at - 1)) / (next - seq));
      const place = JSON.stringify(position);
      return [id, seq + at + 1, seq + at, written, received, Math.round(position.time), place, JSON.stringify([entry])];
    });
    await engine.transact([
      sql`DELETE FROM salesforce_boomi_batches WHERE stream = ${id} AND next_seq = ${next}`,
      sql`INSERT INTO salesforce_boomi_batches VALUES ${rows(values)}`,
    ]);
  }
}

async function timeRequests(name, red, round) {
  const browse = new Browsing(red);
  const { recordId } = (await browse.ask('search', { limit: 1 })).events[0];
  // Each round looks for other values, since a search is remembered.
  const oldRecord = `0011000005${String(round).padStart(5, '0')}AAA`;
  const requests = {
    'The newest': ['search', {}],
    'A record id': ['search', { text: oldRecord }],
    'The same again': ['search', { text: oldRecord }],
    'A text that is nowhere': ['search', { text: `${round ? 'acme' : 'some'} holdings` }],
    'A number of four digits': ['search', { text: `${1011 + round}` }],
    Parked: ['search', { outcome: 'parked' }],
    'Count all': ['count', {}],
    'Erase a record': ['erase', { recordId }],
  };
  for (const [request, [action, filter]] of Object.entries(requests)) {
    await red.evaluate(startWatching, files);
    const started = performance.now();
    const answer = await browse.ask(action, { filter });
    const ms = performance.now() - started;
    row(
      name,
      request,
      String(answer.count ?? answer.events.length),
      ms,
      ...(await red.evaluate(() => globalThis.stopWatching())),
    );
  }
}

function measure(name, store) {
  const withStore = (node) => (node.type === 'salesforce-in' ? { ...node, store: store?.id } : node);
  const flow = (server) => [
    ...toBoomi('/data/AccountChangeEvent', 'pubsub', sink())(server).map(withStore),
    ...(store ? [store] : []),
  ];
  return withFlow({ flow, settings: { salesforceBoomi: { journalMB: 4000 } } }, async (red, server) => {
    const until = (check) =>
      red.until(async () => (await sleep(50), check(await healthOf(red, 'node0'))), 'the journal to fill', 600_000);
    await until(({ total, inFlight, counts }) => total + inFlight + counts?.waiting >= events);
    await server.ask('idle');
    await until(({ inFlight, counts }) => inFlight + counts.waiting === 0);
    // A source's first start on a database is a warning, and no fault of the trial.
    red.log = red.log.replace(/.*has no saved position.*/, '');
    await timeRequests(name, red, 0);
    await red.evaluate(splitBatches, files);
    await timeRequests(`${name}, a row each`, red, 1);
  });
}

module.exports = {
  'browse-sqlite': () => measure('SQLite'),
  async 'browse-postgres'() {
    const postgres = new Postgres();
    await postgres.create();
    try {
      await measure('PostgreSQL', {
        id: 'store',
        type: 'event-store',
        credentials: { url: await postgres.newDatabase() },
      });
    } finally {
      await postgres.dispose();
    }
  },
};
