// The Pub/Sub transport against a server whose every reply the test chooses.
const assert = require('node:assert/strict');
const { PubsubTransport } = require('../../../../dist/salesforce/streaming/pubsub/pubsub-transport.js');
const { encoderOf, nullable, record } = require('../../../support/decoding.js');
const { pubsubError, startScriptedPubsub } = require('../../../support/scripted-pubsub.js');
const { idRange, subscribe } = require('../../../support/subscription.js');
const { sleep, until } = require('../../../support/until.js');

const channel = '/event/Orders__chn';
const schemas = {
  note: record('Note__e', [nullable('Text__c', 'string')]),
  newNote: record('Note__e', [nullable('Size__c', 'double'), nullable('Text__c', 'string')]),
  order: record('Order__e', [nullable('Paid__c', 'boolean')]),
  unreadable: record('Odd__e', [{ name: 'Odd__c', type: 'nonsense' }]),
};
const encoders = Object.fromEntries(['note', 'newNote', 'order'].map((id) => [id, encoderOf(schemas[id])]));
const replayIdOf = (number) => Buffer.from(`${number.toString(16).padStart(16, '0')}0000`, 'hex');
const eventOf = (number, schemaId = 'note', content = {}) => ({
  replayId: replayIdOf(number),
  event: { id: `event-${number}`, schemaId, payload: Buffer.isBuffer(content) ? content : encoders[schemaId](content) },
});
const eventsOf = (count, content) => idRange(1, count).map((id) => eventOf(Number(id), 'note', content));

/** Serves `waiting` as credit allows, in responses of at most `sizes` events in turn, `delayMs` after each request. */
async function startBus(timings) {
  const script = await startScriptedPubsub();
  const bus = {
    script,
    waiting: [],
    requests: [],
    streams: new Set(),
    sizes: [100],
    delayMs: 0,
    delivered: 0,
    mostOnTheWay: 0,
  };
  let onTheWay = 0;
  script.GetSchema = ({ schemaId }) => {
    if (!schemas[schemaId]) throw pubsubError('UNAVAILABLE', 'schema.api.unavailable');
    return { schemaJson: JSON.stringify(schemas[schemaId]) };
  };
  script.rest.onRest = (_, response) => response.json(404, [{ errorCode: 'NOT_FOUND', message: 'No such schema' }]);
  script.Subscribe = (stream) => {
    let credit = 0;
    bus.streams.add((bus.stream = stream));
    stream.on('close', () => bus.streams.delete(stream));
    stream.on('data', async (request) => {
      bus.requests.push(request);
      if (bus.refusal) return stream.emit('error', bus.refusal);
      bus.mostOnTheWay = Math.max(bus.mostOnTheWay, (onTheWay += request.numRequested));
      if (bus.delayMs) await sleep(bus.delayMs);
      onTheWay -= request.numRequested;
      credit = Math.min(100, credit + request.numRequested);
      while (credit > 0 && bus.waiting.length > 0 && !stream.cancelled) {
        bus.sizes.push(bus.sizes.shift());
        const events = bus.waiting.splice(0, Math.min(credit, bus.sizes[0]));
        credit -= events.length;
        bus.delivered += events.length;
        stream.write({ events, latestReplayId: events.at(-1).replayId, pendingNumRequested: credit });
      }
    });
  };
  const transport = new PubsubTransport(script.connect({ timings }));
  bus.subscribe = (options) => subscribe(transport, channel, options);
  return bus;
}

describe('the Pub/Sub transport', () => {
  it('ends with one fault for each error of the service, and leaves no stream open', async () => {
    const bus = await startBus();
    const accepted = bus.subscribe();
    await accepted.subscribed();
    await accepted.abort();
    for (const [status, errorCode, code, pace] of [
      ['UNAUTHENTICATED', 'service.auth.headers.invalid', 'PUBSUB_BAD_SESSION', 'slow'],
      ['NOT_FOUND', 'topic.not.found', 'PUBSUB_TOPIC_NOT_FOUND', 'slow'],
      ['PERMISSION_DENIED', 'topic.meta.permission', 'PUBSUB_NO_ACCESS', 'slow'],
      ['PERMISSION_DENIED', 'subscription.topic.cannot.subscribe', 'PUBSUB_NO_ACCESS', 'slow'],
      ['INVALID_ARGUMENT', 'subscription.fetch.replayid.corrupted', 'REPLAY_ID_REFUSED', 'soon'],
      ['INVALID_ARGUMENT', 'subscription.fetch.replayid.validation.failed', 'REPLAY_ID_REFUSED', 'soon'],
      ['INVALID_ARGUMENT', 'subscription.fetch.requested.events.invalid', 'PUBSUB_BAD_REQUEST', 'slow'],
      ['INVALID_ARGUMENT', 'subscription.fetch.topic.mismatch', 'PUBSUB_BAD_REQUEST', 'slow'],
      ['RESOURCE_EXHAUSTED', 'subscription.limit.exceeded', 'PUBSUB_DELIVERY_LIMIT', 'quota'],
      ['RESOURCE_EXHAUSTED', 'concurrent.client.limit.exceeded', 'PUBSUB_CLIENT_LIMIT', 'slow'],
      ['RESOURCE_EXHAUSTED', 'service.protection.triggered', 'PUBSUB_THROTTLED', 'soon'],
      ['UNAVAILABLE', 'service.unavailable', 'PUBSUB_UNAVAILABLE', 'soon'],
      ['INTERNAL', 'service.unavailable', 'PUBSUB_UNAVAILABLE', 'soon'],
      ['INTERNAL', 'subscription.internal.error', 'PUBSUB_UNAVAILABLE', 'soon'],
      ['INTERNAL', 'subscription.replay.repeated', 'PUBSUB_UNAVAILABLE', 'soon'],
      ['UNAVAILABLE', 'topic.api.unavailable', 'PUBSUB_UNAVAILABLE', 'soon'],
      ['UNAVAILABLE', 'service.org.migrated', 'PUBSUB_ORG_MIGRATED', 'quota'],
      ['PERMISSION_DENIED', 'service.tenant.license', 'PUBSUB_NOT_LICENSED', 'slow'],
      ['UNAUTHENTICATED', 'service.auth.refresh.invalid', 'PUBSUB_TOKEN_REFUSED', 'now'],
    ]) {
      bus.refusal = pubsubError(status, errorCode);
      const fault = await bus.subscribe().ended;
      assert.deepEqual([fault.code, fault.pace], [code, pace], errorCode);
    }
    assert.equal(bus.script.rest.logins.length, 2);
    await until(() => bus.streams.size === 0);
  });

  it('is not subscribed to a topic that GetTopic refuses', async () => {
    const bus = await startBus();
    bus.script.GetTopic = () => Promise.reject(pubsubError('NOT_FOUND', 'topic.not.found'));
    const seen = bus.subscribe();
    assert.equal((await seen.ended).code, 'PUBSUB_TOPIC_NOT_FOUND');
    assert.deepEqual(seen.calls, []);
    await until(() => bus.streams.size === 0);
  });

  it('carries on past 1,050 events in uneven batches, one of them undecodable', async () => {
    const bus = await startBus();
    bus.sizes = [1, 37, 100, 8, 64];
    bus.waiting = eventsOf(1050).with(99, eventOf(100, 'note', Buffer.from('ff', 'hex')));
    const seen = bus.subscribe();
    await seen.received(1049);
    assert.deepEqual(seen.calls, ['subscribed', ...idRange(1, 1050)]);
    assert.deepEqual(
      seen.undecodable.map(({ schemaId, raw }) => [schemaId, raw.toString('hex')]),
      [['note', 'ff']],
    );
    assert.ok(bus.requests.every(({ numRequested }) => numRequested >= 1 && numRequested <= 100));
  });

  it('decodes each event by its own schema, in order, while one schema is slow to come', async () => {
    const bus = await startBus();
    const { GetSchema } = bus.script;
    bus.script.GetSchema = (request) => sleep(request.schemaId === 'newNote' ? 50 : 0).then(() => GetSchema(request));
    bus.sizes = [2];
    bus.waiting = [
      eventOf(1),
      eventOf(2, 'newNote', { Size__c: 2 }),
      eventOf(3, 'order', { Paid__c: true }),
      eventOf(4),
      eventOf(5, 'newNote'),
    ];
    const seen = bus.subscribe();
    await seen.received(5);
    assert.deepEqual(seen.ids(), idRange(1, 5));
    assert.deepEqual(seen.payloads().slice(0, 3), [
      { Text__c: null },
      { Size__c: 2, Text__c: null },
      { Paid__c: true },
    ]);
    assert.equal(seen.events[2].message(0).salesforce.entity, 'Order__e');
    assert.equal(bus.script.count('GetSchema'), 3);
  });

  it('reports events with an unknown or unreadable schema, or no content, as undecodable', async () => {
    const bus = await startBus();
    const bytes = Buffer.alloc(1);
    bus.waiting = [
      eventOf(1),
      eventOf(2, 'gone', bytes),
      eventOf(3, 'unreadable', bytes),
      { replayId: replayIdOf(4) },
      eventOf(5),
    ];
    const seen = bus.subscribe();
    await seen.received(2);
    assert.deepEqual(seen.calls, ['subscribed', ...idRange(1, 5)]);
    assert.deepEqual(
      seen.undecodable.map(({ schemaId }) => schemaId),
      ['gone', 'unreadable', undefined],
    );
  });

  it('takes an outage of GetSchema for a fault of the connection, and spends no deliveries until it is over', async () => {
    const bus = await startBus();
    const { GetSchema } = bus.script;
    bus.script.GetSchema = (request) =>
      request.schemaId === 'order'
        ? Promise.reject(pubsubError('UNAVAILABLE', 'service.unavailable'))
        : GetSchema(request);
    bus.sizes = [1];
    bus.waiting = [eventOf(1), eventOf(2, 'order'), eventOf(3)];
    const seen = bus.subscribe();
    assert.equal((await seen.ended).code, 'PUBSUB_UNAVAILABLE');
    assert.deepEqual(seen.calls, ['subscribed', '1']);
    assert.equal((await bus.subscribe().ended).code, 'PUBSUB_UNAVAILABLE');
    assert.equal(bus.script.count('Subscribe'), 1);
    bus.script.GetSchema = GetSchema;
    bus.waiting = [eventOf(2, 'order')];
    await bus.subscribe().received(1);
  });

  it('stops at an event without a replay id', async () => {
    const bus = await startBus();
    bus.waiting = [{ ...eventOf(1), replayId: Buffer.alloc(0) }, eventOf(2)];
    const seen = bus.subscribe();
    assert.equal((await seen.ended).code, 'MALFORMED_REPLY');
    assert.deepEqual(seen.events, []);
  });

  it('gives a keepalive only after the events before it', async () => {
    const bus = await startBus();
    const seen = bus.subscribe({ capacity: 0 });
    await seen.subscribed();
    bus.stream.write({ events: [eventOf(1)], pendingNumRequested: 1 });
    bus.stream.write({ latestReplayId: replayIdOf(9), pendingNumRequested: 1 });
    bus.stream.write({ pendingNumRequested: 1 });
    await sleep(30);
    seen.capacity = 1;
    await until(() => seen.keepalives.length === 1);
    assert.deepEqual(seen.calls, ['subscribed', '1', '9']);
  });

  it('asks for no more than it may have ahead while the receiver is not ready', async () => {
    const bus = await startBus();
    bus.sizes = [3, 100];
    bus.waiting = eventsOf(600);
    const seen = bus.subscribe({ capacity: 0, mostAhead: 10 });
    await until(() => bus.delivered === 10);
    await sleep(50);
    assert.deepEqual([bus.delivered, seen.events.length], [10, 0]);
    seen.capacity = Infinity;
    await seen.received(600);
  });

  it('keeps several requests on their way while catching up, until Salesforce objects', async () => {
    const bus = await startBus();
    bus.delayMs = 15;
    bus.waiting = eventsOf(3000);
    const first = bus.subscribe();
    await first.received(3000);
    assert.deepEqual(first.ids(), idRange(1, 3000));
    assert.ok(bus.mostOnTheWay > 300, `${bus.mostOnTheWay}`);
    bus.stream.emit('error', pubsubError('INVALID_ARGUMENT', 'subscription.fetch.overflow'));
    assert.equal((await first.ended).pace, 'now');
    await sleep(50);
    bus.mostOnTheWay = 0;
    bus.waiting = eventsOf(500);
    await bus.subscribe().received(500);
    assert.equal(bus.mostOnTheWay, 100);
  });

  it('never has more on its way than it may have ahead, however long it catches up', async () => {
    const bus = await startBus();
    bus.delayMs = 100;
    bus.waiting = eventsOf(15_000);
    await bus.subscribe().received(15_000);
    assert.ok(bus.mostOnTheWay <= 1100, `${bus.mostOnTheWay}`);
  });

  it('asks for few events at a time when they are large', async () => {
    const bus = await startBus();
    bus.sizes = [3];
    bus.waiting = eventsOf(30, { Text__c: 'x'.repeat(1_000_000) });
    await bus.subscribe().received(30);
    assert.ok(bus.requests.every(({ numRequested }) => numRequested <= 4));
  });

  it('leaves events at the server when they turn large while the receiver is not ready, and gets them all afterwards', async () => {
    const bus = await startBus();
    const seen = bus.subscribe({ capacity: 0 });
    await seen.subscribed();
    for (const event of eventsOf(40, { Text__c: 'x'.repeat(1_000_000) }))
      bus.stream.write({ events: [event], pendingNumRequested: 50 });
    await until(() => bus.stream.writableLength <= 36);
    await sleep(300);
    assert.ok(bus.stream.writableLength >= 20, `${bus.stream.writableLength} are left`);
    seen.capacity = Infinity;
    await seen.received(40);
    assert.deepEqual(seen.calls, ['subscribed', ...idRange(1, 40)]);
  });

  it('takes the end of a stream without credit for letting go, and any other end for a fault', async () => {
    const bus = await startBus();
    for (const [capacity, outcome] of [
      [0, undefined],
      [50, 'PUBSUB_STREAM_ENDED'],
    ]) {
      bus.waiting = eventsOf(2);
      const before = bus.delivered;
      const seen = bus.subscribe({ capacity, mostAhead: capacity || 2 });
      await until(() => bus.delivered === before + 2);
      await sleep(20);
      bus.stream.end();
      await sleep(100);
      seen.capacity = Infinity;
      assert.equal((await seen.ended).code, outcome);
    }
  });

  it('ends a silent stream, and subscribes again on a new connection', async () => {
    const bus = await startBus({ pubsubSilenceMs: 200 });
    const { code, pace } = await bus.subscribe().ended;
    assert.deepEqual([code, pace], ['PUBSUB_SILENT', 'now']);
    await until(() => bus.streams.size === 0);
    bus.subscribe();
    await until(() => bus.script.count('Subscribe') === 2);
    const peers = bus.script.calls.filter(({ method }) => method === 'Subscribe').map(({ peer }) => peer);
    assert.notEqual(peers[0], peers[1]);
  });

  it('returns an id of any length unchanged, and maps the ends of the stream to presets', async () => {
    const bus = await startBus();
    const startOf = async (from) => {
      const seen = bus.subscribe({ from });
      const count = bus.requests.length;
      await until(() => bus.requests.length > count);
      await seen.abort();
      return bus.requests[count];
    };
    assert.equal((await startOf('latest')).replayPreset, 'LATEST');
    assert.equal((await startOf('earliest')).replayPreset, 'EARLIEST');
    assert.deepEqual((await startOf({ afterShown: '1544272' })).replayId, Buffer.from('AAAAAAAXkFAAAA==', 'base64'));
    for (const length of [8, 10, 29]) {
      const replayId = Buffer.alloc(length, 0xfe);
      bus.waiting = [{ ...eventOf(1), replayId }];
      const seen = bus.subscribe();
      await seen.received(1);
      await seen.abort();
      await until(() => bus.streams.size === 0);
      const request = await startOf({ after: seen.events[0].replayId.token });
      assert.deepEqual([request.replayPreset, request.replayId], ['CUSTOM', replayId]);
    }
  });
});
