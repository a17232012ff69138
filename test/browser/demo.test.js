const assert = require('node:assert/strict');
const demoFlow = require('../../scripts/demo-flow.json');
const { startDemo } = require('../support/demo.js');
const { temporaryFolder } = require('../support/temporary-folder.js');
const { openEditor } = require('./editor.js');

describe('the demo in the editor', () => {
  it('opens with the sidebar in view, fits a window of 1280 by 720, and parks, lists and skips its bad order', async function () {
    this.timeout(240_000);
    const demo = await startDemo(temporaryFolder(), 0);
    const editor = await openEditor({ url: demo.url.slice(0, -1), adminRoot: '' });
    const { page, sidebar } = editor;
    const idOf = (name) => demoFlow.find((node) => node.name === name).id;
    const orders = sidebar.locator(`[data-node="${idOf('Orders')}"]`);
    await editor.sees('subscribed', orders);
    await editor.sees(/^publishing/, page.locator('#red-ui-workspace-chart'));
    assert.deepEqual(await editor.layoutFaults(), []);

    await page.locator(`[id="${idOf('Bad order')}"] .red-ui-flow-node-button-button`).click();
    await editor.sees(/^1 parked.*The amount is negative/, orders);
    await editor.sees('1 alert', page.locator('#red-ui-workspace-chart'));
    await editor.screenshot('demo', page);

    const outcome = editor.dialog.locator('.sfb-filter-outcome');
    const node = editor.dialog.locator('.sfb-filter-node');
    await editor.press(orders.locator('[data-fact="parked"] button'));
    await editor.sees('The amount is negative');
    assert.deepEqual([await node.inputValue(), await outcome.inputValue()], [idOf('Orders'), 'parked']);
    await editor.screenshot('demo-parked', page);
    await editor.press(
      sidebar.locator(`[data-node="${idOf('Account changes')}"]`).getByTitle('List this node’s events'),
    );
    assert.deepEqual([await node.inputValue(), await outcome.inputValue()], [idOf('Account changes'), '']);
    await editor.press(page.locator('#sfb-browser-close'));
    await outcome.waitFor({ state: 'detached' });
    await editor.click('Find events', sidebar);
    await outcome.waitFor();

    await editor.click(/^Skip/, orders);
    await editor.sees('the oldest parked event', editor.question);
    await editor.click('Skip', editor.question);
    await orders.locator('[data-fact="skipped"]', { hasText: '1' }).waitFor();
    await editor.sees('subscribed', orders);
  });
});
