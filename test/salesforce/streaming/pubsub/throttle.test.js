const assert = require('node:assert/strict');
const { CallSpacing } = require('../../../../dist/salesforce/streaming/pubsub/call-spacing.js');
const { pubsubOf } = require('../../../../dist/salesforce/streaming/pubsub/client.js');
const { Credit, CreditEstimate } = require('../../../../dist/salesforce/streaming/pubsub/credit.js');
const { pubsubError, startScriptedPubsub } = require('../../../support/scripted-pubsub.js');
const { until } = require('../../../support/until.js');

const { signal } = new AbortController();
const topic = '/event/Order__e';
const throttle = () => Promise.reject(pubsubError('RESOURCE_EXHAUSTED', 'service.protection.triggered'));

describe('Pub/Sub after a throttle', () => {
  it('keeps calls apart', async () => {
    const server = await startScriptedPubsub();
    const client = pubsubOf(server.connect({ timings: { retryFirstMs: 250 } }));
    server.Publish = throttle;
    await client.getTopic(topic, signal);
    assert.equal(client.throttled, false);
    await assert.rejects(client.publish(topic, [], signal), { code: 'PUBSUB_THROTTLED' });
    const started = performance.now();
    await Promise.all(Array.from({ length: 6 }, () => client.getTopic(topic, signal)));
    assert.ok(performance.now() - started >= 5 * 50 - 10);
  });

  it('returns to full speed once the throttling has stopped', async () => {
    const spacing = new CallSpacing({ retryFirstMs: 250, retryLongestMs: 200 });
    spacing.throttled();
    assert.equal(spacing.active, true);
    await until(() => !spacing.active);
  });

  it('asks again for what an open stream needs, and reports any other throttled call', async () => {
    const server = await startScriptedPubsub();
    const client = pubsubOf(server.connect());
    const schemaJson = JSON.stringify({ type: 'record', name: 'Order__e', fields: [] });
    server.GetTopic = () => (server.count('GetTopic') <= 4 ? throttle() : { canSubscribe: true });
    server.GetSchema = () => (server.count('GetSchema') <= 4 ? throttle() : { schemaJson });
    const stream = await client.subscribe(topic, () => {}, signal);
    stream.request({ numRequested: 1 });
    await assert.rejects(client.getTopic('/event/Other__e', signal), { code: 'PUBSUB_THROTTLED' });
    assert.equal((await client.getTopic(topic, signal)).canSubscribe, true);
    assert.equal((await client.getSchema('one', signal)).json, schemaJson);
    stream.cancel();
    server.GetTopic = throttle;
    await assert.rejects(client.getTopic(topic, signal), { code: 'PUBSUB_THROTTLED' });
  });

  it('asks for no credit ahead', () => {
    const requestsWhenBehind = (throttled) => {
      const credit = new Credit(Object.assign(new CreditEstimate(), { eventBytes: 100 }));
      credit.take(1000, throttled);
      credit.received(100, 10_000, 0);
      return [1, 2, 3].map(() => credit.take(1000, throttled));
    };
    assert.deepEqual(requestsWhenBehind(false), [100, 100, 100]);
    assert.deepEqual(requestsWhenBehind(true), [100, 0, 0]);
  });
});
