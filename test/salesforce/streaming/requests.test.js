const assert = require('node:assert/strict');
const { runInNewContext } = require('node:vm');
const fc = require('fast-check');
const { feedSettings } = require('../../../dist/node-red/feed-settings.js');
const { parseResync, parseRewind } = require('../../../dist/salesforce/streaming/requests.js');

const now = Date.parse('2027-01-02T12:00:00Z');
const ten = Date.parse('2027-01-02T10:00:00Z');
const refuses = (work, message) => assert.throws(work, { name: 'SettingError', message });

describe('the rewind action', () => {
  it('reads every kind of target', () => {
    const targets = [
      [undefined, undefined],
      [' Earliest ', 'earliest'],
      [-2, 'earliest'],
      ['-1', 'latest'],
      ['snapshot', 'snapshot'],
      [6421, { afterShown: '6421' }],
      [' 9007199254740993', { afterShown: '9007199254740993' }],
      ['AAAAAAAXkFAAAQ==', { afterShown: 'AAAAAAAXkFAAAQ==' }],
      ['2027-01-02T10:00:00.000Z', { time: ten }],
      ['2027-01-02 11:00 +0100', { time: ten }],
      ['2027-01-02', { time: ten - 36_000_000 }],
      [runInNewContext(`new Date(${ten})`), { time: ten }],
    ];
    for (const [to, expected] of targets) assert.deepEqual(parseRewind({ to }, now), expected, String(to));
  });

  it('refuses what is ambiguous or impossible, by name', () => {
    refuses(() => parseRewind({ to: '03/04/2027' }, now), /"03\/04\/2027", but must be/);
    refuses(() => parseRewind({ to: '2027-01-02T10:00' }, now), /no time zone/);
    refuses(() => parseRewind({ to: '2026-02-30' }, now), /must be a time/);
    refuses(() => parseRewind({ to: '2027-01-03' }, now), /in the future/);
    refuses(() => parseRewind({ to: -3 }, now), /must be earliest/);
  });
});

describe('the resync action', () => {
  const resync = (request) => parseResync(request, now, 1000);

  it('takes everything, a time less the margin, or ids', () => {
    assert.equal(resync({ since: '' }).since, undefined);
    for (const since of [ten, String(ten), '2027-01-02T10:00:00Z']) assert.equal(resync({ since }).since, ten - 1000);
    assert.deepEqual(resync({ ids: ' 001A0000006Vm9r, 001a0000006vm9riac\r\n70130000001tcyI,' }).ids, [
      '001A0000006Vm9rIAC',
      '70130000001tcyIAAQ',
    ]);
  });

  it('takes one object or several, beside what other nodes leave on a message', () => {
    const inject = { _msgid: '1', payload: ten, topic: '', action: 'resync', object: undefined };
    assert.deepEqual(resync({ ...inject, entity: ' Account ' }).objects, ['Account']);
    assert.equal(resync({ ...inject, entity: '' }).objects, undefined);
    for (const entity of ['Account, Case,account', ['account', 'Case']]) {
      assert.deepEqual(resync({ entity }).objects, ['account', 'Case']);
    }
  });

  it('refuses what it cannot use', () => {
    for (const name of ['object', 'Entity', 'id', 'until']) {
      refuses(() => resync({ since: ten, [name]: 'Account' }), new RegExp(`does not know msg.${name}\\.`));
    }
    for (const entity of [7, [], [{}], ',']) refuses(() => resync({ entity }), /must be an object's API name/);
    refuses(() => resync({ ids: ["001') OR Name != ('"] }), /no record id/);
    refuses(() => resync({ ids: Array(10_001).fill('001A0000006Vm9r') }), /10001 ids/);
    refuses(() => resync({ ids: [], since: ten }), /not both/);
    refuses(() => resync({ since: ten / 1000 }), /epoch milliseconds/);
  });

  it('gives any request a result or a clear refusal', () => {
    const value = fc.oneof(fc.anything({ withBigInt: true, withDate: true, withNullPrototype: true }), fc.string());
    const property = fc.property(value, fc.constantFrom('to', 'ids', 'since', 'entity'), (given, name) => {
      try {
        const result = (name === 'to' ? parseRewind : parseResync)({ [name]: given }, now, 0);
        assert.deepEqual(JSON.parse(JSON.stringify([result]))[0]?.time, result?.time);
      } catch (error) {
        assert.equal(error.name, 'SettingError', error.stack);
      }
    });
    fc.assert(property, { seed: 6, numRuns: 3000 });
  });
});

describe('the settings of salesforce-in', () => {
  const pushTopic = { name: 'Cases', query: 'SELECT Id FROM Case' };

  it('gives a missing property its default', () => {
    const { channel, ...rest } = feedSettings({ channel: 'Order__e' });
    assert.equal(channel.name, '/event/Order__e');
    const defaults = { transport: 'auto', start: 'latest', onExpired: 'recover', fullRecord: false };
    assert.deepEqual(rest, { ...defaults, pushTopic: undefined });
    assert.equal(feedSettings({ pushTopic }).channel.name, '/topic/Cases');
  });

  it('names a combination that cannot work', () => {
    refuses(() => feedSettings({ channel: '${CHANNEL}' }), /CHANNEL, which is not set/);
    refuses(() => feedSettings({ channel: '/u/a', transport: 'pubsub' }), /Pub\/Sub does not carry \/u\/a/);
    refuses(() => feedSettings({ channel: 'Order__e', start: 'snapshot' }), /has no records/);
    refuses(() => feedSettings({ channel: 'Order__e', start: 'replayId', replayId: '1,234' }), /"1,234"/);
    refuses(() => feedSettings({ channel: '/topic/Other', pushTopic }), /defines the PushTopic Cases/);
    refuses(() => feedSettings({ pushTopic: { ...pushTopic, query: 'SELECT Subject FROM Case' } }), /select Id/);
  });
});
