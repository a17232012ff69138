const assert = require('node:assert/strict');
const { startNodeRed } = require('../support/node-red.js');
const { startSimulator } = require('../support/simulator.js');

describe('boomi-in polling, with replies that look like something else', () => {
  it("delivers messages with lists of their own whole, and nothing for a proxy's page", async () => {
    const sim = await startSimulator({ timeScale: 0.05, boomiConsumeReply: 'raw' });
    const source = { type: 'boomi-in', mode: 'poll', environment: 'boomi', topic: 'orders', subscription: 'node-red' };
    const flow = [sim.boomiNode(), { ...source, id: 'in', wires: [['got']] }, { id: 'got', type: 'probe', wires: [] }];
    const page = sim.fault('boomi.consume', { times: Infinity, status: 200, body: '<html>Please log in</html>' });
    const red = await startNodeRed({ flow });
    await red.until(() => page.hits > 1 && /A web page answered in place of Boomi/.test(red.log));

    const orders = [
      { orderId: 7, data: [1, 2] },
      { orderId: 8, messages: [] },
    ];
    for (const order of orders) sim.boomi.publish('orders', JSON.stringify(order));
    page.clear();
    assert.deepEqual(
      (await red.received('got', 2)).map(({ payload }) => payload),
      orders,
    );
  });
});
