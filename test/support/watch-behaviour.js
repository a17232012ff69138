const assert = require('node:assert/strict');
const { gate, heldAtGate, openGate } = require('./receiving.js');
const { useWatching } = require('./watching.js');

/** What `watch` needs of a store, on any engine. `storeNode` gives an `event-store` for a test, or nothing. */
function behavesAsWatch(storeNode) {
  const start = useWatching(storeNode);

  it('passes the changes of a watched field with its earlier value, through a delete and an undelete', async () => {
    const rig = await start();
    const [a, b] = [rig.add('A'), rig.add('B', { StageName: "It's \\ new" })];
    await rig.subscribe();
    rig.org.update(a, { Amount: 5 });
    rig.stage([a, b], 'Won');
    rig.org.delete(a);
    rig.org.undelete(a);
    rig.stage(a, 'Lost');
    rig.stage(rig.add('C'), 'Won');
    const transitions = await rig.transitions();
    const of = (name) => transitions.filter((text) => text.startsWith(name));
    assert.deepEqual(of('A'), ['A update Open>Won', 'A delete Won>-', 'A undelete Won>Won', 'A update Won>Lost']);
    assert.deepEqual(of('B'), ["B update It's \\ new>Won"]);
    assert.deepEqual(of('C'), ['C create ?>Open', 'C update Open>Won']);
  });

  it('gives the same transitions after a kill, though the records have changed again, and loads nothing', async () => {
    // Nothing is saved by the clock, so the remembered values are ahead of the checkpoint.
    const rig = await start('pubsub', {}, { saveMs: 1500 });
    const [a, b] = rig.existing('A', 'B');
    await rig.subscribe({ between: [gate()] });
    rig.stage(a, 'Quoted');
    rig.stage(a, 'Won');
    rig.stage(b, 'Won', { gap: true });
    await rig.until(async () => (await heldAtGate(rig.red)) === 2);
    await rig.red.kill();
    rig.stage(b, 'Lost');
    await rig.red.start();
    await rig.until(async () => (await heldAtGate(rig.red)) === 2);
    await openGate(rig.red);
    const transitions = await rig.transitions();
    assert.deepEqual(
      transitions.filter((text) => text[0] === 'A'),
      ['A update Open>Quoted', 'A update Quoted>Won'],
    );
    assert.match(transitions.filter((text) => text[0] === 'B').join(), /^B update Open>Won,B update (Won|\?)>Lost$/);
    assert.equal(rig.loads().length, 1);
  });

  it("hands its values to the node that takes over a deleted one's place", async () => {
    const rig = await start();
    const [a] = rig.existing('A');
    await rig.deploy({ id: 'old' });
    await rig.subscribed('old');
    await rig.red.deploy([]);
    rig.stage(a, 'Won');
    await rig.subscribe();
    assert.deepEqual(await rig.transitions(), ['A update Open>Won']);
    assert.equal(rig.loads().length, 1);
  });

  it('forgets what it has remembered once it watches nothing, and loads afresh when it does again', async () => {
    const rig = await start('pubsub', {}, { pruneMs: 50 });
    const [a] = rig.existing('A');
    await rig.subscribe();
    rig.stage(a, 'Quoted');
    await rig.drain();
    const memory = await rig.memory();
    assert.equal(await rig.count('records', memory), 2);
    await rig.subscribe({ watch: '' });
    rig.stage(a, 'Won');
    assert.equal((await rig.drain())[0].salesforce.previous, undefined);
    await rig.until(async () => (await rig.count('records', memory)) === 0);
    await rig.subscribe();
    rig.stage(a, 'Lost');
    assert.deepEqual(await rig.transitions(), ['A update Won>Lost']);
  });
}

module.exports = { behavesAsWatch };
