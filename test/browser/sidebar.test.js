const assert = require('node:assert/strict');
const { startNodeRed } = require('../support/node-red.js');
const { startSimulator } = require('../support/simulator.js');
const { openEditor } = require('./editor.js');

describe('the sidebar', function () {
  this.timeout(240_000);

  it('shows sources, outputs and allocations, and pauses, skips and rewinds', async () => {
    const sim = await startSimulator();
    Object.assign(sim.org.allocations.deliveries, { max: 25_000, used: 21_000 });
    const func = "if (msg.payload.Order_Number__c === 'bad') throw new Error('no such customer'); return msg;";
    const red = await startNodeRed({
      flow: [
        sim.orgNode({ name: 'Production' }),
        sim.boomiNode(),
        {
          id: 'in',
          type: 'salesforce-in',
          name: 'Orders',
          org: 'org',
          channel: '/event/Order__e',
          wires: [['check'], []],
        },
        { id: 'check', type: 'function', name: 'check', func, outputs: 1, x: 300, wires: [['out']] },
        { id: 'out', type: 'boomi-out', environment: 'boomi', topic: 'orders', x: 500, wires: [[], []] },
      ],
    });
    const publish = (number) => sim.org.publish('/event/Order__e', { Order_Number__c: number });
    const editor = await openEditor(red);
    const [source, output] = ['in', 'out'].map((id) => editor.sidebar.locator(`[data-node="${id}"]`));
    const shows = (card, fact, value) =>
      card.locator('dl > div', { hasText: new RegExp(`^${fact}${value}$`) }).waitFor();
    await editor.showTab('salesforce-boomi');
    await editor.sees('subscribed', source);
    const gauge = editor.sidebar.locator('.sfb-gauge', { hasText: 'Deliveries a day' });
    await editor.sees('21,000 / 25,000', gauge);
    assert.equal(await gauge.getAttribute('data-level'), 'waiting');

    publish('1');
    await shows(source, 'Done', 1);
    const heights = async () => new Set((await source.locator('polyline').getAttribute('points')).match(/,[\d.]+/g));
    await red.until(async () => (await heights()).size > 1, 'the chart to show a peak');
    await shows(output, 'Done', 1);
    await shows(source, 'Expires in', '7[12] hr');

    await editor.click('Pause', source);
    await editor.sees('paused', source);
    publish('bad');
    await editor.click('Resume', source);
    await editor.sees(/retrying.*no such customer/, source);
    await editor.sees('retrying · see sidebar', editor.page.locator('#red-ui-workspace-chart'));
    await shows(source, 'In flight', 1);
    await editor.screenshot('sidebar', editor.page);
    await editor.click('Skip', source);
    await editor.click('Skip', editor.question);
    await shows(source, 'In flight', 0);
    await editor.sees(/Last error.*no such customer/, source);

    await editor.click('Rewind', source);
    await editor.click('Start again', editor.question);
    await shows(output, 'Done', 2);

    await red.deploy([]);
    await editor.sees('No Salesforce or Boomi node is running', editor.sidebar);
  });

  it('asks for nothing while it is out of sight', async () => {
    const editor = await openEditor(await startNodeRed({ flow: [{ id: 'probe', type: 'probe', wires: [] }] }), {
      clock: true,
    });
    await editor.page.evaluate(() => {
      window.asked = 0;
      $(document).on(
        'ajaxSend',
        (_event, _request, { url }) => void (window.asked += url.includes('salesforce-boomi')),
      );
    });
    const asksIn10Seconds = async () => {
      // A late answer from the time before would lead to one more question.
      await editor.settled();
      await editor.page.evaluate(() => (window.asked = 0));
      await editor.page.clock.runFor(10_000);
      return editor.page.evaluate(() => window.asked);
    };
    assert.equal(await asksIn10Seconds(), 0);
    await editor.showTab('salesforce-boomi');
    await editor.sidebar.waitFor();
    assert.ok((await asksIn10Seconds()) > 0);
    await editor.page.evaluate(() => RED.actions.invoke('core:toggle-sidebar'));
    await editor.sidebar.waitFor({ state: 'hidden' });
    assert.equal(await asksIn10Seconds(), 0);
  });
});
