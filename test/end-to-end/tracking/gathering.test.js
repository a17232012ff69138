const assert = require('node:assert/strict');
const { sleep } = require('../../support/until.js');
const { chain, delay, fn, join, split, when } = require('./nodes.js');
const { namesOf, startRig, timings } = require('./rig.js');

const end = { id: 'end', type: 'probe' };
const hour = 3_600_000;
const patient = { moreTimings: { silentNodeMs: hour, lateErrorMs: hour } };
const failsOnce = fn("if (context.get('failed')) return msg; context.set('failed', true); throw new Error('no');");
const inContext = (count, whenFull = 'return { payload: batch };') =>
  fn(
    `const batch = context.get('batch') || [];
    batch.push(msg.payload);
    context.set('batch', batch.length < ${count} ? batch : []);
    if (batch.length < ${count}) return null;
    ${whenFull}`,
    { name: 'gather' },
  );

describe('a node that says it is done with messages which it keeps', () => {
  const gatherers = {
    'a Function that gathers in context': [inContext(3)],
    'CSV that gathers the lines of a Batch': [
      fn('msg.payload = msg.payload.Name; return msg;'),
      { type: 'batch', mode: 'count', count: 3 },
      delay(0, { pauseType: 'rate', rate: 20, rateUnits: 'second' }),
      { type: 'csv', temp: 'Name', sep: ',', multi: 'mult', spec: 'rfc' },
    ],
    'Split of a stream': [
      fn('msg.payload = msg.payload.Name + (msg.payload.Name === "c" ? "\\n" : ""); return msg;'),
      { ...split(), stream: true },
      fn('msg.payload = [...msg.payload].map((Name) => ({ Name })); return msg;'),
    ],
  };
  for (const [name, nodes] of Object.entries(gatherers)) {
    it(`loses none when what it sends fails: ${name}`, async () => {
      const { red, create } = await startRig(chain('first', [...nodes, failsOnce, split(), end]), patient);
      create('a', 'b', 'c');
      assert.deepEqual(namesOf(await red.received('end', 3)).sort(), ['a', 'b', 'c']);
    });
  }

  it('loses none when it fails itself', async () => {
    const gather = inContext(3, "if (flow.get('up')) return { payload: batch }; flow.set('up', true); throw 'no';");
    const { red, create } = await startRig(chain('first', [gather, split(), end]), patient);
    create('a', 'b', 'c');
    assert.deepEqual(namesOf(await red.received('end', 3)).sort(), ['a', 'b', 'c']);
  });

  const spellings = {
    'a list in context': inContext(3),
    'a list made in On Start': fn(
      'list.push(msg.payload); return list.length < 3 ? null : { payload: list.splice(0) };',
      {
        initialize: 'globalThis.list = [];',
      },
    ),
    'a list that it gets from context and changes in place': fn(
      `const { list } = flow.get('state')
       list[list.length] = msg.payload
       if (list.length === 3) return { payload: list.splice(0) }`,
      { initialize: "flow.set('state', { list: [] })" },
    ),
    'an object by id': fn(`const byId = global.get('byId') || {};
      byId[msg.payload.Id] = msg.payload;
      const all = Object.values(byId);
      global.set('byId', all.length < 3 ? byId : {});
      if (all.length === 3) node.send({ payload: all });`),
  };
  for (const [name, gatherer] of Object.entries(spellings)) {
    it(`loses none in a kill, and repeats none that it has sent: ${name}`, async () => {
      const { red, create, rows, allFinished } = await startRig(chain('first', [gatherer, split(), end]), {
        ...patient,
        restarts: true,
      });
      create('a', 'b', 'c');
      await allFinished();
      create('d', 'e');
      await red.until(async () => (await rows()).filter(({ outcome }) => outcome === 'unconfirmed').length === 2);
      await red.kill();
      create('f');
      await red.start();
      assert.deepEqual(namesOf(await red.received('end', 6)), [...'abcdef']);
      assert.deepEqual(namesOf(red.messages('sent')), [...'abcdef']);
    });
  }

  for (const scope of ['context', 'flow']) {
    it(`keeps a running total in ${scope} context right through a deploy`, async () => {
      const total = fn(`${scope}.set('total', (${scope}.get('total') ?? 0) + 1);
        return msg.payload.Name === 'report' ? { payload: ${scope}.get('total') } : null;`);
      const flow = chain('first', [total, end]);
      const { red, create, redeploy } = await startRig(flow, { ...patient, restarts: true });
      create('a', 'b');
      await red.received('sent', 2);
      await redeploy(flow, 'full');
      create('report');
      assert.equal((await red.received('end', 1))[0].payload, 3);
    });
  }

  it('loses none that another flow makes it send into an outage', async () => {
    const gather = fn(`const names = flow.get('names') ?? [];
      flow.set('names', msg.flush ? [] : [...names, msg.payload.Name]);
      return msg.flush ? { payload: names.join() } : null;`);
    const { red, create, health } = await startRig(chain('first', [gather, failsOnce, end]), patient);
    create('a', 'b');
    await red.until(async () => (await health()).counts.unconfirmed === 2);
    await red.inject('first', { flush: true });
    assert.equal((await red.received('end', 1))[0].payload, 'a,b');
  });

  it('gathers more than the window holds', async () => {
    const { red, create, allFinished } = await startRig(chain('first', [inContext(20), end]), {
      ...patient,
      sourceSettings: { maxInFlight: 3 },
    });
    create(...Array(20).fill('a'));
    await allFinished();
    assert.equal(red.messages('end')[0].payload.length, 20);
  });

  it('is not a Function at the end of the flow that only records them', async () => {
    const { create, allFinished } = await startRig(chain('first', [inContext(100)]), patient);
    create('a', 'b');
    await allFinished();
  });

  it('confirms what it has dropped, a while after it has sent a later message', async () => {
    const changed = fn(`if (context.get('last') === msg.payload.Name) return null;
      context.set('last', msg.payload.Name);
      return msg;`);
    const { red, create, health, allFinished } = await startRig(chain('first', [changed, end]));
    create('a', 'a', 'a');
    await red.until(async () => (await health()).counts.unconfirmed === 2);
    await sleep(2 * timings.lateErrorMs);
    assert.deepEqual([(await health()).counts.unconfirmed, red.status('in').fill], [2, 'green']);
    create('b');
    await allFinished();
    assert.deepEqual(namesOf(red.messages('end')), ['a', 'b']);
  });
});

describe('a node that waits for more events', () => {
  it('gets them when most events are filtered out before it', async () => {
    const flow = chain('first', [when('payload.Name', { t: 'eq', v: 'rare', vt: 'str' }), join(3), end]);
    const { red, sent, create, allFinished } = await startRig(flow, { sourceSettings: { maxInFlight: 10 } });
    for (let round = 0; round < 3; round++) create('rare', ...Array(30).fill('common'));
    await allFinished();
    assert.deepEqual([(await red.received('end', 1))[0].payload.length, sent.length], [3, 93]);
  });

  it('gets several of one record when it is a Function that calls node.done later', async () => {
    const gather = fn(`const held = context.get('held') ?? [];
      held.push(() => node.done());
      context.set('held', held);
      if (held.length === 3) held.forEach((done) => done());`);
    const { sim, sent, create, allFinished } = await startRig(chain('first', [gather]), {
      moreTimings: { functionDoneMs: 400 },
    });
    const [id] = create('a');
    for (const Name of 'bc') sim.org.update(id, { Name });
    await allFinished();
    assert.deepEqual(namesOf(sent), [...'abc']);
  });

  it('does not leave the older state last when its batches race through a sink', async () => {
    const slowWhenOld =
      fn(`await new Promise((resolve) => setTimeout(resolve, msg.payload[0].Name === 'old' ? 200 : 0));
      return msg;`);
    const { sim, red, create, allFinished } = await startRig(
      chain('first', [{ type: 'batch', mode: 'count', count: 4 }, join(2), slowWhenOld, split(), end]),
    );
    const [id] = create('old', 'x');
    sim.org.update(id, { Name: 'new' });
    await red.received('sent', 3);
    create('y');
    await allFinished();
    assert.deepEqual(namesOf(red.messages('end').filter(({ payload }) => payload.Id === id)), ['old', 'new']);
  });

  const releases = {
    Batch: [{ type: 'batch', mode: 'count', count: 2 }],
    'Join and Split': [join(2), split()],
  };
  for (const [name, nodes] of Object.entries(releases)) {
    it(`does not leave the older state last when it fails behind a ${name}`, async () => {
      const { sim, red, create, allFinished } = await startRig(chain('first', [...nodes, failsOnce, end]));
      const [id] = create('old');
      sim.org.update(id, { Name: 'new' });
      await allFinished();
      assert.deepEqual(namesOf(red.messages('end')), ['old', 'new']);
    });
  }

  it('repeats nothing when it is a Batch with overlap on one record', async () => {
    const flow = chain('first', [{ type: 'batch', mode: 'count', count: 4, overlap: 2 }, fn('return msg;'), end]);
    const { sim, red, sent, create, finished } = await startRig(flow);
    const [id] = create('0');
    for (let version = 1; version < 12; version++) sim.org.update(id, { Name: String(version) });
    await red.received('end', 20);
    await red.until(async () => (await finished()) === 10);
    assert.equal(sent.length, 12);
  });
});
