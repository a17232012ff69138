const assert = require('node:assert/strict');
const { gate, openGate, useNodeRed } = require('../support/receiving.js');
const { sleep } = require('../support/until.js');

const hourMs = 3_600_000;
const slowRetries = { retryFirstMs: 200_000, retryLongestMs: 200_000, retrySlowMs: 200_000 };
const func = "if (!global.get('mended') && msg.payload.Order_Number__c === '0') throw new Error('no'); return msg;";
const poison = { id: 'check', type: 'function', func, outputs: 1, wires: [['events']] };

describe('the figures of the sidebar', () => {
  const start = useNodeRed();
  const ask = async ({ red }, route, json = {}) =>
    (await red.admin(`/salesforce-boomi/${route}`, { method: 'POST', json })).json();
  const figures = async (rig, id = 'in') => {
    const { nodes, now } = await ask(rig, 'health');
    return { ...nodes.find((node) => node.id === id).health, now };
  };
  const when = async (rig, holds, id) => {
    let health;
    await rig.until(
      async () => holds((health = await figures(rig, id))),
      () => `${holds} in ${JSON.stringify(health)}`,
    );
    return health;
  };
  const mend = ({ red }, mended = true) =>
    red.evaluate((RED, given) => RED.nodes.getNode('events').context().global.set('mended', given), mended);

  /** The oldest unfinished event arrived between these times. Salesforce's clock is known to a second. */
  async function assertLag(rig, from, to, id) {
    await sleep(1500);
    const asked = Date.now();
    const health = await figures(rig, id);
    const [least, most] = [asked - to, health.now - from + 1000];
    assert.ok(health.lagMs >= least && health.lagMs <= most, `${health.lagMs} is not from ${least} to ${most}`);
    return health;
  }

  async function parkFirstOrder(rig) {
    await rig.subscribe({ between: [poison] });
    await mend(rig, false);
    const from = Date.now();
    rig.order();
    await when(rig, ({ counts }) => counts.retrying === 1);
    const to = Date.now();
    await when(rig, ({ counts }) => counts.parked === 1 || rig.order());
    await when(rig, ({ total }) => total === rig.ordered - 1);
    return [from, to];
  }

  it('give the lag and the counts of 5,000 events behind a slow node', async () => {
    const rig = await start('pubsub');
    await rig.subscribe({ between: [gate()], maxInFlight: 10 });
    const from = Date.now();
    rig.order(5000);
    await when(rig, ({ counts }) => counts.waiting === 4990);
    const { counts } = await assertLag(rig, from, Date.now());
    assert.deepEqual(counts, { waiting: 4990, working: 10, retrying: 0, parked: 0, unconfirmed: 0 });
    await openGate(rig.red);
    await when(rig, ({ total, lagMs }) => total === 5000 && lagMs === 0);
  });

  it('give the lag while paused, and of events that a deploy has left in the store', async () => {
    const rig = await start('pubsub', {}, { drainMs: 10 });
    await rig.subscribe({ between: [gate()] });
    await rig.act('pause');
    const from = Date.now();
    rig.order(3);
    await when(rig, ({ counts }) => counts.waiting === 3);
    const to = Date.now();
    await assertLag(rig, from, to);
    await rig.act('resume');
    await when(rig, ({ counts }) => counts.working === 3);
    await rig.deploy({ wires: [[], []] });
    await when(rig, ({ state, counts }) => state === 'not wired' && counts.waiting === 3);
    await assertLag(rig, from, to);
  });

  it('take the lag from the oldest of the events that come late, whatever the clocks say', async () => {
    const rig = await start('pubsub');
    rig.sim.clock.advance(-5 * hourMs);
    await rig.subscribe({ between: [gate()] });
    await rig.red.deploy(rig.flow({ between: [gate()], d: true }));
    for (const hours of [2, 1]) {
      rig.order();
      rig.sim.clock.advance(hours * hourMs);
    }
    await rig.subscribe({ between: [gate()] });
    const { lagMs } = await when(rig, ({ counts }) => counts.working === 2);
    assert.equal(Math.round(lagMs / hourMs), 3);
  });

  it('give the lag of events in the journal that wait for a record which cannot be read', async () => {
    const rig = await start('pubsub');
    await rig.subscribe({ channel: '/data/AccountChangeEvent', fullRecord: true });
    rig.sim.fault('rest.query', { status: 503, times: Infinity });
    const from = Date.now();
    rig.org.create('Account', { Name: 'Acme' });
    await when(rig, ({ level, counts }) => level === 'failing' && counts.waiting === 1);
    assert.equal((await assertLag(rig, from, Date.now())).connected, true);
  });

  it('count a parked event in the lag, through a deploy, and try it on request', async () => {
    const rig = await start('pubsub');
    const [from, to] = await parkFirstOrder(rig);
    assert.ok((await figures(rig)).totals.retries >= 3);
    await rig.deploy({ between: [poison] });
    await when(rig, ({ counts }) => counts?.parked === 1);
    const { activeLagMs, nextTryAt, now } = await assertLag(rig, from, to);
    assert.equal(activeLagMs, 0);
    assert.ok(nextTryAt >= from + hourMs && nextTryAt <= now + hourMs);
    await mend(rig);
    await ask(rig, 'action', { id: 'in', action: 'retry' });
    const { lagMs, counts } = await when(rig, ({ total, nextTryAt }) => total === 1 && nextTryAt === undefined);
    assert.deepEqual([lagMs, counts.parked], [0, 0]);
  });

  it('do not count a skipped or caught event as done', async () => {
    const rig = await start('pubsub');
    await parkFirstOrder(rig);
    await rig.act('skip');
    const { total } = await when(rig, ({ totals, lagMs }) => totals.skipped === 1 && lagMs === 0);
    assert.equal(total, rig.ordered - 1);
    await rig.subscribe({
      between: [poison],
      more: [{ id: 'c', type: 'catch', scope: ['check'], wires: [['errors']] }],
    });
    rig.ordered = 0;
    rig.order(2);
    await when(rig, ({ total, totals, inFlight }) => total === 1 && totals.caught === 1 && inFlight === 0);
  });

  it('give the next try of a failing node, which a request brings forward', async () => {
    const rig = await start('pubsub', {}, slowRetries);
    await rig.subscribe({ between: [poison] });
    await mend(rig, false);
    rig.order();
    const { nextTryAt, now } = await when(rig, ({ counts, nextTryAt }) => counts.retrying === 1 && nextTryAt);
    assert.ok(nextTryAt > now + 100_000 && nextTryAt <= now + 200_000);
    await mend(rig);
    await rig.act('retry');
    await rig.received(1);
  });

  it('say since when there is no contact, and connect on request', async () => {
    const rig = await start('cometd', {}, slowRetries);
    await rig.subscribe();
    assert.deepEqual([(await figures(rig)).connected, (await figures(rig)).noContactSince], [true, undefined]);
    const from = Date.now();
    await rig.duringOutage(async () => {
      const first = await when(rig, ({ nextTryAt, now }) => nextTryAt > now + 100_000);
      assert.ok(!first.connected && first.noContactSince >= from && first.noContactSince <= first.now);
      await rig.act('retry');
      const second = await when(rig, ({ nextTryAt, now }) => nextTryAt > now && nextTryAt !== first.nextTryAt);
      assert.equal(second.noContactSince, first.noContactSince);
    });
    await rig.act('retry');
    await when(rig, ({ connected, noContactSince, nextTryAt }) => connected && !noContactSince && !nextTryAt);
  });

  it('give no lag while a source cannot log in, and so knows nothing of its events', async () => {
    const rig = await start('pubsub');
    rig.sim.trigger('salesforceDown');
    await rig.deploy();
    const { lagMs, counts, noContactSince } = await when(rig, ({ level }) => level === 'failing');
    assert.deepEqual([lagMs, counts, noContactSince > 0], [undefined, undefined, true]);
  });

  it('count the deliveries that sharing saves, and a merged change as one', async () => {
    const rig = await start('pubsub');
    const channel = '/data/AccountChangeEvent';
    const more = ['b', 'c'].map((id) => ({
      id,
      type: 'salesforce-in',
      org: 'org',
      channel,
      transport: 'pubsub',
      wires: [['other']],
    }));
    await rig.subscribe({ channel, more: [...more, { id: 'other', type: 'probe', wires: [] }] });
    for (const id of ['b', 'c']) await when(rig, ({ connected }) => connected, id);
    const ids = ['A', 'B'].map((Name) => rig.org.create('Account', { Name }));
    rig.org.update(ids, { Phone: '1' });
    await rig.red.received('other', 8);
    const { nodes } = await ask(rig, 'health');
    assert.deepEqual(nodes.map(({ health }) => health.totals.deliveriesSaved).sort(), [0, 3, 3]);
  });

  it('give the lag, the next try and the rejects of an output, through a deploy', async () => {
    const rig = await start('pubsub', {}, { ...slowRetries, retryFirstMs: 20_000 });
    const out = {
      id: 'out',
      type: 'salesforce-out',
      org: 'org',
      channel: '/event/Order__e',
      retryMs: 3_600_000,
      wires: [[], []],
    };
    const flow = [rig.sim.orgNode(), { ...out, transport: 'rest' }];
    await rig.red.deploy(flow);
    rig.sim.fault('rest.publish', { status: 503, times: 2 });
    const from = Date.now();
    await rig.red.inject('out', { payload: { Order_Number__c: '1' } });
    const { totals } = await when(rig, ({ nextTryAt, now }) => nextTryAt > now, 'out');
    const to = Date.now();
    assert.equal(totals.retries, 1);
    await rig.red.deploy(flow);
    await when(rig, ({ nextTryAt, now, counts }) => nextTryAt > now && counts.retrying === 1, 'out');
    await assertLag(rig, from, to, 'out');
    await ask(rig, 'action', { id: 'out', action: 'retry' });
    await when(rig, ({ total, lagMs }) => total === 1 && lagMs === 0, 'out');

    const refusedFrom = Date.now();
    await rig.red.inject('out', { payload: { Unknown__c: 1 } });
    await when(rig, ({ counts, totals }) => counts.parked === 1 && totals.rejected === 1, 'out');
    assert.equal((await assertLag(rig, refusedFrom, Date.now(), 'out')).activeLagMs, 0);
    await ask(rig, 'action', { id: 'out', action: 'retry' });
    await when(rig, ({ counts, totals }) => counts.parked === 1 && totals.rejected === 2, 'out');
  });

  it('give the size of the journal, and each org once with the age of its reading', async () => {
    const rig = await start('pubsub', {}, { pruneMs: 50 });
    const more = [
      rig.sim.orgNode({ id: 'same' }),
      { id: 'out', type: 'salesforce-out', org: 'same', channel: '/event/Order__e', wires: [] },
    ];
    const from = Date.now();
    await rig.subscribe({ more });
    const size = async () => (await ask(rig, 'health')).journals.find(({ id }) => id === '').size;
    const before = await size();
    rig.order(3000);
    await rig.until(async () => (await size()).usedBytes > before.usedBytes + 500_000);
    assert.equal(before.nearlyFull, false);

    const [first, second] = [
      await ask(rig, 'org/allocations'),
      await sleep(50).then(() => ask(rig, 'org/allocations')),
    ];
    assert.deepEqual(
      first.orgs.map(({ id }) => id),
      ['org'],
    );
    assert.ok(first.orgs[0].readAt >= from && Math.abs(second.orgs[0].readAt - first.orgs[0].readAt) < 20);
    assert.equal(rig.sim.count('rest.limits'), 1);
  });
});
