const assert = require('node:assert/strict');
const fc = require('fast-check');
const { parseExactly } = require('../../dist/core/exact-json.js');

describe('parsing JSON exactly', () => {
  it('gives an integer that a number cannot hold as its digits, and changes nothing else', () => {
    const quoted = fc.constantFrom(':12345678901234567890', '\\', '",12345678901234567890,"');
    const other = fc.oneof(quoted, fc.string(), fc.maxSafeInteger(), fc.double({ min: -1e15, max: 1e15, noNaN: true }));
    const long = fc.bigInt({ min: 2n ** 53n, max: 10n ** 30n }).chain((n) => fc.constantFrom(`${n}`, `-${n}`));
    const property = fc.property(other, long, fc.constantFrom('', ' ', '\r\n\t'), (value, digits, space) => {
      const json = JSON.stringify(value);
      const plain = JSON.parse(json);
      assert.deepEqual(parseExactly(`[${json},{"id":${space}${digits}},${json}]`), [plain, { id: digits }, plain]);
      assert.equal(parseExactly(space + digits), digits);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it('gives an amount that a number would round as plain digits', () => {
    for (const [json, text = json] of [
      ['999999999999999999'],
      ['1234567890123456.78'],
      ['-9999999999999999.90'],
      ['0.123456789012345678'],
      ['1.23456789012345678E17', '123456789012345678'],
      ['-1.23456789012345678e+15', '-1234567890123456.78'],
      ['1.23456789012345678E19', '12345678901234567800'],
      ['1.23456789012345678E-3', '0.00123456789012345678'],
    ]) {
      assert.deepEqual(parseExactly(`{"a":${json} ,"b":[${json}]}`), { a: text, b: [text] });
    }
  });

  it('leaves every number a number, however it is written', () => {
    const property = fc.property(fc.double({ noNaN: true, noDefaultInfinity: true }), (number) => {
      assert.equal(parseExactly(number.toExponential().toUpperCase()) + 0, number + 0);
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
    const json = '[37.793872000000000,0.30000000000000004,0.0000000000000000,1.0E17,9007199254740991]';
    assert.deepEqual(parseExactly(json), JSON.parse(json));
  });

  it('refuses what is not JSON', () => {
    const long = '12345678901234567890';
    for (const json of [`{"a":1,${long}:2}`, `[0${long}]`, `[${long}.]`, `[1.2.${long}]`, `[+${long}]`]) {
      assert.throws(() => parseExactly(json), SyntaxError);
    }
  });

  it('reads a long text full of escapes', () => {
    const text = '"\\'.repeat(1_250_000);
    assert.deepEqual(parseExactly(`[${JSON.stringify(text)},9007199254740993]`), [text, '9007199254740993']);
  });
});
