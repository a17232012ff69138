const assert = require('node:assert/strict');
const { order } = require('../support/org-flows.js');
const { startSimulator } = require('../support/simulator.js');
const { useMosquitto } = require('./support/mosquitto.js');
const { dashboardNodes, gateNode, startNodeRedWith } = require('./support/node-red.js');
const { useRedis } = require('./support/redis.js');
const { useSmtp } = require('./support/smtp.js');
const { sqliteFile } = require('./support/sqlite.js');

describe('third-party nodes behind a source', () => {
  const [redis, mosquitto, smtp] = [useRedis(), useMosquitto(), useSmtp()];
  const step = (id, func, next) => ({ id, type: 'function', outputs: 1, func: `${func}; return msg;`, wires: [next] });

  it('each get an event, also from servers that were restarted', async () => {
    const sim = await startSimulator();
    const sqlite = sqliteFile();
    await sqlite.query('CREATE TABLE orders (number text)');
    const published = await mosquitto.subscribe('orders');
    await redis.call('RPUSH', 'orders', 'earlier');
    await Promise.all([redis, mosquitto, smtp].map((server) => server.restart()));

    const branches = ['push', 'publish', 'mail', 'insert', 'gate', 'queue', 'text'];
    const flow = [
      ...[sim.orgNode(), redis.configNode(), mosquitto.configNode(), sqlite.configNode(), ...dashboardNodes()],
      { id: 'in', type: 'salesforce-in', org: 'org', channel: '/event/Order__e', wires: [['number'], []] },
      step('number', "msg.topic = 'orders'; msg.payload = msg.payload.Order_Number__c", branches),
      { id: 'push', type: 'redis-out', server: 'redis', command: 'rpush', topic: '', obj: false, wires: [] },
      { id: 'publish', type: 'mqtt out', broker: 'mosquitto', qos: '1', wires: [] },
      smtp.node('mail'),
      step('insert', "msg.topic = 'INSERT INTO orders VALUES ($1)'; msg.payload = [msg.payload]", ['sqlite']),
      { id: 'sqlite', type: 'sqlite', mydb: 'sqlite-file', sqlquery: 'msg.topic', wires: [['passed']] },
      gateNode('gate', { wires: [['passed']] }),
      { id: 'queue', type: 'simple-queue', firstMessageBypass: true, bypassInterval: '0', wires: [['passed']] },
      { id: 'text', type: 'ui-text', group: 'dashboard-group', value: 'payload', valueType: 'msg', wires: [] },
      { id: 'passed', type: 'probe', wires: [] },
    ];
    const red = await startNodeRedWith({ flow });
    await red.shows('in', 'green');
    await red.shows('publish', 'green');
    sim.org.publish('/event/Order__e', order(7));

    await red.received('passed', 3);
    await red.until(async () => smtp.mails[0] && published[0] && (await redis.call('LLEN', 'orders')) === 2);
    assert.deepEqual(await redis.call('LRANGE', 'orders', 0, -1), ['earlier', '7']);
    assert.deepEqual(published, ['7']);
    assert.deepEqual(smtp.mails, [{ to: ['sales@example.test'], subject: 'orders', body: '7' }]);
    assert.deepEqual(await sqlite.query('SELECT number FROM orders'), [{ number: '7' }]);
    assert.doesNotMatch(red.log, /\[error\]/);
  });
});
