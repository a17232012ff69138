const assert = require('node:assert/strict');
const { Environment } = require('../../../dist/boomi/environment.js');
const { BoomiPublisher } = require('../../../dist/boomi/publish/boomi-publisher.js');
const { parseTopicUrl, pathOf } = require('../../../dist/boomi/topic-url.js');
const { Output } = require('../../../dist/core/output/output.js');
const { defaultTimings } = require('../../../dist/core/timings.js');
const { Network } = require('../../../dist/net/network.js');
const { cleanUp } = require('../../support/clean-up.js');
const { startServer } = require('../../support/scripted-org.js');
const { startSimulator } = require('../../support/simulator.js');
const { until } = require('../../support/until.js');

const quick = { ...defaultTimings, retryFirstMs: 2, retryLongestMs: 20, retrySlowMs: 20 };
const { signal } = new AbortController();
const stored = (sim) => sim.boomi.messages().map((message) => message.payload);
const codesOf = ({ outcomes }) => outcomes.map((outcome) => outcome?.code ?? (outcome && 'published'));
const brokenReplies = [
  { status: 200, body: '<html>Log in to the guest network</html>' },
  { status: 200, body: '' },
  { status: 200, body: 'null' },
  { status: 200, body: { data: { eventStreamsTopics: 5 }, errors: [null], messageIds: '1:1:0' } },
  { status: 502, body: '<html>Bad gateway</html>' },
  { status: 400, body: { message: 'Unknown environment' } },
  { status: 400, headers: { 'Content-Type': 'text/html' }, body: '<html>Plain HTTP sent to an HTTPS port</html>' },
  { reset: true },
];

async function start({ behaviour, mode = 'multi', contentType = '', platform, timings = quick } = {}) {
  const sim = await startSimulator(behaviour);
  const { token, platformUser, platformToken } = sim.boomi;
  const admin = platform && { origin: sim.url, user: `BOOMI_TOKEN.${platformUser}`, token: platformToken, ...platform };
  const settings = { url: parseTopicUrl(sim.boomi.topicUrl()), token, platform: admin };
  const environment = new Environment(settings, new Network({}, timings), timings);
  const warnings = [];
  const output = new Output({
    publisher: new BoomiPublisher(environment, { mode, contentType }),
    destinationOf: (msg) => msg.topic ?? 'orders',
    retryMs: 60000,
    timings,
    changed() {},
    warn: (message) => warnings.push(message),
  });
  cleanUp(() => output.close().then(() => environment.close()));
  const publish = (msg) => new Promise((resolve) => output.publish(msg, { isWithdrawn: () => false }, resolve));
  const publishAll = (payloads) => publish({ messages: payloads.map((payload) => ({ payload })) });
  return { sim, environment, output, warnings, publish, publishAll };
}

describe('publishing to Boomi', () => {
  it('keeps within 5 MB a message and 10 MB a request, measured after escaping', async () => {
    const { sim, publish, publishAll } = await start();
    const [full, quotes] = ['é'.repeat(2_500_000), '"'.repeat(2_000_000)];
    const result = await publishAll([full, `${full}x`, quotes, quotes, quotes, '\x01'.repeat(2_000_000)]);
    assert.deepEqual(codesOf(result), ['published', 'TOO_LARGE', 'published', 'published', 'published', 'TOO_LARGE']);
    assert.deepEqual(codesOf(await publish({ payload: full, properties: { a: 'b' } })), ['TOO_LARGE']);
    assert.deepEqual(
      sim.calls('boomi.publish').map(({ body }) => Math.round(Buffer.byteLength(body) / 1e6)),
      [9, 8],
    );
  });

  for (const boomiPropertyCase of ['kept', 'lowered']) {
    it(`sends single messages with a type and header properties, whose case is ${boomiPropertyCase}`, async () => {
      const { sim, publish } = await start({ mode: 'single', behaviour: { boomiPropertyCase } });
      const awkward = JSON.parse('{"note":"a\\r\\nx-injected: 1","Straße":"東京","__proto__":"p"}');
      const controls = '\x01'.repeat(2_000_000);
      await Promise.all([
        publish({ payload: { name: 'Zoë' }, properties: { siteCode: 'north' } }),
        publish({ payload: '<a>Zoë</a>' }),
        publish({ payload: 'awkward', properties: awkward }),
        publish({ payload: Buffer.from(controls) }),
      ]);
      assert.deepEqual(
        sim.boomi.messages().map(({ payload, contentType, properties }) => [payload, contentType, properties]),
        [
          [
            '{"name":"Zoë"}',
            'application/json',
            boomiPropertyCase === 'kept' ? { siteCode: 'north' } : { sitecode: 'north' },
          ],
          ['<a>Zoë</a>', 'text/xml; charset=utf-8', {}],
          ['awkward', undefined, awkward],
          [controls, 'text/plain', {}],
        ],
      );
    });
  }

  for (const boomiErrors of ['json', 'html', 'empty']) {
    it(`waits out a bad token, a missing right or topic and throttling, told as ${boomiErrors}`, async () => {
      const behaviour = { boomiErrors, boomiUnknownTopic: '404', boomiIdSuffix: '-1' };
      const { sim, output, warnings, publishAll } = await start({ behaviour });
      const { boomi } = sim;
      const warned = (pattern) => until(() => pattern.test(warnings.at(-1)), `${pattern}`);
      boomi.topics.clear();
      boomi.setToken(boomi.token, { expiresAt: 0 });
      const result = publishAll(['a', 'b']);
      await warned(/refused the token \(HTTP 401/);
      boomi.setToken(boomi.token, { produce: false });
      await warned(/lacks the produce right/);
      boomi.setToken(boomi.token);
      await warned(/does not offer topic "orders"/);
      sim.behaviour.boomiRequestsPer5Minutes = 1;
      boomi.createTopic('orders');
      await warned(/limiting requests/);
      sim.behaviour.boomiThrottling = '403';
      await until(() => /too many requests\.$/.test(output.health().detail));
      sim.behaviour.boomiRequestsPer5Minutes = 60000;
      assert.deepEqual(
        (await result).outcomes.map((receipt) => receipt.messageId),
        ['9120:1:-1', '9120:2:-1'],
      );
      assert.doesNotMatch(warnings.join(), /</);
    });
  }

  it('waits as long as Retry-After asks', async () => {
    const { sim, publishAll } = await start();
    sim.fault('boomi.publish', { status: 429, headers: { 'Retry-After': '0.3' } });
    await publishAll(['a']);
    const [first, second] = sim.calls('boomi.publish');
    assert.ok(second.time - first.time >= 290);
  });

  it('counts nothing but a success reply as published, and follows no redirect', async () => {
    const { sim, publishAll } = await start({ behaviour: { boomiPublishReply: 'other status' } });
    const elsewhere = await startServer((_request, response) => response.end());
    const faults = [...brokenReplies, { status: 307, headers: { Location: elsewhere.url } }];
    for (const fault of faults) sim.fault('boomi.publish', fault);
    const result = publishAll(['a', 'b']);
    await until(() => sim.calls('boomi.publish').length > faults.length + 1);
    sim.behaviour.boomiPublishReply = 'success';
    assert.deepEqual(codesOf(await result), ['published', 'published']);
    assert.deepEqual([stored(sim), elsewhere.requests], [['a', 'b'], []]);
  });

  it('publishes again when a reply is lost', async () => {
    const { sim, publishAll } = await start();
    sim.fault('boomi.publish', { dropReply: true });
    sim.fault('boomi.publish', { cut: true });
    assert.deepEqual(codesOf(await publishAll(['a'])), ['published']);
    assert.deepEqual(stored(sim), ['a', 'a', 'a']);
  });

  it('goes on one by one after a reply with too few ids, and then batches again', async () => {
    const { sim, warnings, publishAll } = await start({ behaviour: { boomiPublishReply: 'too few ids' } });
    assert.deepEqual(codesOf(await publishAll(['a', 'b'])), ['published', 'published']);
    assert.deepEqual(stored(sim), ['a', 'b', 'a', 'b']);
    assert.match(warnings[0], /1 ids for 2 messages/);
    sim.behaviour.boomiPublishReply = 'success';
    await publishAll(['c', 'd']);
    assert.equal(sim.calls('boomi.publish').length, 4);
  });

  it('fails only the event that Boomi refuses, and fits requests to a smaller limit than it expected', async () => {
    const { sim, publishAll } = await start();
    sim.fault('boomi.publish', { times: Infinity, status: 413, when: ({ body }) => body.length > 120 });
    sim.fault('boomi.publish', { times: Infinity, status: 400, when: ({ body }) => body.includes('poison') });
    const result = await publishAll(['a', 'b', 'poison', 'c', 'x'.repeat(200), 'd']);
    assert.deepEqual(codesOf(result), ['published', 'published', 'REFUSED', 'published', 'TOO_LARGE', 'published']);
    assert.deepEqual(stored(sim), ['a', 'b', 'c', 'd']);
  });

  it('tells a 400 about the event from one about a setting, whatever words they share', async () => {
    const { sim, publish } = await start();
    const outcomeOf = async (message, payload = 'a') => {
      sim.fault('boomi.publish', { status: 400, body: { message } });
      return codesOf(await publish({ payload }))[0];
    };
    for (const message of [
      'AccountNumber is required',
      'Invalid account number',
      'Unexpected token } in JSON at position 7',
      'Unexpected token',
      'Invalid token at line 1, column 2',
      'The author is too long',
      'The message cannot be stored on this topic',
    ]) {
      assert.equal(await outcomeOf(message), 'REFUSED', message);
    }
    assert.equal(await outcomeOf('Cannot read "token expired"', 'token expired'), 'REFUSED');
    // A fault of the connection is waited out.
    for (const message of [
      'Topic "orders" does not exist',
      'TOPIC_NOT_FOUND',
      'Invalid access token',
      'The token has expired',
      'Unknown accountId',
      'Unauthorized',
      'Backlog quota exceeded',
    ]) {
      assert.equal(await outcomeOf(message), 'published', message);
    }
  });

  it('does not report a payload beside an empty list as published', async () => {
    const { sim, publish } = await start();
    assert.deepEqual(codesOf(await publish({ payload: 'keep me', messages: [] })), ['BAD_MESSAGES']);
    assert.deepEqual(codesOf(await publish({ messages: [] })), []);
    assert.deepEqual(stored(sim), []);
  });

  it("takes a proxy's page for a fault of the connection, but not a message that is one", async () => {
    const { sim, environment } = await start({ behaviour: { boomiConsumeReply: 'raw' } });
    const page = '<!DOCTYPE html><html>Log in to the guest network</html>';
    const poll = (mode) =>
      environment.request({ method: 'GET', path: pathOf(environment.address, mode, 'orders', 'node-red') });
    sim.boomi.publish('orders', page);
    assert.equal((await poll('consume')).body.toString(), page);

    sim.fault('boomi.consume', { times: Infinity, status: 200, body: page });
    await assert.rejects(poll('consume-batch'), { code: 'NOT_BOOMI' });
    sim.fault('boomi.publish', { times: Infinity, status: 200, body: page });
    await assert.rejects(poll('consume'), { code: 'NOT_BOOMI' });
    await assert.rejects(environment.check(signal), { code: 'NOT_BOOMI' });
  });

  it('tests a connection without publishing or consuming', async () => {
    const { sim, environment } = await start();
    sim.boomi.publish('orders', 'waiting');
    await environment.check(signal);
    assert.deepEqual([stored(sim), sim.boomi.backlog().length], [['waiting'], 1]);
    sim.boomi.tokens.clear();
    await assert.rejects(environment.check(signal), { code: 'TOKEN_REFUSED' });
  });

  describe('with platform credentials', () => {
    it('lists topics, and names the cause when it cannot', async () => {
      const { sim, environment } = await start({ platform: {} });
      sim.boomi.createTopic('bare', []);
      assert.deepEqual(await environment.platform.topics(), [
        { name: 'orders', subscriptions: ['node-red'] },
        { name: 'bare', subscriptions: [] },
      ]);
      for (const fault of brokenReplies) {
        sim.fault('boomi.graphql', fault);
        await assert.rejects(environment.platform.topics(), { name: 'ConnectionFault' });
        sim.fault('boomi.login', fault);
        await assert.rejects(environment.platform.topics(), { name: 'ConnectionFault' });
      }
      const wrong = await start({ platform: { token: 'wrong' } });
      await assert.rejects(wrong.environment.platform.topics(), /HTTP 401.*Check the platform user/);
    });

    it('holds messages for a mistyped topic, and asks only once for a sound one', async () => {
      const { sim, warnings, publish } = await start({ platform: {} });
      for (const payload of ['a', 'b', 'c']) await publish({ payload });
      assert.equal(sim.calls('boomi.graphql').length, 1);
      void publish({ topic: 'Orders', payload: 'd' });
      assert.match(await until(() => warnings[0]), /"Orders" does not exist.*Did you mean "orders"/);
      assert.deepEqual([...sim.boomi.topics.keys()], ['orders']);
    });

    it('keeps publishing to a known topic while the platform API is down, but not to an unknown one', async () => {
      const { sim, warnings, publish } = await start({
        platform: {},
        timings: { ...quick, definitionMs: 0, retryFirstMs: 0 },
      });
      await publish({ payload: 'a' });
      const outage = sim.fault('boomi.login', { times: Infinity, status: 503 });
      assert.deepEqual(codesOf(await publish({ payload: 'b' })), ['published']);
      assert.equal(outage.hits, 1);
      void publish({ topic: 'other', payload: 'c' });
      assert.match(await until(() => warnings[0]), /platform API is unavailable/);
      assert.deepEqual(sim.boomi.messages('other'), []);
    });
  });
});
