const assert = require('node:assert/strict');
const fc = require('fast-check');
const { objectOf, parseChannel, positionName } = require('../../dist/salesforce/channel.js');

describe('channel names', () => {
  const readings = {
    '/event/Order__e': ['Order__e', ' Order__E\n', 'event/Order__e/', '/Event/ Order__e', '/data/Order__e'],
    '/event/LoginEventStream': ['/EVENT/LoginEventStream'],
    '/event/CdsChangeEvent': ['Event/CdsChangeEvent'],
    '/event/Orders__chn': ['/event/Orders__CHN'],
    '/data/AccountChangeEvent': ['/data/Account', 'AccountChangeEvent', '/data/Accountchangeevent'],
    '/data/Employee__ChangeEvent': [
      'Employee__c',
      '/data/Employee__C',
      '/data/Employee__cChangeEvent',
      '/event/Employee__ChangeEvent',
    ],
    '/data/acme__Employee__ChangeEvent': ['\ufeffacme__Employee__c\u00a0'],
    '/data/ChangeEvents': ['changeevents', '//data//ChangeEvents'],
    '/data/Sales__chn': ['data/Sales__chn'],
    '/topic/Accounts': ['/Topic/Accounts ', '/topic/Accounts?'],
    '/u/alerts/ops': ['U/alerts/ ops/'],
  };
  for (const [name, typings] of Object.entries(readings)) {
    it(`reads every way of typing ${name}`, () => {
      for (const typed of [name, ...typings]) assert.equal(parseChannel(typed).subscription, name, typed);
    });
  }

  it("keeps a PushTopic's filter apart from its name, and the text in it as it is", () => {
    assert.deepEqual(parseChannel("/topic/Accts ? Industry = 'Oil & gas = 1?' & Size__c = 3 "), {
      kind: 'pushTopic',
      name: '/topic/Accts',
      subscription: "/topic/Accts?Industry='Oil & gas = 1?'&Size__c=3",
    });
    assert.equal(parseChannel('/topic/Accts?City=‘Oslo’').subscription, "/topic/Accts?City='Oslo'");
  });

  it('names the cause when it cannot tell what is meant', () => {
    const refusals = {
      ' / ': /is empty/,
      Account: /ambiguous.*\/data\/AccountChangeEvent.*\/topic\/Account/,
      Sales__chn: /ambiguous.*\/event\/Sales__chn.*\/data\/Sales__chn/,
      'Order Placed__e': /API names/,
      '/events/Order__e': /must start with/,
      '/event/': /lacks a name/,
      '/topic/a/b': /only one name/,
      '/event/Employee__c': /is an object.*\/data\/Employee__ChangeEvent/,
      "/event/Order__e?Status__c='New'": /Only a PushTopic/,
      ['x'.repeat(5000)]: /longer than/,
    };
    for (const [typed, message] of Object.entries(refusals)) {
      assert.throws(() => parseChannel(typed), { name: 'SettingError', message });
    }
  });

  it('knows the object of a single-object change channel', () => {
    const objects = ['Employee__c', '/data/Account', 'ChangeEvents', '/data/Sales__chn', '/topic/XChangeEvent'];
    assert.deepEqual(objects.map(parseChannel).map(objectOf), ['Employee__c', 'Account', ...Array(3).fill(undefined)]);
  });

  it('gives any input a refusal, or a channel that is stable and has one position in every letter case', () => {
    const pieces = [
      '/',
      ' ',
      'data',
      'event',
      'topic',
      'u',
      'Order',
      '__e',
      '__c',
      '__chn',
      'ChangeEvent',
      '?a=1',
      "'",
    ];
    const typings = fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((parts) => parts.join(''));
    const property = fc.property(fc.oneof(typings, fc.string()), (typed) => {
      let channel;
      try {
        channel = parseChannel(typed);
      } catch (error) {
        return assert.equal(error.name, 'SettingError');
      }
      assert.deepEqual(parseChannel(channel.subscription), channel);
      assert.equal(positionName(parseChannel(typed.toUpperCase())), positionName(channel));
    });
    fc.assert(property, { seed: 9, numRuns: 20000 });
  });
});
