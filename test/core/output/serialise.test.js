const assert = require('node:assert/strict');
const vm = require('node:vm');
const fc = require('fast-check');
const { toJson, toText } = require('../../../dist/core/output/serialise.js');

const refused = (code) => ({ name: 'ContentFault', code });

describe('serialising a payload', () => {
  it('agrees with JSON.stringify, and refuses only what is over the limit', () => {
    const property = fc.property(fc.jsonValue({ stringUnit: 'binary' }), (value) => {
      const json = JSON.stringify(value);
      assert.equal(toJson(value, Buffer.byteLength(json)), json);
      assert.throws(() => toJson(value, Buffer.byteLength(json) - 1), refused('TOO_LARGE'));
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it('keeps the data of a BigInt, Map, Set and Date, also from a Function node', () => {
    const value = vm.runInNewContext(
      '({ n: 1794437524557225998n, m: new Map([["a", new Set([1n])]]), d: new Date(0) })',
    );
    assert.equal(toJson(value, 1000), '{"n":"1794437524557225998","m":{"a":["1"]},"d":"1970-01-01T00:00:00.000Z"}');
  });

  it('keeps a key named __proto__ as data', () => {
    const json = '{"__proto__":{"admin":true},"n":"1"}';
    assert.equal(toJson(Object.assign(JSON.parse(json), { n: 1n }), 1000), json);
  });

  it('tells a circle from an object that is used twice', () => {
    const shared = { a: 1 };
    assert.equal(toJson([shared, shared], 1000), '[{"a":1},{"a":1}]');
    shared.map = new Map([['back', shared]]);
    assert.throws(() => toJson(shared, 1e6), refused('CIRCULAR'));
  });

  it('refuses deep nesting, and a huge value without writing it', () => {
    const wrapped = (times, wrap) => Array.from({ length: times }).reduce(wrap, 1);
    assert.equal(
      toJson(
        wrapped(200, (inner) => [inner]),
        1000,
      ).length,
      401,
    );
    assert.throws(
      () =>
        toJson(
          wrapped(100000, (inner) => [inner]),
          1e6,
        ),
      refused('TOO_DEEP'),
    );
    for (const huge of [wrapped(60, (inner) => [inner, inner]), new Array(4e9), { file: Buffer.alloc(2e6) }]) {
      assert.throws(() => toJson(huge, 1e6), refused('TOO_LARGE'));
    }
  });

  it('names what cannot be written at all', () => {
    assert.throws(() => toJson(undefined, 100), refused('NO_PAYLOAD'));
    assert.throws(() => toJson({ toJSON: () => assert.fail('Broken') }, 100), { code: 'NOT_JSON', message: /Broken/ });
  });

  it('passes text and UTF-8 bytes on unchanged, and refuses other bytes', () => {
    assert.equal(toText('Zoë', 4), 'Zoë');
    assert.equal(toText(Buffer.from('Zoë'), 4), 'Zoë');
    assert.throws(() => toText('Zoë', 3), refused('TOO_LARGE'));
    assert.throws(() => toText(Buffer.from([0xff, 0xd8]), 100), refused('NOT_TEXT'));
  });
});
