const assert = require('node:assert/strict');
const fc = require('fast-check');
const { parseSoql, soqlProblem } = require('../../../dist/salesforce/soql/parse.js');
const { soqlText } = require('../../../dist/salesforce/rest/soql.js');

const cases = (condition) => `SELECT Id FROM Case WHERE ${condition}`;

describe('the SOQL parser', () => {
  it('gives the object, fields and clauses', () => {
    const { sObject, fields, limit } = parseSoql('select Id,\r\n Account.Name from Contact limit 5');
    assert.deepEqual([sObject, fields.map(({ field }) => field), limit], ['Contact', ['Id', 'Name'], 5]);
  });

  it('accepts what Salesforce accepts', () => {
    for (const query of [
      cases("((A = 1 OR B = 2) AND C = 3) OR D NOT IN ('x', 'y')"),
      cases('A = 1 and (NOT B = 2) and (NOT (C = 3 or D = 4))'),
      cases('NOT A = 1'),
      cases('(NOT A = 1) OR (B = 1 AND (NOT C = 1))'),
      cases('A = TRUE AND B != null AND C > -1.5 AND D > USD50.5 AND E = LAST_N_DAYS:3 AND F < 2027-01-02'),
      cases("A > 2027-01-02T10:00:00.000+01:00 AND Opens__c >= 10:30:00.000Z AND B = ' 10:30:00'"),
      cases("A LIKE 'a\\_\\%' AND B = 'it\\'s \\\\q' AND C includes ('a;b') AND D in ('(AND')"),
      cases('Origin = null AND (OrderId = null OR Android__c = true)'),
      cases(
        "AccountId IN (SELECT Id FROM Account WHERE A = 1 OR B = 2) AND DISTANCE(L__c, GEOLOCATION(1.0, 2.5), 'mi') < 20",
      ),
      'SELECT Id, (SELECT Id FROM Contacts), toLabel(Type) kind, FIELDS(STANDARD) FROM Account a ORDER BY Name DESC',
      'SELECT Type kind, COUNT(Id) n FROM Account GROUP BY Type HAVING COUNT(Id) > 1',
      'SELECT Id FROM Order',
    ]) {
      assert.equal(soqlProblem(query), undefined, query);
    }
  });

  it('says what to change, in plain words', () => {
    for (const [query, problem] of [
      [' ', /is empty/],
      ['Id FROM Case', /must start with SELECT/],
      ['SELECT * FROM Case', /List the fields/],
      ['SELECT Id Subject FROM Case', /comma is missing before Subject/],
      ['SELECT Id, FROM Case', /cannot have "FROM" at that place/],
      ['SELECT Id FROM Case;', /cannot have ";"/],
      [cases(''), /ends too soon/],
      [cases('Status ='), /ends too soon/],
      [cases("Status = 'Closed' AND"), /ends too soon/],
      [cases("Status == 'Closed'"), /single =/],
      [cases('Status = Closed'), /single quotes: 'Closed'/],
      [cases('Status = AND A = 1'), /value is missing before "AND"/],
      [cases('Status = "Closed"'), /not double ones/],
      [cases('Status = ‘Closed’'), /curly quotes/],
      [cases("Status = 'Closed"), /closing quote/],
      [cases("Status = 'a\nb'"), /cannot span lines/],
      [cases("Path = 'C:\\docs'"), /no \\d\. Write a backslash/],
      [cases("(Status = 'Closed'"), /bracket .* not closed/],
      [cases("Status = 'Closed')"), /cannot have "\)"/],
      [cases('Status IS NULL'), /= null/],
      [cases('A = 1 && B = 2'), /with AND or OR/],
      [cases('A = 1 B = 2'), /missing between two conditions/],
      [cases('AND A = 1'), /condition is missing before AND/],
      [cases('A = 1 AND B = 2 OR C = 3'), /AND and OR are mixed/],
      [cases('A = 1 AND (B = 2 OR C = 3 AND D = 4)'), /AND and OR are mixed/],
      [cases('Id IN (SELECT Id FROM Case WHERE A = 1 B = 2)'), /missing between/],
      [cases("Status IN 'New'"), /list in brackets/],
      [cases("Status = ('New')"), /take one value/],
      [cases('Status IN (New, Closed)'), /A list holds values/],
      [cases(`A = '${'x'.repeat(100_000)}'`), /Salesforce allows 100000/],
    ]) {
      assert.throws(() => parseSoql(query), { name: 'SettingError', message: problem }, query.slice(0, 80));
    }
  });

  it('never takes a text value for syntax', () => {
    const parts = fc.oneof(fc.string(), fc.constantFrom("'", '\\', '’', '"', '\n', '(AND ', ' 10:00:00Z', '😀'));
    const property = fc.property(fc.array(parts), (text) => {
      const value = soqlText(text.join(''));
      assert.equal(parseSoql(cases(`Subject = ${value}`)).where.left.value, value);
    });
    fc.assert(property, { seed: 12, numRuns: 500 });
  });
});
