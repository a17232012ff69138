const assert = require('node:assert/strict');
const { sleep } = require('../../support/until.js');
const { chain, delay, fn } = require('./nodes.js');
const { startUdp } = require('./peers.js');
const { namesOf, probe, startRig } = require('./rig.js');

const end = { id: 'end', type: 'probe' };
const numbered = (count) => Array.from({ length: count }, (_, index) => String(index));
const failsWhile = (condition, error = 'no') => fn(`if (${condition}) throw new Error('${error}'); return msg;`);
const outcomesOf = async (rows) => (await rows()).map(({ outcome }) => outcome);
/** No event could finish in time if it had to wait for one of these. */
const noTimeouts = { silentNodeMs: 600_000, lateErrorMs: 600_000, functionDoneMs: 600_000 };

describe('a Catch node', () => {
  const debug = { type: 'debug', active: true };
  const group = { id: 'group', type: 'group', z: 'tab', nodes: ['first', 'catch'] };
  const cases = [
    ['for all nodes', { scope: null }, [end], 'listens'],
    ['for uncaught errors', { scope: null, uncaught: true }, [end], 'listens'],
    ['for the node that leads to Debug alone', { scope: ['first'] }, [debug], 'listens'],
    ['for the node', { scope: ['first'] }, [end], 'handles'],
    ["for the node's group", { scope: 'group', g: 'group' }, [end], 'handles'],
    [
      'for all nodes whose branch reaches event-ack',
      { scope: null },
      [delay(5), { type: 'event-ack' }, end],
      'handles',
    ],
  ];
  for (const [name, settings, branch, role] of cases) {
    it(`${name} ${role}`, async () => {
      const flow = [
        ...chain('first', [
          { ...failsWhile("global.get('down')"), g: 'group' },
          { id: 'written', type: 'probe' },
        ]),
        ...[group, ...chain('catch', [{ type: 'catch', ...settings }, ...branch])],
      ];
      const { red, create, rows, setGlobal, failedTries, allFinished } = await startRig(flow, {
        globals: { down: true },
      });
      red.messages('written').length = 0;
      create('a');
      if (role === 'listens') await failedTries(4).then(() => setGlobal('down', false));
      await allFinished();
      assert.deepEqual(
        [namesOf(red.messages('written')), await outcomesOf(rows)],
        role === 'listens' ? [['a'], []] : [[], ['caught']],
      );
      assert.equal(red.messages('end').length, branch.includes(end) ? 1 : 0);
    });
  }
});

describe('a bad message', () => {
  const poison = "msg.payload.Name === 'poison' && global.get('down')";

  /** Sends good events, one after the other, until `isEnough`. */
  async function goodOnes({ red, create }, isEnough) {
    for (let count = 1; !(await isEnough(count)); count++) {
      create('good');
      await red.received('end', count);
      await sleep(20);
    }
  }

  it('is parked, with the later events of its record, through a restart, until it passes', async () => {
    const options = { globals: { down: true }, sourceSettings: { maxInFlight: 3 }, restarts: true };
    const rig = await startRig(chain('first', [failsWhile(poison), end]), {
      ...options,
      moreTimings: { parkedFirstMs: 1000, parkedAgainMs: 200 },
    });
    const { sim, red, create, health, setGlobal, allFinished } = rig;
    const [id] = create('poison');
    sim.org.update(id, { Name: 'later' });
    await goodOnes(rig, async () => (await health()).counts.parked === 1);
    for (const Name of numbered(10)) sim.org.update(id, { Name });
    await red.until(async () => (await health()).counts.waiting === 11 && (await health()).inFlight === 0);
    await red.stop();
    await red.start();
    await red.shows('in', 'yellow', /^1 parked/);
    red.messages('end').length = 0;
    create('good');
    assert.deepEqual(namesOf(await red.received('end', 1)), ['good']);
    await setGlobal('down', false);
    await allFinished();
    assert.deepEqual(namesOf(red.messages('end')), ['good', 'poison', 'later', ...numbered(10)]);
  });

  it('gets its next try although more are parked than a window holds, whether it is mended or not', async () => {
    const rig = await startRig(chain('first', [failsWhile(poison), end]), {
      globals: { down: true },
      sourceSettings: { maxInFlight: 10 },
    });
    const { red, create, health, rows, setGlobal, allFinished } = rig;
    const tryNow = () =>
      red.admin('/salesforce-boomi/events', {
        method: 'POST',
        json: { action: 'retry', filter: { outcome: 'parked' } },
      });
    create(...Array(40).fill('poison'));
    await goodOnes(rig, async () => (await health()).counts.parked === 40);
    const tries = (await rows()).map((row) => row.tries + 1);
    await tryNow();
    await red.until(async () => (await rows()).every((row, at) => row.outcome === 'parked' && row.tries === tries[at]));
    await setGlobal('down', false);
    await tryNow();
    await allFinished();
    assert.equal(namesOf(red.messages('end')).filter((name) => name === 'poison').length, 40);
  });

  it('cannot pose as an outage by filling the window', async () => {
    const rig = await startRig(chain('first', [failsWhile(poison), end]), {
      globals: { down: true },
      sourceSettings: { maxInFlight: 3 },
    });
    rig.create('poison', 'poison', 'poison', ...numbered(5));
    assert.deepEqual(namesOf(await rig.red.received('end', 5)), numbered(5));
  });

  it('is never parked for an error of the network', async () => {
    const rig = await startRig(chain('first', [failsWhile(poison, 'connect ECONNREFUSED'), end]), {
      globals: { down: true },
    });
    rig.create('poison');
    await goodOnes(rig, async () => (await rig.rows())[0]?.tries > 8);
    assert.deepEqual((await outcomesOf(rig.rows))[0], 'retrying');
  });

  it('holds up the channel with maxInFlight: 1', async () => {
    const rig = await startRig(chain('first', [failsWhile(poison), end]), {
      globals: { down: true },
      sourceSettings: { maxInFlight: 1 },
    });
    rig.create('poison', 'good');
    await rig.failedTries(6);
    assert.deepEqual(namesOf(rig.red.messages('sent')), ['poison']);
  });
});

describe('skip', () => {
  it('gives up nothing of a source that is merely paused', async () => {
    const { red, create, health, allFinished } = await startRig(chain('first', [delay(300), end]));
    create('a');
    await red.received('sent', 1);
    await red.inject('in', [{ action: 'pause' }, { action: 'skip' }]);
    await red.until(() => red.log.includes('No event has failed or stalled'));
    assert.equal((await health()).obstacle, undefined);
    await allFinished();
    assert.deepEqual(namesOf(red.messages('end')), ['a']);
  });

  it('does nothing if its event has gone meanwhile, and otherwise leaves it in the journal', async () => {
    const { red, create, health, rows, setGlobal, allFinished } = await startRig(
      chain('first', [failsWhile("global.get('down')"), end]),
      { globals: { down: true } },
    );
    const obstacle = () => red.until(async () => (await health()).obstacle);
    const [id] = create('a');
    const gone = await obstacle();
    assert.match(gone.description, new RegExp(`^event \\d+ of ${id}`));
    await setGlobal('down', false);
    await allFinished();
    await setGlobal('down', true);
    create('b');
    const current = await obstacle();
    await red.inject('in', { action: 'skip', attempt: gone.id });
    assert.deepEqual(await obstacle(), current);
    await red.inject('in', { action: 'skip', attempt: current.id });
    await allFinished();
    const [row, ...others] = await rows();
    assert.deepEqual([row.outcome, JSON.parse(row.data).message.payload.Name, others], ['skipped', 'b', []]);
  });
});

describe('a Function', () => {
  const spellings = {
    'a timer each': 'for (let n = 1; n <= 5; n++) setTimeout(() => node.send({ ...msg, n }), n * 10);',
    'an interval':
      'let n = 0; const timer = setInterval(() => { node.send({ payload: msg.payload, n: ++n }); if (n === 5) clearInterval(timer); }, 10);',
    'timers in a chain':
      'function next(n) { msg.n = n; node.send(msg); if (n < 5) setTimeout(next, 10, n + 1); } setTimeout(next, 10, 1);',
  };
  for (const [name, func] of Object.entries(spellings)) {
    it(`that sends five times loses nothing when the third fails: ${name}`, async () => {
      const { red, create, allFinished } = await startRig(
        chain('first', [
          fn(func),
          failsWhile("msg.n === 3 && !context.get('failed') && !context.set('failed', true)"),
          end,
        ]),
      );
      create('a');
      await red.received('end', 5);
      await allFinished();
      assert.deepEqual(
        red
          .messages('end')
          .map(({ n }) => n)
          .sort(),
        [1, 2, 3, 4, 5],
      );
    });
  }

  it('without semicolons that adds to a list, awaits a write and calls node.done() keeps a record in order', async () => {
    const write = fn(`const seen = global.get('seen') || []
      seen.push(msg.payload.Name)
      global.set('seen', seen)
      await new Promise(resolve => setTimeout(resolve, msg.payload.Name === 'old' ? 100 : 1))
      global.set('written', msg.payload.Name)
      node.done()`);
    const { sim, create, getGlobal, allFinished } = await startRig(chain('first', [write]));
    sim.org.update(create('old')[0], { Name: 'new' });
    await allFinished();
    assert.deepEqual([await getGlobal('seen'), await getGlobal('written')], [['old', 'new'], 'new']);
  });

  for (const type of ['nodes', 'flows', 'full']) {
    it(`that passes only changed values loses none to a "${type}" deploy while Boomi is down`, async () => {
      const changed = fn(
        "if (flow.get('last') === msg.payload.Name) return null; flow.set('last', msg.payload.Name); return { payload: msg.payload.Name };",
      );
      const { sim, red, create, redeploy } = await startRig([probe('first')]);
      const flowOf = (name) => [
        sim.boomiNode(),
        ...chain('first', [changed, { id: 'out', type: 'boomi-out', environment: 'boomi', topic: 'orders', name }]),
      ];
      await redeploy(flowOf('one'));
      sim.trigger('boomiDown');
      create('a');
      await red.shows('out', 'red');
      await redeploy(flowOf('two'), type);
      sim.trigger('boomiUp');
      create('b');
      await red.until(() => sim.boomi.messages().length >= 2);
      assert.deepEqual(
        sim.boomi.messages().map(({ payload }) => payload),
        ['a', 'b'],
      );
    });
  }

  it('that keeps whole messages in context, for another flow to send into an outage, loses none', async () => {
    const keep = fn("flow.set('kept', [...(flow.get('kept') ?? []), msg]);");
    const flow = [
      ...chain('first', [keep]),
      ...chain('release', [fn("return [flow.get('kept')];"), failsWhile("global.get('down')"), end]),
    ];
    const { red, create, setGlobal, failedTries, allFinished } = await startRig(flow, { globals: { down: true } });
    create('a', 'b');
    await allFinished();
    await red.inject('release', {});
    await failedTries(6);
    await setGlobal('down', false);
    await allFinished();
    assert.deepEqual(namesOf(red.messages('end')).sort(), ['a', 'b']);
  });

  it('with a helper that mentions node.error holds nothing up', async () => {
    const func = "function complain(text) { node.error(text, msg); } if (!msg.payload) complain('empty'); return null;";
    const { create, finished, allFinished } = await startRig(chain('first', [fn(func), end]), {
      sourceSettings: { maxInFlight: 2 },
      moreTimings: noTimeouts,
    });
    create(...numbered(20));
    await allFinished();
    assert.equal(await finished(), 20);
  });

  it('that returns null on one path and calls node.done() on another does not stop the channel, and is warned', async () => {
    const func = 'if (msg.payload.Name % 2) return null; node.send(msg); node.done();';
    const { red, create } = await startRig(chain('first', [fn(func), end]), {
      sourceSettings: { maxInFlight: 4 },
      moreTimings: { functionDoneMs: 300 },
    });
    create(...numbered(20));
    assert.deepEqual(
      namesOf(await red.received('end', 10)),
      numbered(20).filter((name) => name % 2 === 0),
    );
    assert.equal(red.log.match(/Call node\.done\(\) on every path/g).length, 1);
  });
});

describe('a node without done that hangs', () => {
  it('is not counted as done, pauses its source after ten windows, and gets them all again after a deploy', async () => {
    const flowOf = (silent) => chain('first', [{ type: 'without-done', silent }, end]);
    const { red, create, health, redeploy, allFinished } = await startRig(flowOf(true), {
      sourceSettings: { maxInFlight: 2 },
      moreTimings: { silentNodeMs: 40 },
    });
    create(...numbered(30));
    await red.shows('in', 'yellow', /has taken 20 messages and sent nothing/);
    const { total, counts } = await health();
    assert.deepEqual([total, counts.waiting > 0, counts.waiting + counts.unconfirmed], [0, true, 30]);
    await redeploy(flowOf(false));
    await allFinished();
    assert.deepEqual([namesOf(red.messages('end')), red.messages('sent').length], [numbered(30), 30]);
  });
});

describe('what cannot be confirmed', () => {
  it("is named in the source's health, with the cure", async () => {
    const mqtt = (id, qos) => ({ id, type: 'mqtt out', broker: 'broker', topic: 'orders', qos, wires: [] });
    const flow = [
      { id: 'first', type: 'junction', wires: [['lossy', 'safe', 'udp', 'mute']] },
      { id: 'broker', type: 'mqtt-broker', broker: '127.0.0.1', port: 1, autoConnect: false },
      ...[mqtt('lossy', '0'), mqtt('safe', '1'), { id: 'mute', type: 'without-done', wires: [] }],
      { id: 'udp', type: 'udp out', addr: '127.0.0.1', port: await startUdp(), wires: [] },
    ];
    const { unconfirmable } = await (await startRig(flow)).health();
    const cures = Object.fromEntries(unconfirmable.map(({ nodeId, cure }) => [nodeId, cure]));
    assert.deepEqual(Object.keys(cures).sort(), ['lossy', 'mute', 'udp']);
    assert.match(cures.lossy, /QoS to 1/);
  });
});
