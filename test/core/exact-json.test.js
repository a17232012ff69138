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

  it('leaves long decimals as numbers, and refuses what is not JSON', () => {
    assert.deepEqual(parseExactly('[12345678901234567890.5,1e30]'), [Number('12345678901234567890.5'), 1e30]);
    assert.throws(() => parseExactly('{"a":1,12345678901234567890:2}'), SyntaxError);
  });

  it('reads a long text full of escapes', () => {
    const text = '"\\'.repeat(1_250_000);
    assert.deepEqual(parseExactly(`[${JSON.stringify(text)},9007199254740993]`), [text, '9007199254740993']);
  });
});
