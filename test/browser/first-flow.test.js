const demoFlow = require('../../scripts/demo-flow.json');
const { startDemo } = require('../support/demo.js');
const { temporaryFolder } = require('../support/temporary-folder.js');
const { openEditor } = require('./editor.js');

// With SCREENSHOTS set, this takes the pictures of that page.
describe('docs/first-flow.md', () => {
  it('leads from the demo to a flow that outlasts an outage', async function () {
    this.timeout(240_000);
    const demo = await startDemo(temporaryFolder(), 0);
    const editor = await openEditor({ url: demo.url.slice(0, -1), adminRoot: '' });
    const { page, sidebar } = editor;
    const canvas = page.locator('#red-ui-workspace-chart');
    const showFlow = (name) => editor.press(page.locator('#red-ui-workspace-tabs').getByText(name, { exact: true }));
    const clickInDemo = async (button) => {
      await showFlow('Demo');
      const { id } = demoFlow.find(({ name }) => name === button);
      await page.locator(`[id="${id}"] .red-ui-flow-node-button-button`).click();
      await showFlow('Flow 1');
      await canvas.click({ position: { x: 400, y: 200 } });
    };

    await editor.press(page.locator('#red-ui-workspace .red-ui-tab-button.red-ui-tabs-add a'));
    const source = await editor.drag('salesforce-in', 150, 60);
    const out = await editor.drag('boomi-out', 450, 60);
    await editor.wire(source, out);
    await editor.wire(out, await editor.drag('debug', 650, 60));

    await editor.open(source);
    await editor.addConfig('org');
    await editor.click('Use the simulator');
    await editor.click('Test connection');
    await editor.sees('Pub/Sub API: answers');
    await editor.screenshot('first-flow-org');
    await editor.done();
    await editor.dialog.getByRole('searchbox').fill('account');
    await editor.sees('/data/AccountChangeEvent');
    await editor.screenshot('first-flow-channel');
    await editor.click('/data/AccountChangeEvent');
    await editor.done();

    await editor.open(out);
    await editor.addConfig('environment');
    await editor.click('Use the simulator');
    await editor.done();
    await editor.click(/^orders$/);
    await editor.done();

    await editor.press(page.locator('#red-ui-header-button-deploy'));
    await editor.showTab('debug');
    await editor.press(page.locator('#red-ui-sidebar-debug-filter'));
    await editor.press(page.getByText('current flow').filter({ visible: true }).first());
    await canvas.click({ position: { x: 400, y: 200 } });
    await editor.sees(/^publishing · \d+ done/, canvas);
    await page.setViewportSize({ width: 1280, height: 360 });
    await editor.screenshot('first-flow-running', page);

    await editor.showTab('salesforce-boomi');
    await clickInDemo('Boomi down');
    await editor.sees(/^retrying/, canvas);
    const card = sidebar.locator(`[data-node="${out}"]`);
    await editor.sees(/503/, card);
    await card.evaluate((element) => element.scrollIntoView({ block: 'center' }));
    await editor.screenshot('first-flow-outage', page);
    await clickInDemo('Boomi up');
    await editor.sees(/^publishing/, canvas);
  });
});
