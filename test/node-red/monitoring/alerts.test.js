const assert = require('node:assert/strict');
const { defaultTimings } = require('../../../dist/core/timings.js');
const { Alerts } = require('../../../dist/node-red/monitoring/alerts.js');
const { findingsIn } = require('../../../dist/node-red/monitoring/findings.js');

const none = { waiting: 0, working: 0, retrying: 0, parked: 0, unconfirmed: 0 };
const well = { level: 'ok', state: 'subscribed', total: 0, inFlight: 0, counts: none, lagMs: 0, activeLagMs: 0 };
const red = { level: 'failing', state: 'retrying', detail: 'No answer.' };
const lag = (seconds) => ({ lagMs: seconds * 1000, activeLagMs: seconds * 1000 });
const parked = (count) => ({ counts: { ...none, parked: count }, lagMs: 9e6 });

/** Looks once a second at a node whose health `at` gives, or which is gone, and lists what is sent and when. */
function run(seconds, at, orgsAt = () => []) {
  const alerts = new Alerts(defaultTimings);
  return Array.from({ length: seconds }, (_, second) => {
    const [now, health] = [second * 1000, at(second)];
    const node = { id: 'in', type: 'salesforce-in', name: 'Orders', subject: '', health: { ...well, ...health } };
    const findings = findingsIn({ now, nodes: health ? [node] : [], journals: [] }, orgsAt(second), 60_000);
    return alerts.update(findings, now).map(({ alert }) => `${second} ${alert.type} ${alert.state}`);
  }).flat();
}

describe('alerts', () => {
  it('say nothing of failures that pass, however many', () => {
    assert.deepEqual(
      run(600, (second) => (second % 50 < 48 ? red : {})),
      [],
    );
  });

  it('tell once of a failure and not of its lag, through a short recovery and a deploy', () => {
    const at = (second) =>
      second > 200 || second === 100 ? {} : second === 150 ? undefined : { ...red, ...lag(second) };
    assert.deepEqual(run(300, at), ['60 failing open', '210 failing cleared']);
  });

  it('count a source that never gets beyond connecting as failing', () => {
    assert.deepEqual(
      run(100, () => ({ level: 'waiting', state: 'connecting', noContactSince: 0 })),
      ['60 failing open'],
    );
  });

  it('tell of a backlog that outlasts its failure', () => {
    const at = (second) => ({ ...(second < 100 && red), ...lag(second < 200 ? second : 0) });
    assert.deepEqual(run(300, at), [
      '60 failing open',
      '109 failing cleared',
      '109 lagging open',
      '209 lagging cleared',
    ]);
  });

  it('tell of an event that is as old as the setting, and once of a lag that hovers there', () => {
    assert.deepEqual(
      run(600, (second) => lag(second <= 60 ? second : 40 + (second % 30))),
      ['60 lagging open'],
    );
  });

  it('say nothing of old events that are soon caught up on', () => {
    assert.deepEqual(
      run(100, (second) => lag(second < 25 ? 86_400 : 0)),
      [],
    );
  });

  it('tell of a parked event at once, of more after an hour, and never of their lag', () => {
    const at = (second) => parked(second < 5 ? 0 : second < 100 ? 1 : second < 8000 ? 2 : 0);
    assert.deepEqual(run(8100, at), ['5 parked open', '3605 parked open', '8009 parked cleared']);
  });

  it('stay open while their figure is not known, and clear on standby or when the node is gone', () => {
    const unknown = { counts: undefined, lagMs: undefined, activeLagMs: undefined };
    for (const last of [undefined, { ...unknown, level: 'idle', state: 'standby' }]) {
      const at = (second) => (second === 0 ? parked(1) : second <= 50 ? unknown : last);
      assert.deepEqual(run(100, at), ['0 parked open', '60 parked cleared']);
    }
    const org = (used) => [
      { id: 'org', name: 'Org', readAt: 1, allocations: [{ name: 'DailyApiRequests', used, max: 10 }] },
    ];
    const readings = [org(7), org(8), undefined, [{ id: 'org', allocations: [] }], org(7)];
    assert.deepEqual(
      run(
        100,
        () => ({}),
        (second) => readings[Math.floor(second / 20)],
      ),
      ['20 allocation open', '89 allocation cleared'],
    );
  });
});
