const assert = require('node:assert/strict');
const { brokenReplies } = require('../support/broken-replies.js');
const { startNodeRed } = require('../support/node-red.js');
const { order } = require('../support/org-flows.js');
const { startSimulator } = require('../support/simulator.js');

const toSalesforce = { type: 'salesforce-out', org: 'org', channel: 'Order__e' };
const toBoomi = { type: 'boomi-out', environment: 'boomi', topic: 'orders' };

/** Each output, by id, reports to the probes `published` and `caught`. Payloads stay behind, as some cannot travel. */
function start(sim, outputs, { platform, ...options } = {}) {
  const reporter = (id, func) => [
    { id: `${id}-summary`, type: 'function', func, wires: [[id]] },
    { id, type: 'probe', wires: [[]] },
  ];
  const flow = [
    sim.orgNode(),
    sim.boomiNode({ platform }),
    ...Object.entries(outputs).map(([id, output]) => ({ id, wires: [['published-summary'], []], ...output })),
    { id: 'catch', type: 'catch', scope: Object.keys(outputs), wires: [['caught-summary']] },
    ...reporter('published', 'return { published: msg.published };'),
    ...reporter('caught', 'return { text: msg.error.message };'),
  ];
  return startNodeRed({ flow, ...options });
}

/** Gives a node the message that `make` builds inside Node-RED. */
function give(red, id, make) {
  return red.evaluate(`(RED, id) => RED.nodes.getNode(id).receive((${make})())`, id);
}

describe('the outputs, when a service misbehaves', () => {
  const stages = {
    'rest.describe': toSalesforce,
    'rest.publish': { ...toSalesforce, transport: 'rest' },
    'rest.query': { ...toSalesforce, channel: '/u/alerts' },
    'rest.push': { ...toSalesforce, channel: '/u/alerts' },
    'pubsub.getTopic': { ...toSalesforce, transport: 'pubsub' },
    'pubsub.getSchema': { ...toSalesforce, transport: 'pubsub' },
    'pubsub.publish': { ...toSalesforce, transport: 'pubsub' },
    'boomi.login': toBoomi,
    'boomi.graphql': toBoomi,
    'boomi.publish': toBoomi,
  };
  for (const [stage, output] of Object.entries(stages)) {
    it(`show each broken reply to ${stage}, let the flow catch it, and recover`, async () => {
      const sim = await startSimulator();
      const red = await start(sim, { hasty: { ...output, retryMs: 0 }, patient: output }, { platform: true });
      for (const [index, reply] of brokenReplies.entries()) {
        const fault = sim.fault(stage, { ...reply, times: Infinity });
        // A failure can be remembered for a moment, so one message may fail without meeting this reply.
        await red.until(async () => {
          const caught = red.messages('caught').length;
          await red.inject('hasty', { payload: order(index) });
          await red.received('caught', caught + 1);
          return fault.hits > 0;
        });
        assert.match(red.messages('caught').at(-1).text, /^ConnectionFault: /, JSON.stringify(reply));
        await red.shows('hasty', 'red');
        fault.clear();
      }
      assert.deepEqual(red.messages('published'), []);
      await red.inject('patient', { payload: order('sound') });
      await red.received('published', 1);
    });
  }
});

describe('the outputs, with 256 MB of memory', () => {
  const small = { execArgv: ['--max-old-space-size=256'] };

  it('refuse each payload that is past a limit, and go on publishing', async () => {
    const sim = await startSimulator();
    const red = await start(sim, { toSalesforce, toBoomi }, small);
    const cases = [
      ['toBoomi', /larger than the limit/, () => ({ payload: 'x'.repeat(5e8) })],
      ['toBoomi', /larger than the limit/, () => ({ payload: Array(1e5).fill('x'.repeat(1e5)) })],
      ['toBoomi', /nested more than/, () => ({ payload: JSON.parse('['.repeat(300) + ']'.repeat(300)) })],
      ['toBoomi', /contains itself/, (payload = {}) => ({ payload: Object.assign(payload, { payload }) })],
      ['toBoomi', /more than [\d,]+ bytes/, () => ({ messages: Array(1e4).fill({ payload: 'x'.repeat(1e6) }) })],
      ['toBoomi', /more than [\d,]+ events/, () => ({ messages: Array(1e6).fill({ payload: 'x' }) })],
      ['toSalesforce', /larger than the limit/, () => ({ payload: { Details__c: 'x'.repeat(5e8) } })],
      ['toSalesforce', /too many objects/, () => ({ payload: `[${'{},'.repeat(5e6)}{}]` })],
      ['toSalesforce', /more than [\d,]+ events/, () => ({ payload: Array(1e6).fill(1) })],
      ['toSalesforce', /^ContentFault: 70000 of 70000/, () => ({ payload: Array(70_000).fill({ Amount__c: 'x' }) })],
      ['toSalesforce', /no field "__proto__"/, () => ({ payload: JSON.parse('{"__proto__":{"Order_Number__c":1}}') })],
    ];
    for (const [index, [id, reason, make]] of cases.entries()) {
      await give(red, id, make);
      assert.match((await red.received('caught', index + 1))[index].text, reason);
    }
    for (const id of ['toSalesforce', 'toBoomi'])
      await give(red, id, () => ({ payload: { Order_Number__c: 2n ** 60n } }));
    await red.received('published', 2);
    assert.equal(sim.org.events('/event/Order__e')[0].fields.Order_Number__c, '1152921504606846976');
  });

  for (const [limit, output, perTurn, letters, journalMB] of [
    ['events', toSalesforce, 200, 5, 10],
    ['bytes', { ...toBoomi, mode: 'single' }, 1, 1_000_000, 300],
  ]) {
    it(`refuse messages once an outage has filled the journal with ${limit}`, async () => {
      const sim = await startSimulator();
      sim.fault('*', { status: 503, times: Infinity });
      const red = await start(
        sim,
        { out: { ...output, retryMs: 600_000 } },
        { ...small, settings: { salesforceBoomi: { journalMB } } },
      );
      const flood = (RED, { count, length }) => {
        for (let sent = 0; sent < count; sent++) {
          RED.nodes.getNode('out').receive({ payload: { Details__c: `€${sent}`.padEnd(length, 'x').toUpperCase() } });
        }
      };
      while (red.messages('caught').length === 0) {
        let sent = false;
        void red.evaluate(flood, { count: perTurn, length: letters }).then(() => (sent = true));
        await red.until(() => sent);
      }
      assert.match(
        red.messages('caught')[0].text,
        /queue is full .*(full of unfinished events|faster than they can be stored)/,
      );
    });
  }

  it('outlive a message that is too deep for Node-RED to hand to a Catch node', async () => {
    const sim = await startSimulator();
    const red = await start(sim, { out: toSalesforce }, small);
    await give(red, 'out', () => ({ payload: { Note__c: JSON.parse('['.repeat(1e5) + ']'.repeat(1e5)) } }));
    await red.until(() => /\[error\].*Note__c is an object or a list.*No Catch or Complete node/.test(red.log));
    await red.inject('out', { payload: order(1) });
    await red.received('published', 1);
  });
});
