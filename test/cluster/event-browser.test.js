const assert = require('node:assert/strict');
const { browsesEvents } = require('../support/browsing-behaviour.js');
const { Browsing, picky, untilParked } = require('../support/browsing.js');
const { startNodeRed } = require('../support/node-red.js');
const { usePostgres } = require('../support/postgres.js');
const { startSimulator } = require('../support/simulator.js');

describe('the event browser’s requests on PostgreSQL', () => {
  const postgres = usePostgres();
  const storeNode = async () => ({
    id: 'store',
    type: 'event-store',
    credentials: { url: await postgres.newDatabase() },
  });
  describe('on one instance', () => browsesEvents(storeNode));

  it('show a standby every event, and say what only the active instance can change', async () => {
    const [sim, store] = [await startSimulator(), await storeNode()];
    const source = {
      id: 'in',
      type: 'salesforce-in',
      org: 'org',
      store: 'store',
      channel: '/event/Order__e',
      wires: [['check'], []],
    };
    const flow = [sim.orgNode(), store, source, picky(), { id: 'events', type: 'probe', wires: [] }];
    const active = new Browsing(await startNodeRed({ flow }));
    await active.red.shows('in', 'green');
    const standby = new Browsing(await startNodeRed({ flow }));
    await standby.red.shows('in', 'grey', /standby/);
    const order = (number) => sim.org.publish('/event/Order__e', { Order_Number__c: number });
    for (const number of ['Zebulon bad', 'Zebulon fine']) order(number);
    await untilParked(standby, 1, () => order('good'));
    const filter = { text: 'Zebulon' };
    await standby.lists(filter, ['Zebulon fine done', 'Zebulon bad parked']);
    assert.deepEqual(await standby.ask('retry', { filter }), { count: 0, elsewhere: 1 });
    assert.deepEqual(await standby.ask('erase', { filter }), { count: 1, elsewhere: 1 });
    assert.deepEqual(await active.ask('erase', { filter }), { count: 1, elsewhere: 0 });
    await standby.lists(filter, []);
    await active.red.shows('in', 'green');

    await postgres.stop();
    const { events, problems } = await standby.ask('search');
    assert.deepEqual([events, problems.length], [[], 1]);
  });
});
