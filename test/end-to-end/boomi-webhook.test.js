const assert = require('node:assert/strict');
const { once } = require('node:events');
const http = require('node:http');
const { startNodeRed } = require('../support/node-red.js');
const { startSimulator } = require('../support/simulator.js');

const secret = 'a long random secret';
const json = { 'content-type': 'application/json' };
const webhook = (more) => ({
  id: 'in',
  type: 'boomi-in',
  path: 'orders',
  credentials: { secret },
  wires: [['got']],
  ...more,
});
const probe = (id, wires = []) => ({ id, type: 'probe', wires: [wires] });

/** Fails a message that says "fail", and holds one that says "hold" until `release` is called. */
const worker = {
  id: 'work',
  type: 'function',
  func: `if (msg.payload === 'fail') throw new Error('private cause');
         if (msg.payload === 'hold') await new Promise((resolve) => global.set('held', new Set(global.get('held')).add(resolve)));`,
  wires: [[]],
};

function release(red, count) {
  const releaseAll = (RED, wanted) => {
    const held = RED.nodes.getNode('work').context().global.get('held');
    return held?.size === wanted && [...held].map((resolve) => resolve());
  };
  return red.until(() => red.evaluate(releaseAll, count));
}

/** Starts a request, and leaves the body to the caller. */
function open(red, headers = {}, path = '/boomi/orders') {
  const given = Object.entries({ 'x-webhook-secret': secret, 'content-type': 'text/plain', ...headers });
  const request = http.request(red.url + path, {
    method: 'POST',
    agent: new http.Agent({ keepAlive: true }),
    headers: Object.fromEntries(given.filter(([, value]) => value !== undefined)),
  });
  const reply = once(request, 'response').then(async ([response]) => {
    const text = Buffer.concat(await response.toArray()).toString();
    request.on('error', () => {}).agent.destroy();
    return { status: response.statusCode, text };
  });
  return { request, reply };
}

async function post(red, body, headers, path) {
  const { request, reply } = open(red, headers, path);
  request.end(body);
  return (await reply).status;
}

async function start(flow, settings) {
  const red = await startNodeRed({ flow, settings });
  await red.shows('in', 'green');
  return red;
}

describe('boomi-in as a webhook', () => {
  for (const [roots, settings] of Object.entries({ shared: {}, separate: { httpAdminRoot: '/admin' } })) {
    it(`reads JSON, text, XML, bytes and the envelope, with ${roots} roots`, async () => {
      const red = await start([webhook(), probe('got')], settings);
      const envelope = { payload: '{"n":1}', properties: { a: 'b' }, messageId: '1:2:0', topicId: 't', timestamp: 5 };
      const large = 'é'.repeat(2_500_000);
      const cases = [
        ['{"name":"Zoë"}', json, { name: 'Zoë' }],
        ['{"payload":1,"kind":"own"}', json, { payload: 1, kind: 'own' }],
        ['{"id":1794437524557225998}', json, { id: '1794437524557225998' }],
        ['"text"', json, 'text'],
        ['', json, ''],
        ['{"n":12345678901234567890}', {}, '{"n":12345678901234567890}'],
        ['<a>Zoë</a>', { 'content-type': 'text/xml' }, '<a>Zoë</a>'],
        [Buffer.from('Zoë', 'latin1'), { 'content-type': 'text/plain; charset=ISO-8859-1' }, 'Zoë'],
        [Buffer.from([0xff, 1]), { 'content-type': undefined }, { type: 'Buffer', data: [0xff, 1] }],
        [large, {}, large],
        [JSON.stringify(envelope), { ...json, 'X-Msg-Props-siteCode': 'north' }, { n: 1 }],
      ];
      for (const [body, headers] of cases) assert.equal(await post(red, body, headers), 200);
      const messages = await red.received('got', cases.length);
      assert.deepEqual(
        messages.map((msg) => msg.payload),
        cases.map(([, , payload]) => payload),
      );
      assert.deepEqual(messages.at(-1).properties, { siteCode: 'north', a: 'b' });
      assert.deepEqual(messages.at(-1).boomi, { messageId: '1:2:0', topicId: 't', timestamp: 5, path: 'orders' });

      assert.equal(await post(red, '{"cut":', json), 400);
      assert.equal(await post(red, '['.repeat(50000) + ']'.repeat(50000), json), 400);
      assert.equal(await post(red, 'a=b', { 'content-type': 'application/x-www-form-urlencoded' }), 415);
      assert.equal(await post(red, 'x'.repeat(6e6)), 413);
      assert.equal(await post(red, 'x'.repeat(6e6), { 'transfer-encoding': 'chunked' }), 413);
      assert.equal(await post(red, JSON.stringify(['x'.repeat(6e6)]), json), 413);
      assert.equal(messages.length, cases.length);
    });
  }

  it('demands the secret, and does so before the body has come', async () => {
    const red = await start([webhook(), probe('got')]);
    assert.equal(await post(red, 'a', { 'x-webhook-secret': undefined }), 401);
    assert.equal(await post(red, '{}', { ...json, 'x-webhook-secret': `${secret}!` }), 401);
    const { request, reply } = open(red, { ...json, 'x-webhook-secret': 'wrong', 'content-length': 1000 });
    request.flushHeaders();
    assert.equal((await reply).status, 401);
    assert.equal(await post(red, 'b', { 'x-webhook-secret': undefined, authorization: `Bearer ${secret}` }), 200);
    assert.deepEqual(
      (await red.received('got', 1)).map((msg) => msg.payload),
      ['b'],
    );
    assert.ok(!JSON.stringify([red.log, red.messages('got')]).includes(secret));
  });

  it('works under httpNodeRoot and httpNodeAuth', async () => {
    const httpNodeAuth = { user: 'boomi', pass: require('node:crypto').createHash('md5').update('pass').digest('hex') };
    const red = await start([webhook({ path: ' /boomi/Orders/ ' }), probe('got')], {
      httpNodeRoot: '/api',
      httpNodeAuth,
    });
    assert.equal(await post(red, 'a', {}, '/api/boomi/orders'), 401);
    assert.equal(await post(red, 'a', { authorization: `Basic ${btoa('boomi:pass')}` }, '/api/boomi/orders/?x=1'), 200);
  });

  it('answers 200 only when the flow has finished, 500 when it failed and 503 when the window is full', async () => {
    const red = await start([webhook({ maxInFlight: 2 }), probe('got', ['work']), worker]);
    const failed = open(red);
    failed.request.end('fail');
    assert.deepEqual(await failed.reply, { status: 500, text: 'The flow did not finish the message.' });

    const statuses = [];
    const held = [1, 2].map(() => post(red, 'hold').then((status) => statuses.push(status)));
    await red.received('got', 3);
    assert.equal(await post(red, 'one too many'), 503);
    assert.deepEqual(statuses, []);
    await release(red, 2);
    await Promise.all(held);
    assert.deepEqual(statuses, [200, 200]);
    assert.deepEqual(
      red.messages('got').map((msg) => msg.payload),
      ['fail', 'hold', 'hold'],
    );
  });

  it('answers for a message that a Function has added to a list in context, and keeps it through a kill', async () => {
    const func = "flow.set('recent', [...(flow.get('recent') ?? []), msg.payload]);";
    const red = await start([webhook(), probe('got', ['work']), { ...worker, func, wires: [['next']] }, probe('next')]);
    assert.equal(await post(red, 'one'), 200);
    await red.kill();
    await red.start();
    const recent = () => red.evaluate((RED) => RED.nodes.getNode('work').context().flow.get('recent'));
    assert.deepEqual(await red.until(recent), ['one']);
  });

  it('counts a chunked JSON body by its size, so that many can be under way', async () => {
    const red = await start([webhook(), probe('got', ['work']), worker]);
    const body = '{"payload":"hold","messageId":"1"}';
    const held = Array.from({ length: 30 }, () => post(red, body, { ...json, 'transfer-encoding': 'chunked' }));
    await red.received('got', 30);
    await release(red, 30);
    assert.deepEqual(await Promise.all(held), Array(30).fill(200));
  });

  it('frees the place of a caller that hangs up, and fails a message that a deploy cuts short', async () => {
    const flow = [webhook({ maxInFlight: 1 }), probe('got', ['work']), worker];
    const red = await start(flow);
    for (const length of [100, 4]) {
      const { request, reply } = open(red, { 'content-length': length });
      await new Promise((resolve) => request.write('hold', resolve));
      if (length === 4) await red.received('got', 1);
      request.destroy();
      await assert.rejects(reply);
    }
    await red.until(async () => (await post(red, 'next')) === 200);

    const cut = post(red, 'hold');
    await red.received('got', 3);
    await red.deploy(flow);
    assert.equal(await cut, 500);
    await red.until(async () => (await post(red, 'after')) === 200);
    await red.deploy([]);
    assert.equal(await post(red, 'gone'), 404);
  });

  it('gets every message of a Listen process through failures, a full window and a kill', async () => {
    const flaky = {
      ...worker,
      func: "context.set('n', (context.get('n') ?? 0) + 1); if (context.get('n') % 7 === 0) throw new Error('Flaky'); return msg;",
      wires: [['finished']],
    };
    const red = await start([webhook({ maxInFlight: 3, wires: [['work']] }), flaky, probe('finished')]);
    const sim = await startSimulator({ listenRetryMs: 5 });
    const sent = Array.from({ length: 150 }, (_, n) => ({ n }));
    for (const payload of sent) sim.boomi.publish('orders', JSON.stringify(payload));
    const listen = (envelope) =>
      sim.boomi.listen({
        url: `${red.url}/boomi/orders`,
        headers: { 'x-webhook-secret': secret },
        concurrency: 6,
        envelope,
      });
    const first = listen(false);
    await red.until(() => first.delivered >= 30);
    await red.kill();
    first.stop();
    await red.start();
    const second = listen(true);
    await red.until(() => first.delivered + second.delivered === sent.length);
    const finished = () => new Set(red.messages('finished').map((msg) => msg.payload.n));
    await red.until(() => sent.every(({ n }) => finished().has(n)));
    assert.ok(first.attempts.some(({ status }) => status === 500));
  });

  it('takes nothing without a secret, a wire or a path of its own', async () => {
    const red = await start([
      webhook(),
      probe('got'),
      webhook({ id: 'twin' }),
      webhook({ id: 'open', path: 'open', credentials: {} }),
      webhook({ id: 'unset', path: 'unset', credentials: { secret: '${NO_SUCH_SECRET}' } }),
      webhook({ id: 'unwired', path: 'unwired', wires: [[]] }),
    ]);
    await red.shows('twin', 'red', /already listens/);
    await red.shows('open', 'red', /Secret is empty/);
    await red.shows('unset', 'red', /NO_SUCH_SECRET/);
    assert.equal(await post(red, 'a', { 'x-webhook-secret': '' }, '/boomi/open'), 404);
    assert.equal(await post(red, 'a', {}, '/boomi/unwired'), 503);
  });
});
