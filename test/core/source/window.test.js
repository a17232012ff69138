const assert = require('node:assert/strict');
const { setMaxListeners } = require('node:events');
const fc = require('fast-check');
const { Window } = require('../../../dist/core/source/window.js');
const { defaultTimings } = require('../../../dist/core/timings.js');
const { cleanUp, runCleanUps } = require('../../support/clean-up.js');
const { openConsumer, sqliteStore } = require('../../support/stores.js');
const { sleep, until } = require('../../support/until.js');

const timings = { ...defaultTimings, saveMs: 5 };
const { signal } = new AbortController();
setMaxListeners(0, signal);

/** A window on a real store, before a flow that the test plays. `keys` are the records of the channel's events. */
async function start(keys, { maxInFlight = 10, bytes = 1, store = sqliteStore({}, ':memory:'), ...waits } = {}) {
  const events = keys.map((key, seq) => ({ message: { seq }, key, bytes, time: 0, stream: 's', seq }));
  const consumer = await openConsumer(store, 'a');
  const [sent, resumed, inFlow] = [[], [], new Map()];
  const nothing = () => undefined;
  const sender = {
    ...Object.fromEntries(
      ['blocked', 'overload', 'open', 'adopt', 'forgetUnadopted', 'retry', 'close', 'drained'].map((name) => [
        name,
        nothing,
      ]),
    ),
    send(attempt) {
      sent.push(attempt.event.seq);
      if (attempt.flow?.inPlace) resumed.push(attempt.event.seq);
      inFlow.set(attempt.event.seq, Object.assign(attempt, { tracking: true }));
    },
    withdraw: (attempt) => inFlow.get(attempt.event.seq) === attempt && inFlow.delete(attempt.event.seq),
    flowOf: (_attempt, inPlace) => ({ inPlace }),
    holderOf: () => ({ nodeId: 'node' }),
    isAtRest: () => true,
  };
  const window = new Window({
    ...{ maxInFlight, consumer, sender, timings: { ...timings, ...waits }, refusal: nothing, onChange: nothing },
    flushJournal: async () => undefined,
    reread: async ({ from, to, keys: wanted }) => events.slice(from, to).filter(({ key }) => wanted.has(key)),
    onFault: (fault) => assert.fail(fault),
  });
  cleanUp(() => window.close(false));
  await window.restore();
  window.hold(false);
  const from = consumer.checkpoint?.seq ?? 0;
  void window.take({ events: events.slice(from), checkpoint: (index) => ({ stream: 's', seq: from + index }) }, signal);
  const move = async (state, ...seqs) => {
    for (const seq of seqs) {
      if (state === 'retrying' || state === 'parked')
        window.attempts.failed(inFlow.get(seq), { message: 'no', nodeId: 'node' });
      window.attempts.moved(inFlow.get(seq), state);
    }
    await new Promise(setImmediate);
  };
  const restart = async (clean) => {
    await window.close(clean);
    await consumer.release();
    return start(keys, { maxInFlight, store, ...waits });
  };
  return { window, sent, resumed, inFlow, move, restart };
}

const range = (count) => Array.from({ length: count }, (_, index) => index);
const unrelated = (count) => range(count).map(() => undefined);

describe('the window', () => {
  for (const clean of [true, false]) {
    const what = clean ? 'at their nodes after a stop' : 'from the source after a crash';
    it(`resumes queued events of one record ${what}`, async () => {
      const first = await start(['shared', 'alone', 'shared']);
      await first.move('queued', 0, 1);
      await first.move('queued', 2);
      await until(() => first.window.saver.stored.size === 3);
      await first.window.saver.flush();
      const { sent, resumed, move } = await first.restart(clean);
      await until(() => sent.length === 2);
      await move('queued', 0);
      await until(() => sent.length === 3);
      assert.deepEqual(sent, [0, 1, 2]);
      // The first may have been stored before it shared its record.
      assert.deepEqual(
        resumed.filter((seq) => seq > 0),
        clean ? [1, 2] : [1],
      );
    });
  }

  it('sends a finished event again after a crash, behind a queued older one of its record', async () => {
    const first = await start(['shared', 'shared']);
    await first.move('queued', 0);
    await first.move('done', 1);
    await until(() => first.window.saver.saved?.seq === 2);
    const { sent, move } = await first.restart(false);
    await until(() => sent.length === 1);
    await move('queued', 0);
    await until(() => sent.length === 2);
    assert.deepEqual(sent, [0, 1]);
  });

  it('bounds only unfinished events, and repeats only those after a restart', async () => {
    const { sent, move, restart } = await start(unrelated(50), { maxInFlight: 3 });
    for (let seq = 1; seq < 49; seq++) await move('done', seq);
    assert.deepEqual(sent, range(50));
    const again = await restart(true);
    await until(() => again.sent.length === 2);
    assert.deepEqual(again.sent, [0, 49]);
  });

  it('keeps the checkpoint before an unfinished event until that is stored', async () => {
    const { window, move } = await start(unrelated(3));
    await move('done', 0, 2);
    assert.equal(window.saver.checkpoint().seq, 1);
    await until(() => window.saver.saved?.seq === 3);
    assert.deepEqual(
      [...window.saver.stored.values()].map(({ event }) => event.seq),
      [1],
    );
  });

  it('is bounded in bytes, except for what a Join gathers', async () => {
    const { sent, move } = await start(unrelated(10), { bytes: 5e6 });
    assert.equal(sent.length, 3);
    await move('collecting', 0, 1, 2);
    assert.equal(sent.length, 6);
  });

  it('lets other records pass one that waits, and a record on once its event is only queued', async () => {
    const { sent, move } = await start([...'aabba']);
    assert.deepEqual(sent, [0, 2]);
    await move('retrying', 0);
    await move('queued', 2);
    assert.deepEqual(sent, [0, 2, 3]);
    await move('done', 0);
    assert.deepEqual(sent, [0, 2, 3, 1]);
  });

  it("keeps a parked event and its record's later ones outside, through a restart, until it is tried or skipped", async () => {
    for (const way of ['retry', 'skip']) {
      const first = await start([...'aaaab'], { maxInFlight: 2 });
      await first.move('parked', 0);
      await until(() => first.sent.length === 2);
      assert.deepEqual([first.sent, first.window.backlog.counts], [[0, 4], { waiting: 3, parked: 1, unconfirmed: 0 }]);
      await first.move('done', 4);
      const { window, sent, inFlow, move } = await first.restart(true);
      await sleep(20);
      assert.deepEqual(sent, []);
      const id = window.backlog.oldestParked;
      if (way === 'skip') window.attempts.skip(id);
      else window.retry([id]);
      const expected = way === 'skip' ? [1, 2, 3] : [0, 1, 2, 3];
      for (const seq of expected) await until(() => inFlow.has(seq)).then(() => move('done', seq));
      assert.deepEqual([sent, window.backlog.parkedCount], [expected, 0]);
    }
  });

  it('lets one more event into a window that is full of failures, but not in strict order', async () => {
    for (const [maxInFlight, expected] of [
      [2, 3],
      [1, 1],
    ]) {
      const { window, sent, move } = await start(unrelated(9), { maxInFlight });
      await move('retrying', ...sent);
      window.attempts.probing();
      await sleep(5);
      assert.equal(sent.length, expected);
    }
  });

  it('sends the later events of a record again behind one that reaches its node late', async () => {
    const { window, sent, inFlow, move } = await start([...'aaba']);
    await move('unconfirmed', 0);
    await move('done', 1, 2);
    await move('retrying', 0);
    await move('done', 3);
    window.attempts.handed(inFlow.get(0), 'node', true);
    await move('done', 0);
    for (const seq of [1, 3]) await until(() => inFlow.has(seq)).then(() => move('done', seq));
    assert.deepEqual(sent, [0, 2, 1, 3, 1, 3]);
  });

  it('loses nothing and writes the newest state of each record last, whatever the flow does', async () => {
    const moves = fc.constantFrom(
      'done',
      'done',
      'done',
      'retrying',
      'parked',
      'unconfirmed',
      'restart',
      'crash',
      'wait',
    );
    const property = fc.asyncProperty(
      fc.array(fc.constantFrom(...'abc'), { minLength: 1, maxLength: 25 }),
      fc.integer({ min: 1, max: 6 }),
      fc.array(fc.tuple(moves, fc.nat()), { maxLength: 40 }),
      async (keys, maxInFlight, script) => {
        let rig = await start(keys, { maxInFlight, parkedFirstMs: 3, parkedAgainMs: 3 });
        const written = [];
        const step = async (state, pick) => {
          const attempts = [...rig.inFlow.values()];
          const attempt = attempts[pick % attempts.length];
          if (!attempt) return sleep(2);
          if (state === 'done') rig.window.attempts.handed(attempt, 'node', true);
          if (state === 'done') written.push(attempt.event.seq);
          await rig.move(state, attempt.event.seq);
        };
        for (const [state, pick] of script) {
          if (state === 'restart' || state === 'crash') rig = await rig.restart(state === 'restart');
          else if (state === 'wait') await sleep(12);
          else await step(state, pick);
        }
        const isIdle = ({ load, backlog, received }) =>
          received?.seq === keys.length &&
          load.size + load.counts.unconfirmed + backlog.counts.waiting + backlog.parkedCount === 0;
        for (let rounds = 0; !isIdle(rig.window) || (await sleep(15), !isIdle(rig.window)); rounds++) {
          assert.ok(rounds < 3000, 'it does not finish');
          await step('done', 0);
        }
        assert.equal(new Set(written).size, keys.length);
        for (const key of new Set(keys))
          assert.equal(
            written.findLast((seq) => keys[seq] === key),
            keys.lastIndexOf(key),
          );
        await runCleanUps();
      },
    );
    await fc.assert(property, { seed: 5, numRuns: 40 });
  });
});
