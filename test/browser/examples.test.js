const assert = require('node:assert/strict');
const demoFlow = require('../../scripts/demo-flow.json');
const { freePorts } = require('../../scripts/free-ports.js');
const { movePorts } = require('../../scripts/simulator-ports.js');
const { examples, surround } = require('../support/examples.js');
const { startNodeRed } = require('../support/node-red.js');
const { openEditor } = require('./editor.js');

describe('example flows in the editor', () => {
  it('imports each from the menu, and runs them with no further setting, all in sight', async function () {
    this.timeout(360_000);
    const red = await startNodeRed({ settings: { nodesExcludes: [] } });
    const editor = await openEditor(red);
    const { page } = editor;
    const { ports, localise } = await surround(red);
    await page.route(/\/library\//, (route) => {
      const example = examples.find(({ name }) => decodeURIComponent(route.request().url()).includes(name));
      return example ? route.fulfill({ json: localise(example.flow) }) : route.continue();
    });
    for (const { name, flow } of examples) {
      await page.evaluate(() => RED.actions.invoke('core:show-examples-import-dialog'));
      const dialog = page.locator('#red-ui-clipboard-dialog');
      await editor.press(dialog.getByText('node-red-salesforce-boomi').first());
      await editor.press(dialog.getByText(name));
      await editor.press(page.locator('#red-ui-clipboard-dialog-ok'));
      await page.locator(`#red-ui-tab-${flow[0].id}`).waitFor({ state: 'attached' });
    }
    const simulators = (await editor.nodes()).filter(({ type }) => type === 'event-simulator');
    assert.deepEqual(
      simulators.map(({ port }) => port),
      examples.map(() => ports[0]),
    );
    // The debug sidebar keeps only the last 100 messages.
    await page.evaluate(() => {
      window.heardFrom = new Set();
      RED.comms.subscribe('debug', (_topic, { id }) => window.heardFrom.add(id));
    });
    await editor.deploy();

    const faults = [];
    for (const { name, flow } of examples) {
      await page.evaluate((id) => RED.workspaces.show(id), flow[0].id);
      const debug = flow.find(({ type }) => type === 'debug');
      await page.waitForFunction((id) => window.heardFrom.has(id), debug.id);
      await editor.screenshot(`example ${name}`, page.locator('#red-ui-workspace'));
      faults.push(...(await editor.layoutFaults()).map((fault) => `${name}: ${fault}`));
    }
    assert.deepEqual(faults, []);
  });

  it('shows all of the demo in a window of 1280 by 720', async function () {
    this.timeout(120_000);
    const red = await startNodeRed({ settings: { nodesExcludes: [] } });
    await red.deploy(movePorts(demoFlow, await freePorts([0, 0])));
    const editor = await openEditor(red);
    await editor.sees(/^publishing/, editor.page.locator('#red-ui-workspace-chart'));
    await editor.screenshot('demo', editor.page);
    assert.deepEqual(await editor.layoutFaults(), []);
  });
});
