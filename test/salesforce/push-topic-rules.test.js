const assert = require('node:assert/strict');
const fc = require('fast-check');
const { parseTopicQuery, pushTopicProblems } = require('../../dist/salesforce/push-topic-rules.js');
const { filterCondition } = require('../../dist/salesforce/records/scope.js');
const { soqlProblem } = require('../../dist/salesforce/soql/parse.js');
const { soqlText } = require('../../dist/salesforce/rest/soql.js');

const valid = {
  name: 'OpenCases',
  query: "SELECT Id, Subject FROM Case WHERE Status = 'New'",
  operations: { create: true, update: true, delete: false, undelete: false },
  notifyForFields: 'Referenced',
};
const awkwardText = fc
  .array(fc.oneof(fc.string(), fc.constantFrom(' LIMIT 1', ' FROM ', "'", '\\', '’', '"', '&', 'a.b', '\n')))
  .map((parts) => parts.join(''));

describe('PushTopic rules', () => {
  it('accepts what Salesforce accepts', () => {
    for (const query of [
      valid.query,
      'select id\r\nfrom Invoice__c ',
      "SELECT Id, Limit__c FROM Account WHERE Type NOT IN ('A') AND Rate__c != 1.5",
      'SELECT Id FROM Account WHERE CreatedDate > 2027-01-02T10:00:00.000Z',
    ]) {
      assert.deepEqual(pushTopicProblems({ ...valid, query }, soqlProblem), [], query);
    }
  });

  const faults = [
    [{ name: ' ' }, /needs a name/],
    [{ name: 'N'.repeat(26) }, /26 characters; Salesforce allows 25/],
    [{ name: 'Open Cases' }, /only letters/],
    [{ query: '' }, /needs a query/],
    [{ query: `SELECT Id FROM Case WHERE Subject = '${'x'.repeat(1300)}'` }, /allows 1300/],
    [{ query: 'SELECT Subject, AccountId FROM Case' }, /must select Id/],
    [{ query: 'SELECT Id FROM Case WHERE Status = ‘Closed’' }, /curly quotes/],
    [{ query: 'SELECT Id FROM Case WHERE Status = "Closed"' }, /single quotes/],
    [{ query: "SELECT Id FROM Case WHERE Status = 'Closed" }, /closing quote/],
    [{ query: 'SELECT Id, Account.Name FROM Case' }, /related record/],
    [{ query: 'SELECT Id, (SELECT Id FROM Contacts) FROM Account' }, /sub-select/],
    [{ query: 'SELECT COUNT(Id) FROM Case' }, /aggregate/],
    [{ query: 'SELECT Id FROM Case GROUP BY Id' }, /GROUP BY/],
    [{ query: 'SELECT Id FROM Case order  by Id' }, /ORDER BY/],
    [{ query: 'SELECT Id FROM Case LIMIT 5' }, /LIMIT/],
    [{ query: 'SELECT Id FROM Case OFFSET 5' }, /OFFSET/],
    [{ query: 'SELECT Id, TYPEOF What WHEN Account THEN Phone END FROM Task' }, /TYPEOF/],
    [{ query: "SELECT Id FROM Case WHERE NOT Status = 'New'" }, /have NOT/],
    [{ query: 'SELECT Id FROM Case, Account' }, /one object/],
    [{ query: 'SELECT Id, FROM Case' }, /must read/],
    [{ query: 'SELECT Id FROM Case WHERE Status = Closed' }, /single quotes: 'Closed'/],
    [{ operations: { create: false, update: false, delete: false, undelete: false } }, /at least one/],
    [{ notifyForFields: 'Some' }, /must be one of/],
    [{ notifyForFields: 'Where', query: 'SELECT Id FROM Case' }, /needs a WHERE/],
    [{ notifyForFields: 'Select', query: 'SELECT Id FROM Case' }, /besides Id/],
  ];
  it('names each broken rule, and the field that breaks it', () => {
    for (const [change, message] of faults) {
      const [problem, ...more] = pushTopicProblems({ ...valid, ...change }, soqlProblem);
      assert.match(problem?.message ?? '', message);
      assert.deepEqual([problem.field, more], [Object.keys(change)[0], []]);
    }
  });

  it('never takes a text value for syntax', () => {
    const property = fc.property(awkwardText, (value) => {
      const where = `Subject = ${soqlText(value)}`;
      const query = `SELECT Id, Subject FROM Case WHERE ${where}`;
      assert.deepEqual(pushTopicProblems({ ...valid, query }), []);
      assert.deepEqual(parseTopicQuery(query), { fields: ['Id', 'Subject'], object: 'Case', where });
    });
    fc.assert(property, { seed: 5, numRuns: 1000 });
  });

  it("turns a subscription's filter into a condition, with & as OR", () => {
    const property = fc.property(fc.array(awkwardText, { maxLength: 4 }), (values) => {
      const terms = values.map((value) => `Name=${soqlText(value)}`);
      assert.equal(filterCondition(terms.join('&')), terms.join(' OR '));
    });
    fc.assert(property, { seed: 5, numRuns: 500 });
    assert.throws(() => filterCondition("Name='a') OR (Id != null"), /must read Field=/);
  });
});
