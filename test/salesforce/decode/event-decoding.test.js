const assert = require('node:assert/strict');
const avro = require('avsc');
const fc = require('fast-check');
const { MessageList } = require('../../../dist/salesforce/streaming/cometd/message-list.js');
const { Cursor, readerOf } = require('../../../dist/salesforce/decode/avro-reader.js');
const { partName } = require('../../../dist/salesforce/decode/compound-names.js');
const { parseExactly } = require('../../../dist/core/exact-json.js');
const { formatDateTime, respell } = require('../../../dist/salesforce/decode/temporal.js');
const { replayIdOf, startOf } = require('../../../dist/salesforce/streaming/pubsub/replay-id.js');
const {
  changeHeader,
  changeSchema,
  cometdDecoder,
  encoderOf,
  nullable,
  pubsubDecoder,
  record,
} = require('../../support/decoding.js');

const seeded = { seed: 20270102, numRuns: 300 };
const Id = '001xx0000000001AAA';
const channel = '/data/AccountChangeEvent';
const parts = (name, type, ...names) =>
  record(
    name,
    names.map((part) => nullable(part, type)),
  );
const padding = Array.from({ length: 70 }, (_, index) => nullable(`Unused${index}__c`, 'string', 'Text'));
const schema = changeSchema('AccountChangeEvent', [
  nullable('Name', ['string', parts('PersonName', 'string', 'FirstName', 'LastName')], 'Switchable_PersonName'),
  nullable('BillingAddress', parts('Address', 'string', 'Street', 'City'), 'Address'),
  nullable('Depot__c', 'Address', 'Address'),
  nullable('Site__c', parts('Location', 'double', 'Latitude', 'Longitude'), 'Location'),
  nullable('Description', 'string', 'StringPlusClob'),
  ...padding,
  nullable('Staff__c', 'int', 'Integer'),
  nullable('Active__c', 'boolean', 'Boolean'),
  nullable('Day__c', 'long', 'DateOnly'),
  nullable('When__c', 'long', 'DateTime'),
  nullable('Opens__c', 'long', 'TimeOnly'),
  nullable('UserPermissions', { type: 'array', items: 'string' }),
  nullable('EventLocation', 'Address', 'Address'),
]);
const overPubsub = pubsubDecoder(channel, schema);
const overCometd = cometdDecoder(channel, schema);

/** The bitmaps for paths such as `Description` and `BillingAddress.City`. */
function bitmaps(paths) {
  const { fields } = avro.Type.forSchema(schema);
  const masks = new Map();
  for (const path of paths) {
    const [name, part] = path.split('.');
    const position = fields.findIndex((field) => field.name === name);
    const bit = part ? fields[position].type.types.at(-1).fields.findIndex((field) => field.name === part) : position;
    const prefix = part ? `${position}-` : '';
    masks.set(prefix, (masks.get(prefix) ?? 0n) | (1n << BigInt(bit)));
  }
  return [...masks].map(
    ([prefix, mask]) =>
      `${prefix}0x${mask
        .toString(16)
        .toUpperCase()
        .replace(/^.(..)*$/, '0$&')}`,
  );
}

/** One change as both transports send it, after checking that they give the same messages. */
function onBoth({ header, changed = [], nulled = [], diffs = [], avro = {}, json = avro }) {
  const lists = { changedFields: bitmaps(changed), nulledFields: bitmaps(nulled), diffFields: bitmaps(diffs) };
  const first = overPubsub({ ChangeEventHeader: changeHeader({ ...header, ...lists }), ...avro });
  const jsonLists = { changedFields: changed, nulledFields: undefined, diffFields: undefined };
  const second = overCometd({ payload: { ...json, ChangeEventHeader: changeHeader({ ...header, ...jsonLists }) } });
  const facts = (event) => [
    event.incomplete,
    event.time,
    event.entity,
    event.changeType,
    event.recordIds.map((_, index) => event.message(index)),
  ];
  assert.deepEqual(facts(first), facts(second));
  return first;
}

describe('change events', () => {
  const iso = (ms) => new Date(ms).toISOString();
  const plain = (values) => values.map((value) => ({ avro: value, json: value, shown: value }));
  const text = plain(
    fc.oneof(
      fc.string({ unit: 'grapheme' }),
      fc.constantFrom('2027-01-02T00:00:00.000Z', '"commitNumber":12345678901234567890,'),
    ),
  );
  const degrees = plain(fc.integer({ min: -720, max: 720 }).map((value) => value / 8));
  const midnight = fc.integer({ min: -90000, max: 700000 }).map((day) => day * 86400000);
  const fields = [
    ['Name.FirstName', 'FirstName', text],
    ['Name.LastName', 'LastName', text],
    ['BillingAddress.Street', 'BillingStreet', text],
    ['BillingAddress.City', 'BillingCity', text],
    ['Depot__c.City', 'Depot__City__s', text],
    ['Site__c.Latitude', 'Site__Latitude__s', degrees],
    ['Site__c.Longitude', 'Site__Longitude__s', degrees],
    ['Description', 'Description', text],
    ['Staff__c', 'Staff__c', plain(fc.integer())],
    ['Active__c', 'Active__c', plain(fc.boolean())],
    [
      'Day__c',
      'Day__c',
      fc
        .tuple(midnight, fc.constantFrom(10, 24))
        .map(([ms, length]) => ({ avro: ms, json: iso(ms).slice(0, length), shown: iso(ms).slice(0, 10) })),
    ],
    [
      'When__c',
      'When__c',
      fc
        .oneof(midnight, fc.integer({ min: -2e12, max: 6e13 }))
        .map((ms) => ({ avro: ms, json: iso(ms), shown: iso(ms) })),
    ],
    [
      'Opens__c',
      'Opens__c',
      fc.nat(86399999).map((ms) => ({ avro: ms, json: iso(ms).slice(11), shown: iso(ms).slice(11) })),
    ],
  ];

  it('give the same messages on both transports, whatever the change', () => {
    const edits = fc.tuple(
      ...fields.map(([, , values]) =>
        fc.tuple(fc.constantFrom('untouched', 'untouched', 'set', 'cleared', 'enriched'), values),
      ),
    );
    const headers = fc.record({
      changeType: fc.constantFrom('CREATE', 'UPDATE', 'UPDATE', 'DELETE', 'UNDELETE'),
      recordIds: fc.subarray([Id, '001xx0000000002AAA', '001xx0000000003AAA'], { minLength: 1 }),
      changeOrigin: fc.constantFrom('', 'client=ab', 'client=ac', 'client=é', 'client=Ã©'),
      commitNumber: fc.bigInt(0n, 2n ** 63n - 1n),
    });
    const put = (target, [name, part], value) =>
      part ? ((target[name] ??= {})[part] = value) : (target[name] = value);
    const property = fc.property(headers, edits, (header, edits) => {
      const change = { header, changed: [], nulled: [], avro: {}, json: {} };
      const payload = {};
      const changedFields = [];
      edits.forEach(([edit, value], index) => {
        const [path, flat] = fields[index];
        const isUpdate = header.changeType === 'UPDATE';
        if (edit === 'untouched' || (edit === 'cleared' && !isUpdate)) return;
        if (edit === 'cleared') change.nulled.push(path);
        else put(change.avro, path.split('.'), value.avro);
        put(change.json, path.split('.'), edit === 'cleared' ? null : value.json);
        payload[flat] = edit === 'cleared' ? null : value.shown;
        if (edit === 'enriched' || !isUpdate) return;
        change.changed.unshift(path);
        changedFields.push(flat);
      });
      const event = onBoth(change);
      header.recordIds.forEach((id, index) => {
        const message = event.message(index);
        assert.deepEqual(message.payload, { Id: id, ...payload });
        assert.deepEqual(message.salesforce.changedFields, changedFields.sort());
        assert.equal(message.salesforce.changeType, header.changeType.toLowerCase());
        assert.equal(message.salesforce.commitNumber, String(header.commitNumber));
        assert.deepEqual(JSON.parse(JSON.stringify(message)), message);
      });
    });
    fc.assert(property, seeded);
  });

  it('clear every part of a compound that is cleared whole', () => {
    const cleared = ['BillingAddress', 'Site__c'];
    const { payload, salesforce } = onBoth({
      changed: cleared,
      nulled: cleared,
      json: { BillingAddress: null, Site__c: null },
    }).message(0);
    assert.deepEqual(payload, {
      Id,
      BillingStreet: null,
      BillingCity: null,
      Site__Latitude__s: null,
      Site__Longitude__s: null,
    });
    assert.deepEqual(salesforce.changedFields, [
      'BillingCity',
      'BillingStreet',
      'Site__Latitude__s',
      'Site__Longitude__s',
    ]);
  });

  it('clear one part only, where its compound is null or lists the other parts as null', () => {
    const paths = ['BillingAddress.City'];
    for (const BillingAddress of [null, { City: null, Street: null }]) {
      assert.deepEqual(onBoth({ changed: paths, nulled: paths, json: { BillingAddress } }).message(0).payload, {
        Id,
        BillingCity: null,
      });
    }
  });

  it("list the parts of a compound that is named whole, and a business account's plain name", () => {
    const changedBy = (Name) => onBoth({ changed: ['Name'], avro: { Name } }).message(0).salesforce.changedFields;
    assert.deepEqual(changedBy({ LastName: 'Example' }), ['LastName']);
    assert.deepEqual(changedBy('Acme'), ['Name']);
  });

  it('never show a diff as a value', () => {
    const diff = '--- \n+++ 9f86\n@@ -2,1 +2,1 @@\n-old\n+new';
    const event = onBoth({
      changed: ['Description', 'Staff__c'],
      diffs: ['Description'],
      avro: { Description: diff, Staff__c: 1 },
      json: { Description: { diff }, Staff__c: 1 },
    });
    assert.equal(event.incomplete, 'diff');
    assert.deepEqual(event.message(0).payload, { Id, Staff__c: 1 });
    assert.deepEqual(event.message(0).salesforce.changedFields, ['Description', 'Staff__c']);
  });

  it('give each record an id of its own, merged or split into siblings', () => {
    const recordIds = [Id, '001xx0000000002AAA'];
    const idsOf = (header) => {
      const event = onBoth({ header });
      return event.recordIds.map((_, index) => event.message(index).salesforce.eventId);
    };
    const merged = idsOf({ recordIds });
    assert.deepEqual(
      recordIds.flatMap((id) => idsOf({ recordIds: [id] })),
      merged,
    );
    assert.equal(new Set([...merged, ...idsOf({ sequenceNumber: 2 }), ...idsOf({ transactionKey: 'next' })]).size, 4);
  });

  it('ask for the record where a value has no flat form, and invent no field', () => {
    const cases = {
      'a list': { changed: ['UserPermissions'], avro: { UserPermissions: ['MarketingUser'] } },
      'an emptied list': { changed: ['UserPermissions'], avro: { UserPermissions: [] } },
      'a cleared list': { changed: ['UserPermissions'], nulled: ['UserPermissions'], json: { UserPermissions: null } },
      'a part': { changed: ['EventLocation.City'], avro: { EventLocation: { City: 'Oslo' } } },
      'a cleared part': { changed: ['EventLocation.City'], nulled: ['EventLocation.City'], json: {} },
      'a cleared compound': { changed: ['EventLocation'], nulled: ['EventLocation'], json: { EventLocation: null } },
      'a create': { header: { changeType: 'CREATE' }, changed: [], avro: { UserPermissions: ['MarketingUser'] } },
    };
    for (const [name, { avro, json = avro, ...change }] of Object.entries(cases)) {
      const event = onBoth({ ...change, avro: { Staff__c: 1, ...avro }, json: { Staff__c: 1, ...json } });
      const { payload, salesforce } = event.message(0);
      assert.deepEqual([event.incomplete, payload, salesforce.gap], ['gap', { Id, Staff__c: 1 }, undefined], name);
      assert.deepEqual(
        salesforce.changedFields,
        change.changed.map((path) => path.split('.')[0]),
        name,
      );
    }
  });

  it('flag gaps, overflows and the wildcard', () => {
    const facts = (header) => {
      const { incomplete, changeType } = onBoth({ header });
      return [incomplete, changeType];
    };
    for (const type of ['create', 'update', 'delete', 'undelete']) {
      assert.deepEqual(facts({ changeType: `GAP_${type.toUpperCase()}` }), ['gap', type]);
      assert.equal(onBoth({ header: { changeType: `GAP_${type.toUpperCase()}` } }).message(0).salesforce.gap, true);
    }
    assert.deepEqual(facts({ changeType: 'GAP_OVERFLOW', recordIds: ['000000000000000AAA'] }), ['overflow', 'update']);
    assert.deepEqual(facts({ recordIds: ['001*'] }), ['overflow', 'update']);
    assert.equal(
      overCometd({ payload: { ChangeEventHeader: changeHeader({ changeType: 'MERGE' }) } }).incomplete,
      'gap',
    );
  });

  it('take the fields of a CometD update as changed where its header has no list', () => {
    const payload = {
      ChangeEventHeader: changeHeader({ changedFields: undefined }),
      Description: null,
      BillingAddress: { City: 'Oslo' },
    };
    const message = overCometd({ payload }).message(0);
    assert.deepEqual(message.payload, { Id, Description: null, BillingCity: 'Oslo' });
    assert.deepEqual(message.salesforce.changedFields, ['BillingCity', 'Description']);
  });

  it('are rebuilt whatever a flow did to an earlier message', () => {
    const event = onBoth({ changed: ['Staff__c'], avro: { Staff__c: 1 } });
    const first = event.message(0);
    const original = structuredClone(first);
    first.payload.Staff__c = 2;
    first.salesforce.changedFields.pop();
    assert.deepEqual(event.message(0), original);
  });

  it('are refused when a bitmap does not fit the schema', () => {
    for (const bitmap of ['0xZZ', 'Name', '999-0x01', '2-0x04', '5-0x01', `0x1${'0'.repeat(30)}`]) {
      assert.throws(() => overPubsub({ ChangeEventHeader: changeHeader({ nulledFields: [bitmap] }) }), /bitmap/);
    }
  });

  it('are refused when cut short, too long, or damaged so as to promise an endless list', () => {
    const bytes = encoderOf(schema)({
      ChangeEventHeader: changeHeader({ changedFields: ['0x02'] }),
      Name: 'Acme',
      Day__c: 0,
    });
    for (let length = 0; length < bytes.length; length++)
      assert.throws(() => overPubsub(bytes.subarray(0, length)), /ends too early/);
    assert.throws(() => overPubsub(Buffer.concat([bytes, bytes])), /longer than/);
    const endlessList = Buffer.concat([bytes.subarray(0, 8), Buffer.from('feffffffff7f', 'hex'), bytes.subarray(9)]);
    assert.throws(() => overPubsub(endlessList), /ends too early/);
  });
});

describe('other events', () => {
  const createdDate = '2027-01-02T10:00:00.123Z';
  const common = { replayId: '7', eventId: 'event-1', createdDate };

  it('gives a platform event the same message on both transports, named by its type on a custom channel', () => {
    const topic = '/event/Orders__chn';
    const order = record('com.sforce.eventbus.Order__e', [
      { name: 'CreatedDate', type: 'long', doc: 'CreatedDate:DateTime' },
      { name: 'Paid__c', type: 'boolean', doc: 'Data:Boolean' },
      nullable('Day__c', 'long', 'DateOnly'),
      nullable('Odd__c', 'long', 'NotYetKnown'),
      nullable('Note__c', 'string', 'Text'),
    ]);
    const payload = { CreatedDate: createdDate, Paid__c: false, Day__c: '2027-01-02', Odd__c: 5, Note__c: null };
    const expected = {
      topic,
      payload,
      salesforce: { kind: 'platformEvent', channel: topic, entity: 'Order__e', ...common },
    };
    const avroValues = { ...payload, CreatedDate: Date.parse(createdDate), Day__c: Date.parse('2027-01-02') };
    const data = { event: { EventApiName: 'Order__e' }, payload: { ...payload, Day__c: '2027-01-02T00:00:00.000Z' } };
    for (const event of [pubsubDecoder(topic, order)(avroValues), cometdDecoder(topic, order)(data)]) {
      assert.deepEqual(event.message(0), expected);
      assert.equal(event.time, Date.parse(createdDate));
      assert.deepEqual(event.recordIds, []);
    }
  });

  it('shares no nested object between the messages of a standard event', () => {
    const nested = record('Status', [{ name: 'Codes', type: { type: 'array', items: 'string' } }]);
    const payload = { Codes: ['a'] };
    for (const event of [
      pubsubDecoder('/event/Status', nested)(payload),
      cometdDecoder('/event/Status')({ payload }),
    ]) {
      event.message(0).payload.Codes.pop();
      assert.deepEqual(event.message(0).payload, payload);
    }
  });

  it('gives a PushTopic event its record and change type', () => {
    const topic = '/topic/Accounts';
    for (const changeType of ['create', 'update', 'delete', 'undelete']) {
      const event = cometdDecoder(`${topic}?Name='A'`)({
        event: { createdDate, type: `${changeType}d` },
        sobject: { Id, Fax: null },
      });
      const eventId = `${topic}:${createdDate}:7:${Id}`;
      const salesforce = { kind: 'pushTopic', channel: topic, changeType, recordId: Id, ...common, eventId };
      assert.deepEqual(event.message(0), { topic, payload: { Id, Fax: null }, salesforce });
      assert.deepEqual(event.recordIds, [Id]);
    }
  });

  it('asks for the record where a PushTopic gives an object in place of a value', () => {
    const sobject = { Id, Name: 'Deal', Fiscal: { FiscalYear: 2027, FiscalQuarter: 2 } };
    const event = cometdDecoder('/topic/Deals')({ event: { createdDate, type: 'updated' }, sobject });
    assert.deepEqual([event.incomplete, event.message(0).payload], ['gap', { Id, Name: 'Deal' }]);
  });

  it("leaves a generic event's text as it is", () => {
    const message = cometdDecoder('/u/alerts')({ event: { createdDate }, payload: '{"a":1}' }).message(0);
    assert.deepEqual(message, {
      topic: '/u/alerts',
      payload: '{"a":1}',
      salesforce: { kind: 'generic', channel: '/u/alerts', ...common, eventId: `/u/alerts:${createdDate}:7` },
    });
  });
});

describe('the parts of event decoding', () => {
  it('names the parts of compound fields', () => {
    assert.equal(partName('Address', 'City'), 'City');
    assert.equal(partName('LastKnownLocation', 'Latitude'), 'LastKnownLatitude');
    assert.equal(partName('EventLocation', 'City'), undefined);
    assert.equal(partName('acme__Home__pc', 'Latitude'), 'acme__Home__Latitude__ps');
  });

  it('formats any time as toISOString does', () => {
    fc.assert(
      fc.property(fc.date({ noInvalidDate: true }), (date) => formatDateTime(date.getTime()) === date.toISOString()),
      seeded,
    );
    assert.equal(respell('2027-01-02T10:30:00.000+0000', 'datetime'), '2027-01-02T10:30:00.000Z');
    assert.equal(respell('2027-01-02', 'date'), '2027-01-02');
  });

  it('reads a header that Salesforce has extended', () => {
    const extended = changeSchema('AccountChangeEvent', [nullable('Name', 'string')]);
    extended.fields[0].type.fields.unshift({ name: 'isLast', type: 'boolean' });
    const ChangeEventHeader = changeHeader({ isLast: true, changedFields: ['0x02'] });
    const expected = onBoth({ changed: ['Name'], avro: { Name: 'Acme' } }).message(0);
    assert.deepEqual(pubsubDecoder(channel, extended)({ ChangeEventHeader, Name: 'Acme' }).message(0), expected);
  });

  it('reads every 64-bit long exactly', () => {
    const encode = encoderOf('long');
    const nearLimit = fc.tuple(fc.constantFrom(52n, 53n, 54n), fc.bigInt(-2n, 2n), fc.constantFrom(1n, -1n));
    const longs = fc.oneof(
      fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
      nearLimit.map(([power, offset, sign]) => sign * 2n ** power + offset),
    );
    fc.assert(
      fc.property(longs, (value) => String(new Cursor(encode(value)).long()) === String(value)),
      seeded,
    );
  });

  it('reads what avsc writes, for any schema', () => {
    let names = 0;
    const text = fc.string({ unit: 'grapheme', maxLength: 200 });
    const key = fc.stringMatching(/^[a-z]+$/);
    const plainObjects = { noNullPrototype: true };
    // Each kind is a function that gives a schema, since every named type needs a new name, and its values.
    const leaf = fc.constantFrom(
      [() => 'boolean', fc.boolean()],
      [() => 'int', fc.integer()],
      [() => 'long', fc.integer({ min: -(2 ** 51), max: 2 ** 51 })],
      [() => 'float', fc.float({ noNaN: true, noDefaultInfinity: true })],
      [() => 'double', fc.double({ noNaN: true, noDefaultInfinity: true })],
      [() => 'string', text],
      [() => ({ type: 'enum', name: `E${names++}`, symbols: ['A', 'B'] }), fc.constantFrom('A', 'B')],
    );
    const around = (inner) =>
      fc.oneof(
        leaf,
        leaf.map(([schema, values]) => [() => ['null', schema()], fc.option(values)]),
        inner.map(([schema, values]) => [() => ({ type: 'array', items: schema() }), fc.array(values)]),
        inner.map(([schema, values]) => [
          () => ({ type: 'map', values: schema() }),
          fc.dictionary(key, values, plainObjects),
        ]),
        fc.tuple(inner, inner).map(([one, two]) => [
          () =>
            record(`R${names++}`, [
              { name: 'one', type: one[0]() },
              { name: 'two', type: two[0]() },
            ]),
          fc.record({ one: one[1], two: two[1] }, plainObjects),
        ]),
      );
    const samples = around(around(leaf)).chain(([schema, values]) => fc.tuple(fc.constant(schema()), values));
    const property = fc.property(samples, ([schema, value]) => {
      const type = avro.Type.forSchema(schema);
      const cursor = new Cursor(type.toBuffer(value));
      assert.deepEqual(readerOf(type)(cursor), value);
      cursor.end();
    });
    fc.assert(property, seeded);
  });

  it('keeps large ids exact in JSON, and leaves the same words inside text alone', () => {
    const note = '{"replayId":12345678901234567890}';
    const json = `{"replayId" : 9007199254740993,"note":${JSON.stringify(note)},"commitNumber":1794437524557225998}`;
    assert.deepEqual(parseExactly(json), { replayId: '9007199254740993', note, commitNumber: '1794437524557225998' });
  });

  it('returns a Pub/Sub replay id of any form unchanged, from its token and from what users see', () => {
    const usual = fc.uint8Array({ minLength: 8, maxLength: 8 }).map((bytes) => [...bytes, 0, 0]);
    const property = fc.property(fc.oneof(usual, fc.uint8Array({ minLength: 10, maxLength: 29 })), (values) => {
      const bytes = Buffer.from(values);
      assert.deepEqual(startOf({ after: replayIdOf(bytes).token }).replayId, bytes);
      assert.deepEqual(startOf({ afterShown: replayIdOf(bytes).shown }).replayId, bytes);
    });
    fc.assert(property, seeded);
    assert.throws(() => startOf({ afterShown: '9'.repeat(30) }), { code: 'REPLAY_ID_REFUSED' });
  });

  it('parses a Bayeux response in pieces to the same messages as in one go', () => {
    const text = fc
      .tuple(fc.constantFrom('},{', '"},{"', '😀é', '\\', ']'), fc.nat(20000))
      .map(([unit, count]) => unit.repeat(count));
    const data = fc.oneof(
      text,
      fc.nat(9000).map((length) => Array.from({ length }, () => ({ a: 1 }))),
    );
    const property = fc.property(
      fc.array(data, { maxLength: 12 }),
      fc.nat(),
      fc.constantFrom(0, 1),
      (list, place, indent) => {
        const reply = { channel: '/meta/connect', successful: true };
        const messages = list
          .map((each) => ({ channel: '/u/a', data: each }))
          .toSpliced(place % (list.length + 1), 0, reply);
        const parsed = new MessageList(Buffer.from(JSON.stringify(messages, null, indent)));
        assert.deepEqual(parsed.replies(() => true).at(-1), reply);
        const taken = [];
        while (parsed.bytes > 0) taken.push(...parsed.take().messages);
        assert.equal(JSON.stringify(taken), JSON.stringify(messages));
      },
    );
    fc.assert(property, { ...seeded, numRuns: 60 });
  });
});
