const assert = require('node:assert/strict');
const { cleanUp } = require('../support/clean-up.js');
const { startNodeRed } = require('../support/node-red.js');
const { order, orderSource, signIn } = require('../support/org-flows.js');
const { usePostgres } = require('../support/postgres.js');
const { startSimulator } = require('../support/simulator.js');
const { until } = require('../support/until.js');

const numbersAt = (red) => red.messages('in-events').map(({ payload }) => Number(payload.Order_Number__c));

/** These tests keep the default timings, since the takeover times are a promise about them. */
describe('several Node-RED instances on one PostgreSQL', function () {
  this.timeout(120_000);
  const postgres = usePostgres();
  let sim, url, published;
  beforeEach(async () => {
    [sim, url, published] = [await startSimulator({ rotateRefreshTokens: true }), await postgres.newDatabase(), 0];
  });

  /** The Delay node keeps some events unfinished at any moment. */
  const flowOf = (source, org = sim.orgNode()) => [
    org,
    { id: 'store', type: 'event-store', credentials: { url } },
    ...orderSource('in', { store: 'store', wires: [['slow'], ['notices']], ...source }),
    {
      id: 'slow',
      type: 'delay',
      pauseType: 'delay',
      timeout: '200',
      timeoutUnits: 'milliseconds',
      wires: [['in-events']],
    },
    { id: 'notices', type: 'probe', wires: [[]] },
  ];
  const start = (flow, more) => startNodeRed({ flow, timings: null, ...more });
  const publish = () => sim.org.publish('/event/Order__e', order(published++));
  const savedRow = async () =>
    (await postgres.query(url, `SELECT * FROM salesforce_boomi_consumers WHERE node_id = 'in'`))[0];
  const checkpoint = async () => JSON.parse((await savedRow()).checkpoint) ?? {};

  function keepPublishing() {
    const timer = setInterval(publish, 10);
    cleanUp(() => clearInterval(timer));
    return () => clearInterval(timer);
  }

  /** Gives the instances, the active one first. */
  async function startAll(count, flow) {
    const instances = await Promise.all(Array.from({ length: count }, () => start(flow)));
    const active = await soleReader(instances);
    return [active, ...instances.filter((red) => red !== active)];
  }

  function soleReader(instances) {
    const statuses = () => instances.map((red) => red.status('in'));
    const settled = () => statuses().filter(({ text }) => /^standby/.test(text)).length === instances.length - 1;
    const reader = () => settled() && instances.find((red) => red.status('in').fill === 'green');
    return until(reader, () => `one reader, not ${JSON.stringify(statuses())}`);
  }

  async function nothingLost(instances) {
    const arrived = () => new Set(instances.flatMap(numbersAt)).size;
    await until(
      () => arrived() === published,
      () =>
        `${published} events, of which ${arrived()} have come: ${JSON.stringify(instances.map((red) => red.status('in')))}`,
    );
  }

  /** How long after `end` is called one of the standbys has subscribed. */
  async function takeover(end, standbys) {
    const subscribes = () => sim.count('cometd.subscribe') + sim.count('pubsub.subscribe');
    const [began, before] = [performance.now(), subscribes()];
    const ended = end();
    await until(() => subscribes() > before);
    const elapsed = Math.round(performance.now() - began);
    await ended;
    console.log(`      taken over in ${elapsed} ms`);
    return { elapsed, reader: await soleReader(standbys) };
  }

  for (const transport of ['pubsub', 'cometd']) {
    it(`hands a ${transport} source on after a kill and after a clean stop, losing nothing`, async () => {
      const instances = await startAll(3, flowOf({ transport }));
      const [first, ...standbys] = instances;
      const stopPublishing = keepPublishing();
      await first.received('in-events', 50);
      assert.deepEqual(standbys.flatMap(numbersAt), []);
      assert.equal(sim.counters.openStreams + sim.counters.subscriptions, 1);

      await until(async () => (await checkpoint()).seq > 10);
      const { elapsed, reader: second } = await takeover(() => first.kill(), standbys);
      assert.ok(elapsed < 10_000);
      await second.received('in-events', 50);
      assert.ok(numbersAt(second)[0] > 0, 'it resumes, and does not start over');

      const last = standbys.filter((red) => red !== second);
      assert.ok((await takeover(() => second.stop(), last)).elapsed < 2000);
      stopPublishing();
      await nothingLost(instances);
    });
  }

  it('leases a source for six seconds at a time, and frees it at a clean stop', async () => {
    const [red] = await startAll(1, flowOf());
    const heldFor = async (interval) => {
      const text =
        'SELECT bool_and(to_timestamp(expires / 1000.0) > clock_timestamp() + $1::interval) AS held FROM salesforce_boomi_leases';
      return (await postgres.query(url, text, [interval]))[0].held;
    };
    await until(() => heldFor('4 seconds'));
    assert.equal(await heldFor('6 seconds'), false);
    await red.stop();
    assert.deepEqual(await postgres.query(url, 'SELECT name FROM salesforce_boomi_leases'), []);
  });

  it('keeps a frozen instance from writing or reading when it wakes', async () => {
    const [frozen, other] = await startAll(2, flowOf());
    publish();
    await frozen.received('in-events', 1);
    // The worst moment: frozen just after its timers, it wakes to its sockets first.
    const freeze = () =>
      frozen.evaluate(() => {
        setTimeout(() => {
          require('node:fs').writeSync(process.stdout.fd, 'freezing\n');
          process.kill(process.pid, 'SIGSTOP');
        }, 20);
      });
    const takingOver = takeover(freeze, [other]);
    await until(() => frozen.log.includes('freezing'));
    const stopPublishing = keepPublishing();
    assert.ok((await takingOver).elapsed < 10_000);
    stopPublishing();
    await nothingLost([frozen, other]);
    const lastId = String(sim.org.events('/event/Order__e').at(-1).replayId);
    const before = await until(async () => {
      const row = await savedRow();
      return JSON.parse(row.checkpoint).position.replayId === lastId && row;
    });

    frozen.child.kill('SIGCONT');
    await frozen.shows('in', 'grey', /standby/);
    await until(() => sim.counters.openStreams === 1);
    assert.equal((await savedRow()).checkpoint, before.checkpoint);
    publish();
    await nothingLost([other, frozen]);
    assert.deepEqual(numbersAt(frozen), [0], 'none of what had queued up in its socket comes out');
  });

  it('pauses and says why while the database is down, then resumes', async () => {
    const instances = await startAll(2, flowOf());
    const stopPublishing = keepPublishing();
    await instances[0].received('in-events', 20);
    await postgres.stop();
    for (const red of instances) await red.shows('in', 'red', /PostgreSQL at .* is not available/);
    await until(() => sim.counters.openStreams === 0);
    const [deliveries, before] = [sim.counters.deliveries, published];
    await until(() => published > before + 600);
    assert.equal(sim.counters.deliveries, deliveries);
    await postgres.start();
    await soleReader(instances);
    stopPublishing();
    await nothingLost(instances);
  });

  it('keeps the place of a source that moves from its own journal to the database', async () => {
    const red = await start(flowOf({ store: '' }));
    await red.shows('in', 'green');
    publish();
    await red.shows('in', 'green', /1 done/);
    await red.deploy(flowOf({ store: '', d: true }));
    publish();
    await red.deploy(flowOf());
    await nothingLost([red]);
    assert.deepEqual(numbersAt(red), [0, 1]);
    assert.match(red.messages('notices')[0].payload.message, /file.*PostgreSQL/);
  });

  it('resumes a snapshot on another instance, without starting over', async () => {
    sim.org.seed('Account', 12_000, (index) => ({ Name: `Account ${index}` }));
    const lastId = sim.org.records('Account')[5999].Id;
    sim.fault('rest.query', { silence: true, when: (call) => call.url.includes(lastId) });
    const instances = await startAll(2, flowOf({ channel: '/data/AccountChangeEvent', start: 'snapshot' }));
    const [first, second] = instances;
    await first.received('in-events', 6000);
    await until(
      async () => (await checkpoint()).loads[0].afterId === lastId && (await first.shows('in', 'green', /6000 done/)),
    );
    await until(async () => (await postgres.query(url, 'SELECT FROM salesforce_boomi_attempts')).length === 0);
    await first.kill();
    const ids = () => new Set(instances.flatMap((red) => red.messages('in-events').map(({ payload }) => payload.Id)));
    await until(() => ids().size === 12_000);
    assert.equal(second.messages('in-events').length, 6000);
  });

  it('shares a rotating refresh token, with instances that have no disk', async () => {
    const first = await start([]);
    const org = await signIn(first, sim);
    const flow = [...flowOf({}, org), ...orderSource('own', { store: '' })];
    await first.deploy(flow);
    await first.shows('in', 'green');
    const diskless = await start(flowOf({}, org), { settings: { readOnly: true } });
    const instances = [first, await start(flow), await start(flow)];
    for (let round = 1; round <= 3; round++) {
      for (const red of instances) await red.shows('own', 'green');
      sim.trigger('revokeTokens');
      publish();
      for (const red of instances) await red.received('own-events', round);
      assert.equal(sim.counters.logins, 1 + round);
    }

    await Promise.all(instances.map((red) => red.stop()));
    sim.trigger('revokeTokens');
    publish();
    await nothingLost([...instances, diskless]);
    assert.equal(sim.counters.logins, 5);
    const stored = JSON.stringify(await postgres.query(url, 'SELECT * FROM salesforce_boomi_secrets'));
    assert.match(stored, /sealed/);
    assert.deepEqual(
      sim.oauth.issuedSecrets.filter((secret) => stored.includes(secret)),
      [],
    );
  });

  it('keeps a sign-in when the database dies during its renewal, though the renewer is the last back', async () => {
    const renewer = await start([]);
    const selector = { id: 'out', type: 'salesforce-out', org: 'org', channel: 'Order__e', store: 'store', wires: [] };
    const flow = [...flowOf({ store: '' }, await signIn(renewer, sim)), selector];
    await renewer.deploy(flow);
    await renewer.shows('in', 'green');
    sim.fault('oauth.token', { before: () => postgres.stop() });
    sim.trigger('revokeTokens');
    await renewer.shows('in', 'red', /PostgreSQL/);
    // Without a source it has no reason to log in again.
    await renewer.deploy([...flowOf({ store: '', d: true }, flow[0]), selector]);
    renewer.child.kill('SIGSTOP');

    await postgres.start();
    const other = await start(flow);
    await other.shows('in', 'red');
    assert.match(other.status('in').text, /Another instance/);
    renewer.child.kill('SIGCONT');
    await other.shows('in', 'green');
    assert.equal(sim.counters.logins, 2);
  });
});
