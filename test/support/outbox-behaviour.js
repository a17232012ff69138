const assert = require('node:assert/strict');
const { cleanUp } = require('./clean-up.js');
const { healthOf } = require('./health.js');
const { NodeRed } = require('./node-red.js');
const { range } = require('./receiving.js');
const { startSimulator } = require('./simulator.js');
const { sleep } = require('./until.js');

const monitor = require.resolve('../../dist/node-red/monitor.js');
const probe = (id) => ({ id, type: 'probe', wires: [] });
const listener = { id: 'catch', type: 'catch', wires: [['caught']] };
const httpIn = (...targets) => ({ id: 'http', type: 'http in', method: 'post', url: '/send', wires: [targets] });
const httpResponse = (more) => ({ id: 'response', type: 'http response', wires: [], ...more });
let outputs = 0;

/** One `boomi-out` with an id and a simulated Boomi of its own, which is given numbered messages that no source tracks. */
class Publishing {
  id = `out${++outputs}`;
  sent = 0;

  constructor(red, sim, store) {
    Object.assign(this, { red, sim, store, logStart: red.log.length });
    for (const id of ['published', 'rejected', 'caught']) this[id] = Object.assign(red.messages(id), { length: 0 });
  }

  /** A Catch node that handles the output's errors. */
  get handler() {
    return { ...listener, scope: [this.id] };
  }

  get log() {
    return this.red.log.slice(this.logStart);
  }

  flow({ more = [], ...properties } = {}) {
    const { id, sim, store } = this;
    const output = { id, type: 'boomi-out', environment: 'boomi', topic: 'orders', store: store?.id };
    return [
      sim.boomiNode(),
      { ...output, wires: [['published'], []], ...properties },
      ...['published', 'rejected', 'caught'].map(probe),
      ...(store ? [store] : []),
      ...more,
    ];
  }

  deploy(properties, type) {
    return this.red.deploy(this.flow(properties), type);
  }

  send(count, more, red = this.red) {
    const messages = range(this.sent, (this.sent += count)).map((payload) => ({ payload, ...more }));
    return red.inject(this.id, messages);
  }

  post(options) {
    const request = { method: 'POST', body: String(this.sent++), headers: { connection: 'close' }, ...options };
    return fetch(`${this.red.url}/send`, request).then(({ status }) => status);
  }

  /** Waits until the store has this many of the output's messages. */
  async stored(count, red = this.red) {
    let found;
    const ask = async (_RED, given) => {
      const { store } = require(given.monitor).monitoredNodes().get(given.id).outbox.options;
      const text = `SELECT count(*) AS n FROM salesforce_boomi_attempts JOIN salesforce_boomi_consumers AS c
        ON c.id = consumer WHERE c.node_id = ?`;
      return (await store.engine.query({ text, values: [given.id] }))[0].n;
    };
    await red.until(
      async () => (found = await red.evaluate(ask, { monitor, id: this.id })) === count,
      () => `${count} stored messages, not ${found}`,
    );
  }

  numbersIn(topic = 'orders') {
    return this.sim.boomi.messages(topic).map(({ payload }) => Number(payload));
  }

  /** Ends the outage, sends one more message, and checks all that Boomi has once that has come. */
  async expectPublished(expected = range(0, this.sent), more = {}) {
    const last = this.sent;
    this.sim.trigger('boomiUp');
    await this.send(1, more);
    await this.red.until(() => this.numbersIn().includes(last));
    assert.deepEqual(this.numbersIn(), [...expected, last]);
  }
}

/** What an output does with messages that no source tracks, on any engine. `storeNode` gives an `event-store`, or nothing. */
function behavesAsOutbox(storeNode, timings = {}) {
  const options = { timings: { parkedFirstMs: 1000, parkedAgainMs: 1000, ...timings }, env: { SET_TOPIC: 'orders' } };
  let red;
  before(async () => (red = await new NodeRed(options).start()));
  after(() => red.dispose());

  async function start(propertiesOf = () => ({}), { down = true } = {}) {
    const rig = new Publishing(red, await startSimulator(), await storeNode());
    if (down) rig.sim.trigger('boomiDown');
    cleanUp(() => red.deploy([]));
    await rig.deploy(propertiesOf(rig));
    return rig;
  }

  it('keeps the order through an outage, deploys, a restart and a kill, with more than memory takes', async () => {
    const rig = await start();
    for (const interrupt of [
      () => rig.deploy({ name: 'changed' }, 'nodes'),
      () => rig.deploy(),
      () => red.stop().then(() => red.start()),
      () => rig.stored(rig.sent).then(() => red.kill().then(() => red.start())),
    ]) {
      await rig.send(1800);
      await interrupt();
    }
    await rig.send(10);
    await red.shows(rig.id, 'red', /7210 in flight/);
    await rig.expectPublished();
    await rig.stored(0);
    assert.deepEqual(
      (await red.received('published', rig.sent)).map(({ payload }) => payload),
      range(0, rig.sent),
    );
    await red.shows(rig.id, 'green');
  });

  it('publishes what a killed process left before anything new, though the service is back at once', async () => {
    const rig = await start();
    await rig.send(700);
    await rig.stored(700);
    await red.kill();
    rig.sim.trigger('boomiUp');
    await red.start();
    await rig.expectPublished();
  });

  it('starts to write a message within 250 ms, also while its request gets no answer', async () => {
    const rig = await start(undefined, { down: false });
    await rig.expectPublished();
    rig.sim.fault('boomi.publish', { silence: true });
    // Both timers are in one process, so a busy machine delays them alike.
    const hasBegun = await red.evaluate(
      async (RED, given) => {
        const { outbox } = require(given.monitor).monitoredNodes().get(given.id);
        const { engine } = outbox.options.store;
        let written = false;
        engine.transact = (statements, guard) => {
          written ||= statements.some(({ values }) => values.some((value) => /"payload":1\b/.test(value)));
          return Object.getPrototypeOf(engine).transact.call(engine, statements, guard);
        };
        RED.nodes.getNode(given.id).receive({ payload: 1 });
        for (const ms of [125, 125]) await new Promise((resolve) => setTimeout(resolve, ms));
        delete engine.transact;
        return written;
      },
      { monitor, id: rig.id },
    );
    rig.sent++;
    assert.ok(hasBegun);
    await rig.stored(1);
    await red.kill();
    await red.start();
    await rig.expectPublished();
  });

  it('gives back what was stored as it came, without secret headers', async () => {
    const rig = await start();
    await red.evaluate((RED, id) => {
      const headers = { authorization: 'Bearer private', accept: 'text/plain' };
      RED.nodes.getNode(id).receive({ payload: Buffer.from('Zoë\0'), properties: { at: 5n }, headers });
      const unreadable = Object.defineProperty({}, 'part', { enumerable: true, get: () => JSON.parse('{') });
      RED.nodes.getNode(id).receive({ payload: { when: new Date(0), $type: 'own' }, unreadable });
    }, rig.id);
    await rig.stored(2);
    await rig.deploy({ wires: [['tidy'], []], more: [{ ...tidy, wires: [['published']] }] });
    rig.sim.trigger('boomiUp');
    assert.deepEqual((await red.received('published', 2))[0].headers, { accept: 'text/plain' });
    assert.deepEqual(
      rig.sim.boomi.messages().map(({ payload, properties }) => [payload, properties]),
      [
        ['Zoë\0', { at: '5' }],
        ['{"when":"1970-01-01T00:00:00.000Z","$type":"own"}', {}],
      ],
    );
  });

  for (const [change, before, after] of [
    ['another topic', { topic: 'odrers' }, {}],
    ['the topic of each message', {}, { topic: 'topic', topicType: 'msg' }],
    ['one topic', { topic: 'other', topicType: 'msg' }, {}],
  ]) {
    it(`keeps the order when a deploy changes to ${change}`, async () => {
      const rig = await start(() => before);
      const names = { topic: 'orders', other: 'cases' };
      await rig.send(7000, names);
      await rig.deploy(after);
      await rig.expectPublished(undefined, names);
    });
  }

  it('lets other topics go on while one has a long queue, also after a deploy', async () => {
    const byMessage = { topic: 'topic', topicType: 'msg' };
    const rig = await start(() => byMessage, { down: false });
    const { boomi } = rig.sim;
    const publish = boomi.publish.bind(boomi);
    boomi.publish = (topic, ...rest) =>
      topic === 'cases' ? assert.fail('This topic is down.') : publish(topic, ...rest);
    await rig.send(1, { topic: 'cases' });
    await red.shows(rig.id, 'red');
    await rig.send(6999, { topic: 'cases' });
    await rig.send(10, { topic: 'orders' });
    await red.received('published', 10);
    await rig.deploy(byMessage);
    await rig.expectPublished(range(7000, 7010), { topic: 'orders' });
    boomi.publish = publish;
    await red.received('published', rig.sent);
    assert.deepEqual(rig.numbersIn('cases'), range(0, 7000));
  });

  it('reports an error once, to a Catch node for all nodes or to the log, and keeps the message', async () => {
    const rig = await start(() => ({ retryMs: 50, more: [listener] }));
    await rig.send(3);
    assert.match((await red.received('caught', 3))[0].error.message, /HTTP 503/);
    await rig.deploy({ retryMs: 50 });
    await rig.send(1);
    const logged = () => rig.log.match(new RegExp(`\\[error\\] \\[boomi-out:${rig.id}\\].*HTTP 503`, 'g'))?.length;
    await red.until(logged);
    await rig.expectPublished();
    assert.deepEqual([rig.caught.map(({ payload }) => payload), logged()], [[0, 1, 2], 1]);
  });

  it('keeps a message whose Catch node leads only to Debug', async () => {
    const debug = { id: 'debug', type: 'debug', active: true, console: true, complete: 'error', wires: [] };
    const rig = await start(({ handler }) => ({ retryMs: 0, more: [{ ...handler, wires: [['debug']] }, debug] }));
    await rig.send(1);
    await red.until(() => /\[debug:debug\]/.test(rig.log));
    await rig.expectPublished();
  });

  it('gives a message up when a Catch node handles its error, for good', async () => {
    const rig = await start(({ handler }) => ({ retryMs: 400, more: [handler] }));
    await rig.send(5);
    await red.received('caught', 5);
    await rig.stored(0);
    await rig.deploy();
    await rig.expectPublished([]);
  });

  it('parks a refused message, goes on, and tries it again later, through a kill', async () => {
    const rig = await start(() => ({ more: [listener] }), { down: false });
    const when = ({ body }) => body.includes('"payload":"0"');
    rig.sim.fault('boomi.publish', { times: Infinity, when, status: 400, body: { message: 'Not this one' } });
    await rig.send(1);
    await red.shows(rig.id, 'yellow', /^1 parked.*Not this one/);
    await rig.stored(1);
    await rig.send(1);
    await red.received('published', 1);
    await red.kill();
    rig.sim.clearFaults();
    await red.start();
    await red.until(() => rig.numbersIn().includes(0));
    await red.shows(rig.id, 'green');
    await rig.stored(0);
    assert.equal(rig.numbersIn().filter((number) => number === 0).length, 1);
    assert.equal(rig.caught.length, 1);
  });

  it('parks only the refused part of a list, and hands it to a rejected output that is wired later', async () => {
    const rig = await start(undefined, { down: false });
    const bad = { payload: 1, properties: 'no object' };
    await red.inject(rig.id, { messages: [{ payload: 0 }, bad, { payload: 2 }] });
    await red.shows(rig.id, 'yellow', /^1 parked/);
    await rig.deploy({ wires: [['published'], ['rejected']] });
    assert.deepEqual((await red.received('rejected', 1))[0].messages, [bad]);
    await rig.stored(0);
    assert.deepEqual(rig.numbersIn(), [0, 2]);
  });

  it('parks nothing that a Catch node handles, or that was published and could not be passed on', async () => {
    const rig = await start(({ handler }) => ({ more: [handler] }), { down: false });
    await red.inject(rig.id, {});
    await red.received('caught', 1);
    await rig.deploy({ wires: [['published', 'rejected'], []] });
    await red.evaluate((RED, id) => {
      const unreadable = Object.defineProperty({}, 'part', { enumerable: true, get: () => JSON.parse('{') });
      RED.nodes.getNode(id).receive({ payload: 0, unreadable });
    }, rig.id);
    await red.until(() => /could not be passed on/.test(rig.log));
    await rig.deploy();
    rig.sent++;
    await rig.expectPublished();
    await rig.stored(0);
  });

  it('says what it still has when it is deleted, and publishes that when it is back', async () => {
    const rig = await start();
    await rig.send(3);
    await red.deploy([]);
    await red.until(() => /3 messages are not published yet/.test(rig.log));
    await rig.deploy();
    await rig.expectPublished();
  });

  describe('with an HTTP caller', () => {
    const answering = (more) => (rig) => ({
      wires: [['response'], []],
      ...more,
      more: [httpIn(rig.id), httpResponse(), ...(more?.more ?? [])],
    });

    it('tells one that waits of an outage or a refusal, and gives its message up', async () => {
      const rig = await start(answering({ retryMs: 300 }));
      assert.equal(await rig.post(), 503);
      rig.sim.trigger('boomiUp');
      rig.sim.fault('boomi.publish', { status: 400, body: { message: 'Not this one' } });
      assert.equal(await rig.post(), 422);
      assert.equal(await rig.post(), 200);
      await rig.stored(0);
      await rig.expectPublished([2]);
    });

    it("leaves a flow's own msg.res alone", async () => {
      const show = { id: 'show', type: 'function', func: 'return { own: { ...msg } };', wires: [['published']] };
      const rig = await start(() => ({ wires: [['show'], []], more: [show] }), { down: false });
      await rig.send(1, { res: 'result', req: 'request' });
      const { res, req } = (await red.received('published', 1))[0].own;
      assert.deepEqual([res, req], ['result', 'request']);
    });

    it("leaves the answer to a Catch node's branch", async () => {
      const sorry = httpResponse({ id: 'sorry', statusCode: '502' });
      const rig = await start(answering({ retryMs: 0, more: [{ ...listener, wires: [['sorry']] }, sorry] }));
      assert.equal(await rig.post(), 502);
      await rig.expectPublished([]);
    });

    it('tells one that waits through a deploy', async () => {
      const rig = await start(answering());
      const status = rig.post();
      await rig.stored(1);
      await rig.deploy(answering()(rig));
      assert.equal(await status, 503);
      await rig.expectPublished([]);
    });

    it('keeps the message of one that has hung up', async () => {
      const rig = await start(answering());
      const hangUp = new AbortController();
      const status = rig.post({ signal: hangUp.signal });
      await rig.stored(1);
      hangUp.abort();
      await assert.rejects(status);
      await sleep(100);
      await rig.deploy();
      await rig.expectPublished();
    });

    it('keeps the message of one that the flow answers with success, before the error or after it', async () => {
      const slowly = { id: 'slowly', type: 'delay', pauseType: 'delay', timeout: '1', timeoutUnits: 'seconds' };
      const flowOf = (id, via) => ({
        retryMs: 100,
        more: [httpIn(via, id), httpResponse(), listener, { ...slowly, wires: [['response']] }],
      });
      const rig = await start(({ id }) => flowOf(id, 'response'));
      assert.equal(await rig.post(), 200);
      await red.received('caught', 1);
      await rig.deploy(flowOf(rig.id, 'slowly'));
      assert.equal(await rig.post(), 200);
      await rig.stored(2);
      await rig.expectPublished();
    });
  });

  describe('that could not start', () => {
    for (const [problem, properties, reason] of [
      ['an unset variable', { topic: '${NO_TOPIC}' }, /NO_TOPIC, which is not set/],
      ['no environment', { environment: '' }, /No boomi-environment/],
      ['a wrong retry time', { retryMs: 'soon' }, /Retry time/],
      ['a store that is missing', { store: 'gone' }, /event-store config node is missing/],
    ]) {
      it(`keeps messages until a deploy mends ${problem}`, async () => {
        const rig = await start(() => ({ ...properties, more: [listener] }), { down: false });
        await rig.send(20);
        assert.match((await red.received('caught', 20))[0].error.message, reason);
        await red.shows(rig.id, 'red', /^not started.* 20 in flight/);
        await rig.deploy({ topic: '${SET_TOPIC}' }, 'nodes');
        await rig.expectPublished();
        assert.equal(rig.caught.length, 20);
      });
    }

    it('keeps them in order behind those of before, through a kill', async () => {
      const byMessage = { topic: 'topic', topicType: 'msg' };
      const rig = await start(() => byMessage);
      await rig.send(600, { topic: 'orders' });
      await rig.deploy({ ...byMessage, environment: '', more: [listener] });
      await rig.send(600, { topic: 'orders' });
      await rig.stored(1200);
      await red.kill();
      await red.start();
      await rig.deploy(byMessage);
      await rig.expectPublished(undefined, { topic: 'orders' });
    });

    it('gives up a message whose error a Catch node handles, or whose HTTP caller is told', async () => {
      const rig = await start(({ id }) => ({ environment: '', more: [httpIn(id)] }));
      assert.equal(await rig.post(), 503);
      await rig.deploy({ environment: '', more: [rig.handler] });
      await rig.send(2);
      await red.received('caught', 2);
      await rig.deploy();
      await rig.expectPublished([]);
      assert.equal((await healthOf(red, rig.id)).counts.parked, 0);
    });
  });

  return { start, options };
}

/** A probe cannot report a BigInt. */
const tidy = { id: 'tidy', type: 'change', rules: [{ t: 'delete', p: 'properties', pt: 'msg' }] };

module.exports = { behavesAsOutbox, httpIn, httpResponse, listener, Publishing };
