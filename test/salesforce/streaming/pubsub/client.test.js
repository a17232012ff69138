const assert = require('node:assert/strict');
const { getEventListeners, once } = require('node:events');
const http2 = require('node:http2');
const net = require('node:net');
const { createServer: createTlsServer } = require('node:tls');
const { pubsubOf } = require('../../../../dist/salesforce/streaming/pubsub/client.js');
const { cleanUp } = require('../../../support/clean-up.js');
const { startProxy } = require('../../../support/connect-proxy.js');
const { privateCa } = require('../../../support/private-ca.js');
const { pubsubError, startScriptedPubsub } = require('../../../support/scripted-pubsub.js');
const { readFixture } = require('../../../support/shared-files.js');
const { sleep, until } = require('../../../support/until.js');

const { signal } = new AbortController();
const topic = '/event/Order__e';
const schemaJson = JSON.stringify({ type: 'record', name: 'Order__e', fields: [] });
const refusing = (error) => () => Promise.reject(error);

async function start(options, serverOptions) {
  const server = await startScriptedPubsub(serverOptions);
  return { server, client: pubsubOf(server.connect(options)) };
}

async function subscribe(client, onResponse = () => {}, abort = signal) {
  const subscription = await client.subscribe(topic, onResponse, abort);
  subscription.request({ numRequested: 1 });
  return subscription;
}

/** Any kind of server on loopback, as a Pub/Sub endpoint. */
async function endpointOf(server) {
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanUp(() => (server.close(), sockets.forEach((socket) => socket.destroy())));
  return `127.0.0.1:${server.address().port}`;
}

describe('Pub/Sub client', () => {
  it('makes every call over one connection, with the session in its metadata', async () => {
    const { server, client } = await start();
    const event = { id: 'one', schemaId: 'schema', payload: Buffer.from([1, 2]) };
    server.GetTopic = () => ({ canSubscribe: true, schemaId: 'schema' });
    server.Publish = () => ({
      results: [{ replayId: Buffer.from([7]) }, { error: { code: 1, msg: 'No' } }],
      schemaId: 's',
    });
    const [info, published] = await Promise.all([
      client.getTopic(topic, signal),
      client.publish(topic, [event], signal),
    ]);

    assert.deepEqual([info.canPublish, info.canSubscribe, info.schemaId], [false, true, 'schema']);
    assert.deepEqual(
      published.results.map((result) => result.replayId),
      [Buffer.from([7]), Buffer.alloc(0)],
    );
    assert.deepEqual(
      published.results.map((result) => result.error && result.error.msg),
      [null, 'No'],
    );
    const { request, metadata } = server.calls.find((call) => call.method === 'Publish');
    assert.deepEqual([request.topicName, request.events], [topic, [{ ...event, headers: [] }]]);
    const { accesstoken, instanceurl, tenantid } = metadata;
    assert.deepEqual([accesstoken, instanceurl, tenantid], ['token-1', server.rest.url, '00Dxx0000000001AAA']);
    assert.equal(new Set(server.calls.map((call) => call.peer)).size, 1);
    assert.equal(getEventListeners(signal, 'abort').length, 0);
  });

  describe('streams', () => {
    it('hands over every response before it reports the end, and an end without error is a routine fault', async () => {
      const { server, client } = await start();
      const requests = [];
      server.Subscribe = (stream) =>
        stream.on('data', (request) => {
          requests.push(request);
          for (let id = 0; id < 200; id++) stream.write({ latestReplayId: Buffer.from([id]) });
          stream.end();
        });
      const responses = [];
      const subscription = await client.subscribe(topic, (response) => responses.push(response), signal);
      subscription.request({ numRequested: 5, replayPreset: 'CUSTOM', replayId: Buffer.from([9]) });

      await assert.rejects(subscription.ended, { code: 'PUBSUB_STREAM_ENDED', pace: 'now' });
      assert.equal(responses.length, 200);
      const { events, latestReplayId, pendingNumRequested } = responses[3];
      assert.deepEqual([events, latestReplayId, pendingNumRequested], [[], Buffer.from([3]), 0]);
      const { topicName, numRequested, replayPreset, replayId } = requests[0];
      assert.deepEqual([topicName, numRequested, replayPreset, [...replayId]], [topic, 5, 'CUSTOM', [9]]);
    });

    it('ends the call on the server when aborted, or when its handler throws', async () => {
      const { server, client } = await start();
      let cancelled = 0;
      server.Subscribe = (stream) => stream.on('cancelled', () => cancelled++).write({});
      const controller = new AbortController();
      const aborted = await subscribe(client, () => controller.abort(new Error('closing')), controller.signal);
      const broken = await subscribe(client, () => assert.fail('a bug'));
      await assert.rejects(aborted.ended, /closing/);
      await assert.rejects(broken.ended, /a bug/);
      await until(() => cancelled === 2);
    });

    it('makes a new connection after a reset, and leaves other streams alone', async () => {
      const { server, client } = await start({ timings: { pubsubSilenceMs: 0 } });
      const streams = [];
      server.Subscribe = (stream) => streams.push(stream);
      const responses = [];
      await subscribe(client, (response) => responses.push(response));
      await until(() => streams.length === 1);
      client.reset();
      await client.getTopic(topic, signal);
      assert.notEqual(server.calls[0].peer, server.calls[1].peer);
      streams[0].write({});
      await until(() => responses.length === 1);
    });
  });

  describe('errors', () => {
    it('reacts to each error recorded from a real org', async function () {
      const { errors } = JSON.parse(readFixture(this, 'even-simpler-salesforce/errors.json'));
      const expected = {
        subscribe_unknown_topic: 'PUBSUB_TOPIC_NOT_FOUND slow',
        subscribe_bad_replay: 'REPLAY_ID_REFUSED soon',
        subscribe_old_replay: 'REPLAY_ID_REFUSED soon',
        subscribe_bad_token: 'PUBSUB_TOKEN_REFUSED now',
        subscribe_no_tenant: 'PUBSUB_BAD_SESSION slow',
        subscribe_num_requested_0: 'PUBSUB_BAD_REQUEST slow',
        subscribe_bad_topic_syntax: 'PUBSUB_NO_ACCESS slow',
        get_schema_unknown: 'PUBSUB_SCHEMA_UNAVAILABLE soon',
        get_topic_unknown: 'PUBSUB_TOPIC_NOT_FOUND slow',
      };
      const { server, client } = await start();
      const seen = {};
      for (const [name, { status, details, trailers }] of Object.entries(errors)) {
        const error = pubsubError(status, undefined, details);
        for (const [key, value] of Object.entries(trailers)) error.metadata.set(key, value);
        server.Subscribe = (stream) => stream.emit('error', error);
        const fault = await (await subscribe(client)).ended.catch((thrown) => thrown);
        assert.ok(fault.message.includes(trailers['rpc-id']), fault.message);
        seen[name] = `${fault.code} ${fault.pace}`;
      }
      assert.deepEqual(seen, expected);
    });

    it('reacts to each documented code, and falls back on the status', async () => {
      const { server, client } = await start();
      await client.getTopic(topic, signal);
      for (const [status, errorCode, code, pace, details] of [
        ['INVALID_ARGUMENT', 'subscription.fetch.replayid.validation.failed', 'REPLAY_ID_REFUSED', 'soon'],
        ['INVALID_ARGUMENT', 'subscription.fetch.topic.mismatch', 'PUBSUB_BAD_REQUEST', 'slow'],
        ['INVALID_ARGUMENT', 'schema.validation.failed', 'PUBSUB_SCHEMA_REFUSED', 'slow'],
        ['RESOURCE_EXHAUSTED', 'subscription.limit.exceeded', 'PUBSUB_DELIVERY_LIMIT', 'quota'],
        ['RESOURCE_EXHAUSTED', 'concurrent.client.limit.exceeded', 'PUBSUB_CLIENT_LIMIT', 'slow'],
        ['RESOURCE_EXHAUSTED', 'publish.limit.exceeded', 'LIMIT_EXCEEDED', 'quota'],
        ['RESOURCE_EXHAUSTED', 'service.protection.triggered', 'PUBSUB_THROTTLED', 'soon'],
        ['RESOURCE_EXHAUSTED', undefined, 'PUBSUB_THROTTLED', 'soon'],
        ['UNAVAILABLE', 'service.unavailable', 'PUBSUB_UNAVAILABLE', 'soon'],
        ['INTERNAL', 'service.unavailable', 'PUBSUB_UNAVAILABLE', 'soon'],
        ['INTERNAL', 'subscription.internal.error', 'PUBSUB_UNAVAILABLE', 'soon'],
        ['INTERNAL', 'subscription.replay.repeated', 'PUBSUB_UNAVAILABLE', 'soon'],
        ['UNAVAILABLE', 'topic.api.unavailable', 'PUBSUB_UNAVAILABLE', 'soon'],
        ['UNAVAILABLE', 'service.org.migrated', 'PUBSUB_ORG_MIGRATED', 'quota'],
        ['PERMISSION_DENIED', 'subscription.topic.cannot.subscribe', 'PUBSUB_NO_ACCESS', 'slow'],
        ['PERMISSION_DENIED', 'schema.meta.permission', 'PUBSUB_NO_ACCESS', 'slow'],
        ['PERMISSION_DENIED', 'service.tenant.license', 'PUBSUB_NOT_LICENSED', 'slow'],
        ['ALREADY_EXISTS', 'managed.subscription.already.active', 'PUBSUB_ALREADY_ACTIVE', 'slow'],
        ['DEADLINE_EXCEEDED', 'publish.stream.sweeper.timeout', 'PUBSUB_STREAM_ENDED', 'now'],
        ['INVALID_ARGUMENT', 'subscription.fetch.overflow', 'PUBSUB_TOO_MUCH_CREDIT', 'now'],
        ['INTERNAL', undefined, 'PUBSUB_STREAM_ENDED', 'now', 'Received RST_STREAM with code 0'],
        ['DATA_LOSS', 'never.heard.of', 'PUBSUB_UNAVAILABLE', 'soon'],
      ]) {
        server.GetTopic = refusing(pubsubError(status, errorCode, details));
        const wait = code === 'PUBSUB_ORG_MIGRATED' ? 1_800_000 : undefined;
        await assert.rejects(client.getTopic(topic, signal), { code, pace, retryAfterMs: wait }, errorCode);
      }
      assert.equal(server.rest.logins.length, 1);
    });

    it('keeps the token out of its messages', async () => {
      const { server, client } = await start();
      server.GetTopic = refusing(pubsubError('INTERNAL', undefined, 'Bad header token-1'));
      await assert.rejects(client.getTopic(topic, signal), { message: 'Pub/Sub is unavailable. (Bad header …)' });
    });

    it('gives up on a silent call, and on its connection', async () => {
      const { server, client } = await start({ timings: { requestMs: 1000 } });
      const { GetTopic } = server;
      server.GetTopic = () => new Promise(() => {});
      await assert.rejects(client.getTopic(topic, signal), { code: 'PUBSUB_TIMEOUT', pace: 'soon' });
      server.GetTopic = GetTopic;
      await client.getTopic(topic, signal);
      assert.notEqual(server.calls[0].peer, server.calls[1].peer);
    });
  });

  describe('tokens', () => {
    for (const errorCode of ['service.auth.error', 'service.auth.refresh.invalid']) {
      it(`renews once for many calls after ${errorCode}`, async () => {
        const { server, client } = await start();
        server.GetTopic = (_request, { accesstoken }) =>
          accesstoken === 'token-1' ? Promise.reject(pubsubError('UNAUTHENTICATED', errorCode)) : { schemaId: 'ok' };
        const topics = await Promise.all(Array.from({ length: 5 }, () => client.getTopic(topic, signal)));
        assert.deepEqual(
          topics.map((info) => info.schemaId),
          Array(5).fill('ok'),
        );
        assert.equal(server.rest.logins.length, 2);
      });
    }

    it('gives a hint, not a login loop, when a new token is refused too', async () => {
      const { server, client } = await start();
      const { rest } = server;
      rest.onLogin = (_fields, response) => response.json(200, rest.tokens({ access_token: `eyJa.b.c${rest.issued}` }));
      server.GetTopic = refusing(pubsubError('UNAUTHENTICATED', 'service.auth.error'));
      await assert.rejects(client.getTopic(topic, signal), { pace: 'slow', message: /JSON Web Token \(JWT\)/ });
      assert.equal(rest.logins.length, 2);
    });

    it('does the same when only streams refuse it', async () => {
      const { server, client } = await start();
      server.Subscribe = (stream) => stream.emit('error', pubsubError('UNAUTHENTICATED', 'service.auth.error'));
      await assert.rejects((await subscribe(client)).ended, { pace: 'now' });
      await client.getTopic(topic, signal);
      await assert.rejects((await subscribe(client)).ended, { pace: 'slow', message: /"api" scope/ });
      assert.equal(server.rest.logins.length, 2);
    });
  });

  describe('reach', () => {
    const unreachable = (message) => ({ code: 'PUBSUB_UNREACHABLE', message });

    it('names a closed port', async () => {
      const { server, client } = await start();
      server.stop();
      await assert.rejects(client.getTopic(topic, signal), unreachable(/127\.0\.0\.1:\d+ \(ECONNREFUSED\)/));
    });

    it('names a port that stays silent, one that is not HTTP/2, and a web filter', async () => {
      const server = await startScriptedPubsub();
      const filter = http2.createServer((_request, response) => response.writeHead(403).end('<html>Blocked</html>'));
      for (const [pubsubEndpoint, message, requestMs = 10_000] of [
        [await endpointOf(net.createServer()), /firewall may be dropping/, 200],
        [`127.0.0.1:${server.rest.port}`, /HTTP\/2|ECONNRESET/],
        [await endpointOf(filter), /did not come from the Pub\/Sub API.*403/],
      ]) {
        const org = server.connect({ pubsubEndpoint });
        await org.session();
        org.timings.requestMs = requestMs;
        await assert.rejects(pubsubOf(org).getTopic(topic, signal), unreachable(message));
      }
    });

    it('names an org without Pub/Sub', async () => {
      const { server, client } = await start();
      server.GetTopic = refusing(pubsubError('PERMISSION_DENIED', 'service.tenant.license'));
      await assert.rejects(client.getTopic(topic, signal), unreachable(/no licence/));
    });

    it('takes a short absence for an outage, a long one for a block, and recovers from both', async () => {
      const { server, client } = await start({ timings: { pubsubSilenceMs: 100 } });
      await client.getTopic(topic, signal);
      server.stop();
      const codeNow = () => client.getTopic(topic, signal).catch((fault) => fault.code);
      assert.equal(await until(async () => (await codeNow()).replace('PUBSUB_UNAVAILABLE', '')), 'UNREACHABLE');
      await sleep(110);
      assert.equal(await codeNow(), 'PUBSUB_UNREACHABLE');
      await server.start();
      assert.equal((await client.getTopic(topic, signal)).canPublish, true);
    });

    it('refuses plain text to another machine before it connects', async () => {
      const { client } = await start({ pubsubEndpoint: 'pubsub.invalid:443' });
      await assert.rejects(client.getTopic(topic, signal), { name: 'SettingError', message: /TLS/ });
    });

    it('trusts a private CA only when given it', async () => {
      const tls = await privateCa();
      const { server, client } = await start({}, { tls });
      await assert.rejects(client.getTopic(topic, signal), unreachable(/certificate of .* is not trusted/));
      await pubsubOf(server.connect({ network: { tls: { ca: tls.ca } } })).getTopic(topic, signal);
      assert.equal(server.calls.length, 1);
    });

    for (const secure of [true, false]) {
      it(`goes through the proxy ${secure ? 'with' : 'without'} TLS, and names its refusal`, async () => {
        const tls = secure ? await privateCa() : undefined;
        const server = await startScriptedPubsub({ tls });
        const proxy = await startProxy({ ports: [server.rest.port], credentials: 'me:p@ss' });
        const network = { proxy: { url: proxy.url, username: 'me', password: 'p@ss' }, tls: { ca: tls?.ca } };
        const client = pubsubOf(server.connect({ network }));
        await assert.rejects(client.getTopic(topic, signal), unreachable(/proxy .* refused .*HTTP 403/));
        proxy.ports.push(server.port);
        await client.getTopic(topic, signal);
        assert.ok(proxy.localPorts.has(Number(server.calls[0].peer.split(':').at(-1))));
      });
    }

    it('goes through a proxy that is itself reached over TLS', async () => {
      const tls = await privateCa();
      const server = await startScriptedPubsub({ tls });
      const proxy = await startProxy({ ports: [server.rest.port, server.port] });
      const front = createTlsServer(tls, (socket) => {
        const plain = net.connect(new URL(proxy.url).port, '127.0.0.1').on('error', () => {});
        socket.on('error', () => {}).on('close', () => plain.destroy());
        socket.pipe(plain).pipe(socket);
      });
      const url = `https://${(await endpointOf(front)).replace('127.0.0.1', 'localhost')}`;
      await pubsubOf(server.connect({ network: { proxy: { url }, tls: { ca: tls.ca } } })).getTopic(topic, signal);
      assert.ok(proxy.localPorts.has(Number(server.calls[0].peer.split(':').at(-1))));
    });

    it("ignores gRPC's own proxy variable", async () => {
      const proxy = await startProxy();
      const before = process.env;
      process.env = { grpc_proxy: proxy.url };
      cleanUp(() => (process.env = before));
      const { client } = await start();
      await client.getTopic(topic, signal);
      assert.deepEqual(proxy.requests, []);
    });
  });

  describe('schemas', () => {
    const unavailable = refusing(pubsubError('UNAVAILABLE', 'schema.api.unavailable'));
    const notFound = (_request, response) => response.json(404, [{ errorCode: 'NOT_FOUND', message: 'No' }]);

    it('fetches each once, and keeps only the most recently used', async () => {
      const { server, client } = await start();
      server.GetSchema = () => ({ schemaJson });
      const first = await client.getSchema('first', signal);
      await client.getSchema('second', signal);
      for (let id = 0; id < 200; id++) {
        await client.getSchema(`id${id}`, signal);
        assert.equal(await client.getSchema('first', signal), first);
      }
      assert.equal(server.count('GetSchema'), 202);
      await client.getSchema('second', signal);
      assert.equal(server.count('GetSchema'), 203);
    });

    it('calls an id unknown after a few tries if all else works, and remembers that', async () => {
      const { server, client } = await start();
      server.GetSchema = ({ schemaId }) => (schemaId === 'good' ? { schemaJson } : unavailable());
      server.rest.onRest = notFound;
      await client.getSchema('good', signal);
      for (const id of ['bad', 'bad', ''])
        await assert.rejects(client.getSchema(id, signal), { name: 'UnknownSchema' });
      assert.equal(server.count('GetSchema'), 6);
    });

    it('takes the schema from REST while GetSchema is down', async () => {
      const { server, client } = await start();
      server.GetSchema = unavailable;
      server.rest.onRest = (_request, response) => response.end(schemaJson);
      assert.equal((await client.getSchema('id', signal)).json, schemaJson);
      assert.match(server.rest.requests.at(-1).url, /\/event\/eventSchema\/id\?payloadFormat=COMPACT$/);
    });

    const outages = {
      'the service is down': (server) =>
        (server.GetSchema = refusing(pubsubError('UNAVAILABLE', 'service.unavailable'))),
      'REST is down too': (server) => (server.rest.onRest = (_request, response) => response.writeHead(503).end()),
      'a web page answers 404': (server) =>
        (server.rest.onRest = (_request, response) => response.writeHead(404).end('<p>')),
      'a known id is refused too': (server, client) => {
        server.GetTopic = () => ({ schemaId: 'current' });
        return client.getTopic(topic, signal);
      },
      'the schema is cut': (server) => (server.GetSchema = () => ({ schemaJson: schemaJson.slice(0, 20) })),
      'the schema is empty': (server) => (server.GetSchema = () => ({})),
    };
    for (const [name, arrange] of Object.entries(outages)) {
      it(`reports an outage, and recovers, when ${name}`, async () => {
        const { server, client } = await start();
        server.GetSchema = unavailable;
        server.rest.onRest = notFound;
        await arrange(server, client);
        await assert.rejects(client.getSchema('id', signal), { name: 'ConnectionFault' });
        server.GetSchema = () => ({ schemaJson });
        assert.equal((await client.getSchema('id', signal)).json, schemaJson);
      });
    }
  });
});
