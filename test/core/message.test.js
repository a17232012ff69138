const assert = require('node:assert/strict');
const { runInNewContext } = require('node:vm');
const fc = require('fast-check');
const { copyMessage, restoreMessage, storeMessage } = require('../../dist/core/message.js');

const throughDisk = (message) => restoreMessage(JSON.parse(JSON.stringify(storeMessage(message).value)));

describe('a copy of a message', () => {
  it('equals it and shares no object with it, but for req and res', () => {
    const property = fc.property(fc.jsonValue(), (value) => {
      const message = { payload: JSON.parse(JSON.stringify([value, { value }])), res: new Map() };
      const copy = copyMessage(message, assert.fail);
      assert.deepEqual(copy, message);
      assert.ok(copy.res === message.res && copy.payload !== message.payload && copy.payload[1] !== message.payload[1]);
    });
    fc.assert(property, { seed: 1 });
  });

  it("is made quickly for a Function's objects, and by the general way for cycles and classes", () => {
    assert.equal(copyMessage(runInNewContext('({ payload: { list: [1] } })'), assert.fail).payload.list[0], 1);
    const circular = {};
    circular.self = circular;
    for (const payload of [circular, new Date(5)])
      assert.equal(
        copyMessage({ payload }, () => 'general'),
        'general',
      );
  });
});

describe('a stored message', () => {
  it('comes back whole', () => {
    const payload = [
      Buffer.from([0, 255]),
      new Date(5),
      10n ** 20n,
      NaN,
      new Map([[1, new Set(['a'])]]),
      { $type: 'Date', value: 1 },
    ];
    assert.deepEqual(throughDisk({ payload }), { payload });
    assert.equal(storeMessage({ payload }).partial, undefined);
    assert.deepEqual(Object.keys(throughDisk({ payload: JSON.parse('{"__proto__":1}') }).payload), ['__proto__']);
  });

  it('has no secrets, and says that it lacks them', () => {
    const headers = { Authorization: 'secret', COOKIE: 'secret', 'X-Api-Key': 'secret', accept: 'text/plain' };
    for (const part of [{ headers }, { cookies: { id: 'secret' } }, { req: { secret: 1 }, res: {} }]) {
      const stored = storeMessage({ payload: 1, ...part });
      assert.doesNotMatch(JSON.stringify(stored), /secret/);
      assert.equal(stored.partial, true);
    }
    assert.deepEqual(throughDisk({ headers }), { headers: { accept: 'text/plain' } });
    assert.deepEqual(storeMessage({ headers: { 'set-cookie': 'secret' }, responseCookies: {} }), {
      value: { headers: {} },
    });
  });

  it('leaves out what cannot be made again, and says so', () => {
    const circular = { kept: 1 };
    circular.self = circular;
    assert.deepEqual(JSON.parse(JSON.stringify(storeMessage({ payload: circular, call: () => 1 }))), {
      value: { payload: { kept: 1 } },
      partial: true,
    });
  });
});
