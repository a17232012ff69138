const assert = require('node:assert/strict');
const { hasFinished } = require('../../support/health.js');
const { startNodeRed } = require('../../support/node-red.js');
const { startSimulator } = require('../../support/simulator.js');
const { chain, delay, fn, join, split } = require('./nodes.js');
const { channel, namesOf, probe, source, startRig, timings } = require('./rig.js');

const end = { id: 'end', type: 'probe' };
const hour = 3_600_000;
const gate = fn("if (!global.get('shut')) return msg; node.warn('held'); await new Promise(() => {});");
const throws = fn("if (global.get('down')) throw new Error('no'); return msg;");

describe('a source carries on where it stopped', () => {
  const tab = (more) => ({ id: 'tab', type: 'tab', ...more });
  const plain = (id = 'in', more = {}) => [tab(more), source(id, 'gate')];
  const inSubflow = () => [
    { id: 'inner', type: 'subflow', name: 'inner', in: [], out: [{ wires: [{ id: 'in', port: 0 }] }] },
    source('in', [], { z: 'inner', wires: [[], []] }),
    { id: 'instance', type: 'subflow:inner', wires: [['gate']] },
  ];
  const state = (red, to) => red.admin('/flows/state', { method: 'POST', json: { state: to } });
  const deploys = (type, away, back) => ({
    leave: (red, flowOf) => red.deploy(flowOf(away), type),
    back: (red, flowOf) => red.deploy(flowOf(back), type),
  });
  const ways = {
    'when its tab is disabled and enabled again': deploys('flows', plain('in', { disabled: true }), plain()),
    'when it is deleted and imported again': { ...deploys('nodes', [], plain('copy')), says: /deleted node in left/ },
    'when the flows are stopped and started': {
      leave: (red) => state(red, 'stop'),
      back: (red) => state(red, 'start'),
    },
    'when the flows are restarted': {
      leave: (red, flowOf) => red.deploy(flowOf(plain()), 'reload'),
      back: () => undefined,
    },
    'inside a subflow, after a kill': { start: inSubflow(), leave: (red) => red.kill(), back: (red) => red.start() },
  };
  for (const [name, { start = plain(), leave, back, says = /(?:)/ }] of Object.entries(ways)) {
    it(name, async () => {
      const sim = await startSimulator();
      const create = (Name) => sim.org.create('Account', { Name });
      const flowOf = (nodes) => [
        sim.orgNode({ id: 'org' }),
        ...nodes,
        probe('notices'),
        probe('gate', 'shut'),
        ...chain('shut', [gate, end]),
      ];
      const settings = { runtimeState: { enabled: true } };
      const red = await startNodeRed({ flow: flowOf(start), timings, settings });
      const id = start === ways[name].start ? 'instance-in' : 'in';
      await red.shows(id, 'green');
      create('finished');
      const [{ salesforce }] = await red.received('end', 1);
      await red.until(() => hasFinished(red, id, salesforce.replayId));
      const shut = (to) => red.evaluate((RED, is) => RED.nodes.getNode('gate').context().global.set('shut', is), to);
      await shut(true);
      create('under way');
      await red.until(() => red.log.includes('] held'));
      await shut(false);
      await leave(red, flowOf);
      create('meanwhile');
      await back(red, flowOf);
      await red.until(() => namesOf(red.messages('end')).includes('meanwhile'));
      assert.deepEqual(namesOf(red.messages('end')), ['finished', 'under way', 'meanwhile']);
      await red.until(() => says.test(red.log));
    });
  }
});

describe('an action', () => {
  it('pause stops the repeats of a failing event, and resume gets it through', async () => {
    const { red, sent, create, setGlobal, finished, failedTries, allFinished } = await startRig(
      chain('first', [throws, end]),
      {
        globals: { down: true },
      },
    );
    create('a');
    await failedTries(2);
    await red.inject('in', { action: 'pause' });
    await red.shows('in', 'grey', /paused/);
    create('b');
    assert.equal(await finished(), 0);
    await setGlobal('down', false);
    assert.ok(!namesOf(sent).includes('b'));
    await red.inject('in', { action: 'resume' });
    await allFinished();
    assert.deepEqual(namesOf(red.messages('end')).sort(), ['a', 'b']);
  });

  it('skip gives up an event that has stalled in a node', async () => {
    const { red, create, allFinished } = await startRig(chain('first', [delay(hour)]), {
      sourceSettings: { maxInFlight: 1 },
    });
    create('a');
    await red.until(() => red.messages('notices').length > 0);
    await red.inject('in', { action: 'skip' });
    await allFinished();
  });

  it('rewind ends a failure and starts again', async () => {
    const failsRepeats = fn("if (global.get('down') || msg.salesforce.redelivered) throw new Error('no'); return msg;");
    const { red, create, setGlobal, failedTries, allFinished } = await startRig(chain('first', [failsRepeats, end]), {
      globals: { down: true },
    });
    create('a', 'b');
    await failedTries(4);
    await setGlobal('down', false);
    await red.inject('in', { action: 'rewind', to: 'earliest' });
    await allFinished();
    await red.shows('in', 'green');
    assert.deepEqual(namesOf(red.messages('end')), ['a', 'b']);
  });
});

describe('a flow with more than one way', () => {
  it('loses nothing when two sources feed one Join whose message fails', async () => {
    const { sim, red, create, setGlobal, allFinished } = await startRig(
      [
        source('contacts', 'first', { channel: channel.replace('Account', 'Contact') }),
        ...chain('first', [join(2), throws, split(), end]),
      ],
      { globals: { down: true } },
    );
    await red.shows('contacts', 'green');
    create('a');
    sim.org.create('Contact', { LastName: 'b' });
    await red.shows('in', 'red');
    await red.shows('contacts', 'red');
    await setGlobal('down', false);
    await allFinished();
    await red.shows('contacts', 'green');
    const names = red.messages('end').map(({ payload }) => payload.Name ?? payload.LastName);
    assert.deepEqual([...new Set(names)].sort(), ['a', 'b']);
  });

  it('loses nothing when a retry loop of Catch and Delay gives up', async () => {
    const flow = [
      ...chain('first', [fn("if (global.get('down')) node.error('no', msg); else return msg;"), end]),
      ...chain('catch', [{ type: 'catch', scope: ['first'] }, delay(1)], 'first'),
    ];
    const { red, create, setGlobal, finished, allFinished } = await startRig(flow, { globals: { down: true } });
    create('a');
    await red.shows('in', 'red');
    assert.equal(await finished(), 0);
    await setGlobal('down', false);
    await allFinished();
    assert.deepEqual(namesOf(red.messages('end')), ['a']);
  });

  it('follows an event through node.linkcall', async function () {
    const flow = [
      ...chain('first', [
        fn("return node.linkcall ? await node.linkcall('routine', msg, { timeout: 300 }) : { old: true };"),
        end,
      ]),
      ...chain('routine', [{ type: 'link in', links: [] }, throws, { type: 'link out', mode: 'return', links: [] }]),
    ];
    const { red, rows, create, setGlobal, allFinished } = await startRig(flow, { globals: { down: true } });
    create('a');
    await red.until(async () => (await rows())[0]?.tries > 3 || red.messages('end').length > 0);
    // It came with Node-RED 5.
    if (red.messages('end')[0]?.old) return this.skip();
    await setGlobal('down', false);
    await allFinished();
    assert.equal(namesOf(red.messages('end')).at(-1), 'a');
  });
});
