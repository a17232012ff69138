const assert = require('node:assert/strict');
const { startNodeRed } = require('../support/node-red.js');
const { behavesAsOutbox } = require('../support/outbox-behaviour.js');
const { usePostgres } = require('../support/postgres.js');
const { range } = require('../support/receiving.js');

describe('an outbox in PostgreSQL', () => {
  const postgres = usePostgres();
  const { start, options } = behavesAsOutbox(() => postgres.newStoreNode(), { leaseMs: 3000 });

  /** Both instances have more messages than they keep in memory. */
  async function startTwo() {
    const rig = await start();
    const other = await startNodeRed({ ...options, flow: rig.flow() });
    for (const red of [rig.red, other]) {
      await rig.send(1, {}, red);
      await red.shows(rig.id, 'red');
      await rig.send(5999, {}, red);
      await rig.stored(rig.sent);
    }
    return { rig, other };
  }

  it("leaves a running instance its messages, and publishes a killed one's once and in their order", async () => {
    const { rig, other } = await startTwo();
    for (const red of [rig.red, other]) await red.shows(rig.id, 'red', / 6000 in flight/);
    await other.kill();
    await rig.red.shows(rig.id, 'red', / 12000 in flight/);
    await rig.expectPublished();
    await rig.stored(0);
  });

  it('loses nothing when the database fails and the instances come back in the other order', async () => {
    const { rig, other } = await startTwo();
    await postgres.stop();
    for (const red of [rig.red, other]) await red.shows(rig.id, 'red', /^cannot store: PostgreSQL/);
    await rig.send(10);
    rig.red.child.kill('SIGSTOP');
    await postgres.start();
    await other.shows(rig.id, 'red', /^retrying/);
    rig.red.child.kill('SIGCONT');
    rig.sim.trigger('boomiUp');
    await other.until(() => new Set(rig.numbersIn()).size === rig.sent);
    await rig.stored(0);
  });

  it('publishes while the database is down, says so, and stores what waits once it is back', async () => {
    const rig = await start(undefined, { down: false });
    await rig.expectPublished();
    await postgres.stop();
    await rig.red.shows(rig.id, 'yellow', /^cannot store: PostgreSQL/);
    await rig.expectPublished();
    rig.sim.trigger('boomiDown');
    await rig.send(50);
    await rig.red.shows(rig.id, 'red', /^cannot store: PostgreSQL.*HTTP 503/);
    await postgres.start();
    await rig.red.shows(rig.id, 'red', /^retrying/);
    await rig.stored(50);
    await rig.deploy();
    await rig.expectPublished();
  });

  it("takes its messages along from this machine's journal, beside those of another instance", async () => {
    const rig = await start(() => ({ store: '' }));
    await rig.send(300);
    const other = await startNodeRed({ ...options, flow: rig.flow() });
    await rig.send(300, {}, other);
    await rig.stored(300, other);
    await rig.deploy();
    await rig.stored(600);
    rig.sim.trigger('boomiUp');
    await rig.stored(0);
    const numbers = rig.numbersIn();
    assert.deepEqual(
      [numbers.filter((n) => n < 300), numbers.filter((n) => n >= 300)],
      [range(0, 300), range(300, 600)],
    );
  });
});
