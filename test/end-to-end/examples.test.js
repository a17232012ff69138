const assert = require('node:assert/strict');
const { freePorts } = require('../../scripts/free-ports.js');
const { movePorts } = require('../../scripts/simulator-ports.js');
const { examples } = require('../support/examples.js');
const { startNodeRed } = require('../support/node-red.js');

/** What each example's debug nodes must come to show. */
const shows = {
  '01': { 'Accepted by Boomi': /"Id":"001.*"BillingCity":"\p{L}+"/u },
  '02': { 'Thank-you': /^"Thank you for choosing us for the \p{L}+ project!"$/u },
  '03': { Row: /"Name":"\w+ \w+".*"Fax":null/, Progress: /Account/ },
  '04': { Notification: /^"Stock is low in/ },
  '05': { Published: /"eventId"/, Parked: /99\.5.*field.*Order_Number__c/ },
  '06': { Published: /"Order_Number__c":"A-\d+"/ },
  '07': { Ordered: /"Level__c":[0-4]\b/, 'Supplier busy': /"Level__c":[0-4]\b/ },
  '08': { 'Case in Boomi': /^"500/ },
  '09': { Reading: /"celsius"/ },
  10: { 'Accepted by Boomi': /"LastName":"Reception"/ },
  11: { Written: /"created":true/, Order: /"Account__r":\{"Name":"Account \d+".*"Email"/, 'API calls left': /^\d+$/ },
  12: { Change: /"Name":"\w+ Freight"/ },
  13: { 'In Salesforce': /"created":true/, 'To the ERP': /"Status__c":"Approved"/ },
  14: { Won: /"Owner":\{"Name":"Integration User"/ },
  15: { 'E-mail or chat': /has parked 1 event.*Order_Number__c/, 'Parked events': /"outcome":"parked"/ },
};

/** The same flow, twenty times as fast, on free ports, with probes for debug nodes. */
function forTest(flow, ports) {
  return movePorts(flow, ports).map((node) => {
    if (node.type === 'debug') return { ...node, type: 'probe' };
    if (node.type === 'delay') return { ...node, timeout: node.timeout / 20 };
    if (node.type !== 'inject') return node;
    return { ...node, onceDelay: node.onceDelay / 20, repeat: node.repeat && node.repeat / 20 };
  });
}

async function run(chosen) {
  const ports = await freePorts([0, 0]);
  const red = await startNodeRed();
  await red.deploy(chosen.flatMap(({ flow }) => forTest(flow, ports)));
  for (const { name, flow } of chosen) {
    const behindDisabled = flow.flatMap(({ d, wires }) => (d ? wires.flat() : []));
    for (const debug of flow.filter(({ id, type }) => type === 'debug' && !behindDisabled.includes(id))) {
      const pattern = shows[name.slice(0, 2)][debug.name];
      const shown = (msg) => JSON.stringify(debug.complete.split('.').reduce((value, key) => value[key], msg));
      await red.until(
        () => red.messages(debug.id).some((msg) => pattern.test(shown(msg))),
        () => `"${debug.name}" of ${name} to show ${pattern}, not ${red.messages(debug.id).slice(-2).map(shown)}`,
      );
    }
  }
  const log = red.log.slice(red.log.lastIndexOf('Starting flows'));
  // Example 15 sends a bad order on purpose, to raise an alert.
  assert.doesNotMatch(log.replace(/.*Publish orders.*Order_Number__c is required.*/, ''), /\[(error|warn)\]/);
}

describe('example flows', () => {
  for (const example of examples) it(`runs ${example.name}`, () => run([example]));

  it('runs them all together', () => run(examples));

  it('sends no order back to the ERP that came from there', async () => {
    const { flow } = examples.find(({ name }) => name.includes('Two-way'));
    const red = await startNodeRed({ flow: forTest(flow, await freePorts([0, 0])) });
    const sent = await red.received(flow.find(({ name }) => name === 'To the ERP').id, 6);
    assert.deepEqual([...new Set(sent.map(({ salesforce }) => salesforce.changeType))], ['update']);
  });

  it('needs no Function node for a two-way sync or a watched field', () => {
    const chosen = examples.filter(({ flow }) => flow.some(({ watch, ignoreOwn }) => watch || ignoreOwn));
    assert.deepEqual(
      chosen.map(({ flow }) => flow.some(({ type }) => type === 'function')),
      [false, false],
    );
  });

  it('has every node in an example, and no id in two', () => {
    const nodes = examples.flatMap(({ flow }) => flow);
    const missing = Object.keys(require('../../package.json')['node-red'].nodes).filter(
      (type) => !nodes.some((node) => node.type === type),
    );
    assert.deepEqual(missing, []);
    assert.equal(new Set(nodes.map(({ id }) => id)).size, nodes.length);
  });

  it('brings back the cases that a kill caught in the Delay node', async () => {
    const { flow } = examples.find(({ name }) => name.includes('Crash'));
    const [source, debug] = ['salesforce-in', 'debug'].map((type) => flow.find((node) => node.type === type).id);
    const red = await startNodeRed({ flow: forTest(flow, await freePorts([0, 0])) });
    await red.received(debug, 3);
    await red.shows(source, 'green', /in flight/);
    await red.kill();
    await red.start();
    const numbers = () => [...new Set(red.messages(debug).map(({ payload }) => Number(payload.Id.slice(5, 15))))];
    const wanted = numbers().length + 10;
    await red.until(() => numbers().length >= wanted);
    const sorted = numbers().sort((a, b) => a - b);
    assert.equal(sorted.at(-1) - sorted[0], sorted.length - 1, `a case is missing from ${sorted}`);
  });
});
