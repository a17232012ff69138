const assert = require('node:assert/strict');
const vm = require('node:vm');
const fc = require('fast-check');
const { ContentFault } = require('../../../dist/core/faults.js');
const { Definition } = require('../../../dist/salesforce/publish/definition.js');
const { GivenEvent, listIn } = require('../../../dist/salesforce/publish/payload.js');
const { cleanUp } = require('../../support/clean-up.js');

const field = (name, type, more) => ({ name, type, createable: true, nillable: true, ...more });
const fields = [
  field('CreatedDate', 'datetime', { createable: false, nillable: false }),
  field('Total__c', 'double', { createable: false }),
  field('Note__c', 'string', { length: 30 }),
  field('Amount__c', 'double', { precision: 18, scale: 2 }),
  field('Rush__c', 'boolean', { nillable: false }),
  field('Day__c', 'date'),
  field('When__c', 'datetime'),
  field('Body__c', 'textarea'),
];
const order = new Definition({ name: 'Order__e', fields });
const seeded = { seed: 20270102, numRuns: 500 };
const day = Date.UTC(2027, 0, 31);
const moment = Date.UTC(2027, 0, 31, 10, 30);

/** The checked values by field name, or the fault. */
function check(payload, definition = order) {
  try {
    const row = definition.check(new GivenEvent(payload));
    if (row instanceof ContentFault) return row;
    return Object.fromEntries(row.flatMap((value, place) => [[definition.fields[place].name, value]]));
  } catch (error) {
    if (error instanceof ContentFault) return error;
    throw error;
  }
}

function reads(name, expected, forms) {
  for (const form of forms) assert.deepEqual(check({ [name]: form }), { [name]: expected }, String(form));
}

function refuses(name, code, forms) {
  for (const form of forms) {
    const fault = check({ [name]: form });
    assert.deepEqual([fault.code, fault.field], [code, name], String(form));
    assert.ok(fault.message.includes(name), fault.message);
  }
}

describe('Platform Event fields', () => {
  describe('numbers', () => {
    it('reads each spelling that has one meaning', () => {
      reads('Amount__c', 1234.5, [
        1234.5,
        ' 1234.50 ',
        '+1234.5',
        '1.2345e3',
        '1,234.50',
        '1.234,5',
        '1 234,5',
        "1'234.5",
      ]);
      reads('Amount__c', -12.5, ['-12,5', '−12.5', '(12.50)', '12.5-', '－１２．５']);
      reads('Amount__c', 1234567, ['1,234,567', '1.234.567', '12,34,567', '1\u00a0234\u00a0567', 1234567n]);
      reads('Amount__c', 0.123, ['0,123', '.123']);
      reads('Amount__c', 0, [0, '0']);
    });

    it('refuses the rest by name', () => {
      refuses('Amount__c', 'AMBIGUOUS_VALUE', ['1,234', '-12,345', '(1,234)']);
      assert.equal(
        check({ Amount__c: '1,234' }).message,
        'Amount__c is "1,234", which is ambiguous. Write 1234 or 1.234.',
      );
      const wrong = [
        '12 kg',
        '(-5)',
        '10²',
        '$5',
        '5%',
        '0x10',
        '1,2,3',
        '1.2.3',
        '-',
        'NaN',
        '1e999',
        NaN,
        Infinity,
        true,
        new Date(),
      ];
      refuses('Amount__c', 'INVALID_TYPE', wrong);
      refuses('Amount__c', 'NUMBER_OUTSIDE_VALID_RANGE', [1e16, -1e16, '9007199254740993', 9007199254740993n]);
    });

    it('refuses an amount whose cents would change, but not for decimals that the field rounds away', () => {
      refuses('Amount__c', 'NUMBER_OUTSIDE_VALID_RANGE', ['1234567890123456.78', '1,234,567,890,123,456.78']);
      assert.equal(check('{"Amount__c":1234567890123456.78}').code, 'NUMBER_OUTSIDE_VALID_RANGE');
      reads('Amount__c', 1 / 3, ['0.333333333333333333333']);
      reads('Amount__c', 1234567890123456.5, ['1234567890123456.50']);
    });

    it('reads any amount as a locale writes it, or calls it ambiguous', () => {
      const locale = fc.constantFrom('en-US', 'de-DE', 'fr-FR', 'de-CH', 'en-IN', 'sv-SE');
      const property = fc.property(fc.integer({ min: -2e9, max: 2e9 }), locale, (cents, tag) => {
        const amount = cents / 100;
        reads('Amount__c', amount, [amount.toLocaleString(tag, { minimumFractionDigits: 2 }), String(amount)]);
      });
      fc.assert(property, seeded);
    });
  });

  describe('dates and times', () => {
    it('reads each spelling of a day that has one meaning', () => {
      const texts = ['2027-01-31', ' 2027/1/31 ', '2027.01.31', '20270131', '31/01/2027', '1/31/2027', '31.01.2027'];
      const named = ['31 Jan 2027', '31-JAN-2027', 'January 31st, 2027', 'Sunday, 31 January 2027'];
      const timed = ['2027-01-31T23:30:00-08:00', '2027-01-31 00:00:00', new Date(moment), moment, String(day)];
      reads('Day__c', day, [...texts, ...named, ...timed, 20270131]);
      reads('Day__c', Date.UTC(2027, 3, 4), ['04/04/2027']);
      reads('Day__c', Date.UTC(1969, 6, 20), [Date.UTC(1969, 6, 20)]);
    });

    it('keeps the day of a Date made at local midnight', () => {
      const { TZ } = process.env;
      cleanUp(() => (TZ === undefined ? delete process.env.TZ : (process.env.TZ = TZ)));
      for (process.env.TZ of ['Asia/Tokyo', 'America/Los_Angeles']) reads('Day__c', day, [new Date(2027, 0, 31), day]);
    });

    it('reads each spelling of a moment', () => {
      const iso = [
        '2027-01-31T10:30:00.000Z',
        '2027-01-31t10:30z',
        '2027-01-31T10:30:00.000+0000',
        '2027-01-31 16:00+05:30',
      ];
      const spelt = [
        '1/31/2027 10:30 AM UTC',
        'Sun, 31 Jan 2027 10:30:00 GMT',
        'Sun Jan 31 2027 11:30:00 GMT+0100 (CET)',
      ];
      const fromFunctionNode = vm.runInNewContext(`new Date(${moment})`);
      reads('When__c', moment, [...iso, ...spelt, '2027-01-31 02:30:00-08', moment, String(moment), fromFunctionNode]);
      reads('When__c', moment + 123, ['2027-01-31T10:30:00.123999Z']);
      reads('When__c', day, ['2027-01-31', '31 Jan 2027 12:00 am Z']);
    });

    it('refuses the rest by name', () => {
      for (const name of ['Day__c', 'When__c']) {
        refuses(name, 'AMBIGUOUS_VALUE', ['03/04/2027', '3.4.2027 10:00Z', '31/01/27', moment / 1000, 46418, 0]);
        const impossible = ['2027-02-30', '2027-13-01', '32/01/2027', '2027-01-31T25:00Z', '0027-01-31', new Date(NaN)];
        refuses(name, 'INVALID_TYPE', [...impossible, 'tomorrow', 'Jan Feb 2027', '2027-01-31 10:30 CET', true, 9e15]);
      }
      refuses('When__c', 'AMBIGUOUS_VALUE', ['2027-01-31 10:30:00']);
      assert.match(check({ Day__c: '03/04/2027' }).message, /"03\/04\/2027".* Write 2027-03-04 or 2027-04-03/);
    });

    const dates = fc.date({ min: new Date('1974-01-01'), max: new Date('3999-01-01'), noInvalidDate: true });

    it('reads any moment in any offset', () => {
      const property = fc.property(dates, fc.integer({ min: -719, max: 840 }), (date, minutes) => {
        const offset = (minutes < 0 ? '-' : '+') + new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
        const local = new Date(+date + minutes * 60_000).toISOString().replace('Z', offset);
        reads('When__c', +date, [local, date, +date]);
        reads('Day__c', Date.parse(local.slice(0, 10)), [local]);
      });
      fc.assert(property, seeded);
    });

    it('never swaps day and month', () => {
      const property = fc.property(dates, fc.constantFrom('en-US', 'en-GB', 'de-DE', 'ja-JP'), (date, tag) => {
        const result = check({ Day__c: date.toLocaleDateString(tag, { timeZone: 'UTC' }) });
        const twoReadings = tag !== 'ja-JP' && date.getUTCDate() <= 12 && date.getUTCDate() !== date.getUTCMonth() + 1;
        assert.equal(
          result.Day__c ?? result.code,
          twoReadings ? 'AMBIGUOUS_VALUE' : Date.parse(date.toJSON().slice(0, 10)),
        );
      });
      fc.assert(property, seeded);
    });
  });

  it('reads checkboxes', () => {
    reads('Rush__c', true, [true, 'TRUE', ' yes ', 'Y', 1, '1']);
    reads('Rush__c', false, [false, 'False', 'no', 0, '0']);
    refuses('Rush__c', 'INVALID_TYPE', ['maybe', 2]);
  });

  it('trims one-line text, keeps long text as it is, and makes text of other plain values', () => {
    reads('Note__c', 'é  "x"', [' é  "x"\u00a0\r\n']);
    reads('Body__c', ' é "x"\r\n', [' é "x"\r\n', Buffer.from(' é "x"\r\n')]);
    reads('Note__c', '42', [42, 42n]);
    reads('Note__c', '2027-01-31T10:30:00.000Z', [new Date(moment)]);
    refuses('Note__c', 'STRING_TOO_LONG', ['x'.repeat(31)]);
    refuses('Note__c', 'NUMBER_OUTSIDE_VALID_RANGE', [2 ** 60]);
    refuses('Note__c', 'INVALID_TYPE', [{}, [], () => {}, NaN]);
  });

  describe('names', () => {
    it('ignores letter case, spaces, empty cells and what Salesforce sets itself', () => {
      const received = { CreatedDate: 'x', CreatedById: '005', EventUuid: 'u', Total__c: 1, attributes: { type: 'x' } };
      const payload = { '\ufeff AMOUNT__C ': '5', note__c: '', Day__c: ' ', When__c: null, col6: '', ...received };
      assert.deepEqual(check(payload), { Amount__c: 5 });
    });

    it('names an unknown field, with the likely cause', () => {
      assert.match(check({ amount: 1 }).message, /^Order__e has no field "amount". Did you mean Amount__c\?/);
      assert.match(check({ 'Note C': 1 }).message, /Did you mean Note__c/);
      assert.match(check({ 'Note__c;Day__c': 'a;b' }).message, /separator/);
      assert.match(check({ Colour__c: 1 }).message, /Its fields are: Note__c, Amount__c/);
      assert.equal(check(JSON.parse('{"__proto__":{"Note__c":"x"}}')).code, 'INVALID_FIELD');
      assert.doesNotMatch(check({ 'a\nb': 1 }).message, /\n/);
    });

    it('refuses two values for one field, and a row of empty cells', () => {
      assert.equal(check({ Note__c: 'a', NOTE__C: 'b' }).code, 'DUPLICATE_FIELD');
      assert.deepEqual(check({ Amount__c: 1, amount__c: '1' }), { Amount__c: 1 });
      assert.equal(check({ Note__c: '', Amount__c: '' }).code, 'EMPTY_ROW');
      assert.deepEqual(check({}), {});
    });

    it('requires a field only if it is not nillable and has no default', () => {
      const strict = (more) =>
        new Definition({ name: 'A__e', fields: [field('Id__c', 'string', { nillable: false, ...more })] });
      for (const payload of [{}, { Id__c: null }, { Id__c: ' ' }]) {
        const { code, field: name } = check(payload, strict());
        assert.deepEqual([code, name], ['REQUIRED_FIELD_MISSING', 'Id__c']);
        assert.deepEqual(check(payload, strict({ defaultedOnCreate: true })), {});
      }
    });
  });

  describe('payloads', () => {
    it('takes JSON text or a Buffer, of one event or several', () => {
      for (const form of [(text) => text, (text) => Buffer.from(`\ufeff ${text}\r\n`)]) {
        assert.deepEqual(check(form('{"Note__c":"é"}')), { Note__c: 'é' });
        assert.equal(listIn(form('{"Note__c":"[é"}')), undefined);
        assert.deepEqual(listIn(form('[{"a":1},{}]')), [{ a: 1 }, {}]);
      }
    });

    it('rounds no long integer in JSON text', () => {
      assert.deepEqual(check('{"Note__c":1794437524557225998}'), { Note__c: '1794437524557225998' });
    });

    it('refuses what is no event', () => {
      for (const payload of [
        undefined,
        null,
        1798761600000,
        true,
        '',
        'hello',
        '{"a":',
        '"text"',
        [],
        new Map(),
        new Date(),
      ]) {
        assert.equal(check(payload).code, 'INVALID_PAYLOAD', String(payload));
      }
      assert.doesNotMatch(check('```json\n{}\n```').message, /\n/);
      assert.equal(check({ Note__c: 'é'.repeat(600_000) }).code, 'TOO_LARGE');
      assert.equal(check(Object.fromEntries(Array.from({ length: 2001 }, (_, at) => [at, 1]))).code, 'TOO_LARGE');
      assert.throws(() => listIn(`[${'{},'.repeat(5_000_000)}{}]`), { code: 'TOO_MANY' });
      const circular = {};
      circular.Note__c = circular;
      assert.equal(check(circular).field, 'Note__c');
    });

    it('is not affected by later changes to the message', () => {
      const payload = { Note__c: 'first', When__c: new Date(moment) };
      const event = new GivenEvent(payload);
      payload.Note__c = 'second';
      payload.When__c.setFullYear(2030);
      assert.deepEqual(Object.values(order.check(event)), ['first', moment]);
    });

    it('gives a value of the right type or a fault, whatever it is given', () => {
      const types = { Note__c: 'string', Amount__c: 'number', Rush__c: 'boolean', Day__c: 'number', When__c: 'number' };
      const datelike = fc.string({ unit: fc.constantFrom(...'0123459-/.,: TZ+e', '2027', 'Jan') });
      const anything = fc.anything({ withBigInt: true, withDate: true, withTypedArray: true, withNullPrototype: true });
      const property = fc.property(
        fc.constantFrom(...Object.keys(types)),
        fc.oneof(datelike, anything),
        (name, value) => {
          const result = check({ [name]: value });
          if (result instanceof ContentFault || !(name in result)) return;
          assert.equal(typeof result[name], types[name]);
          assert.ok(types[name] !== 'number' || Number.isFinite(result[name]));
        },
      );
      fc.assert(property, { ...seeded, numRuns: 5000 });
    });
  });
});
