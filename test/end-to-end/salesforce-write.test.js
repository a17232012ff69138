const assert = require('node:assert/strict');
const { seedAccounts, times, useRecordNode } = require('../support/record-flows.js');

const orders = { object: 'Order__c', externalId: 'Order_Number__c' };
const pick = (records, ...names) => records.map((record) => names.map((name) => record[name]));
const sentRecords = (sim) => sim.calls('rest.record').map(({ body }) => JSON.parse(body).records);

describe('salesforce-write', () => {
  const start = useRecordNode('salesforce-write');

  it('makes 1,000 updates in at most 10 calls, under the client name', async () => {
    const { sim, send, results } = await start(
      { operation: 'update', object: 'account' },
      { org: { clientName: 'erp' } },
    );
    const ids = seedAccounts(sim, 1000);
    await send(...ids.map((Id, index) => ({ Id, Phone: index })));

    assert.deepEqual(
      await results(1000, 'published'),
      ids.map((id) => ({ id, created: false })),
    );
    assert.deepEqual(pick(sim.org.records('Account'), 'Phone').flat(), times(1000, String));
    assert.ok(sim.count('rest') <= 10);
    assert.match(sim.org.events('/data/AccountChangeEvent')[0].changeOrigin, /;client=erp$/);
  });

  it('upserts a list, with a result for each row, and rejects bad rows alone and by name', async () => {
    const { red, sim, send, results } = await start(orders);
    const known = sim.org.create('Order__c', { Order_Number__c: 'A-1' });
    const bad = [
      { Order_Number__c: 'A-3', CreatedDate: '2027-01-01T00:00:00Z' },
      { Order_Number__c: 'A-4', Colour: 'red' },
      { Amount__c: 1 },
      { Order_Number__c: 'A-5', Due__c: '03/04/2027' },
      { Order_Number__c: 'A-6', Account__c: 'Acme' },
      { Order_Number__c: 'A-7', Note__c: { a: 1 } },
      { Order_Number__c: '', Note__c: null },
      { Order_Number__c: 'A-8', OwnerId: null },
    ];
    await send([
      { order_number__c: ' a-1 ', AMOUNT__C: '1.234,50', Due__c: '31 Jan 2027' },
      ...bad,
      { Order_Number__c: 0 },
    ]);

    const [published] = await results(1, 'published');
    const stored = sim.org.records('Order__c');
    assert.deepEqual(published, [
      { id: known, created: false },
      ...bad.map(() => null),
      { id: stored[1].Id, created: true },
    ]);
    assert.deepEqual(pick(stored, 'Order_Number__c', 'Amount__c', 'Due__c'), [
      ['a-1', 1234.5, '2027-01-31'],
      ['0', null, null],
    ]);
    const [{ payload, error }] = await red.received('second', 1);
    assert.deepEqual(payload, bad);
    assert.deepEqual(
      error.items.map(({ code, field }) => `${code} ${field}`),
      [
        'INVALID_FIELD_FOR_INSERT_UPDATE CreatedDate',
        'INVALID_FIELD Colour',
        'MISSING_ARGUMENT Order_Number__c',
        'AMBIGUOUS_VALUE Due__c',
        'MALFORMED_ID Account__c',
        'INVALID_TYPE Note__c',
        'EMPTY_ROW undefined',
        'REQUIRED_FIELD_MISSING OwnerId',
      ],
    );
  });

  it('clears a field with null, leaves it with empty text, and takes an id in any form', async () => {
    const { sim, send, results } = await start({ object: 'Store__c' });
    const id = sim.org.create('Store__c', { Name: 'North', Area__c: 5, Notes__c: 'kept', Active__c: true });
    await send(
      { Id: id.toUpperCase(), Area__c: null, Notes__c: ' ', Active__c: null, Opens_At__c: '2:30 pm' },
      { id: id.slice(0, 15), Inspected__c: '2027-01-02 10:30 +01:00' },
    );
    await results(2);
    assert.deepEqual(pick([sim.org.record(id)], 'Area__c', 'Notes__c', 'Active__c', 'Opens_At__c', 'Inspected__c'), [
      [null, 'kept', false, '14:30:00.000Z', '2027-01-02T09:30:00.000Z'],
    ]);
  });

  it('sends an 18-digit amount unrounded', async () => {
    const { sim, send, results } = await start(orders);
    await send({ Order_Number__c: 'A', Amount__c: '1234567890123456.78' });
    await results(1);
    assert.equal(sentRecords(sim)[0][0].Amount__c, '1234567890123456.78');
  });

  it('keeps the order of writes to one external id, also while its record is locked', async () => {
    const { red, sim, send, results } = await start(orders);
    const id = sim.org.create('Order__c', { Order_Number__c: 'A' });
    sim.org.locked.add(id);
    await send(...['A', 'B', 'a', 'b', 'A'].map((Order_Number__c, Amount__c) => ({ Order_Number__c, Amount__c })));
    await results(2);
    await red.shows('node', 'red', /UNABLE_TO_LOCK_ROW/);
    sim.org.locked.clear();

    await results(5);
    const changes = sim.org.events('/data/Order__ChangeEvent').slice(1);
    const amountsOf = (isFirst) =>
      changes.filter(({ recordIds }) => (recordIds[0] === id) === isFirst).map(({ fields }) => fields.Amount__c);
    assert.deepEqual([amountsOf(true), amountsOf(false), red.messages('second')], [[0, 2, 4], [1, 3], []]);
    await red.shows('node', 'green');
  });

  it('sets lookups by external id, and writes a parent before the child that names it', async () => {
    const { sim, send, results, rejections } = await start({ object: 'Account', externalId: 'external_id__c' });
    await send(
      { External_Id__c: 'P', Name: 'Parent', Owner: { Email: 'sales@simulator.example' } },
      { External_Id__c: 'C', Name: 'Child', 'parent.External_Id__c': ' p ' },
      { External_Id__c: 'X', Name: 'Lost', Parent: { External_Id__c: 'nobody' } },
      { External_Id__c: 'Y', Name: 'Vague', Parent: { Name: 'Parent', Phone: '1' } },
    );
    const [parent] = await results(2, 'published');
    assert.deepEqual((await rejections(2)).sort(), ['INVALID_FIELD ParentId', 'INVALID_FIELD undefined']);
    assert.deepEqual(pick(sim.org.records('Account'), 'ParentId', 'OwnerId'), [
      [null, '005xx0000000002AAA'],
      [parent.id, sim.org.userId],
    ]);
    assert.deepEqual(
      sentRecords(sim).map((records) => records.map(({ Name }) => Name)),
      [['Parent', 'Lost'], ['Child']],
    );
  });

  it('deletes by id, counts what is gone as deleted, and spares the record of another object', async () => {
    const { sim, send, results, rejections } = await start({ operation: 'delete', object: 'Account' });
    const [one, two] = seedAccounts(sim, 3);
    const contact = sim.org.create('Contact', { LastName: 'Kept' });
    await send(one, { Id: one, Name: 'unused', Colour: 1 }, [two, '001xx0000000099AAA'], contact);

    assert.deepEqual(
      (await results(3, 'published'))
        .flat()
        .map(({ id }) => id)
        .sort(),
      [one, one, two, '001xx0000000099AAA'],
    );
    assert.deepEqual(await rejections(1), ['MALFORMED_ID Id']);
    assert.deepEqual([sim.org.records('Account').length, sim.org.records('Contact').length], [1, 1]);
  });

  for (const operation of ['update', 'delete']) {
    it(`can ${operation} by external id, and never creates`, async () => {
      const { red, sim, send } = await start({ operation, object: 'Account', externalId: 'External_Id__c' });
      const ids = seedAccounts(sim, 2);
      await send([
        { External_Id__c: 'c-1', Phone: '1' },
        { External_Id__c: 'C-9', Phone: '9' },
      ]);
      const [{ published }] = await red.received('first', 1);
      const expected = operation === 'update' ? [{ id: ids[1], created: false }, null] : [{ id: ids[1] }, { id: null }];
      assert.deepEqual(published, expected);
      assert.deepEqual(pick(sim.org.records('Account'), 'External_Id__c', 'Phone'), [
        ['C-0', null],
        ...(operation === 'update' ? [['C-1', '1']] : []),
      ]);
    });
  }

  it('creates in the object that the message names, from a change event as it came', async () => {
    const { red, sim, results, rejections } = await start({ operation: 'create', object: 'topic', objectType: 'msg' });
    const payload = { Id: '003xx0000000077AAA', LastName: 'Desk', LastModifiedDate: '2027-01-02T10:30:00.000Z' };
    await red.inject('node', [
      { topic: 'Contact', payload, salesforce: {} },
      { topic: 'Contact', payload },
      { topic: 'Contact', payload: { Name: 'Front Desk' } },
      { topic: '../limits', payload },
    ]);
    assert.deepEqual(await results(1, 'published'), [{ id: sim.org.records('Contact')[0].Id, created: true }]);
    assert.deepEqual((await rejections(3)).sort(), [
      'BAD_DESTINATION undefined',
      'INVALID_FIELD_FOR_INSERT_UPDATE Id',
      'INVALID_FIELD_FOR_INSERT_UPDATE Name',
    ]);
  });

  it('upserts once through an outage, revoked tokens and a lost reply', async () => {
    const { sim, send, results } = await start(orders);
    sim.fault('rest.record', { status: 503, times: 2 });
    sim.fault('rest.record', { dropReply: true, before: () => setImmediate(() => sim.trigger('revokeTokens')) });
    await send(...times(300, (index) => ({ Order_Number__c: index + 1 })));
    await results(300);
    assert.equal(sim.org.records('Order__c').length, 300);
  });

  it("sends smaller batches when one is too much for the org's triggers", async () => {
    const { red, sim, send, results } = await start(orders);
    const eventError = {
      code: 'CANNOT_INSERT_UPDATE_ACTIVATE_ENTITY',
      message: 'System.LimitException: Too many SOQL queries: 101',
    };
    sim.fault('rest.record', { eventError, times: Infinity, when: ({ body }) => JSON.parse(body).records.length > 30 });
    await send(...times(200, (index) => ({ Order_Number__c: index + 1 })));
    await results(200);
    assert.deepEqual([sim.org.records('Order__c').length, red.messages('second')], [200, []]);
  });

  it('waits, and says why, until the external id exists', async () => {
    const { red, sim, send, results } = await start({ object: 'Case', externalId: 'Ticket__c' });
    await send({ Ticket__c: 'T-1' });
    await red.shows('node', 'red', /Ticket__c is not an external id of Case/);
    sim.org.addField('Case', { name: 'Ticket__c', type: 'string', externalId: true });
    assert.equal((await results(1, 'published'))[0].created, true);
  });

  it('writes every event of a source, after a lookup, through an outage of both', async () => {
    const rules = [
      {
        t: 'set',
        p: 'payload',
        pt: 'msg',
        tot: 'jsonata',
        to: '{"Order_Number__c": payload.Order_Number__c, "Name": account.Name}',
      },
    ];
    const lookup = { mode: 'lookup', object: 'Account', fields: 'Name', keyField: 'External_Id__c', output: 'first' };
    const nodes = [
      { id: 'in', type: 'salesforce-in', org: 'org', channel: '/event/Order__e', wires: [['lookup'], []] },
      {
        id: 'lookup',
        type: 'salesforce-query',
        org: 'org',
        ...lookup,
        key: 'payload.Note__c',
        target: 'account',
        wires: [['map'], []],
      },
      { id: 'map', type: 'change', rules, wires: [['node']] },
    ];
    const { red, sim } = await start(orders, { nodes, catches: false });
    seedAccounts(sim, 50);
    await red.shows('in', 'green');
    for (const kind of ['rest.query', 'rest.record']) sim.fault(kind, { status: 503, times: 3 });
    times(50, (index) => sim.org.publish('/event/Order__e', { Order_Number__c: `A-${index}`, Note__c: `C-${index}` }));
    await red.until(() => sim.org.records('Order__c').length === 50);
    assert.deepEqual(
      pick(sim.org.records('Order__c'), 'Order_Number__c', 'Name').sort(),
      times(50, (index) => [`A-${index}`, `Account ${index}`]).sort(),
    );
  });

  it('writes the rows of a CSV node', async () => {
    const csv = {
      id: 'csv',
      type: 'csv',
      spec: 'rfc',
      sep: ';',
      hdrin: true,
      multi: 'one',
      strings: false,
      include_empty_strings: true,
      wires: [['node']],
    };
    const { red, sim, results } = await start(orders, { nodes: [csv] });
    await red.inject('csv', {
      payload: '\ufeffOrder_Number__c; Amount__c ;Due__c\r\n007;"1 234,5";31.01.2027\r\n8;;\r\n',
    });
    await results(2);
    assert.deepEqual(pick(sim.org.records('Order__c'), 'Order_Number__c', 'Amount__c', 'Due__c'), [
      ['007', 1234.5, '2027-01-31'],
      ['8', null, null],
    ]);
  });
});
