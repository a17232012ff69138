const assert = require('node:assert/strict');
const { startNodeRed } = require('../support/node-red.js');
const { emptyTab, openEditor } = require('./editor.js');

describe('the event monitor dialog', () => {
  it('shows addresses that work, makes a secret for the metrics, and marks a path that is taken', async function () {
    this.timeout(120_000);
    const red = await startNodeRed({ flow: [emptyTab], settings: { httpNodeRoot: '/api' } });
    const editor = await openEditor(red);
    const id = await editor.drag('event-monitor', 200, 100);
    assert.deepEqual(await editor.problems(id), []);
    await editor.open(id);
    assert.equal(await editor.field('secret').isVisible(), false);
    await editor.fill({ path: 'my monitor' });
    await editor.sees('must be like "monitor"');
    await editor.fill({ path: '/ops/' });
    await editor.sees(`Health check: ${red.url}/api/ops/health`);
    await editor.sees(`Metrics: ${red.url}/api/ops/metrics`);
    await editor.sees('anyone who can reach Node-RED');
    await editor.screenshot('event-monitor', editor.page);
    await editor.click('Generate');
    const secret = await editor.field('secret').inputValue();
    await editor.done();
    await editor.deploy();
    const status = async (headers) => (await fetch(`${red.url}/api/ops/metrics`, { headers })).status;
    assert.deepEqual([await status({}), await status({ Authorization: `Bearer ${secret}` })], [401, 200]);

    const second = await editor.drag('event-monitor', 200, 200);
    await editor.open(second);
    await editor.fill({ path: 'OPS' });
    await editor.done();
    await editor.marks(second, /Another event monitor node has this path/);
  });
});
