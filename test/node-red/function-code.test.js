const assert = require('node:assert/strict');
const { actsAfterReturning } = require('../../dist/node-red/tracking/function-code.js');

describe('reading a Function node for work that outlasts it', () => {
  const cases = [
    ['setTimeout(() => node.send(msg), 10);', true],
    ['db.query(sql, function (error) { if (error) node.error(error, msg); });', true],
    ['fetchIt().then(node.send, (error) => node.error(error, msg));', true],
    ['items.forEach(async (item) => { await save(item); node.send(msg); });', true],
    ['setTimeout(() => { node.send(msg); node.done(error); }); // not node.done with no argument', true],
    ['setTimeout(() => { node.send(msg); node.done(); }, 10);', false],
    ['node.send(msg); return null; // setTimeout(() => node.send(msg))', false],
    ['msg.payload.forEach((item) => node.send({ payload: item }));', false],
    ['await save(msg).catch((error) => node.error(error, msg));', false],
    ['return save(msg).then(() => node.send(msg));', false],
    ['node.send(', false],
  ];
  for (const [code, expected] of cases)
    it(`${expected ? 'finds' : 'finds none in'} ${code}`, () => assert.equal(actsAfterReturning(code), expected));
});
