const assert = require('node:assert/strict');
const fc = require('fast-check');
const { bound } = require('../../../dist/salesforce/read/bind.js');
const { longId } = require('../../../dist/salesforce/records/record-id.js');
const { requestPath } = require('../../../dist/salesforce/rest/request-path.js');
const { soqlProblem } = require('../../../dist/salesforce/soql/parse.js');
const { bindsOf, parseTemplate, withSampleValues } = require('../../../dist/salesforce/soql/template.js');
const { withChecksum } = require('../../../dist/simulator/salesforce/table.js');

const seeded = { seed: 15, numRuns: 500 };

describe('values in a query', () => {
  const described = (types, more) => ({
    fields: Object.entries(types).map(([name, type]) => ({ name, type })),
    ...more,
  });
  const objects = {
    account: described(
      { Id: 'id', Code__c: 'string', Opens__c: 'time' },
      { childRelationships: [{ relationshipName: 'Contacts', childSObject: 'Contact' }] },
    ),
    contact: described({ AccountId: 'reference', Code__c: 'double' }),
  };
  const org = { describe: async (name) => objects[name.toLowerCase()] };
  const withValue = async (query, value) => (await bound(org, parseTemplate(query), () => value)).replace(/ +/g, ' ');
  const cases = [
    ['SELECT Id FROM Account a WHERE a.Code__c=:x', 7, "SELECT Id FROM Account a WHERE a.Code__c= '7'"],
    ["SELECT Id FROM Account WHERE Code__c IN ('a:b', :x)", 7, "SELECT Id FROM Account WHERE Code__c IN ('a:b', '7')"],
    ['SELECT Id FROM Account WHERE Opens__c < : x', '9:05', 'SELECT Id FROM Account WHERE Opens__c < 09:05:00.000Z'],
    [
      'SELECT (SELECT Id FROM Contacts WHERE (Code__c = :x)) FROM Account WHERE Code__c = :x',
      '7',
      "SELECT (SELECT Id FROM Contacts WHERE (Code__c = 7)) FROM Account WHERE Code__c = '7'",
    ],
    [
      'SELECT Id FROM Account WHERE Id IN (SELECT AccountId FROM Contact WHERE Code__c > :x) OR Code__c > :x',
      1e-7,
      "SELECT Id FROM Account WHERE Id IN (SELECT AccountId FROM Contact WHERE Code__c > 0.0000001) OR Code__c > '1e-7'",
    ],
    [
      '[SELECT Id FROM Account WHERE A = LAST_N_DAYS::x OR B = NEXT_N_WEEKS:x OR C = LAST_N_DAYS:3 OR D > 2027-01-02T10:30:00Z];',
      7,
      'SELECT Id FROM Account WHERE A = LAST_N_DAYS:7 OR B = NEXT_N_WEEKS:7 OR C = LAST_N_DAYS:3 OR D > 2027-01-02T10:30:00Z',
    ],
    [
      'SELECT Id\u00a0FROM Account\r\nWHERE DAY_ONLY(CreatedDate) IN :x',
      ['2027-01-02', "2027-01-02 OR 'x'"],
      "SELECT Id FROM Account WHERE DAY_ONLY(CreatedDate) IN (2027-01-02,'2027-01-02 OR \\'x\\'')",
    ],
  ];

  for (const [query, value, expected] of cases) {
    it(query.replace(/\s+/g, ' '), async () => {
      assert.equal(await withValue(query, value), expected);
      assert.equal(soqlProblem(withSampleValues(parseTemplate(query))), undefined);
    });
  }

  it('reads paths as they are spelt', () => {
    const template = parseTemplate('SELECT Id FROM Account WHERE A = :msg.payload.Größe[0].id LIMIT :topic');
    assert.deepEqual(
      bindsOf(template).map(({ path }) => path),
      ['payload.Größe[0].id', 'topic'],
    );
  });

  it('refuses a count that is not one, and the habits of other nodes', async () => {
    await assert.rejects(withValue('SELECT Id FROM Account LIMIT :x', '1 FOR UPDATE'), /must be a whole number/);
    assert.throws(() => parseTemplate("SELECT Id FROM Account WHERE Name = '{{payload.name}}'"), /Write :payload.name/);
    assert.throws(() => parseTemplate("SELECT Id FROM Account WHERE Name LIKE '%:payload%'"), /Take the quotes away/);
  });
});

describe('record ids', () => {
  it('are the same in either length and, when long, in any letter case', () => {
    const property = fc.property(fc.stringMatching(/^[a-zA-Z0-9]{15}$/), (short) => {
      const long = withChecksum(short);
      for (const form of [short, long, long.toLowerCase(), long.toUpperCase()]) assert.equal(longId(form), long);
    });
    fc.assert(property, seeded);
  });

  it('are not ids where the suffix makes a capital of a digit', () => {
    assert.equal(longId('001xx0000000001BAA'), undefined);
  });
});

describe("a request's path", () => {
  it('is refused, or is plain and stays on its host', () => {
    const unit = fc.constantFrom('/', '\\', '..', ':', '@', '?', '#', '%', '%2f', ' ', '\t', 'a', 'é', 'http');
    const property = fc.property(fc.string({ unit }), (typed) => {
      let path;
      try {
        path = requestPath(typed);
      } catch (error) {
        return assert.equal(error.name, 'SettingError');
      }
      assert.match(path, /^\/[!-~]*$/);
      assert.equal(new URL(path, 'https://org.example').host, 'org.example');
    });
    fc.assert(property, seeded);
  });
});
