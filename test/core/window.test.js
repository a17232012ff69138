const assert = require('node:assert/strict');
const { setImmediate: nextTurn } = require('node:timers/promises');
const fc = require('fast-check');
const { defaultTimings } = require('../../dist/core/timings.js');
const { Window } = require('../../dist/core/source/window.js');
const { cleanUp } = require('../support/clean-up.js');
const { sleep, until } = require('../support/until.js');

const timings = { ...defaultTimings, retryFirstMs: 1, retryLongestMs: 2 };
const failure = { message: 'It failed.', nodeId: 'sink' };

function event(number, more = {}) {
  return {
    key: undefined,
    bytes: 100,
    joinsPrevious: false,
    message: (redelivered) => ({ number, redelivered }),
    position: () => ({ transport: 'test', time: number }),
    ...more,
  };
}

const events = (count, more) => Array.from({ length: count }, (_, index) => event(index + 1, more));

/** A window whose flow is the test: `open` holds the tries under way. */
function openWindow(maxInFlight, overrides) {
  const sent = [];
  const open = new Set();
  const courier = {
    blocked: () => undefined,
    send(message, progress) {
      const attempt = {
        ...message,
        progress,
        finish() {
          open.delete(attempt);
          progress.ended();
        },
        fail() {
          progress.setBack(failure);
          if (open.has(attempt)) attempt.finish();
        },
      };
      sent.push(attempt);
      open.add(attempt);
      const forget = () => open.delete(attempt);
      return { abandon: forget, supersede: forget, holder: () => undefined };
    },
  };
  const window = new Window(undefined, {
    maxInFlight,
    courier,
    timings: { ...timings, ...overrides },
    maySend: () => true,
    onChange() {},
    onFailure() {},
  });
  cleanUp(() => window.close());
  return {
    window,
    sent,
    open,
    numbers: () => sent.map(({ number }) => number),
    saved: () => window.backlog.safePosition?.time,
  };
}

describe('the window', () => {
  it('keeps the position behind an unfinished event, and counts the finished ones behind it', async () => {
    const { window, sent, numbers, saved } = openWindow(3);
    window.push(events(6));
    sent[1].finish();
    sent[2].finish();
    await nextTurn();
    assert.deepEqual([numbers(), saved(), window.room()], [[1, 2, 3], undefined, 0]);
    sent[0].finish();
    await nextTurn();
    assert.deepEqual([numbers(), saved()], [[1, 2, 3, 4, 5, 6], 3]);
  });

  it('admits the rest of a merged event, and saves no position inside it', async () => {
    const { window, sent, numbers, saved } = openWindow(1);
    const inside = { position: () => undefined };
    window.push([
      event(1, inside),
      event(2, { ...inside, joinsPrevious: true }),
      event(3, { joinsPrevious: true }),
      event(4),
    ]);
    sent[0].finish();
    sent[1].finish();
    await nextTurn();
    assert.deepEqual([numbers(), saved()], [[1, 2, 3], undefined]);
  });

  it('saves a keepalive position only after the events before it', async () => {
    const { window, sent, saved } = openWindow(5);
    window.push(events(1));
    window.advance({ transport: 'test', time: 9 });
    assert.deepEqual([saved(), window.backlog.received.time], [undefined, 9]);
    sent[0].finish();
    await nextTurn();
    assert.equal(saved(), 9);
  });

  it('is bounded in bytes', () => {
    const { window, sent } = openWindow(1000);
    window.push(events(100, { bytes: 1_000_000 }));
    assert.deepEqual([sent.length, window.room()], [12, 0]);
  });

  it('probes with one event while the flow is down, then sends more as they get through, in order', async () => {
    const { window, sent, open, numbers } = openWindow(100, { retryFirstMs: 20, retryLongestMs: 20 });
    window.push(events(50));
    for (const attempt of [...open]) attempt.fail();
    await until(() => sent.length > 50);
    await sleep(60);
    assert.deepEqual(numbers().slice(50), [1]);
    assert.equal(sent[50].redelivered, true);
    sent[50].finish();
    await nextTurn();
    assert.deepEqual(numbers().slice(50), [1, 2, 3, 4]);
    while (open.size > 0) {
      for (const attempt of [...open]) attempt.finish();
      await nextTurn();
    }
    assert.deepEqual(numbers().slice(50), numbers().slice(0, 50));
  });

  it('gets others through past a poison event, which skip then gives up', async () => {
    const { window, open, saved } = openWindow(10);
    window.push(events(3));
    for (const attempt of [...open]) attempt.fail();
    await until(() => {
      for (const attempt of [...open]) attempt[attempt.number === 1 ? 'fail' : 'finish']();
      return window.finished === 2;
    });
    assert.deepEqual([saved(), window.failure], [undefined, failure]);
    window.skip(window.obstacle());
    await nextTurn();
    assert.deepEqual([saved(), window.failure], [3, undefined]);
  });

  it('lets a lingering event out of the window, keeps the position behind it, and resends it after a late error', async () => {
    const { window, sent, numbers, saved } = openWindow(1);
    window.push([event(1), event(2, { key: 'a' }), event(3, { key: 'a' }), event(4)]);
    for (const step of [
      (first) => first.finish(),
      (second) => second.progress.moved('lingering'),
      (third) => third.finish(),
      (fourth) => fourth.finish(),
    ]) {
      step(sent.at(-1));
      await nextTurn();
    }
    assert.deepEqual([numbers(), saved()], [[1, 2, 3, 4], 1]);
    sent[1].fail();
    await until(() => sent.length === 5);
    sent[4].finish();
    await nextTurn();
    assert.deepEqual([numbers().slice(4), saved()], [[2, 3], 2]);
    sent[5].finish();
    await nextTurn();
    assert.equal(saved(), 4);
  });

  it('loses nothing and writes the newest state of each record last, whatever the flow does', async () => {
    const keys = fc.array(fc.constantFrom('a', 'b', 'c', undefined), { minLength: 1, maxLength: 25, size: 'max' });
    const acts = ['finish', 'finish', 'fail', 'interrupt', 'queued', 'collecting', 'lingering', 'wait'];
    const steps = fc.array(fc.tuple(fc.nat(), fc.constantFrom(...acts)), { maxLength: 80, size: 'max' });
    const property = fc.asyncProperty(
      keys,
      fc.integer({ min: 1, max: 8 }),
      steps,
      async (recordOf, maxInFlight, script) => {
        const { window, sent, open, saved } = openWindow(maxInFlight);
        const through = new Set();
        const finish = (attempt) => {
          through.add(attempt.number);
          attempt.finish();
        };
        const check = () => {
          for (let number = 1; number <= (saved() ?? 0); number++)
            assert.ok(through.has(number), `${number} was passed over`);
          const working = [...open]
            .filter(({ progress }) => progress.state === 'working' && !progress.again)
            .map(({ number }) => recordOf[number - 1])
            .filter(Boolean);
          assert.equal(new Set(working).size, working.length, 'two events of one record race');
        };
        window.push(recordOf.map((key, index) => event(index + 1, { key })));
        for (const [pick, act] of script) {
          const attempt = [...open][pick % open.size];
          if (!attempt || act === 'wait') await sleep(1);
          else if (act === 'finish') finish(attempt);
          else if (act === 'fail') attempt.fail();
          else if (act === 'interrupt') attempt.progress.setBack();
          else attempt.progress.moved(act);
          await nextTurn();
          check();
        }
        for (let idle = 0; saved() !== recordOf.length;) {
          assert.ok(idle < 200, 'the window stalled');
          idle = open.size > 0 ? 0 : idle + 1;
          for (const attempt of [...open]) if (open.has(attempt)) finish(attempt);
          await (idle > 0 ? sleep(1) : nextTurn());
          check();
        }
        for (const key of new Set(recordOf.filter(Boolean))) {
          assert.equal(
            sent.findLast(({ number }) => recordOf[number - 1] === key).number,
            recordOf.lastIndexOf(key) + 1,
          );
        }
        assert.deepEqual([window.inFlight, window.finished, window.failure], [0, recordOf.length, undefined]);
      },
    );
    await fc.assert(property, { seed: 20270102, numRuns: 150 });
  });
});
