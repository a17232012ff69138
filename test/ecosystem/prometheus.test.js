const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { cleanUp } = require('../support/clean-up.js');
const { startNodeRed } = require('../support/node-red.js');
const { startSimulator } = require('../support/simulator.js');
const { Prometheus } = require('./support/prometheus.js');

const name = 'Orders "EU" \\ Zürich\nnight';
const secret = 'scrape-me';

describe('the metrics of event-monitor', function () {
  this.timeout(180_000);

  it('pass promtool, are those of the manual, and reach a real Prometheus, which sees an outage', async () => {
    const sim = await startSimulator();
    Object.assign(sim.org.allocations.deliveries, { max: 25_000, used: 100 });
    const red = await startNodeRed({
      flow: [
        sim.orgNode({ name: 'Production' }),
        sim.boomiNode(),
        { id: 'in', type: 'salesforce-in', name, org: 'org', channel: '/event/Order__e', wires: [['out'], []] },
        { id: 'out', type: 'boomi-out', environment: 'boomi', topic: 'orders', wires: [[], []] },
        { id: 'hook', type: 'boomi-in', path: 'orders', credentials: { secret }, wires: [['out']] },
        { id: 'query', type: 'salesforce-query', org: 'org', query: 'SELECT Id FROM Account', wires: [[], []] },
        { id: 'monitor', type: 'event-monitor', path: 'ops', afterSeconds: 2, credentials: { secret }, wires: [] },
      ],
    });
    await red.shows('in', 'green');
    sim.org.flood('/event/Order__e', 25);

    const job = { metrics_path: '/ops/metrics', static_configs: [{ targets: [new URL(red.url).host] }] };
    const prometheus = new Prometheus([
      { ...job, job_name: 'node-red', authorization: { credentials: secret } },
      { ...job, job_name: 'without-secret' },
    ]);
    cleanUp(() => prometheus.dispose());
    await prometheus.create();
    const seen = (expression) => red.until(async () => (await prometheus.query(expression))[0], expression, 60_000);
    assert.equal((await seen('salesforce_boomi_events_total{node_id="in",outcome="done"} == 25')).node_name, name);
    await seen('up{job="without-secret"} == 0');
    await seen('salesforce_boomi_connected{node_id="in"} == 1');
    await seen('salesforce_boomi_journal_bytes{store="local"} > 0');
    await seen(
      'salesforce_boomi_allocation_limit{org_name="Production",allocation="DailyDeliveredPlatformEvents"} == 25000',
    );

    sim.trigger('boomiDown');
    sim.org.flood('/event/Order__e', 5);
    await seen('salesforce_boomi_unfinished_events{node_id="out",outcome="retrying"} == 5');
    await seen('salesforce_boomi_retries_total{node_id="out"} > 1');
    await seen('salesforce_boomi_lag_seconds{node_id="in"} > 2');
    await seen('salesforce_boomi_open_alerts{type="failing"} == 1');
    sim.trigger('salesforceDown');
    await seen('salesforce_boomi_no_contact_seconds{node_id="in"} > 0');
    await seen('salesforce_boomi_connected{node_id="in"} == 0');

    const text = await (
      await fetch(`${red.url}/ops/metrics`, { headers: { Authorization: `Bearer ${secret}` } })
    ).text();
    const { status, stdout, stderr } = spawnSync('promtool', ['check', 'metrics'], { input: text, encoding: 'utf8' });
    assert.deepEqual([status, stdout + stderr], [0, '']);
    const manual = fs
      .readFileSync(path.join(__dirname, '..', '..', 'docs', 'monitoring.md'), 'utf8')
      .split('## Metrics')[1];
    const names = (pattern, within) => [...within.matchAll(pattern)].map(([, found]) => found).sort();
    assert.deepEqual(names(/^# TYPE salesforce_boomi_(\w+)/gm, text), names(/^\| `(\w+)`/gm, manual));
  });
});
