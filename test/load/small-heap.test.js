const assert = require('node:assert/strict');
const { once } = require('node:events');
const http = require('node:http');
const net = require('node:net');
const { cleanUp } = require('../support/clean-up.js');
const { healthOf } = require('../support/health.js');
const { startNodeRed } = require('../support/node-red.js');
const { httpIn, httpResponse, listener } = require('../support/outbox-behaviour.js');
const { range } = require('../support/receiving.js');
const { startSimulator } = require('../support/simulator.js');

const monitor = require.resolve('../../dist/node-red/monitor.js');
const secret = 'a long random secret';

describe('Node-RED with a heap of 256 MB', function () {
  this.timeout(300_000);
  let sim, red, timings;
  beforeEach(() => (timings = {}));

  async function start(...nodes) {
    sim = await startSimulator();
    red = await startNodeRed({ flow: [sim.boomiNode(), ...nodes], timings, execArgv: ['--max-old-space-size=256'] });
  }
  const output = (more) => ({
    id: 'out',
    type: 'boomi-out',
    environment: 'boomi',
    topic: 'orders',
    wires: [],
    ...more,
  });

  function sendMegabytes(count) {
    return red.evaluate((RED, messages) => {
      const { randomBytes } = require('node:crypto');
      while (messages-- > 0) RED.nodes.getNode('out').receive({ payload: randomBytes(5e5).toString('hex') });
    }, count);
  }

  /** Gives each status, in the order of the bodies. */
  function postAll(path, bodies, maxSockets, headers) {
    const agent = new http.Agent({ keepAlive: true, maxSockets });
    cleanUp(() => agent.destroy());
    const post = (body) =>
      new Promise((resolve, reject) => {
        const request = http.request(red.url + path, { method: 'POST', agent, headers }, (response) => {
          response.resume().on('end', () => resolve(response.statusCode));
        });
        // A busy server may reset a connection. The caller then sends again.
        request.on('error', (error) => (error.code === 'ECONNRESET' ? resolve(post(body)) : reject(error))).end(body);
      });
    return Promise.all(bodies.map(post));
  }

  describe('in an outage of Boomi', () => {
    const flood = (count, sockets) => postAll('/send', range(0, count).map(String), sockets);

    async function publishes(statuses) {
      const accepted = range(0, statuses.length).filter((number) => statuses[number] === 200);
      sim.trigger('boomiUp');
      await red.until(async () => (await healthOf(red, 'out')).inFlight === 0, undefined, 120_000);
      const numbers = sim.boomi.messages().map(({ payload }) => Number(payload));
      assert.deepEqual(
        numbers.sort((a, b) => a - b),
        accepted,
      );
    }

    it('keeps 20,000 HTTP In requests that the flow answers at once', async () => {
      await start(httpIn('response', 'out'), httpResponse(), output());
      sim.trigger('boomiDown');
      const statuses = await flood(20_000, 50);
      assert.deepEqual(new Set(statuses), new Set([200]));
      await publishes(statuses);
    });

    it('refuses 20,000 requests that wait for the output, although a Catch node leaves them unanswered', async () => {
      const settings = { wires: [['response'], []], retryMs: 500 };
      await start(httpIn('out'), httpResponse(), output(settings), { ...listener, wires: [] });
      sim.trigger('boomiDown');
      const statuses = await flood(20_000, 1000);
      assert.deepEqual(new Set(statuses), new Set([503]));
      await publishes(statuses);
    });

    it('keeps 300 MB of large messages', async () => {
      await start(output());
      sim.trigger('boomiDown');
      const isStored = (_RED, file) => {
        const { rows } = require(file).monitoredNodes().get('out').outbox;
        return !rows.isOpening && rows.unsaved.size === 0;
      };
      for (let round = 0; round < 60; round++) {
        await red.until(() => red.evaluate(isStored, monitor));
        await sendMegabytes(5);
      }
      await red.shows('out', 'red', / 300 in flight/);
    });
  });

  it('refuses large messages beyond its memory while a store does not answer', async () => {
    const silent = net.createServer((socket) => socket.on('error', () => undefined)).listen(0, '127.0.0.1');
    cleanUp(() => void silent.close());
    await once(silent, 'listening');
    const url = `postgres://test@127.0.0.1:${silent.address().port}/test`;
    timings = { leaseMs: 600_000 };
    await start(output({ store: 'store' }), { id: 'store', type: 'event-store', credentials: { url } });
    for (let round = 0; round < 60; round++) await sendMegabytes(5);
    await red.until(() => /queue is full \(the journal is not open yet\)/.test(red.log));
  });

  describe('with a webhook', () => {
    const headers = { 'x-webhook-secret': secret, 'content-type': 'application/json' };
    const webhook = { id: 'in', type: 'boomi-in', path: 'orders', credentials: { secret }, wires: [['work'], []] };
    const listOf = (element) => `[${Array(Math.floor(4_900_000 / (Buffer.byteLength(element) + 1))).fill(element)}]`;
    const record = JSON.stringify({ id: 'A-1042', name: 'Zoë 東京', amount: 12.5, tags: ['a', 'b'] });
    const bodies = {
      records: listOf(record),
      'one text': JSON.stringify({ text: `東${'x'.repeat(4_900_000)}` }),
      numbers: listOf('1.5'),
      'empty objects': listOf('{}'),
      'records with different fields': `[${range(0, 300_000).map((n) => `{"k${n}":1}`)}]`,
      'counts by status': listOf('{"200":5,"503":1}'),
      'fields named by numbers': `[${range(0, 300_000).map((n) => `{"${900 + (n % 99)}":1}`)}]`,
      'an envelope': JSON.stringify({ payload: `[${Array(50_000).fill(record)}]`, messageId: '1' }),
    };
    const flows = {
      'takes a while': 'await new Promise((resolve) => setTimeout(resolve, 500)); return msg;',
      'confirms nothing': "flow.set('last', 1);",
    };

    for (const [does, func] of Object.entries(flows)) {
      it(`serves or refuses twelve bodies of 4.9 MB at once, in a flow that ${does}`, async () => {
        const next = (id, ...to) => ({ id, type: 'change', rules: [], wires: [to] });
        await start(webhook, { id: 'work', type: 'function', func, wires: [['a', 'b']] }, next('a'), next('b'));
        await red.shows('in', 'green');
        for (const [name, body] of Object.entries(bodies)) {
          const statuses = await postAll('/boomi/orders', Array(12).fill(body), 12, headers);
          assert.ok(
            statuses.every((status) => [200, 413, 503].includes(status)),
            `${name}: ${statuses}`,
          );
          const isOrdinary = ['records', 'one text', 'an envelope'].includes(name);
          if (isOrdinary) assert.ok(statuses.includes(200), `${name}: ${statuses}`);
        }
        assert.deepEqual(await postAll('/boomi/orders', ['{}'], 1, headers), [200]);
      });
    }
  });
});
