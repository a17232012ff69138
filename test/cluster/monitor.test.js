const assert = require('node:assert/strict');
const { startNodeRed } = require('../support/node-red.js');
const { orderSource } = require('../support/org-flows.js');
const { usePostgres } = require('../support/postgres.js');
const { startSimulator } = require('../support/simulator.js');

describe('event-monitor on PostgreSQL', function () {
  this.timeout(120_000);
  const postgres = usePostgres();

  it('takes standby for healthy, gives lag and size, and still answers when the database is down', async () => {
    const [sim, url] = [await startSimulator(), await postgres.newDatabase()];
    const flow = [
      sim.orgNode(),
      { id: 'store', type: 'event-store', credentials: { url } },
      ...orderSource('in', { store: 'store' }),
      { id: 'monitor', type: 'event-monitor', path: 'ops', afterSeconds: 2, wires: [['alerts'], []] },
      { id: 'alerts', type: 'probe', wires: [] },
    ];
    const start = () => startNodeRed({ flow, timings: { alertClearMs: 200, pruneMs: 200 } });
    const get = (red, page) => fetch(`${red.url}/ops/${page}`, { headers: { Connection: 'close' } });
    const answers = (red, status) =>
      red.until(async () => (await get(red, 'health')).status === status, `status ${status}`);
    const metric = async (red, name) =>
      new RegExp(`^salesforce_boomi_${name}\\{.*\\} (\\S+)$`, 'm').exec(await (await get(red, 'metrics')).text())?.[1];
    const active = await start();
    await active.shows('in', 'green');
    const standby = await start();
    await standby.shows('in', 'grey', /^standby/);

    await active.inject('in', { action: 'pause' });
    sim.org.flood('/event/Order__e', 100);
    await active.until(async () => (await metric(active, 'lag_seconds')) > 2);
    await answers(active, 503);
    assert.ok((await metric(active, 'journal_bytes')) > 10_000);
    await answers(standby, 200);
    assert.deepEqual(
      [await metric(standby, 'lag_seconds'), await metric(standby, 'connected')],
      [undefined, undefined],
    );
    await active.inject('in', { action: 'resume' });
    await answers(active, 200);

    await postgres.stop();
    try {
      for (const red of [active, standby]) await answers(red, 503);
      assert.deepEqual([await metric(active, 'failing'), await metric(active, 'journal_bytes')], ['1', undefined]);
    } finally {
      await postgres.start();
    }
    for (const red of [active, standby]) await answers(red, 200);
  });
});
