const assert = require('node:assert/strict');
const { EventEmitter } = require('node:events');
const { definePushTopic } = require('../../dist/node-red/push-topic-definers.js');
const { pushTopicConflict } = require('../../dist/salesforce/push-topic-conflict.js');

const operations = { create: true, update: true, delete: true, undelete: true };
const query = "SELECT Id FROM Case WHERE Status = 'New'";
const definition = { name: 'Cases', query, operations, notifyForFields: 'All' };
const org = { id: 'org', loginUrl: 'https://acme.example' };
const otherQuery = { query: 'SELECT Id FROM Case' };

function conflicts(change, otherOrg = org, ownOrg = org) {
  const other = { label: 'other', org: otherOrg, definition: { ...definition, ...change } };
  return pushTopicConflict({ label: 'own', org: ownOrg, definition }, [other]) !== undefined;
}

describe('two definitions of a PushTopic', () => {
  it('conflict where they would bring other records', () => {
    for (const change of [
      otherQuery,
      { ...otherQuery, name: 'CASES' },
      { query: query.replace("'New'", "'New '") },
      { operations: { ...operations, delete: false } },
      { notifyForFields: 'Where' },
    ]) {
      assert.equal(conflicts(change), true, JSON.stringify(change));
    }
    for (const change of [{}, { ...otherQuery, name: 'Other' }, { query: "select id\nfrom case where status='New'" }]) {
      assert.equal(conflicts(change), false, JSON.stringify(change));
    }
  });

  it('conflict only within one org', () => {
    const anyOrg = (id) => ({ id, loginUrl: 'https://login.salesforce.com' });
    assert.equal(conflicts(otherQuery, { ...org, id: 'second' }), true);
    assert.equal(conflicts(otherQuery, { id: 'second', loginUrl: 'https://sandbox.example' }), false);
    assert.equal(conflicts(otherQuery, anyOrg('one'), anyOrg('one')), true);
    assert.equal(conflicts(otherQuery, anyOrg('one'), anyOrg('two')), false);
  });

  it('keep the later node from starting until the first has closed', () => {
    const [first, second] = ['first', 'second'].map((name) => Object.assign(new EventEmitter(), { name }));
    const startSecond = () => definePushTopic(second, org, { ...definition, ...otherQuery });
    definePushTopic(first, org, definition);
    assert.throws(startSecond, { name: 'SettingError', message: /"first" defines the PushTopic Cases differently/ });
    first.emit('close');
    startSecond();
    assert.throws(() => definePushTopic(first, org, definition), /"second"/);
    second.emit('close');
  });
});
