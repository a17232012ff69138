const assert = require('node:assert/strict');
const { examples, surround } = require('../support/examples.js');
const { startNodeRed } = require('../support/node-red.js');

/** What each example's debug nodes must come to show. */
const shows = {
  '01': { 'Accepted by Boomi': /"Id":"001.*"BillingCity":"\p{L}+"/u },
  '02': { 'Thank-you': /^"Thank you for choosing us for the \p{L}+ project!"$/u },
  '03': { Row: /"Name":"\w+ \w+".*"Fax":null/, Progress: /Account/ },
  '04': { Notification: /^"Stock is low in/ },
  '05': { Delivery: /"depot":"(West|North)"/ },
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
  16: { 'In the ERP': /"name":"\w+ Freight","city":"\w+"/ },
  17: { Published: /"Model__c":"X1","Level__c":\d/ },
  18: { 'Accepted by Boomi': /"LastName":"Reception"/ },
};

const withAllNodes = { settings: { nodesExcludes: [] } };

/** The same flow, twenty times as fast, with probes for debug nodes. */
function forTest(flow) {
  return flow.map((node) => {
    if (node.type === 'debug') return { ...node, type: 'probe' };
    if (node.type === 'delay') return { ...node, timeout: node.timeout / 20 };
    if (node.type !== 'inject') return node;
    return { ...node, onceDelay: node.onceDelay / 20, repeat: node.repeat && node.repeat / 20 };
  });
}

/** Deploys one example. `edit` changes it first. */
async function deployExample(title, edit = (node) => node) {
  const red = await startNodeRed(withAllNodes);
  const { localise, broker } = await surround(red);
  const flow = forTest(localise(examples.find(({ name }) => name.includes(title)).flow)).map(edit);
  await red.deploy(flow);
  const id = (wanted) => flow.find(({ name, type }) => name === wanted || type === wanted).id;
  const click = (name) => red.admin(`/inject/${id(name)}`, { method: 'POST' });
  return { red, flow, broker, id, click };
}

const withoutTimers = (node) => (node.type === 'inject' ? { ...node, once: false, repeat: '' } : node);

async function run(chosen) {
  const red = await startNodeRed(withAllNodes);
  const { localise } = await surround(red);
  await red.deploy(chosen.flatMap(({ flow }) => forTest(localise(flow))));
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
    const { red, id } = await deployExample('Two-way');
    const sent = await red.received(id('To the ERP'), 6);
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
    const { red, id } = await deployExample('Crash');
    const [source, debug] = [id('salesforce-in'), id('Case in Boomi')];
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

  it('parks the store in Bergen, and delivers it once the flow is mended', async () => {
    const { red, flow, id, click } = await deployExample('Mend');
    await red.shows(id('New stores'), 'green');
    await click('Store in Bergen');
    await red.shows(id('New stores'), 'yellow', /1 parked.*No depot serves Bergen/);

    const mend = (node) => (node.func ? { ...node, func: node.func.replace('Oslo:', "Bergen: 'North', Oslo:") } : node);
    await red.deploy(flow.map(mend));
    await red.received(id('Delivery'), red.messages(id('Delivery')).length + 1);
    await click('Retry parked');
    await red.until(() => red.messages(id('Delivery')).some(({ payload }) => payload.store === 'Bergen'));
    await red.shows(id('New stores'), 'green');
  });

  it('gives the ERP every account that came while it was down', async () => {
    const { red, id, click } = await deployExample('Call an ERP', withoutTimers);
    await red.shows(id('Accounts'), 'green');
    await click('ERP down');
    for (let count = 0; count < 5; count++) await click('New account');
    await red.shows(id('Accounts'), 'red', /503/);
    await click('ERP up');
    const answers = await red.received(id('In the ERP'), 5);
    assert.equal(new Set(answers.map(({ salesforce }) => salesforce.recordId)).size, 5);
    assert.deepEqual([...new Set(answers.map(({ statusCode }) => statusCode))], [200]);
  });

  it('publishes MQTT readings in order after an outage and a restart', async () => {
    const { red, broker, id, click } = await deployExample('MQTT', withoutTimers);
    await red.shows(id('Ink readings'), 'green');
    await click('Salesforce down');
    const levels = [9, 8, 7, 6, 5];
    for (const level of levels) {
      const payload = JSON.stringify({ model: 'X1', level });
      await new Promise((resolve) => broker.publish({ topic: 'printers/hall/ink', payload, qos: 1 }, resolve));
    }
    await red.shows(id('Low ink'), 'red', /\b5 /);
    assert.deepEqual(red.messages(id('Published')), []);

    // The simulator's outage ends with the process.
    await red.stop();
    await red.start();
    const published = await red.received(id('Published'), levels.length);
    assert.deepEqual(
      published.map(({ payload }) => payload.Level__c),
      levels,
    );
  });

  it("runs on the variables of the process once the tab's are deleted", async () => {
    const { red, flow, id, click } = await deployExample('Sandbox', withoutTimers);
    await red.shows(id('Contacts'), 'green');
    await red.deploy(flow.map((node) => ({ ...node, env: undefined })));
    await red.shows(id('Contacts'), 'red', /SF_LOGIN_URL/);

    await red.stop();
    red.env = Object.fromEntries(flow[0].env.map(({ name, value }) => [name, value]));
    await red.start();
    await red.shows(id('Contacts'), 'green');
    await click('New contact');
    const [{ published }] = await red.received(id('Accepted by Boomi'), 1);
    assert.equal(published.topic, 'contacts');
  });

  it('stays healthy with a parked event, and counts it in the metrics', async () => {
    const { red, id } = await deployExample('Alerts');
    await red.received(id('E-mail or chat'), 1);
    assert.equal((await red.admin('/events/health')).status, 200);
    assert.match(await (await red.admin('/events/metrics')).text(), /unfinished_events\{.*outcome="parked".*\} 1$/m);
  });
});
