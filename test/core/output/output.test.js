const assert = require('node:assert/strict');
const fc = require('fast-check');
const { ConnectionFault, ContentFault } = require('../../../dist/core/faults.js');
const { Output } = require('../../../dist/core/output/output.js');
const { queueLimits, queueLimitsFor } = require('../../../dist/core/output/queue-limits.js');
const { rejectionOf } = require('../../../dist/core/output/rejection.js');
const { defaultTimings } = require('../../../dist/core/timings.js');
const { cleanUp } = require('../../support/clean-up.js');
const { until } = require('../../support/until.js');

const timings = { ...defaultTimings, retryFirstMs: 1, retryLongestMs: 5, statusMs: 5 };
const accept = (contents) => contents.map((id) => ({ id }));
const outage = (details) => new ConnectionFault('The service is down.', { code: 'DOWN', pace: 'soon', ...details });
const range = (count) => Array.from({ length: count }, (_, index) => String(index));

/** Like the outbox where a Catch node handles the error, it gives its message up once that is overdue. */
function impatient() {
  const owner = { isWithdrawn: () => owner.fault !== undefined, onOverdue: (fault) => (owner.fault = fault) };
  return owner;
}

/** An output on a service that answers each batch with `service.answer(contents, destination, signal)`. */
function start({ answer = accept, retryMs = 60000, limits = { count: 1000, bytes: 1e6 }, bytes } = {}) {
  const service = { answer, requests: [], warnings: [], settled: 0 };
  const itemOf = (content) => {
    if (content === 'unreadable') throw new Error('Cannot be read.');
    return { content, bytes: bytes ?? content.length };
  };
  const publisher = {
    destination: (name) => name,
    listProperty: 'payload',
    list: ({ payload }) => (Array.isArray(payload) ? payload : undefined),
    item: ({ payload }) => itemOf(payload),
    listedItem: itemOf,
    limits: () => limits,
    async publish(destination, items, signal) {
      const contents = items.map((item) => item.content);
      service.requests.push(contents);
      return service.answer(contents, destination, signal);
    },
  };
  const output = new Output({
    publisher,
    destinationOf: (msg) => msg.topic,
    retryMs,
    timings,
    changed() {},
    warn: (message) => service.warnings.push(message),
  });
  cleanUp(() => output.close());
  const publish = (payload, { topic = 'topic', owner = { isWithdrawn: () => false } } = {}) =>
    new Promise((resolve) =>
      output.publish({ payload, topic }, owner, (result) => (service.settled++, resolve(result))),
    );
  return { output, service, publish };
}

function down() {
  throw outage();
}

/** Answers only when `open` is called. */
function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, answer: (contents) => opened.then(() => accept(contents)) };
}

describe('output core', () => {
  it('sends a lone message by itself, and what arrives meanwhile as the next batch', async () => {
    const { open, answer } = gate();
    const { service, publish } = start({ answer });
    const results = [publish('a')];
    await until(() => service.requests.length === 1);
    results.push(publish('b'), publish('c'));
    assert.equal(service.settled, 0);
    open();
    assert.deepEqual(
      (await Promise.all(results)).flatMap((result) => result.outcomes),
      accept(['a', 'b', 'c']),
    );
    assert.deepEqual(service.requests, [['a'], ['b', 'c']]);
  });

  it('keeps batches within the count and byte limits', async () => {
    const { service, publish } = start({ limits: { count: 3, bytes: 5 } });
    await publish(['a', 'b', 'c', 'd', 'eeee', 'f', 'oversized', 'g']);
    assert.deepEqual(service.requests, [['a', 'b', 'c'], ['d', 'eeee'], ['f'], ['oversized'], ['g']]);
  });

  it('names the failed events of a list, and publishes the others', async () => {
    const tooLong = new ContentFault('Too long.', 'TOO_LONG', 'Name');
    const { publish } = start({ answer: (contents) => contents.map((id) => (id === 'bad' ? tooLong : { id })) });
    const result = await publish(['a', 'bad', 'unreadable', 'b']);
    assert.deepEqual([result.outcomes[0], result.outcomes[3]], accept(['a', 'b']));
    assert.deepEqual(rejectionOf(result), {
      code: 'TOO_LONG',
      message: '2 of 4 events failed. At index 1: Too long.',
      field: 'Name',
      indexes: [1, 2],
      items: [
        { index: 1, code: 'TOO_LONG', message: 'Too long.', field: 'Name' },
        { index: 2, code: 'INVALID_MESSAGE', message: 'Cannot be read.', field: undefined },
      ],
    });
  });

  it('finds the guilty event of a refused request in few requests', async () => {
    const { service, publish } = start({
      answer(contents) {
        if (contents.includes('700')) throw new ContentFault('Refused.', 'REFUSED');
        return accept(contents);
      },
    });
    assert.deepEqual(rejectionOf(await publish(range(1000))).indexes, [700]);
    assert.ok(service.requests.length < 45, `${service.requests.length} requests`);
  });

  it('sends again only the events that met a fault of the connection, or were not tried', async () => {
    const { service, publish } = start();
    service.answer = () => ((service.answer = accept), [{ id: 'a' }, outage(), undefined]);
    assert.deepEqual((await publish(['a', 'b', 'c'])).outcomes, accept(['a', 'b', 'c']));
    assert.deepEqual(service.requests, [
      ['a', 'b', 'c'],
      ['b', 'c'],
    ]);
  });

  it('tells an owner that has asked when its message has failed for retryMs, and keeps any other', async () => {
    const { output, service, publish } = start({ answer: down, retryMs: 30 });
    const tracked = publish('tracked');
    for (const owner of range(3).map(impatient)) {
      assert.equal((await publish('a', { owner })).withdrawn, true);
      assert.equal(owner.fault.code, 'DOWN');
    }
    assert.equal(service.settled, 3);
    assert.deepEqual(service.warnings, ['The service is down.']);
    const { level, state, inFlight } = output.health();
    assert.deepEqual({ level, state, inFlight }, { level: 'failing', state: 'retrying', inFlight: 1 });

    service.answer = accept;
    assert.deepEqual((await tracked).outcomes, [{ id: 'tracked' }]);
    assert.equal(output.health().level, 'ok');
  });

  it('tries such a message again within retryMs, however slow the back-off', async () => {
    const { service, publish } = start({ retryMs: 2000 });
    service.answer = () => ((service.answer = accept), Promise.reject(outage({ pace: 'quota' })));
    assert.deepEqual((await publish('a', { owner: impatient() })).outcomes, [{ id: 'a' }]);
  });

  it('makes no request before the time that the service asked for', async () => {
    const { service, publish } = start({ answer: () => Promise.reject(outage({ retryAfterMs: 60000 })), retryMs: 50 });
    assert.equal((await publish('a', { owner: impatient() })).withdrawn, true);
    assert.equal(service.requests.length, 1);
  });

  it('drops a message that its source has withdrawn', async () => {
    const { service, publish } = start({ answer: down });
    const owner = { isWithdrawn: () => false };
    const old = publish('old', { owner });
    await until(() => service.requests.length > 0);
    owner.isWithdrawn = () => true;
    service.answer = accept;
    service.requests.length = 0;
    await publish('new');
    assert.equal((await old).withdrawn, true);
    assert.equal((await publish('late', { owner })).withdrawn, true);
    assert.deepEqual(service.requests, [['new']]);
  });

  it('lets other topics go on while one fails, and bounds the requests under way', async () => {
    let underWay = 0;
    let most = 0;
    const { output, publish } = start({
      async answer(contents, topic) {
        if (topic === 'missing') down();
        most = Math.max(most, ++underWay);
        await new Promise(setImmediate);
        underWay--;
        return accept(contents);
      },
    });
    void publish('held', { topic: 'missing' });
    await Promise.all(range(2000).map((topic) => publish('a', { topic })));
    assert.ok(most > 1 && most <= 16, `${most} at once`);
    assert.equal(output.health().level, 'failing');
    await until(() => output.lanes.size === 1);
  });

  it('refuses a list that is larger than any queue', async () => {
    const { publish } = start({ bytes: 0.4 * queueLimits.bytes });
    assert.equal(rejectionOf(await publish(['a', 'b', 'c'])).code, 'TOO_LARGE');
    assert.equal(rejectionOf(await publish(new Array(1e9))).code, 'TOO_MANY');
  });

  it('shortens the queue to fit a small heap', () => {
    assert.deepEqual(queueLimitsFor(4e9), { events: 250_000, bytes: 100_000_000, destinations: 10_000 });
    assert.deepEqual(queueLimitsFor(320e6), { events: 80_000, bytes: 20_000_000, destinations: 10_000 });
  });

  for (const code of ['TIMEOUT', 'CONNECTION_BROKE']) {
    it(`gets through where every large request ends in ${code}`, async () => {
      const stored = [];
      const answer = (contents) => {
        if (contents.length > 10) throw outage({ code });
        stored.push(...contents);
        return accept(contents);
      };
      const { publish } = start({ answer, retryMs: 20_000 });
      assert.equal((await publish(range(100))).error, undefined);
      assert.deepEqual(stored, range(100));
    });
  }

  it('keeps its batches whole through brief throttling', async () => {
    const { service, publish } = start();
    service.answer = (contents) => (service.requests.length <= 3 ? down() : accept(contents));
    await publish(range(100));
    assert.deepEqual(service.requests, Array(4).fill(range(100)));
  });

  it('at close publishes what it can, and fails the rest once each', async () => {
    const { output, service, publish } = start({
      limits: { count: 1, bytes: 10 },
      answer(contents, topic, signal) {
        if (topic === 'down') down();
        if (topic === 'healthy') return accept(contents);
        return new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
      },
    });
    const results = ['healthy', 'down', 'silent'].flatMap((topic) => [
      publish('a', { topic }),
      publish('b', { topic }),
    ]);
    await output.close();
    results.push(publish('after'));
    const codes = (await Promise.all(results)).map((result) => result.error?.code);
    assert.deepEqual(codes, [undefined, undefined, 'CLOSED', 'CLOSED', 'CLOSED', 'CLOSED', 'CLOSED']);
    await new Promise(setImmediate);
    assert.equal(service.settled, 7);
  });

  it('stores every sound event once and in order, whatever the service does', async () => {
    const moods = fc.array(fc.constantFrom('fine', 'down', 'first only', 'half down', 'says nothing'), {
      maxLength: 12,
    });
    const messages = fc.array(fc.array(fc.boolean(), { maxLength: 5 }), { minLength: 1, maxLength: 12 });
    const property = fc.asyncProperty(moods, messages, fc.integer({ min: 1, max: 8 }), async (script, plan, count) => {
      const stored = [];
      let request = 0;
      const { service, publish } = start({
        limits: { count, bytes: 1000 },
        answer(contents) {
          const mood = script[request++];
          if (mood === 'down') down();
          if (mood === 'says nothing') return [];
          if (contents.some((content) => content.startsWith('bad'))) throw new ContentFault('Refused.', 'REFUSED');
          const taken = { 'first only': 1, 'half down': contents.length >> 1 }[mood] ?? contents.length;
          stored.push(...contents.slice(0, taken));
          return contents.map((id, index) => (index < taken ? { id } : mood === 'half down' ? outage() : undefined));
        },
      });
      const payloads = plan.map((events, m) => events.map((sound, e) => `${sound ? 'good' : 'bad'} ${m} ${e}`));
      const results = await Promise.all(payloads.map((payload) => publish(payload)));
      assert.deepEqual(
        stored,
        payloads.flat().filter((content) => content.startsWith('good')),
      );
      assert.deepEqual(
        results.map(({ outcomes }) => outcomes.map((outcome) => !(outcome instanceof Error))),
        plan,
      );
      assert.equal(service.settled, plan.length);
    });
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });
});
