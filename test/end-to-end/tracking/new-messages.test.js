const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { temporaryFolder } = require('../../support/temporary-folder.js');
const { sleep } = require('../../support/until.js');
const { chain, delay, fn, join, split } = require('./nodes.js');
const { namesOf, startRig, timings } = require('./rig.js');

const end = { id: 'end', type: 'probe' };
const hour = 3_600_000;
const names = ['a', 'b', 'c'];
const makesNew = (settings) => ({ type: 'makes-new', ...settings });
const sortedNames = (messages) => [...new Set(namesOf(messages))].sort();
/** Only the first of an event's new messages goes on, since the last is the easiest to place. */
const firstCopy = fn('return msg.copy === 0 ? msg : null;');

describe('wholly new messages', () => {
  const makers = {
    'at once by a node without done': makesNew({ copies: 2 }),
    'later by a node without done': makesNew({ copies: 2, ms: 20 }),
    'at once by a node with done': makesNew({ copies: 2, withDone: true }),
    'later by a node with done': makesNew({ copies: 2, ms: 20, withDone: true }),
  };
  for (const [how, maker] of Object.entries(makers)) {
    describe(`sent ${how}`, () => {
      it('fail their event, though it was not the first to be answered', async () => {
        const sink = fn('if (global.get("down") && msg.payload.Name === "a") throw new Error("no"); return msg;', {
          name: 'sink',
        });
        const { red, create, setGlobal, finished, failedTries, allFinished } = await startRig(
          chain('first', [maker, firstCopy, sink, end]),
          { globals: { down: true, slow: 'a' }, moreTimings: { parkedFirstMs: 100, parkedAgainMs: 100 } },
        );
        create(...names);
        await red.shows('in', 'red', /"sink"/);
        await failedTries(3);
        assert.ok((await finished()) < names.length);
        await setGlobal('down', false);
        await allFinished();
        await red.shows('in', 'green');
        assert.deepEqual(sortedNames(red.messages('end')), names);
      });

      it('keep the position behind their event, which goes again when a deploy drops them', async () => {
        const flow = (ms) => chain('first', [maker, firstCopy, { id: 'held', type: 'probe' }, delay(ms), end]);
        const { red, create, redeploy, finished, allFinished } = await startRig(flow(hour));
        create(...names);
        await red.received('held', 3);
        await sleep(2 * timings.lateErrorMs);
        assert.equal(await finished(), 0);
        await redeploy(flow(1));
        await allFinished();
        assert.deepEqual(sortedNames(red.messages('end')), names);
      });

      it('get past a Filter that has seen them, when they go again', async () => {
        const sink = fn('if (global.get("down")) throw new Error("no"); return msg;');
        const filter = { type: 'rbe', func: 'rbe', property: 'payload.Name' };
        const { red, create, setGlobal, failedTries, allFinished } = await startRig(
          chain('first', [maker, firstCopy, filter, sink, end]),
          { globals: { down: true } },
        );
        create('a');
        await failedTries(3);
        await setGlobal('down', false);
        await allFinished();
        assert.deepEqual(sortedNames(red.messages('end')), ['a']);
      });

      it('hold new events back while the flow is stuck', async () => {
        const { red, sent, create } = await startRig(chain('first', [maker, delay(hour)]), {
          sourceSettings: { maxInFlight: 5 },
          moreTimings: { silentNodeMs: 200, lateErrorMs: 200 },
        });
        create(...Array.from({ length: 100 }, String));
        await red.shows('in', 'yellow', /stalled/);
        assert.ok(sent.length <= 20, `${sent.length} were sent`);
      });

      it('fill a Join that no full window fills evenly, and repeat nothing', async () => {
        const { red, sent, create, allFinished } = await startRig(chain('first', [maker, join(7), split(), end]), {
          sourceSettings: { maxInFlight: 10 },
        });
        create(...Array.from({ length: 35 }, (_, index) => String(index)));
        await allFinished();
        assert.deepEqual([sent.length, red.messages('end').length], [35, 70]);
      });
    });
  }

  it('sent at once by a node without done finish their event without a wait', async () => {
    const { red, create, allFinished } = await startRig(chain('first', [makesNew(), end]), {
      moreTimings: { silentNodeMs: hour, lateErrorMs: hour },
    });
    create(...names);
    await allFinished();
    assert.deepEqual(namesOf(red.messages('end')), names);
  });

  it('sent just before done fail no other event', async () => {
    const sink = fn('if (msg.payload.Name === "a") throw new Error("no"); return msg;');
    const { red, sent, create, failedTries } = await startRig(
      chain('first', [makesNew({ ms: 20, withDone: true }), sink, end]),
    );
    create(...names);
    await failedTries(6);
    assert.deepEqual([namesOf(sent), namesOf(red.messages('end'))], [names, ['b', 'c']]);
  });

  it('for the lines that File In reads fail their event', async () => {
    const filename = path.join(temporaryFolder(), 'lines');
    fs.writeFileSync(filename, 'one\ntwo\nthree');
    const read = { type: 'file in', filename, filenameType: 'str', format: 'lines', allProps: false };
    const sink = fn('if (global.get("down") && msg.payload === "one") throw new Error("no"); return msg;');
    const { red, create, setGlobal, finished, failedTries, allFinished } = await startRig(
      chain('first', [read, sink, end]),
      {
        globals: { down: true },
        moreTimings: { parkedFirstMs: 100, parkedAgainMs: 100 },
      },
    );
    create(...names);
    await failedTries(6);
    assert.equal(await finished(), 0);
    await setGlobal('down', false);
    await allFinished();
    assert.equal(red.messages('end').filter(({ payload }) => payload === 'one').length, 3);
  });

  it("are not confused with another flow's message that passes through the same node", async () => {
    const shared = { type: 'without-done', ms: 5, silentOn: 'salesforce' };
    const { red, sent, create, health } = await startRig(chain('first', [shared, end]), {
      moreTimings: { lateErrorMs: hour },
    });
    create('a');
    // The probe reports the event before the node has it.
    await red.until(async () => (await health()).counts.unconfirmed === 1);
    await red.inject('first', { _msgid: 'other', payload: 1 });
    assert.deepEqual(await red.received('end', 1), [{ _msgid: 'other', payload: 1 }]);
    assert.equal(sent.length, 1);
  });
});
