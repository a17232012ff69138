const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const Aedes = require('aedes');
const { cleanUp } = require('../../support/clean-up.js');
const { temporaryFolder } = require('../../support/temporary-folder.js');
const { sleep } = require('../../support/until.js');
const { chain, delay, fn, join, request, set, split, subflow, when } = require('./nodes.js');
const { startHttp, startOutage } = require('./peers.js');
const { namesOf, startRig } = require('./rig.js');

const down = { globals: { down: true } };
const end = { id: 'end', type: 'probe' };
const whileDown = (code, more) => fn(`if (global.get('down')) { ${code} } else return msg;`, { name: 'sink', ...more });
const throws = whileDown('throw new Error("database is down");');
const distinct = (names) => [...new Set(names)];

describe('an error downstream', () => {
  const failing = {
    'a Function that throws': [throws],
    'node.error with the message': [whileDown('node.error("no", msg);')],
    'node.error without the message': [whileDown('node.error("no");')],
    'an error from a callback': [whileDown('setTimeout(() => node.error("no", msg), 10);')],
    'a node without done': [{ type: 'without-done', name: 'sink', failOn: 'down' }],
    'a throw in a node without done': [{ type: 'without-done', name: 'sink', failOn: 'down', throws: true }],
    'a node after Split': [
      fn('msg.name = msg.payload; msg.payload = [1, 2]; return msg;'),
      split(),
      throws,
      set('payload', 'name', 'msg'),
    ],
    'a node after Join': [join(3), throws, split()],
  };
  for (const [name, nodes] of Object.entries(failing)) {
    it(`in ${name} is retried at that node until it is through, under a red status that names it`, async () => {
      const { red, sent, create, setGlobal, finished, failedTries, allFinished } = await startRig(
        chain('first', [...nodes, end]),
        down,
      );
      create('a', 'b', 'c');
      await red.shows('in', 'red', /"sink"/);
      await failedTries(6);
      assert.equal(await finished(), 0);
      await setGlobal('down', false);
      await allFinished();
      await red.shows('in', 'green');
      const arrived = red.messages('end');
      assert.deepEqual(namesOf(arrived).sort(), name === 'a node after Split' ? [...'aabbcc'] : [...'abc']);
      assert.deepEqual(
        [sent.length, sent[0].salesforce.redelivered, arrived[0].salesforce.redelivered],
        [3, undefined, true],
      );
    });
  }

  it('inside a subflow behind a Link Call is retried without waiting for the call to time out', async () => {
    const flow = [
      ...subflow('inner', [throws]),
      ...chain('first', [{ type: 'link call', links: ['routine'], timeout: '600' }, end]),
      ...chain('routine', [
        { type: 'link in', links: [] },
        { type: 'subflow:inner' },
        { type: 'link out', mode: 'return', links: [] },
      ]),
    ];
    const { red, create, setGlobal, failedTries, allFinished } = await startRig(flow, down);
    create('a');
    await failedTries(3);
    await setGlobal('down', false);
    await allFinished();
    assert.deepEqual(namesOf(red.messages('end')), ['a']);
  });

  it('gives the node the message as it entered, whatever the node did to it', async () => {
    const spoils = fn(`msg.payload.Name += '!';
      msg.list.push('x');
      if (global.get('down')) throw new Error('no');
      return msg;`);
    const { red, create, setGlobal, failedTries, allFinished } = await startRig(
      chain('first', [fn('msg.list = []; return msg;'), spoils, end]),
      down,
    );
    create('a');
    await failedTries(3);
    await setGlobal('down', false);
    await allFinished();
    assert.deepEqual(
      red.messages('end').map(({ payload, list }) => [payload.Name, list]),
      [['a!', ['x']]],
    );
  });

  it('probes a node that fails everything with one message at a time, in turns, and parks none', async () => {
    const notes = fn("if (msg.salesforce.redelivered) node.warn(`probe ${msg.payload.Name}`); throw new Error('no');");
    const { red, create, health } = await startRig(chain('first', [notes]));
    create(...Array.from({ length: 100 }, (_, index) => String(index)));
    const probes = () => red.log.match(/probe \d+/g) ?? [];
    await red.until(() => probes().length >= 8);
    assert.ok(probes().length < 20, `${probes().length} probes`);
    assert.ok(new Set(probes().slice(0, 8)).size >= 7, String(probes()));
    assert.equal((await health()).counts.parked, 0);
  });

  it('repeats little when a sink lets only a few events through at a time', async () => {
    const rationed = fn(`global.set('tries', (global.get('tries') ?? 0) + 1);
      if (Date.now() - (context.get('last') ?? 0) < 10) throw new Error('too many connections');
      context.set('last', Date.now());`);
    const { create, getGlobal, allFinished } = await startRig(chain('first', [rationed]));
    create(...Array.from({ length: 100 }, String));
    await allFinished();
    assert.ok((await getGlobal('tries')) < 700, `${await getGlobal('tries')} tries`);
  });

  const filter = { type: 'rbe', property: 'payload.Name' };
  for (const func of ['rbe', 'deadband']) {
    it(`is retried through a Filter (${func}) that has seen the event, but not through one on another branch`, async () => {
      const flow = [
        { id: 'first', type: 'junction', wires: [['main', 'side']] },
        ...chain('main', [{ ...filter, func, gap: '1' }, throws, end]),
        ...chain('side', [filter, { id: 'once', type: 'probe' }]),
      ];
      const { red, create, setGlobal, failedTries, allFinished } = await startRig(flow, down);
      create('7');
      await failedTries(3);
      await setGlobal('down', false);
      await allFinished();
      assert.deepEqual([namesOf(red.messages('end')), namesOf(red.messages('once'))], [['7'], ['7']]);
    });
  }

  it('is retried through a Filter after a deploy has mended the node', async () => {
    const { red, create, redeploy, allFinished } = await startRig(chain('first', [filter, throws, end]), down);
    create('a');
    await red.shows('in', 'red');
    await redeploy(chain('first', [filter, fn('return msg;'), end]));
    await allFinished();
    assert.deepEqual(namesOf(red.messages('end')), ['a']);
  });

  it('is not hidden by a Function before it that drops repeats', async () => {
    const dropsRepeats = fn('return msg.salesforce.redelivered ? null : msg;');
    const flow = (sink) => chain('first', [dropsRepeats, sink, end]);
    const { red, create, redeploy, failedTries, allFinished } = await startRig(flow(throws), down);
    create('a');
    await failedTries(3);
    await redeploy(flow(fn('return msg;', { name: 'mended' })), 'full');
    await allFinished();
    assert.deepEqual(namesOf(red.messages('end')), ['a']);
  });

  it('in the branch of a Catch node that has handled one is retried there', async () => {
    const deadLetters = fn("if (global.get('down')) throw new Error('also down'); return msg;");
    const flow = [
      ...chain('first', [throws, end]),
      ...chain('catch', [{ type: 'catch', scope: ['first'] }, deadLetters, { id: 'dead', type: 'probe' }]),
    ];
    const { red, create, setGlobal, allFinished } = await startRig(flow, down);
    create('a');
    await red.shows('in', 'red', /also down/);
    await setGlobal('down', false);
    await allFinished();
    assert.deepEqual([namesOf(red.messages('end')), namesOf(red.messages('dead'))], [[], ['a']]);
  });

  it('from a timer is not swallowed by a Catch node that gets no message with it', async () => {
    const flow = [
      ...chain('first', [
        fn('setTimeout(() => { if (global.get("down")) throw new Error("no"); node.send(msg); }, 5);'),
        end,
      ]),
      ...chain('catch', [{ type: 'catch' }]),
    ];
    const { red, create, setGlobal, allFinished } = await startRig(flow, down);
    create('a');
    await red.shows('in', 'red');
    await setGlobal('down', false);
    await allFinished();
    assert.deepEqual(namesOf(red.messages('end')), ['a']);
  });

  it('that comes late from a silent node still fails the event', async () => {
    const sink = { type: 'without-done', silent: true, failOn: 'down', ms: 400 };
    const { red, create, setGlobal, health, failedTries } = await startRig(chain('first', [sink]), {
      ...down,
      moreTimings: { silentNodeMs: 50, lateErrorMs: 2000 },
    });
    create('a');
    await red.shows('in', 'red', /late/);
    await failedTries(3);
    await setGlobal('down', false);
    await red.shows('in', 'yellow', /unconfirmed/);
    assert.deepEqual([red.messages('sent').length, (await health()).counts.unconfirmed], [1, 1]);
  });

  it('holds only its own record back when it is poison, and skip gets past it', async () => {
    const flow = chain('first', [fn('if (msg.payload.Name === "poison") throw new Error("no"); return msg;'), end]);
    const { sim, red, create, finished, allFinished } = await startRig(flow);
    const [id] = create('poison');
    sim.org.update(id, { Name: 'after poison' });
    create('other');
    await red.shows('in', 'red');
    await red.until(async () => (await finished()) === 1);
    assert.deepEqual(namesOf(red.messages('end')), ['other']);
    await red.inject('in', { action: ' Skip ' });
    await allFinished();
    assert.deepEqual(namesOf(red.messages('end')), ['other', 'after poison']);
    assert.equal(red.messages('notices').at(-1).payload.skipped.payload.Name, 'poison');
  });

  const unreliableSink =
    fn(`const random = () => { const next = (context.get('seed') ?? 7) * 48271 % 2147483647; context.set('seed', next); return next / 2147483647; };
    await new Promise((resolve) => setTimeout(resolve, random() * 8));
    if (random() < 0.15) throw new Error('no');
    return msg;`);
  const routes = {
    'a sink with random latency': [unreliableSink],
    'a Join and such a sink': [
      join('', { timeout: '0.01' }),
      fn(
        'flow.set("queue", (flow.get("queue") ?? Promise.resolve()).then(() => new Promise((resolve) => setTimeout(resolve, 3)))); await flow.get("queue"); if ((context.set("n", (context.get("n") ?? 0) + 1), context.get("n") % 3 === 0)) throw new Error("no"); return msg;',
      ),
      split(),
    ],
  };
  for (const [name, nodes] of Object.entries(routes)) {
    it(`leaves the newest state of each record last, through ${name}`, async () => {
      const { sim, red, create, allFinished } = await startRig(chain('first', [...nodes, end]), {
        sourceSettings: { maxInFlight: 20 },
        moreTimings: { parkedFirstMs: 100, parkedAgainMs: 100 },
      });
      const ids = create('0', '0', '0', '0');
      for (let version = 1; version <= 25; version++)
        for (const id of ids) sim.org.update(id, { Name: String(version) });
      await allFinished();
      const written = red.messages('end').map(({ payload }) => payload);
      for (const id of ids) {
        const versions = written.filter(({ Id }) => Id === id).map(({ Name }) => Name);
        assert.deepEqual([distinct(versions).length, versions.at(-1)], [26, '25']);
      }
    });
  }
});

describe('a node that fails without an error', () => {
  for (const status of [400, 401, 403, 404, 408, 409, 422, 429, 500, 503, 'reset']) {
    it(`HTTP Request that gets ${status} fails that event alone`, async () => {
      const written = [];
      let refusing = true;
      const url = await startHttp(async (_path, body) => {
        const { Name } = JSON.parse(body);
        if (Name === 'b' && refusing) return status;
        await sleep(50);
        written.push(Name);
        return 200;
      });
      const { red, create, allFinished } = await startRig(chain('first', [request(url)]));
      create('a', 'b', 'c');
      await red.shows('in', 'red', /http request/);
      refusing = false;
      await allFinished();
      assert.deepEqual(written.sort(), ['a', 'b', 'c']);
    });
  }

  it('an HTTP 503 is not mended by another request for the same event', async () => {
    const url = await startHttp();
    const both = fn(`return [[{ url: '${url}/503' }, { url: '${url}/200' }]];`);
    const { red, create, finished, failedTries } = await startRig(
      chain('first', [both, request(''), request(`${url}/204`)]),
    );
    create('a');
    await red.shows('in', 'red', /503/);
    await failedTries(3);
    assert.equal(await finished(), 0);
  });

  it('mqtt out while disconnected loses nothing', async () => {
    const outage = await startOutage();
    const broker = {
      id: 'broker',
      type: 'mqtt-broker',
      broker: '127.0.0.1',
      port: outage.port,
      protocolVersion: 4,
      cleansession: true,
    };
    const flow = [broker, ...chain('first', [{ type: 'mqtt out', broker: 'broker', topic: 'accounts', qos: '1' }])];
    const { red, create, finished, allFinished } = await startRig(flow);
    create('a', 'b');
    await red.shows('in', 'red', /mqtt out.*not connected/);
    assert.equal(await finished(), 0);
    const aedes = new Aedes();
    cleanUp(() => new Promise((resolve) => aedes.close(resolve)));
    const published = [];
    aedes.on('publish', ({ topic, payload }) => topic === 'accounts' && published.push(JSON.parse(payload).Name));
    outage.serve(aedes.handle);
    await allFinished();
    assert.deepEqual(published.sort(), ['a', 'b']);
  });

  const disconnected = {
    'tcp out': (port) => chain('first', [{ type: 'tcp out', beserver: 'client', host: '127.0.0.1', port }]),
    'websocket out': (port) => [
      { id: 'client', type: 'websocket-client', path: `ws://127.0.0.1:${port}` },
      ...chain('first', [{ type: 'websocket out', client: 'client' }]),
    ],
  };
  for (const [name, flowFor] of Object.entries(disconnected)) {
    it(`${name} while disconnected keeps the position`, async () => {
      const { red, create, finished } = await startRig(flowFor((await startOutage()).port));
      await red.shows('first', 'red');
      create('a');
      await red.shows('in', 'red', /not connected/);
      assert.equal(await finished(), 0);
    });
  }

  it('File that cannot open its file loses nothing', async () => {
    const filename = path.join(temporaryFolder(), 'missing', 'accounts');
    const file = (more) =>
      chain('first', [
        { type: 'file', filename, filenameType: 'str', overwriteFile: 'false', appendNewline: true, ...more },
      ]);
    const { red, create, finished, failedTries, redeploy, allFinished } = await startRig(file());
    create('a', 'b');
    await red.shows('in', 'red', /file/);
    create('c');
    await failedTries(6);
    assert.equal(await finished(), 0);
    await redeploy(file({ createDir: true }));
    await allFinished();
    const lines = fs.readFileSync(filename, 'utf8').trim().split('\n');
    assert.deepEqual(lines.map((line) => JSON.parse(line).Name).sort(), ['a', 'b', 'c']);
  });

  const broken = {
    'a node that threw on starting': [{ type: 'fails-to-start' }, /is not running/],
    'a node that ignores messages for a wrong setting': [
      when('(', { t: 'true' }, { propertyType: 'jsonata' }),
      /takes no messages/,
    ],
    'a node that never calls the done that it promised': [
      { type: 'makes-new', ms: 3_600_000, withDone: true },
      /did not finish/,
    ],
  };
  for (const [name, [node, status]] of Object.entries(broken)) {
    it(`${name} loses nothing`, async () => {
      const { red, create, finished, redeploy, allFinished } = await startRig(chain('first', [delay(1), node, end]), {
        moreTimings: { holdMs: 200, silentNodeMs: 100 },
      });
      create('a');
      await red.shows('in', 'red', status);
      assert.equal(await finished(), 0);
      await redeploy(chain('first', [delay(1), end]));
      await allFinished();
      assert.deepEqual(namesOf(red.messages('end')), ['a']);
    });
  }
});
