const assert = require('node:assert/strict');
const fc = require('fast-check');
const { parseChannel } = require('../../../dist/salesforce/channel.js');
const { Cursor } = require('../../../dist/salesforce/streaming/cursor.js');
const { routeFrom } = require('../../../dist/salesforce/streaming/route.js');

const marginMs = 1000;
const arrival = { transport: 'cometd', time: Infinity, notBefore: 0, credibleUntil: Infinity };
const circumstances = { channel: parseChannel('ChangeEvents'), transport: 'cometd', now: 0, marginMs };
const credible = { from: 0, lateMs: 5000, earlyMs: 100, bySalesforce: true };
const idOf = (number) => ({ token: `token-${number}`, shown: String(number) });
const eventOf = (number, time, recordIds) => ({ replayId: idOf(number), time, bytes: 1, recordIds });

/** A group is the events under one replay id, given by how many records each has. Ids fall, since they are opaque. */
function channelOf(groups) {
  let record = 0;
  return groups.flatMap((sizes, group) =>
    sizes.map((size) =>
      eventOf(
        1000 - group,
        10 * group,
        Array.from({ length: size }, () => `r${record++}`),
      ),
    ),
  );
}

/** Subscribes from a position, as it would be read from disk, and is cut off after `count` events. */
function receive(channel, from, count) {
  const { replayFrom, position } = routeFrom(JSON.parse(JSON.stringify(from)), circumstances);
  const start = channel.findLastIndex(({ replayId }) => replayId.token === replayFrom.after) + 1;
  const cursor = new Cursor(position, replayFrom === 'earliest' ? marginMs : 0, credible);
  const taken = [];
  for (const event of channel.slice(start, start + count)) {
    if (cursor.passesOver(event)) continue;
    cursor.take(event, arrival);
    taken.push({ recordIds: event.recordIds, position: cursor.position() });
  }
  return { taken, position: cursor.position() };
}

describe('the place in a channel', () => {
  const size = fc.integer({ min: 1, max: 3 });
  const channels = fc.array(fc.array(size, { minLength: 1, maxLength: 4 }), { minLength: 1 }).map(channelOf);
  const earliest = { transport: 'cometd', time: 0, start: 'earliest' };
  const keys = (events) => events.flatMap(({ recordIds }) => recordIds);

  it('gives each record once, wherever connections are cut', () => {
    const property = fc.property(channels, fc.array(fc.nat(6)), (channel, cuts) => {
      let position = earliest;
      const received = [...cuts, Infinity].flatMap((count) => {
        const result = receive(channel, position, count);
        position = result.position;
        return keys(result.taken);
      });
      assert.deepEqual(
        received,
        channel.flatMap(({ recordIds }) => recordIds),
      );
    });
    fc.assert(property, { seed: 3, numRuns: 2000 });
  });

  it('resumes from any saved event with exactly what follows it', () => {
    const property = fc.property(channels, (channel) => {
      const { taken } = receive(channel, earliest, Infinity);
      for (const [index, { position }] of taken.entries()) {
        assert.deepEqual(keys(receive(channel, position, Infinity).taken), keys(taken.slice(index + 1)));
      }
    });
    fc.assert(property, { seed: 3, numRuns: 300 });
  });

  it('searches by time once, and then takes events of any age', () => {
    const channel = [1000, 3000, 4500, 2000].map((time, index) => eventOf(index, time, [`r${index}`]));
    const { position } = receive(channel, { transport: 'pubsub', time: 5000, after: 'token-3' }, 2);
    assert.deepEqual(routeFrom(position, circumstances).replayFrom, { after: 'token-1' });
    assert.deepEqual(keys(receive(channel, position, Infinity).taken), ['r2', 'r3']);
  });

  it('ends a search at a date that cannot be true, since that event may be new', () => {
    const taken = (times) => {
      const channel = times.map((time, index) => eventOf(index, time, [`r${index}`]));
      return keys(receive(channel, { transport: 'cometd', time: 50_000 }, Infinity).taken);
    };
    assert.deepEqual(taken([20_000, 15_000, 30_000]), []);
    assert.deepEqual(taken([20_000, 14_999, 30_000]), ['r1', 'r2']);
    assert.deepEqual(taken([-1, 30_000]), ['r0', 'r1']);
  });

  it('notices when a replay id has come to mean another event', () => {
    const { position } = receive([eventOf(1, 10, ['a']), eventOf(2, 20, ['b'])], earliest, Infinity);
    for (const next of [2, 3]) {
      const reset = [eventOf(1, 50, ['c']), eventOf(next, 60, ['d'])];
      assert.throws(() => receive(reset, position, Infinity), { code: 'REPLAY_IDS_RESET' });
    }
    assert.throws(() => receive([eventOf(3, -1, ['misdated'])], position, Infinity), { code: 'REPLAY_IDS_RESET' });
  });

  it('takes every event after the saved id on another transport, whatever the dates', () => {
    const property = fc.property(fc.array(fc.nat(60_000), { minLength: 1 }), fc.nat(), fc.nat(6), (dates, at, cut) => {
      const channel = dates.map((date, index) => eventOf(8 + index, date, [`r${index}`]));
      const index = at % dates.length;
      const saved = { transport: 'pubsub', time: 50_000, replayId: channel[index].replayId.shown, after: 'opaque' };
      const first = receive(channel, saved, cut);
      const taken = keys([...first.taken, ...receive(channel, first.position, Infinity).taken]);
      const wanted = channel.slice(index + 1).flatMap(({ recordIds }) => recordIds);
      assert.deepEqual(taken.slice(taken.length - wanted.length), wanted);
    });
    fc.assert(property, { seed: 3, numRuns: 1000 });
  });

  it('still passes over the older events when a search that had ended is made again', () => {
    const channel = [1, 2, 3].map((number) => eventOf(number, 20_000, [`r${number}`]));
    const cursor = new Cursor(receive(channel, { transport: 'cometd', time: 50_000 }, 2).position, 0, credible);
    cursor.replayEnded();
    for (const transport of ['cometd', 'pubsub']) {
      assert.deepEqual(keys(receive(channel, { ...cursor.position(), transport }, Infinity).taken), ['r3']);
    }
  });

  it('moves its time neither back, nor to the future, nor by a date that is false', () => {
    const timeAfter = (date, from = { transport: 'cometd', time: 3000, after: 'token-0' }) => {
      const cursor = new Cursor(from, 0, credible);
      cursor.take(eventOf(1, date, []), cursor.period(5000));
      return cursor.position().time;
    };
    assert.deepEqual(
      [-1, 4000, 5100, 5101].map((date) => timeAfter(date)),
      [3000, 4000, 5000, 3000],
    );
    assert.equal(timeAfter(1000, { ...earliest, time: 5000 }), 1000);
  });

  it('does not take the time of its start for that of an undecodable first event', () => {
    const cursor = new Cursor({ ...earliest, time: 5000 }, 0, credible);
    cursor.stepOver(idOf(1));
    assert.equal(cursor.position().time, credible.from);
  });
});
