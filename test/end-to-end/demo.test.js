const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const demoFlow = require('../../scripts/demo-flow.json');
const { freePorts } = require('../../scripts/free-ports.js');
const { movePorts, simulatorPorts } = require('../../scripts/simulator-ports.js');
const { startDemo } = require('../support/demo.js');
const { startNodeRed } = require('../support/node-red.js');
const { startSimulator } = require('../support/simulator.js');
const { temporaryFolder } = require('../support/temporary-folder.js');

describe('npm start', () => {
  it('serves the editor, and its flow runs both ways, also when its ports are busy', async () => {
    const userDir = temporaryFolder();
    const flowFile = path.join(userDir, 'flows.json');
    const first = await startDemo(userDir, 0);
    assert.match(await (await fetch(first.url, { headers: { Connection: 'close' } })).text(), /<title>Node-RED/);
    await first.stop();

    const squatter = await startSimulator();
    const saved = JSON.parse(fs.readFileSync(flowFile, 'utf8'));
    assert.equal(saved.length, demoFlow.length);
    const edited = saved.map((node) => (node.type === 'debug' ? { ...node, console: true } : node));
    fs.writeFileSync(flowFile, JSON.stringify(movePorts(edited, [squatter.port, squatter.pubsubPort])));
    const second = await startDemo(userDir, squatter.port);
    await second.shows(/\[debug:In Boomi\][^[]*BillingCity/);
    await second.shows(/\[debug:Order came back\][^[]*Order_Number__c/);

    assert.notEqual(simulatorPorts(JSON.parse(fs.readFileSync(flowFile, 'utf8')))[0], squatter.port);
    assert.equal(squatter.count(), 0);
    assert.doesNotMatch(second.log, /\[error\]|CometD/);
  });
});

describe('the demo flow', () => {
  const idOf = (name) => demoFlow.find((node) => node.name === name).id;

  /** With short waits, Inject nodes that only the test clicks, and probes for debug nodes and on the new orders. */
  async function start(boomi) {
    const flow = movePorts(demoFlow, await freePorts([0, 0])).map((node) => {
      if (node.type === 'debug') return { ...node, type: 'probe' };
      if (boomi && node.type === 'boomi-environment') return boomi.boomiNode({ id: node.id });
      if (node.type === 'event-monitor') return { ...node, afterSeconds: 1 };
      if (node.retryMs) return { ...node, retryMs: node.retryMs / 40 };
      if (node.type !== 'inject') return node;
      const wires = node.name === 'New order' ? [[...node.wires[0], 'ordered']] : node.wires;
      return { ...node, wires, once: false, repeat: '' };
    });
    const red = await startNodeRed({
      flow: [...flow, { id: 'ordered', type: 'probe', z: flow[0].id, wires: [] }],
      timings: { alertClearMs: 200 },
    });
    for (const name of ['Account changes', 'Orders']) await red.shows(idOf(name), 'green');
    const click = (name) => red.inject(idOf(name), {});
    const alerts = () =>
      red.messages(idOf('Alerts')).map(({ alert }) => `${alert.type} ${alert.state} ${alert.nodeId}`);
    const clickUntil = (buttons, alert) =>
      red.until(async () => {
        for (const name of buttons) await click(name);
        return alerts().includes(alert);
      }, alert);
    return { red, click, clickUntil };
  }

  it('loses no order and no account change in its outages, or in a restart during one', async () => {
    // The demo's own Boomi forgets its messages in a restart, so they are counted in one outside the process.
    const outside = await startSimulator();
    const { red, click, clickUntil } = await start(outside);
    const both = ['New order', 'New account'];
    outside.trigger('boomiDown');
    await click('Salesforce down');
    await clickUntil(both, `failing open ${idOf('Publish orders')}`);
    await red.until(() => /\[error\] \[salesforce-out/.test(red.log), 'the orders to be overdue');
    await click('Salesforce up');
    await clickUntil(both, `failing open ${idOf('Boomi: accounts')}`);
    await click('Revoke tokens');
    outside.trigger('boomiUp');
    await clickUntil(both, `failing cleared ${idOf('Boomi: accounts')}`);
    await click('Salesforce down');
    await red.shows(idOf('Orders'), 'red');
    for (const name of [...both, ...both]) await click(name);
    await red.shows(idOf('Publish orders'), 'red');
    await red.stop();
    await red.start();

    const orders = (id) => [
      ...new Set(red.messages(id).map(({ payload }) => `${payload.Order_Number__c} ${payload.Amount__c}`)),
    ];
    const ordered = orders('ordered');
    await red.until(() => orders(idOf('Order came back')).length >= ordered.length);
    assert.deepEqual(orders(idOf('Order came back')), ordered);
    const accounts = () => new Set(outside.boomi.messages('accounts').map(({ payload }) => JSON.parse(payload).Id));
    const created = red.messages('ordered').length;
    await red.until(
      () => accounts().size === created,
      () => `${created} accounts, not ${[...accounts()]}`,
    );
  });

  it('parks the bad order, says so, and lets the others pass', async () => {
    const { red, click, clickUntil } = await start();
    await click('Bad order');
    await clickUntil(['New order'], `parked open ${idOf('Orders')}`);
    await red.shows(idOf('Orders'), 'yellow', /^1 parked.*The amount is negative/);
    await red.received(idOf('Order came back'), red.messages('ordered').length);
  });
});
