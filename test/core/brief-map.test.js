const assert = require('node:assert/strict');
const fc = require('fast-check');
const { BriefMap } = require('../../dist/core/brief-map.js');

describe('BriefMap', () => {
  it('has the entries and the order of a Map', () => {
    const step = fc.tuple(fc.constantFrom('put', 'delete', 'list'), fc.nat(5));
    const property = fc.property(fc.array(step, { maxLength: 60 }), (steps) => {
      const [brief, plain] = [new BriefMap(), new Map()];
      steps.forEach(([action, key], index) => {
        if (action === 'put') {
          brief[plain.has(key) ? 'replace' : 'add'](key, { index });
          plain.set(key, { index });
        } else if (action === 'delete') for (const map of [brief, plain]) map.delete(key);
        else assert.deepEqual([...brief.values()], [...plain.values()]);
        assert.deepEqual([brief.size, brief.get(key)], [plain.size, plain.get(key)]);
      });
    });
    fc.assert(property, { seed: 1 });
  });

  it('does not give an entry that was deleted during the listing, though the map was copied meanwhile', () => {
    const map = new BriefMap();
    for (const key of ['first', 'deleted', 'last']) map.add(key, { key });
    const listing = map.values();
    assert.deepEqual(listing.next().value, { key: 'first' });
    for (let key = 0; key < 10_000; key++) map.add(key, { key });
    for (let key = 0; key < 10_000; key++) map.delete(key);
    map.delete('deleted');
    assert.deepEqual([...listing], [{ key: 'last' }]);
  });
});
