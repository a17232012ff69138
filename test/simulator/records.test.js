const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { Connection } = require('jsforce');
const { Commands } = require('../../dist/simulator/commands.js');
const { journalledSimulator } = require('../../dist/simulator/journal.js');
const { describe: describeOf } = require('../../dist/simulator/salesforce/describe.js');
const { startSimulator } = require('../support/simulator.js');
const { temporaryFolder } = require('../support/temporary-folder.js');

const codes = (results) => results.map(({ success, errors }) => (success ? 'ok' : errors[0].statusCode));

async function connected(options) {
  const sim = await startSimulator();
  const accessToken = sim.oauth.issueToken();
  return { sim, api: new Connection({ instanceUrl: sim.url, accessToken, version: '68.0', ...options }) };
}

describe('simulator: records, through jsforce', () => {
  it('upserts by external id in any letter case, and fails an id that is in one request twice', async () => {
    const { sim, api } = await connected({ callOptions: { client: 'erp' } });
    const upsert = (...keys) =>
      api.upsert(
        'Order__c',
        keys.map((key) => ({ Order_Number__c: key, Note__c: key })),
        'Order_Number__c',
      );
    const [first] = await upsert('a-1');
    const results = await upsert('A-1', 'b', 'B');
    assert.deepEqual([first.created, results[0].created, results[0].id], [true, false, first.id]);
    assert.deepEqual(codes(results), ['ok', 'DUPLICATE_VALUE', 'DUPLICATE_VALUE']);
    assert.deepEqual(codes(await api.create('Order__c', [{ Order_Number__c: 'a-1' }])), ['DUPLICATE_VALUE']);
    assert.deepEqual(
      sim.org.events('/data/Order__ChangeEvent').map(({ changeOrigin }) => changeOrigin),
      Array(2).fill('com/salesforce/api/rest/68.0;client=erp'),
    );
    assert.deepEqual([sim.count('rest.record'), sim.counters.publishCalls], [3, 0]);
  });

  it('gives each row of an update or delete its own result', async () => {
    const { sim, api } = await connected();
    const [free, locked, deleted] = ['a', 'b', 'c'].map((Name) => sim.org.create('Account', { Name }));
    sim.org.locked.add(locked);
    sim.org.delete(deleted);
    const ids = [free, locked, deleted, '001xx0000000099AAA', 'short'];
    const expected = ['ok', 'UNABLE_TO_LOCK_ROW', 'ENTITY_IS_DELETED', 'INVALID_CROSS_REFERENCE_KEY', 'MALFORMED_ID'];
    const changes = ids.map((Id) => ({ Id, Phone: '1' }));
    assert.deepEqual(codes(await api.update('Account', changes)), expected);
    assert.deepEqual(codes(await api.destroy('Account', ids)), expected);
    assert.deepEqual(
      sim.org.records('Account').map(({ Id, Phone }) => [Id, Phone]),
      [[locked, null]],
    );
  });

  it('finds a parent by its external id, and queries through parents', async () => {
    const { sim, api } = await connected();
    sim.org.create('Account', { Name: 'Acme', External_Id__c: 'C-1' });
    const children = ['C-1', 'C-2'].map((External_Id__c) => ({ LastName: 'A', Account: { External_Id__c } }));
    assert.deepEqual(codes(await api.create('Contact', [...children, { LastName: 'B' }])), [
      'ok',
      'INVALID_FIELD',
      'ok',
    ]);
    const { records } = await api.query('SELECT account.name, Account.Owner.Email FROM Contact ORDER BY Account.Name');
    assert.deepEqual(
      records.map(({ Account }) => Account && [Account.attributes.type, Account.Name, Account.Owner.Email]),
      [null, ['Account', 'Acme', 'integration@simulator.example']],
    );
    assert.equal((await api.query("SELECT Id FROM Contact WHERE Account.Name = 'acme'")).totalSize, 1);
  });
});

describe('simulator: define and seed', () => {
  const invoice = {
    name: 'Invoice__c',
    keyPrefix: '001',
    fields: [
      { name: 'Id', type: 'id', createable: false, nillable: false, idLookup: true },
      { name: 'OwnerId', type: 'reference', referenceTo: ['Group', 'User'], nillable: false, defaultedOnCreate: true },
      { name: 'Number__c', type: 'string', length: 12, nillable: false, externalId: true, unique: true },
      { name: 'Total__c', type: 'currency', precision: 10, scale: 2, createable: false, calculated: true },
      { name: 'Kind__c', type: 'picklist', updateable: false, picklistValues: [{ value: 'Net', defaultValue: true }] },
      { name: 'Site__c', type: 'location', createable: false },
      { name: 'Site__Latitude__s', type: 'double', compoundFieldName: 'Site__c' },
    ],
  };
  let file;
  const open = () => journalledSimulator({ path: file, warn: assert.fail }, {});

  beforeEach(() => (file = path.join(temporaryFolder(), 'journal.jsonl')));

  it('defines an object from its describe, seeds it, and has both after a restart', () => {
    const first = open();
    const commands = new Commands(first);
    commands.run({ action: 'define', payload: JSON.stringify({ status: 0, result: invoice }) });
    commands.run({ action: 'seed', topic: 'invoice__c', payload: '2' });
    commands.run({ action: 'seed', topic: 'Invoice__c', payload: { count: 100_000, Site__Latitude__s: '0.{n}' } });
    const id = first.org.create('Invoice__c', { Number__c: 'X' });
    assert.throws(() => first.org.create('Invoice__c', { Number__c: 'in-7' }), /duplicate value/);
    assert.throws(() => first.org.create('Invoice__c', {}), /missing: \[Number__c\]/);
    assert.throws(() => first.org.update(id, { Kind__c: 'Gross' }), /Unable to create\/update fields: Kind__c/);

    const { org } = open();
    const table = org.catalogue.table('Invoice__c');
    const { Number__c, Kind__c, OwnerId, Site__Latitude__s } = org.record(table.idAt(2));
    assert.deepEqual([Number__c, Kind__c, OwnerId, Site__Latitude__s], ['In-3', 'Net', org.userId, 0.3]);
    assert.deepEqual([table.size, org.events('/data/Invoice__ChangeEvent').length], [100_003, 1]);
    assert.notEqual(id.slice(0, 3), '001');
  });

  it('reads back the describe of each of its own objects and events', () => {
    const { org } = open();
    const commands = new Commands(open());
    for (const name of ['Account', 'Contact', 'Order__c', 'Store__c', 'Order__e']) {
      const described = describeOf(org.catalogue.table(name).definition);
      commands.run({ action: 'define', payload: described });
      const byName = ({ fields }) => Object.fromEntries(fields.map((field) => [field.name, field]));
      assert.deepEqual(byName(describeOf(open().org.catalogue.table(name).definition)), byName(described));
    }
  });

  it('says what is wrong with a describe or a seed', () => {
    const commands = new Commands(open());
    const refusals = [
      [
        { action: 'define', payload: { name: 'X__c', fields: [{ name: 'a b', type: 'string' }] } },
        /must be a describe/,
      ],
      [{ action: 'define', payload: { name: 'PushTopic', fields: [] } }, /cannot be replaced/],
      [{ action: 'seed', topic: 'Account', payload: 1_000_001 }, /up to 1000000/],
      [{ action: 'seed', topic: 'Order__e', payload: 1 }, /cannot be seeded/],
      [{ action: 'seed', topic: 'Account', payload: { count: 2, External_Id__c: 'x' } }, /must contain \{n\}/],
      [{ action: 'seed', topic: 'Account', payload: { count: 2, Colour: 'red' } }, /No such column 'Colour'/],
    ];
    for (const [command, message] of refusals) assert.throws(() => commands.run(command), message);
  });

  it('opens a journal from before the org had owners and Order__c', () => {
    const created = (object, id, fields) => ({
      time: 1798761600000,
      lastId: 1000,
      deed: { deed: 'change', operation: 'CREATE', object, ids: [id], fields, options: {} },
    });
    const member = {
      DeveloperName: 'ChangeEvents_Lead',
      EventChannel: 'ChangeEvents',
      SelectedEntity: 'LeadChangeEvent',
    };
    const lines = [
      { format: 1, orgId: '00Dxx0000000042EAA' },
      created('Store__c', 'a0bxx0000000001AAA', { Name: 'North' }),
      created('PlatformEventChannelMember', '0v8xx0000000010AAA', member),
      created('Contact', '003xx0000000001AAA', { LastName: 'X', AccountId: '001xx0000000077AAA' }),
    ];
    fs.writeFileSync(file, lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
    const { org } = open();
    assert.equal(org.record('a0bxx0000000001AAA').Name, 'North');
    assert.equal(org.record('003xx0000000001AAA').OwnerId, org.userId);
    for (const channel of ['/data/LeadChangeEvent', '/data/Order__ChangeEvent']) {
      assert.ok(org.channels.names().includes(channel), channel);
    }
  });
});
