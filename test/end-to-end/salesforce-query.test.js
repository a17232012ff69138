const assert = require('node:assert/strict');
const fc = require('fast-check');
const { seedAccounts, times, useRecordNode } = require('../support/record-flows.js');

const queriesOf = (sim) => sim.calls('rest.query').map(({ url }) => new URL(url, sim.url).searchParams.get('q'));
const namesIn = (rows) => rows.map(({ Name }) => Name);

describe('salesforce-query', () => {
  const start = useRecordNode('salesforce-query');

  describe('with SOQL', () => {
    it('gives rows in the formats of events, with parents nested and text left as it is', async () => {
      const { sim, send, results } = await start({
        query: 'SELECT Name, CreatedDate, Due__c, Owner.Email, Account__r.Name FROM Order__c',
      });
      const Name = '2027-01-02T10:30:00.000+0000';
      const { CreatedDate } = sim.org.record(sim.org.create('Order__c', { Name, Due__c: '2027-01-31' }));
      await send(null);
      const Owner = { Email: 'integration@simulator.example' };
      assert.deepEqual(await results(1), [[{ Name, CreatedDate, Due__c: '2027-01-31', Owner, Account__r: null }]]);
      assert.match(CreatedDate, /Z$/);
    });

    it('gives a sub-query as a list, with all its pages, and keeps long amounts exact', async () => {
      const { sim, send, results } = await start({
        query: 'SELECT AnnualRevenue, (SELECT LastName FROM Contacts) FROM Account',
      });
      const page = (LastName, more) => ({
        totalSize: 2,
        done: true,
        records: [{ attributes: { type: 'Contact' }, LastName }],
        ...more,
      });
      const Contacts = page('A', { done: false, nextRecordsUrl: '/services/data/v68.0/query/01g-1' });
      const body = JSON.stringify({
        totalSize: 1,
        done: true,
        records: [{ attributes: {}, AnnualRevenue: 7, Contacts }],
      });
      sim.fault('rest.query', { status: 200, body: body.replace(':7,', ':1234567890123456.78,') });
      sim.fault('rest.query', { status: 200, body: page('B') });
      await send(null);
      assert.deepEqual(await results(1), [
        [{ AnnualRevenue: '1234567890123456.78', Contacts: [{ LastName: 'A' }, { LastName: 'B' }] }],
      ]);
    });

    it('writes each value as its field needs it', async () => {
      const query = `SELECT Name FROM Order__c WHERE Name = :payload.name AND Amount__c >= :msg.payload.least
        AND Due__c = :payload.due AND CreatedDate > :payload.since AND Status__c IN :payload.states
        AND Owner.Name LIKE :payload.owner AND Note__c = :payload.note AND Id NOT IN (:payload.none) LIMIT :payload.most`;
      const { sim, send, results } = await start({ query, output: 'first', target: 'found.order' });
      sim.org.create('Order__c', { Name: '42', Amount__c: 1500, Due__c: '2027-01-31' });
      await send({
        name: 42,
        least: '1,234.5',
        due: '31 Jan 2027',
        since: '2020-01-02T10:30:00+01:00',
        states: ['New', 7],
        owner: 'Int%',
        note: null,
        none: [],
        most: '5',
      });
      assert.deepEqual(await results(1, 'found'), [{ order: { Name: '42' } }]);
      assert.equal(
        queriesOf(sim)[0].replace(/ +/g, ' '),
        "SELECT Name FROM Order__c WHERE Name = '42' AND Amount__c >= 1234.5 AND Due__c = 2027-01-31 AND " +
          "CreatedDate > 2020-01-02T09:30:00Z AND STATUS__C IN ('New','7') AND Owner.Name LIKE 'Int%' AND Note__c = null AND Id != null LIMIT 5",
      );
    });

    it('finds exactly the record with that text, whatever the text holds', async () => {
      const { sim, send, results } = await start({ query: 'SELECT Id FROM Account WHERE Name = :payload' });
      const unit = fc.constantFrom(
        "'",
        '\\',
        '"',
        '\n',
        '\t',
        ':payload',
        "' OR Name != '",
        'é',
        '😀',
        '&',
        '#',
        ')',
        '+',
        ' ',
      );
      const names = fc
        .sample(fc.string({ unit, maxLength: 8 }), { seed: 15, numRuns: 200 })
        .map((text, index) => `${index}${text}.`);
      const ids = names.map((Name) => sim.org.create('Account', { Name }));
      await send(...names);
      assert.deepEqual(
        await results(names.length),
        ids.map((Id) => [{ Id }]),
      );
    });

    it('fails a message whose value cannot be used, and goes on', async () => {
      const { red, sim, send, results, errors } = await start({
        query: 'SELECT Name FROM Account WHERE Id IN :payload.ids AND AnnualRevenue != :payload.sum',
      });
      const ids = seedAccounts(sim, 1000);
      const some = [ids[0]];
      await send(
        { ids: some },
        { ids: some, sum: '0 OR Name != null' },
        { ids: ['x'], sum: 1 },
        { ids: [{}], sum: 1 },
        { ids: some, sum: [1] },
        { ids, sum: 1 },
        { ids: [], sum: 1 },
        { ids: ids[1], sum: 1e21 },
      );
      assert.deepEqual(await results(1), [[{ Name: 'Account 1' }]]);
      const reasons = [
        /msg.payload.sum, which is missing/,
        /is not a number/,
        /is not a record id/,
        /other than text/,
        /is a list/,
        /longer than the 14000/,
      ];
      (await errors(reasons.length)).forEach((message, index) => assert.match(message, reasons[index]));
      assert.deepEqual(
        red.messages('second').map(({ payload }) => payload),
        [{ ids: [], sum: 1 }],
      );
    });

    it('keeps the order of messages when an early query is slow', async () => {
      const { sim, send, results } = await start({
        query: 'SELECT Name FROM Account WHERE External_Id__c = :payload',
        output: 'first',
      });
      seedAccounts(sim, 20);
      sim.fault('rest.query', { delayMs: 200 });
      await send(...times(20, (index) => `C-${index}`));
      assert.deepEqual(
        namesIn(await results(20)),
        times(20, (index) => `Account ${index}`),
      );
    });

    it('counts, with deleted records if asked', async () => {
      const { sim, send, results } = await start({
        query: 'select count() from Account;',
        includeDeleted: true,
        output: 'first',
      });
      sim.org.delete(seedAccounts(sim, 3)[0]);
      await send(null);
      assert.deepEqual(await results(1), [{ count: 3 }]);
    });

    it('sends one message for each row, which a Join node gathers again', async () => {
      const join = { id: 'join', type: 'join', mode: 'auto', wires: [['first']] };
      const { sim, send, results } = await start(
        { query: 'SELECT Name FROM Account', output: 'each', wires: [['join'], []] },
        { nodes: [join], behaviour: { queryPageSize: 4 } },
      );
      seedAccounts(sim, 10);
      await send(null, null);
      const all = times(10, (index) => `Account ${index}`);
      assert.deepEqual((await results(2)).map(namesIn), [all, all]);
    });

    it('refuses a list of too many rows after one call, and says what to do', async () => {
      const { sim, send, errors } = await start({ query: 'SELECT Id FROM Account' });
      sim.org.seed('Account', 50_001, () => ({ Name: 'A' }));
      await send(null);
      assert.match(
        (await errors(1))[0],
        /50,001 rows, and a list holds 50,000. Set the output to one message for each row/,
      );
      assert.equal(sim.count('rest.query'), 1);
    });

    it('is red after an outage or a wrong query, and green once a message gets through', async () => {
      const { red, sim, send, errors } = await start({ query: 'SELECT Colour__c FROM Account' });
      sim.fault('rest.query', { status: 503 });
      await send(1);
      await red.shows('node', 'red', /503/);
      await send(2);
      assert.match((await errors(2))[1], /No such column 'Colour__c'/);
      sim.org.addField('Account', { name: 'Colour__c', type: 'string' });
      await send(3);
      await red.shows('node', 'green', /1 done/);
    });

    it('ends each waiting message with an error when it is stopped', async () => {
      const { red, sim, send } = await start({ query: 'SELECT Id FROM Account' });
      sim.fault('rest.query', { silence: true, times: Infinity });
      const from = red.log.length;
      await send(...times(20, String));
      await red.until(() => sim.count('rest.query') === 8);
      const outcomes = await red.evaluate(async (RED) => {
        const [node, errors] = [RED.nodes.getNode('node'), []];
        node.error = (error) => errors.push(error.code);
        await node.close();
        return errors;
      });
      assert.deepEqual(outcomes, Array(20).fill('CLOSED'), red.log.slice(from));
    });
  });

  describe('by key', () => {
    const accounts = { mode: 'lookup', object: 'Account', fields: 'Name', key: 'payload', output: 'first' };

    it('makes 1,000 lookups with related fields in at most 10 calls, in order', async () => {
      const { red, sim, results } = await start({
        ...accounts,
        fields: 'name, Owner.Email;CreatedDate',
        key: 'payload.AccountId',
        target: 'account',
      });
      const ids = seedAccounts(sim, 1000).reverse();
      await red.inject(
        'node',
        ids.map((AccountId) => ({ payload: { AccountId } })),
      );
      const found = await results(1000, 'account');
      assert.deepEqual(
        namesIn(found),
        times(1000, (index) => `Account ${999 - index}`),
      );
      const { CreatedDate } = sim.org.record(ids[0]);
      assert.deepEqual(found[0], {
        Name: 'Account 999',
        CreatedDate,
        Owner: { Email: 'integration@simulator.example' },
      });
      assert.deepEqual(
        await results(1000),
        ids.map((AccountId) => ({ AccountId })),
      );
      assert.ok(sim.count('rest') <= 10);
    });

    it('takes an id in any form, sends on what is not found, and fails a bad key alone', async () => {
      const { red, sim, send, results, errors } = await start({ ...accounts, object: 'Order__c', fields: '' });
      const id = sim.org.create('Order__c', { Name: 'One' });
      await send(
        id.slice(0, 15),
        null,
        ` ${id.toLowerCase()}\n`,
        'a0Oxx0000000009EAA',
        "x' OR Id != '",
        [id],
        undefined,
      );
      assert.deepEqual(
        await results(2),
        Array(2)
          .fill(sim.org.record(id))
          .map((record) => Object.fromEntries(Object.entries(record).filter(([name]) => name !== 'IsDeleted'))),
      );
      assert.deepEqual(
        (await red.received('second', 3)).map(({ payload }) => payload),
        [null, 'a0Oxx0000000009EAA', undefined],
      );
      assert.match((await errors(2)).join(), /not a record id.*an object or a list/);
      assert.equal(sim.count('rest.query'), 1);
    });

    it("gives each key its own records, by a parent's field and in any letter case", async () => {
      const { sim, send, results } = await start(
        { ...accounts, object: 'Contact', keyField: 'account.external_id__c', output: 'list' },
        { behaviour: { queryPageSize: 2 } },
      );
      const ids = seedAccounts(sim, 2);
      for (const [index, LastName] of ['A', 'B', 'C'].entries())
        sim.org.create('Contact', { LastName, AccountId: ids[index % 2] });
      await send('c-1', 'C-0', 'c-0');
      assert.deepEqual(
        await results(3),
        [['B'], ['A', 'C'], ['A', 'C']].map((names) => names.map((Name) => ({ Name }))),
      );
    });

    it('asks for keys singly when Salesforce matches a value that is spelt otherwise', async () => {
      const { sim, send, results } = await start({ ...accounts, keyField: 'Name' });
      sim.org.create('Account', { Name: 'Oslo' });
      const body = { totalSize: 1, done: true, records: [{ attributes: {}, Name: 'Straße' }] };
      sim.fault('rest.query', { status: 200, body, times: Infinity, when: ({ url }) => url.includes('Strasse') });
      await send('Strasse', 'Oslo');
      assert.deepEqual(namesIn(await results(2)), ['Straße', 'Oslo']);
    });

    it('names a key field that the object lacks', async () => {
      const { red, send } = await start({ ...accounts, keyField: 'Number__c' });
      await send('1');
      await red.shows('node', 'red', /Account has no field Number__c/);
    });
  });
});
