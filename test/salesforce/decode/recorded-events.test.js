const assert = require('node:assert/strict');
const { parseExactly } = require('../../../dist/core/exact-json.js');
const { shownReplayId, replayIdOf } = require('../../../dist/salesforce/streaming/pubsub/replay-id.js');
const { changeHeader, changeSchema, nullable, pubsubDecoder } = require('../../support/decoding.js');
const { readFixture } = require('../../support/shared-files.js');

const channel = '/data/AccountChangeEvent';

describe('events recorded from Salesforce', () => {
  const read = (context, name) => parseExactly(readFixture(context, name).trim());
  const wideSchema = 'salesforcegrpc/AccountChangeEvent.i8wgJwwM-AVcDbFkbRl5Nw.avsc';

  it('decodes a captured update whose bitmap is wider than 64 bits', function () {
    const [{ event, replayId }] = read(this, 'salesforcegrpc/AccountUpdateEvents.json').events;
    const decoded = pubsubDecoder(channel, read(this, wideSchema))(Buffer.from(event.payload, 'base64'));
    const { payload, salesforce } = decoded.message(0);
    assert.deepEqual(payload, {
      Id: '001Dp00000JJkkHIAT',
      LastModifiedDate: new Date(decoded.time).toISOString(),
      Amount_Owed__c: 3233,
    });
    assert.deepEqual(salesforce.changedFields, ['Amount_Owed__c', 'LastModifiedDate']);
    assert.equal(shownReplayId(Buffer.from(replayId, 'base64')), String(0x179029));
    assert.equal(replayIdOf(Buffer.from(replayId, 'base64')).token, replayId);
  });

  it('reads a bitmap list that has no top-level entry', function () {
    const event = pubsubDecoder(
      channel,
      read(this, wideSchema),
    )({
      ChangeEventHeader: changeHeader({ changedFields: ['6-0x0180'] }),
      ShippingAddress: { Latitude: 48.5, Longitude: 2.25 },
    });
    assert.deepEqual(event.message(0).payload, {
      Id: '001xx0000000001AAA',
      ShippingLatitude: 48.5,
      ShippingLongitude: 2.25,
    });
    assert.deepEqual(event.message(0).salesforce.changedFields, ['ShippingLatitude', 'ShippingLongitude']);
  });

  it('gives one message for each record of a captured merged event', function () {
    const bytes = Buffer.from(read(this, 'salesforcegrpc/EventContentPayload.json').events[1].event.payload, 'base64');
    // Its schema was not recorded. This one has the same length, with the changed field where the bitmap puts it.
    const afterHeader = bytes.subarray(bytes.indexOf('0x0400000000000000') + 19);
    const count = afterHeader.length - 'Preferred'.length - 1;
    const fields = Array.from({ length: count }, (_, index) => nullable(`Field${index + 1}`, 'string'));
    const event = pubsubDecoder(channel, changeSchema('AccountChangeEvent', fields))(bytes);
    assert.equal(new Set(event.recordIds).size, 20);
    event.recordIds.forEach((Id, index) =>
      assert.deepEqual(event.message(index).payload, { Id, Field58: 'Preferred' }),
    );
  });

  it('tells cleared fields from untouched ones, with dates and exact commit numbers', function () {
    const decode = pubsubDecoder(
      channel,
      read(this, 'even-simpler-salesforce/schema_account_change_event.json').schema,
    );
    const { events } = read(this, 'even-simpler-salesforce/events_account_change_update.json');
    const [first, second] = events.map(({ record }) => {
      record.ChangeEventHeader.commitNumber = BigInt(record.ChangeEventHeader.commitNumber);
      return decode(record).message(0);
    });
    assert.deepEqual(first, {
      topic: channel,
      payload: {
        Id: '001xx0000000001AAA',
        BillingStreet: null,
        BillingCity: 'Paris',
        Website: null,
        Description: null,
        LastModifiedDate: '2026-11-11T22:52:04.000Z',
        Esf_Day__c: '2026-11-12',
        Esf_When__c: '2026-11-12T10:30:00.000Z',
      },
      salesforce: {
        kind: 'change',
        channel,
        replayId: '7',
        eventId: `${events[0].record.ChangeEventHeader.transactionKey}:1:001xx0000000001AAA`,
        changeType: 'update',
        entity: 'Account',
        recordId: '001xx0000000001AAA',
        changedFields: 'BillingCity BillingStreet Description Esf_Day__c Esf_When__c LastModifiedDate Website'.split(
          ' ',
        ),
        createdDate: '2026-11-11T22:52:04.000Z',
        changeOrigin: 'com/salesforce/api/rest/68.0;client=esf-sandbox',
        transactionKey: '00000000-0000-0000-0000-000000000001',
        sequenceNumber: 1,
        commitNumber: '1794437524557225998',
        commitUser: '005xx0000000001AAA',
      },
    });
    assert.deepEqual(second.payload, {
      Id: '001xx0000000001AAA',
      BillingCity: null,
      LastModifiedDate: '2026-11-11T22:52:07.000Z',
    });
    assert.equal(second.salesforce.commitNumber, '1794437527314472962');
  });

  it('formats the Date and Date/Time of a platform event', function () {
    const { schema, topic } = read(this, 'even-simpler-salesforce/schema_esf_sandbox_date_event.json');
    const event = pubsubDecoder(
      topic,
      schema,
    )(read(this, 'even-simpler-salesforce/event_esf_sandbox_date_event.json').record);
    assert.equal(event.time, 1794437345334);
    assert.equal(event.message(0).salesforce.entity, 'ESF_Sandbox_Date_Event__e');
    assert.deepEqual(event.message(0).payload, {
      CreatedDate: '2026-11-11T22:49:05.334Z',
      CreatedById: '005xx0000000001AAA',
      Day__c: '2026-11-12',
      Message__c: 'esf-sandbox-0000aaaa-date',
      When__c: '2026-11-12T10:30:00.000Z',
    });
  });

  const person = { Salutation: 'Dr.', LastName: 'Example' };
  for (const [name, file, fields, expected] of [
    [
      'a business account',
      'Account',
      { Name: 'Acme', NumberOfEmployees: -70000 },
      { Name: 'Acme', NumberOfEmployees: -70000 },
    ],
    [
      'a person account',
      'Account',
      { Name: person, PersonMailingAddress: { StateCode: 'CA' }, PersonBirthdate: -86400000 },
      { ...person, PersonMailingStateCode: 'CA', PersonBirthdate: '1969-12-31' },
    ],
    [
      'a contact',
      'Contact',
      { Name: person, OtherAddress: { City: 'Oslo' }, DoNotCall: false },
      { ...person, OtherCity: 'Oslo', DoNotCall: false },
    ],
    [
      'a custom object',
      'Some_Custom_Object__',
      { LocalDecimal__c: { Latitude: 0, Longitude: -1.5 }, Timey__c: 37800250 },
      { LocalDecimal__Latitude__s: 0, LocalDecimal__Longitude__s: -1.5, Timey__c: '10:30:00.250Z' },
    ],
  ]) {
    it(`names and formats the fields of ${name} as SOQL does`, function () {
      const decode = pubsubDecoder('/data/ChangeEvents', read(this, `salesforcegrpc/${file}ChangeEvent.avsc`));
      const event = decode({ ChangeEventHeader: changeHeader({ changeType: 'CREATE' }), ...fields });
      assert.deepEqual(event.message(0).payload, { Id: '001xx0000000001AAA', ...expected });
    });
  }
});
