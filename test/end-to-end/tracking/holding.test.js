const assert = require('node:assert/strict');
const { healthOf } = require('../../support/health.js');
const { startNodeRed } = require('../../support/node-red.js');
const { startSimulator } = require('../../support/simulator.js');
const { sleep } = require('../../support/until.js');
const { chain, delay, fn, join, split, subflow, trigger } = require('./nodes.js');
const { namesOf, probe, source, startRig, timings } = require('./rig.js');

const end = { id: 'end', type: 'probe' };
const hour = 3_600_000;

describe('a "modified nodes" deploy', () => {
  const holders = {
    Delay: [[delay(hour)], [delay(1)]],
    Join: [
      [join(100), split()],
      [join(3), split()],
    ],
    Batch: [[{ type: 'batch', mode: 'count', count: 100 }], [{ type: 'batch', mode: 'count', count: 3 }]],
    Trigger: [[trigger({ duration: hour })], [trigger({ duration: 1 })]],
    'a Function': [[fn('await new Promise(() => {});')], [fn('return msg;')]],
    'a node without done': [[{ type: 'without-done', silent: true }], [{ type: 'without-done' }]],
    'a node that is deleted': [[delay(hour, { id: 'doomed' })], []],
  };
  for (const [name, [before, after]] of Object.entries(holders)) {
    it(`sends again what ${name} held`, async () => {
      const flow = (nodes) => chain('first', [{ type: 'junction' }, ...nodes, end]);
      const { red, create, redeploy, allFinished } = await startRig(flow(before), {
        moreTimings: { lateErrorMs: hour },
      });
      create('a', 'b', 'c');
      await red.received('sent', 3);
      await redeploy(flow(after));
      await allFinished();
      assert.deepEqual(namesOf(red.messages('end')), ['a', 'b', 'c']);
    });
  }

  it('sends again what a Delay in a subflow held', async () => {
    const flow = (ms) => [...subflow('inner', [delay(ms)]), ...chain('first', [{ type: 'subflow:inner' }, end])];
    const { red, create, redeploy, allFinished } = await startRig(flow(hour));
    create('a');
    await red.received('sent', 1);
    await redeploy(flow(1));
    await allFinished();
    assert.deepEqual(namesOf(red.messages('end')), ['a']);
  });

  it('sends again, through a Filter that has seen it, what a Delay held', async () => {
    const flow = (ms) => chain('first', [{ type: 'rbe' }, delay(ms), end]);
    const { red, create, redeploy, allFinished } = await startRig(flow(hour));
    create('a');
    await red.received('sent', 1);
    await redeploy(flow(1));
    await allFinished();
    assert.deepEqual(namesOf(red.messages('end')), ['a']);
  });

  it('that cannot start the flows ends the green status, and loses nothing', async () => {
    const flow = chain('first', [{ type: 'junction' }, end]);
    const { red, create, redeploy, allFinished } = await startRig(flow);
    const deployed = await (await red.admin('/flows')).json();
    await red.admin('/flows', {
      method: 'POST',
      headers: { 'Node-RED-Deployment-Type': 'nodes' },
      json: [...deployed, { id: 'other', type: 'not-installed', wires: [], z: 'tab', x: 0, y: 0 }],
    });
    create('a');
    await red.shows('in', 'yellow', /flows have not started/);
    await redeploy(flow);
    await allFinished();
    assert.deepEqual(namesOf(red.messages('end')), ['a']);
  });

  it('loses and repeats nothing that is sent to a node while it restarts', async () => {
    const flow = (round) => [
      ...chain('first', [
        delay(0, { pauseType: 'random', randomFirst: 0, randomLast: 30, randomUnits: 'milliseconds' }),
        fn(`return msg; // ${round}`),
        end,
      ]),
    ];
    const { red, create, redeploy, allFinished } = await startRig(flow(0));
    const names = [];
    for (let round = 1; round <= 10; round++) {
      for (let index = 0; index < 50; index++) create(names[names.push(`${round}.${index}`) - 1]);
      await red.received('sent', names.length);
      await redeploy(flow(round));
    }
    await allFinished();
    assert.deepEqual(namesOf(red.messages('end')).sort(), names.sort());
  });

  it('of an unrelated node repeats nothing', async () => {
    const flow = (round) => [...chain('first', [delay(500), end]), ...chain('other', [fn(`// ${round}`)])];
    const { red, sent, create, redeploy, allFinished } = await startRig(flow(0));
    create('a', 'b');
    await red.received('sent', 2);
    await redeploy(flow(1));
    await allFinished();
    assert.deepEqual(namesOf(sent), ['a', 'b']);
  });
});

describe('a source that is not wired', () => {
  const nowhere = {
    'to anything': [],
    'but to a disabled node': [{ ...probe('next'), d: true }],
    'but to a junction and a link that lead nowhere': chain('next', [
      { type: 'junction' },
      { type: 'link out', mode: 'link', links: [] },
    ]),
  };
  for (const [name, nodes] of Object.entries(nowhere)) {
    it(`${name} waits, says so, and loses nothing across a restart`, async () => {
      const sim = await startSimulator();
      const flow = (rest) => [
        sim.orgNode({ id: 'org' }),
        source('in', rest.length > 0 ? 'next' : []),
        probe('notices'),
        ...rest,
      ];
      const red = await startNodeRed({ flow: flow(nodes), timings });
      await red.until(async () => (await healthOf(red, 'in'))?.position && sim.counters.openStreams > 0);
      await sleep(200);
      sim.org.create('Account', { Name: 'a' });
      await red.shows('in', 'yellow', /not wired/);
      await red.stop();
      await red.start();
      await red.shows('in', 'yellow', /not wired/);
      await red.deploy(flow([probe('next')]), 'nodes');
      assert.deepEqual(namesOf(await red.received('next', 1)), ['a']);
    });
  }
});

describe('a window that stands still', () => {
  it('names a Join that waits for more messages than maxInFlight', async () => {
    const { red, create } = await startRig(chain('first', [join(5, { name: 'five' })]), {
      sourceSettings: { maxInFlight: 2 },
      moreTimings: { stalledMs: hour },
    });
    create('a', 'b', 'c');
    await red.shows('in', 'yellow', /stalled.*"five"/);
    const [{ payload }] = await red.received('notices', 1);
    assert.equal(payload.type, 'stalled');
    assert.match(payload.message, /waits for 5 messages, but maxInFlight lets only 2/);
  });

  it('names a Delay, and does not fail what it holds', async () => {
    const { red, sent, create, allFinished } = await startRig(chain('first', [delay(hour, { name: 'slow' })]), {
      moreTimings: { holdMs: 100, stalledMs: 100 },
    });
    create('a');
    await red.shows('in', 'yellow', /stalled.*"slow"/);
    await sleep(300);
    await red.inject('first', { flush: true });
    await allFinished();
    await red.shows('in', 'green');
    assert.equal(sent.length, 1);
  });

  it('is not caused by a Trigger that watches for silence', async () => {
    const watchdog = trigger({ duration: hour, extend: true, bytopic: 'all', op2type: 'str', op2: 'silence' });
    const { red, sent, create, health } = await startRig(chain('first', [watchdog]), {
      sourceSettings: { maxInFlight: 2 },
      moreTimings: { silentNodeMs: hour },
    });
    create(...'abcdefgh');
    await red.received('sent', 8);
    await red.until(async () => (await health()).inFlight === 0);
    assert.equal(sent.length, 8);
  });

  it('is not caused by a Switch that drops all events', async () => {
    const dropAll = { type: 'switch', property: 'topic', rules: [{ t: 'null' }] };
    const { create, allFinished } = await startRig(chain('first', [dropAll, end]), {
      sourceSettings: { maxInFlight: 10 },
      moreTimings: { silentNodeMs: hour, lateErrorMs: hour },
    });
    create(...Array.from({ length: 100 }, String));
    await allFinished();
  });
});

describe('ack: manual', () => {
  const manual = { sourceSettings: { ack: 'manual', maxInFlight: 10 } };
  const ack = { type: 'event-ack' };

  it('waits for event-ack, also when the message was kept outside any node, and takes it twice', async () => {
    const { red, sent, create, finished, allFinished } = await startRig(
      [...chain('first', [fn('')]), ...chain('ack', [ack, end])],
      manual,
    );
    create('a', 'b');
    await red.received('sent', 2);
    await red.inject('ack', sent[1]);
    await sleep(200);
    assert.equal(await finished(), 1);
    await red.inject('ack', [sent[0], sent[0]]);
    await allFinished();
    assert.deepEqual([namesOf(await red.received('end', 3)), sent.length], [['b', 'a', 'a'], 2]);
  });

  it('acknowledges all the events of a Join, after a Function that builds a new message', async () => {
    const { sent, create, allFinished } = await startRig(chain('first', [join(5), fn('return {};'), ack]), manual);
    create(...Array.from({ length: 30 }, String));
    await allFinished();
    assert.equal(sent.length, 30);
  });

  it('sends an event again when nothing acknowledges it in time', async () => {
    const onlyRepeats = fn('return msg.salesforce.redelivered ? msg : null;');
    const { sent, create, allFinished } = await startRig(chain('first', [onlyRepeats, ack]), {
      ...manual,
      moreTimings: { holdMs: 200 },
    });
    create('a');
    await allFinished();
    assert.deepEqual(namesOf(sent), ['a', 'a']);
  });

  for (const mode of ['manual', 'flow']) {
    it(`sends an event again on "retry" with ack: ${mode}`, async () => {
      const route = {
        ...fn('return msg.salesforce.redelivered ? [msg] : [null, msg];', { outputs: 2 }),
        id: 'first',
        wires: [['ack'], ['retry']],
      };
      const flow = [route, ...chain('ack', [ack]), ...chain('retry', [{ ...ack, action: 'retry' }])];
      const { sent, create, allFinished } = await startRig(flow, { sourceSettings: { ack: mode } });
      create('a');
      await allFinished();
      assert.deepEqual(namesOf(sent), ['a', 'a']);
    });
  }

  it('says so when event-ack gets a message of no source', async () => {
    const { red } = await startRig(chain('first', [ack]), manual);
    await red.inject('first', { payload: 1 });
    await red.until(() => red.log.includes('it has no msg._delivery'));
  });
});

describe('ack: send', () => {
  it('waits while the node after the source is not running', async () => {
    const { red, create, redeploy } = await startRig([], { sourceSettings: { ack: 'send' } });
    const direct = { wires: [['first'], []] };
    await redeploy(chain('first', [{ type: 'fails-to-start' }]), 'nodes', direct);
    create('a');
    await red.shows('in', 'yellow', /not wired/);
    await redeploy(chain('first', [{ type: 'junction' }, end]), 'nodes', direct);
    assert.deepEqual(namesOf(await red.received('end', 1)), ['a']);
  });

  it('finishes an event as it is sent, and watches no input', async () => {
    const { red, sent, create, allFinished } = await startRig(chain('first', [delay(hour)]), {
      sourceSettings: { ack: 'send', maxInFlight: 2 },
    });
    create(...'abcde');
    await allFinished();
    assert.deepEqual(namesOf(await red.received('sent', 5)), [...'abcde']);
    assert.equal(sent[0]._delivery, undefined);
    assert.match(await red.evaluate((RED) => String(RED.nodes.getNode('sent')._emitInput)), /hooks\.trigger/);
  });
});
