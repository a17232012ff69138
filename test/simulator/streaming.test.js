// The awkward parts of both transports, seen on the wire with no code of our clients.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const grpc = require('@grpc/grpc-js');
const avro = require('avsc');
const { methodOf } = require('../../dist/simulator/salesforce/pubsub-protocol.js');
const { cleanUp } = require('../support/clean-up.js');
const { readFixture } = require('../support/shared-files.js');
const { startSimulator } = require('../support/simulator.js');
const { until } = require('../support/until.js');

const accounts = '/data/AccountChangeEvent';

/** Handshakes, and returns a function that sends one meta message. */
async function bayeux(sim) {
  const headers = { Authorization: `Bearer ${sim.oauth.issueToken()}`, 'Content-Type': 'application/json' };
  let clientId;
  const send = async (name, fields, moreHeaders) => {
    const body = JSON.stringify([{ channel: `/meta/${name}`, clientId, connectionType: 'long-polling', ...fields }]);
    const response = await fetch(`${sim.url}/cometd/68.0`, {
      method: 'POST',
      headers: { ...headers, ...moreHeaders },
      body,
    });
    headers.Cookie ??= response.headers
      .getSetCookie()
      .map((cookie) => cookie.split(';')[0])
      .join('; ');
    const text = await response.text();
    return Object.assign(JSON.parse(text), { text });
  };
  [{ clientId }] = await send('handshake', { supportedConnectionTypes: ['long-polling'] });
  send.subscribe = async (subscription, replayId) =>
    (await send('subscribe', { subscription, ext: { replay: { [subscription.split('?')[0]]: replayId } } }))[0];
  return send;
}

function pubsub(sim) {
  const methods = Object.fromEntries(['GetTopic', 'GetSchema', 'Subscribe'].map((name) => [name, methodOf(name)]));
  const Client = grpc.makeGenericClientConstructor(methods, 'PubSub');
  const client = new Client(sim.pubsubEndpoint, grpc.credentials.createInsecure(), { 'grpc.enable_http_proxy': 0 });
  cleanUp(() => client.close());
  const metadata = new grpc.Metadata();
  const headers = { accesstoken: sim.oauth.issueToken(), instanceurl: sim.url, tenantid: sim.org.id };
  for (const [name, value] of Object.entries(headers)) metadata.set(name, value);
  return {
    ask: (name, request) =>
      new Promise((resolve) => client[name](request, metadata, (error, reply) => resolve(error ?? reply))),
    subscribe(request) {
      const call = client.Subscribe(metadata).on('error', () => {});
      call.responses = [];
      call.on('data', (response) => call.responses.push(response));
      call.status = new Promise((resolve) => call.on('status', resolve));
      call.write({ topicName: accounts, replayPreset: 'EARLIEST', numRequested: 100, ...request });
      return call;
    },
  };
}

describe('simulator: CometD', () => {
  it('sends 19-digit commit numbers, diffs, and one replay id for a split event', async () => {
    const sim = await startSimulator();
    const lines = Array.from({ length: 100 }, (_, index) => `This is line ${index}`);
    const ids = ['A', 'B'].map((Name) =>
      sim.org.create('Account', { Name, Industry: Name, Description: lines.join('\n') }),
    );
    const send = await bayeux(sim);
    await send.subscribe('/data/Sales__chn', -1);
    sim.org.update(ids, { Phone: '1' });
    sim.org.update(ids[0], { Description: lines.with(1, 'new').join('\n') });

    const messages = await send('connect');
    const [first, second, third] = messages.map(({ data }) => data);
    assert.match(messages.text, /"commitNumber":\d{19},/);
    assert.equal(first.event.replayId, second.event.replayId);
    assert.deepEqual([first.payload.Industry, second.payload.Industry], ['A', 'B']);
    assert.match(
      third.payload.Description.diff,
      /^--- \n\+\+\+ [\da-f]{64}\n@@ -2,1 \+2,1 @@\n-This is line 1\n\+new$/,
    );
  });

  it('reads & in a filter as OR', async () => {
    const sim = await startSimulator();
    for (const Name of ['A&B', 'C', 'D']) sim.org.create('Account', { Name });
    const send = await bayeux(sim);
    await send.subscribe("/topic/Accounts?Name='A&B'&Name='D'", -2);
    assert.deepEqual(
      (await send('connect')).slice(0, -1).map(({ data }) => data.sobject.Name),
      ['A&B', 'D'],
    );
  });

  it('refuses an expired id, a missing cookie and a client that polls late', async () => {
    const sim = await startSimulator();
    const replayId = sim.org.publish('/u/alerts', 'old');
    const send = await bayeux(sim);
    assert.equal((await send.subscribe('/u/alerts', replayId)).successful, true);
    sim.clock.advance(25 * 3_600_000);
    assert.match(
      (await send.subscribe('/u/alerts', replayId)).error,
      /^400::The replayId \{\d+\} you provided was invalid/,
    );
    assert.match((await send('connect', {}, { Cookie: '' }))[0].error, /no BAYEUX_BROWSER cookie present/);
    sim.behaviour.pollGraceMs = 1;
    await send('connect');
    await until(() => sim.counters.sessions === 0);
    assert.equal((await send('connect'))[0].error, '403::Unknown client');
  });

  it('strikes a poll that is already held', async () => {
    const sim = await startSimulator();
    const struck = async (cause) => {
      const send = await bayeux(sim);
      await send('connect');
      const polls = sim.count('cometd.connect');
      const held = send('connect');
      await until(() => sim.count('cometd.connect') > polls);
      cause();
      return (await held)[0];
    };
    const bayeuxFault = { error: '401::Authentication invalid', reason: '503::Server is too busy.' };
    const busy = await struck(() => sim.fault('cometd.connect', { bayeux: bayeuxFault }));
    assert.equal(busy.ext.sfdc.failureReason, bayeuxFault.reason);
    assert.equal((await struck(() => sim.trigger('serverDisconnect'))).channel, '/meta/disconnect');
    assert.equal((await struck(() => sim.trigger('revokeTokens'))).advice.reconnect, 'none');
    assert.equal(sim.counters.sessions, 0);
  });
});

describe('simulator: Pub/Sub', () => {
  it('caps credit at 100, and ends a stream without credit with status OK', async () => {
    const sim = await startSimulator({ noCreditMs: 20, batchSize: [30, 7] });
    sim.org.flood(accounts, 1_000_000);
    const call = pubsub(sim).subscribe({ numRequested: 500 });
    const ended = once(call, 'end');
    assert.equal((await call.status).code, grpc.status.OK);
    await ended;
    assert.deepEqual(
      call.responses.map(({ pendingNumRequested }) => pendingNumRequested),
      [70, 63, 33, 26, 0],
    );
    assert.equal(call.responses[0].events[0].replayId.length, 10);
  });

  it('leaves out the top-level bitmap and the parent of a cleared part', async () => {
    const sim = await startSimulator();
    const id = sim.org.create('Account', { Name: 'Acme', BillingCity: 'Paris' });
    sim.org.update(id, { BillingCity: null }, { keepModifiedDate: true });
    const client = pubsub(sim);
    const call = client.subscribe();
    const { event } = await until(() => call.responses[0]?.events[1]);
    const schema = JSON.parse((await client.ask('GetSchema', event)).schemaJson);
    assert.throws(() => avro.Type.forSchema(schema).fromBuffer(event.payload), /precision/);

    const long = avro.types.LongType.__with({
      toBuffer: () => assert.fail('nothing is encoded here'),
      fromJSON: BigInt,
      toJSON: Number,
      isValid: (value) => typeof value === 'bigint',
      compare: (a, b) => Number(a - b),
      fromBuffer: (bytes) => bytes.readBigInt64LE(),
    });
    const { ChangeEventHeader: header, BillingAddress } = avro.Type.forSchema(schema, {
      registry: { long },
    }).fromBuffer(event.payload);
    assert.deepEqual([header.changedFields, header.nulledFields, BillingAddress], [['4-0x02'], ['4-0x02'], null]);
  });

  it("honours a keepalive's id after the last event has expired", async () => {
    const sim = await startSimulator();
    sim.org.create('Account', { Name: 'Old' });
    const first = pubsub(sim).subscribe();
    await until(() => first.responses.length === 1);
    sim.clock.advance(73 * 3_600_000);
    sim.trigger('keepalive');
    await until(() => first.responses.length === 2);
    sim.org.create('Account', { Name: 'New' });
    const [stale, fresh] = first.responses
      .slice(0, 2)
      .map(({ latestReplayId: replayId }) => pubsub(sim).subscribe({ replayPreset: 'CUSTOM', replayId }));
    assert.equal((await stale.status).code, grpc.status.INVALID_ARGUMENT);
    assert.equal((await until(() => fresh.responses[0])).events.length, 1);
  });

  it('gives the errors and the schema id that a real org gave', async function () {
    const { errors } = JSON.parse(readFixture(this, 'even-simpler-salesforce/errors.json'));
    const recorded = JSON.parse(readFixture(this, 'even-simpler-salesforce/schema_esf_sandbox_date_event.json'));
    const sim = await startSimulator({ orgId: '00Dxx0000000001AAA' });
    const client = pubsub(sim);
    sim.behaviour.jwtAccessTokens = true;
    const ours = {
      subscribe_unknown_topic: client.subscribe({ topicName: '/event/No_Such_Event__e' }).status,
      subscribe_bad_replay: client.subscribe({ replayPreset: 'CUSTOM', replayId: Buffer.from('12345678') }).status,
      subscribe_bad_token: pubsub(sim).subscribe().status,
      subscribe_num_requested_0: client.subscribe({ numRequested: 0 }).status,
      subscribe_bad_topic_syntax: client.subscribe({ topicName: 'no-slash' }).status,
      get_schema_unknown: client.ask('GetSchema', { schemaId: 'A'.repeat(22) }),
    };
    for (const [name, outcome] of Object.entries(ours)) {
      const { code, details, metadata } = await outcome;
      const { status, trailers } = errors[name];
      assert.deepEqual(
        [
          grpc.status[code],
          details.replace(metadata.get('rpc-id')[0], trailers['rpc-id']),
          metadata.get('error-code')[0],
        ],
        [status, errors[name].details, trailers['error-code']],
      );
    }

    const types = { Day__c: 'date', Message__c: 'string', When__c: 'datetime' };
    sim.org.define(
      recorded.schema.name,
      Object.entries(types).map(([name, type]) => ({ name, type })),
    );
    assert.equal((await client.ask('GetTopic', { topicName: recorded.topic })).schemaId, recorded.schema_id);
    assert.equal((await client.ask('GetTopic', { topicName: '/data/ChangeEvents' })).schemaId, '');
  });

  it('resets a stream with no status of its own when told to', async () => {
    const sim = await startSimulator();
    sim.org.create('Account', { Name: 'Acme' });
    const call = pubsub(sim).subscribe();
    await until(() => call.responses.length === 1);
    sim.fault('pubsub.subscribe', { reset: true });
    assert.match((await call.status).details, /RST_STREAM/);
    assert.deepEqual([sim.counters.openStreams, sim.counters.credit], [0, 0]);
  });
});
