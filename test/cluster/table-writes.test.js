const assert = require('node:assert/strict');
const { change, useTables } = require('../support/tables.js');

const idOf = (number) => `001xx${String(number).padStart(10, '0')}AAA`;
const account = (type, number, fields) => change(type, 'Account', idOf(number), fields);
const errorsOf = (rig) => rig.errors.map(({ error }) => error.message);

describe('salesforce-table', () => {
  const open = useTables();
  const opened = async (properties) => {
    const rig = await open();
    await rig.deploy(properties);
    return rig;
  };

  for (const transport of ['pubsub', 'cometd']) {
    it(`keeps a typed table for each object of a channel, over ${transport}`, async () => {
      const rig = await open();
      const { org } = rig;
      const store = { Opened__c: '2026-02-28', Inspected__c: '2026-12-31T23:59:58.000Z', Opens_At__c: '07:30:15.250Z' };
      const first = org.create('Store__c', { Name: 'Zürich', ...store, Area__c: 12.25, Active__c: true });
      const gone = org.create('Case', { Subject: 'Broken' });
      await rig.deploy({ source: { channel: '/data/ChangeEvents', transport } });
      await rig.expectEqual(['Store__c', 'Case']);

      org.create('Store__c', { Name: 'Oslo', ...store, Site__Latitude__s: 59.9 });
      org.update(first, { Area__c: null, Active__c: false, Notes__c: 'a\nb' });
      org.delete(gone);
      org.create('Case', { Subject: 'Mended' });
      await rig.expectEqual(['Store__c', 'Case']);
      const types = await rig.typesOf('salesforce.store__c');
      assert.deepEqual(
        ['id', 'name', 'area__c', 'active__c', 'opened__c', 'opens_at__c', 'inspected__c'].map((name) => types[name]),
        ['text', 'text', 'numeric', 'boolean', 'date', 'time without time zone', 'timestamp with time zone'],
      );
      assert.equal(types.systemmodstamp, undefined);
      assert.deepEqual(rig.written[0].published, { table: 'salesforce.case' });
      await rig.red.shows('table', 'green', /^writing/);
    });
  }

  it("gives a PushTopic's table the fields of its query", async () => {
    const rig = await open();
    rig.org.create('Account', { Name: 'Acme', Fax: '1' });
    await rig.deploy({ source: { channel: '/topic/Accounts' } });
    await rig.red.received('written', 1);
    assert.deepEqual(Object.keys(await rig.typesOf('salesforce.account')).sort(), [
      ...['_loaded_at', 'billingcity', 'id', 'industry', 'isdeleted', 'name', 'phone'],
    ]);
  });

  it("merges a record's changes in order, within a batch and across batches, and takes repeats", async () => {
    const rig = await opened();
    const history = [
      account('create', 1, { Name: 'One', Phone: '1', Fax: '1' }),
      account('create', 2, { Name: 'Two', Phone: '2', Fax: '2' }),
      account('create', 3, { Name: 'Three', Phone: '3' }),
      account('update', 1, { Phone: null }),
      account('update', 2, { Phone: '22' }),
      account('update', 1, { Fax: '11' }),
      account('delete', 3),
      account('undelete', 3, { Name: 'Back' }),
      account('update', 4, { Fax: '4' }),
      account('delete', 4),
      account('delete', 5),
    ];
    const expected = [
      { name: 'One', phone: null, fax: '11' },
      { name: 'Two', phone: '22', fax: '2' },
      { name: 'Back', phone: null, fax: null },
    ];
    for (let cut = 0; cut < history.length; cut++) {
      await rig.write(...history.slice(0, cut));
      await rig.write(...history.slice(cut));
      assert.deepEqual(await rig.query('SELECT name, phone, fax FROM salesforce.account ORDER BY id'), expected);
      if (cut % 2) await rig.query('TRUNCATE salesforce.account');
    }
    assert.deepEqual(errorsOf(rig), []);
  });

  it('keeps and flags the row of a deleted record with onDelete: mark', async () => {
    const rig = await opened({ onDelete: 'mark' });
    const rows = () => rig.query('SELECT name, isdeleted FROM salesforce.account ORDER BY id');
    await rig.write(account('create', 1, { Name: 'Last' }), account('delete', 1), account('delete', 2));
    assert.deepEqual(await rows(), [{ name: 'Last', isdeleted: true }]);
    await rig.write(account('delete', 1), account('undelete', 1, { Name: 'Back' }));
    assert.deepEqual(await rows(), [{ name: 'Back', isdeleted: false }]);
  });

  it('stores any text as text, and every digit of a number', async () => {
    const rig = await opened({ schema: ' Select ' });
    const texts = ["'); DROP TABLE account; --", '$1 \\u0000 \\\\ "{a,b}"', '😀', '', 'NULL'];
    await rig.write(
      ...texts.map((Name, index) => account('create', index, { Name })),
      account('create', 10, { Name: 'a\0b\\\0\ud800', AnnualRevenue: '9999999999999999.99' }),
      account('create', 11, { AnnualRevenue: 1e-7, NumberOfEmployees: '12', Score: { a: 1 } }),
    );
    const rows = await rig.query('SELECT name, annualrevenue::text, score FROM "select".account ORDER BY id');
    assert.deepEqual(
      rows.map(({ name }) => name),
      [...texts, 'ab\\\ufffd', null],
    );
    assert.deepEqual(
      rows.slice(-2).map(({ annualrevenue, score }) => [annualrevenue, score]),
      [
        ['9999999999999999.99', null],
        ['0.0000001', '{"a":1}'],
      ],
    );
  });

  it('takes 800 fields, reserved words, and long names that start alike', async () => {
    const rig = await open();
    const long = `Namespace__${'Very_Long_'.repeat(6)}`;
    const kinds = [
      ['string', (index) => `v${index}`],
      ['double', (index) => index + 0.5],
      ['boolean', () => true],
      ['longtext', (index) => `${index} `.repeat(index % 100 === 3 ? 3000 : 1)],
    ];
    const wide = Array.from({ length: 796 }, (_, index) => [
      `Field${index}__c`,
      kinds[index % 4][0],
      kinds[index % 4][1](index),
    ]);
    const named = [`${long}A__c`, `${long}B__c`, 'Order', 'User'].map((name) => [name, 'string', name.slice(-5)]);
    const fields = [...wide, ...named];
    rig.org.define(
      `${long}Object__c`,
      fields.map(([name, type]) => ({ name, type })),
    );
    const id = rig.org.create(`${long}Object__c`, Object.fromEntries(fields.map(([name, , value]) => [name, value])));
    await rig.deploy({ source: { channel: `/data/${long}Object__ChangeEvent` } });
    const [{ published }] = await rig.red.received('written', 1);
    rig.org.update(id, { Field0__c: null });
    await rig.red.received('written', 2);

    assert.match(published.table, /^salesforce\.namespace__very_long_\w{33}_[\da-f]{8}$/);
    const [row] = await rig.query(`SELECT * FROM ${published.table}`);
    assert.deepEqual(
      wide.map(([name]) => row[name.toLowerCase()]),
      [null, ...wide.slice(1).map(([, , value]) => value)],
    );
    const longValues = Object.keys(row).flatMap((name) => (name.startsWith('namespace') ? row[name] : []));
    assert.deepEqual([...longValues, row.order, row.user], ['_A__c', '_B__c', 'Order', 'User']);
    assert.equal((await rig.verify())[0].equal, true);
  });

  it("adds and widens columns, and drops neither them nor the user's own", async () => {
    const rig = await open();
    const { org } = rig;
    const values = { Area__c: 1.5, Active__c: true, Opened__c: '2026-02-28', Opens_At__c: '07:30:00.000Z' };
    const old = org.create('Store__c', { ...values, Inspected__c: '2026-12-31T23:59:58.000Z', Notes__c: 'kept' });
    await rig.deploy({ source: { channel: '/data/Store__ChangeEvent' } });
    await rig.red.received('written', 1);
    await rig.query(`ALTER TABLE salesforce.store__c ADD region text DEFAULT 'north'`);

    org.addField('Store__c', { name: 'Rent__c', type: 'currency' });
    org.update(old, { Rent__c: 5 });
    // The update, and the row of the backfill.
    await rig.red.received('written', 3);
    org.removeField('Store__c', 'Notes__c');
    const retyped = { Area__c: '007', Active__c: 'maybe', Opens_At__c: 'early', Inspected__c: 'never' };
    for (const name of Object.keys(retyped)) org.addField('Store__c', { name, type: 'string' });
    org.addField('Store__c', { name: 'Opened__c', type: 'datetime' });
    org.create('Store__c', { ...retyped, Opened__c: '2027-01-02T10:30:00.000Z' });
    await rig.red.received('written', 4);

    const columns = 'area__c, active__c, opens_at__c, inspected__c, opened__c, notes__c, rent__c, region';
    assert.deepEqual((await rig.query(`SELECT ${columns} FROM salesforce.store__c ORDER BY id`)).map(Object.values), [
      ['1.5', 'true', '07:30:00.000Z', '2026-12-31T23:59:58.000Z', '2026-02-28T00:00:00.000Z', 'kept', 5, 'north'],
      ['007', 'maybe', 'early', 'never', '2027-01-02T10:30:00.000Z', null, null, 'north'],
    ]);
    assert.deepEqual(
      rig.reports.map(({ payload }) => payload.message),
      [
        'Created the table salesforce.store__c.',
        'In salesforce.store__c: added rent__c.',
        'In salesforce.store__c: widened opened__c, inspected__c, opens_at__c, area__c, active__c.',
      ],
    );
  });

  it('asks the org nothing more for a known table, and once for a run of odd values', async () => {
    const rig = await opened();
    await rig.write(account('create', 1, { Name: 'One' }));
    await rig.deploy();
    const before = rig.sim.count('rest.describe');
    await rig.write(account('update', 1, { Phone: '1', AnnualRevenue: '9999999999999999.99' }));
    assert.equal(rig.sim.count('rest.describe'), before);
    for (const AnnualRevenue of ['1', '2', '3']) await rig.write(account('update', 1, { AnnualRevenue }));
    assert.equal(rig.sim.count('rest.describe'), before + 2);
  });

  it('fails a refused row or a bad message alone', async () => {
    const rig = await opened();
    await rig.write(account('create', 0, { Name: 'First' }));
    await rig.query(`ALTER TABLE salesforce.account ADD CHECK (name <> 'Poison'), ALTER fax TYPE varchar(3)`);
    await rig.deploy();
    const bad = [
      [account('create', 100, { Name: 'Poison' }), /refused the row.*check constraint/],
      [account('create', 101, { AnnualRevenue: 'much' }), /refused the row.*numeric/],
      [account('create', 102, { Fax: '12345' }), /refused the row.*too long/],
      [account('create', 103, { CreatedDate: '01/02/2027' }), /CreatedDate must be a timestamp/],
      [account('create', 104, { 'x" text; --': 1 }), /is no field name/],
      [{ ...account('create', 105), payload: 'text' }, /msg.payload must be an object/],
      [change('create', 'Missing__c', idOf(106)), /does not show this user the object of Missing__c/],
      [change('create', 'a"b', idOf(107)), /entity must be/],
      [{ payload: { Order_Number__c: '1' }, salesforce: { kind: 'platformEvent' } }, /on a change channel/],
      [{ action: 'verfy' }, /must be "verify"/],
    ];
    await rig.write(
      ...bad.flatMap(([msg], index) => [{ ...msg, index }, account('create', index + 1, { Name: 'Good' })]),
    );
    assert.equal(rig.errors.length, bad.length);
    for (const { index, error } of rig.errors) assert.match(error.message, bad[index][1]);
    assert.deepEqual(await rig.query('SELECT count(*)::int FROM salesforce.account'), [{ count: 1 + bad.length }]);
    assert.equal(rig.reports.length, 1);
  });

  it('asks once for a batch of an object that the org does not show', async () => {
    const rig = await opened();
    await rig.write(...Array.from({ length: 50 }, (_, index) => change('create', 'Missing__c', idOf(index))));
    assert.deepEqual([rig.errors.length, rig.sim.count('rest.describe')], [50, 1]);
  });

  it('refuses a row whose short values are more than PostgreSQL can hold', async () => {
    const rig = await opened();
    const filled = (count) => Array.from({ length: count }, (_, index) => [`Field${index}__c`, 'x'.repeat(20)]);
    await rig.write(...[350, 400].map((count) => account('create', count, Object.fromEntries(filled(count)))));
    assert.equal(rig.written.length, 1);
    assert.match(errorsOf(rig)[0], /row is too big/);
  });

  it('waits through an outage of the database', async () => {
    const rig = await open();
    const id = rig.org.create('Account', { Name: 'Before' });
    await rig.deploy({ source: {} });
    await rig.expectEqual();
    await rig.postgres.stop();
    for (const Name of ['During', 'After']) rig.org.update(id, { Name });
    await rig.red.shows('table', 'red');
    await rig.postgres.start();
    await rig.expectEqual();
    await rig.red.shows('table', 'green');
    assert.deepEqual(errorsOf(rig), []);
  });

  it("stops at a table or column that is not its own, and at another org's", async () => {
    const rig = await open();
    const says = (pattern) => rig.red.until(() => pattern.test(rig.red.log));
    await rig.query(`CREATE SCHEMA salesforce; CREATE TABLE salesforce.account AS SELECT 'mine' AS id`);
    const id = rig.org.create('Account', { Name: 'Acme' });
    await rig.deploy({ source: {} });
    await says(/The table salesforce.account exists, and was not made by this node/);
    await rig.red.shows('table', 'red');
    assert.deepEqual(await rig.query('SELECT * FROM salesforce.account'), [{ id: 'mine' }]);
    await rig.query('ALTER TABLE salesforce.account RENAME TO mine');
    await rig.expectEqual();

    await rig.query(`ALTER TABLE salesforce.account ADD tier__c text DEFAULT 'mine'`);
    rig.org.addField('Account', { name: 'Tier__c', type: 'string' });
    rig.org.update(id, { Tier__c: 'gold' });
    await says(/needs the column tier__c of salesforce.account/);
    await rig.query('ALTER TABLE salesforce.account RENAME tier__c TO my_tier');
    await rig.expectEqual();
    assert.deepEqual(await rig.query('SELECT my_tier FROM salesforce.account'), [{ my_tier: 'mine' }]);

    const sandbox = await open();
    sandbox.org.create('Account', { Name: 'Sandbox' });
    await sandbox.deploy({ source: {}, url: rig.url });
    await says(/holds another org's records/);
    await rig.expectEqual();
  });

  it('makes a dropped table or column again, and spares a table that took its name', async () => {
    const rig = await opened({ retryMs: 600_000 });
    await rig.write(account('create', 1, { Name: 'One' }));
    await rig.query('ALTER TABLE salesforce.account DROP phone');
    await rig.write(account('update', 1, { Phone: '1' }));
    await rig.query('DROP SCHEMA salesforce CASCADE');
    await rig.write(account('update', 1, { Phone: '2' }));
    assert.deepEqual(await rig.query('SELECT phone FROM salesforce.account'), [{ phone: '2' }]);

    await rig.query(`DROP TABLE salesforce.account; CREATE TABLE salesforce.account AS SELECT '${idOf(1)}' AS id`);
    const deleting = rig.write(account('delete', 1));
    await rig.red.shows('table', 'red');
    assert.equal((await rig.query('SELECT FROM salesforce.account')).length, 1);
    await rig.query('DROP TABLE salesforce.account');
    await deleting;
    assert.deepEqual(errorsOf(rig), []);
  });

  it('needs no more rights than to create tables in its schema, and names a missing one', async () => {
    const rig = await open();
    await rig.query(`CREATE USER writer PASSWORD '${rig.postgres.password}'`);
    rig.org.create('Account', { Name: 'Acme' });
    await rig.deploy({ source: {}, url: rig.url.replace('tester', 'writer') });
    await rig.red.until(() => /permission denied.*Let the user create the schema/.test(rig.red.log));
    await rig.query('CREATE SCHEMA salesforce; GRANT USAGE, CREATE ON SCHEMA salesforce TO writer');
    await rig.expectEqual();
  });

  it('shares a schema with other nodes that start together', async () => {
    const rig = await open();
    const others = ['second', 'third'];
    const twin = (id) => ({ id, type: 'salesforce-table', org: 'org', database: 'postgres', wires: [['written'], []] });
    for (let index = 0; index < 50; index++) rig.org.create('Account', { Name: `A${index}` });
    const logged = rig.red.log.length;
    await rig.deploy({ source: { wires: [['table', ...others], []] }, more: others.map(twin) });
    await rig.red.received('written', 150);
    await rig.expectEqual();
    assert.doesNotMatch(rig.red.log.slice(logged), /\[(warn|error)\] \[/);
  });
});
