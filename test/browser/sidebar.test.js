const assert = require('node:assert/strict');
const { createSocket } = require('node:dgram');
const { once } = require('node:events');
const { lockedSettings, users } = require('../support/admin-auth.js');
const { cleanUp } = require('../support/clean-up.js');
const { startNodeRed } = require('../support/node-red.js');
const { startSimulator } = require('../support/simulator.js');
const { sleep } = require('../support/until.js');
const { openEditor } = require('./editor.js');

const shows = (card, fact, value) => card.locator('dl > div', { hasText: new RegExp(`^${fact}${value}$`) }).waitFor();
const orders = (id, to, properties) => ({
  ...{ id, type: 'salesforce-in', name: 'Orders', org: 'org', channel: '/event/Order__e', wires: [to, []] },
  ...properties,
});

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
    assert.equal(await source.getByRole('button', { name: /^Skip/ }).count(), 0);
    publish('bad');
    await shows(source, 'Waiting', 1);
    await shows(source, 'Lag', '\\d+ sec');
    await editor.click('Resume', source);
    await editor.sees(/retrying.*no such customer/, source);
    await editor.sees('retrying · see sidebar', editor.page.locator('#red-ui-workspace-chart'));
    await shows(source, 'In flight', 1);
    await editor.screenshot('sidebar', editor.page);
    await editor.click(/^Skip/, source);
    await editor.click('Skip', editor.question);
    await shows(source, 'Skipped', 1);
    await shows(source, 'Done', 1);
    await source.getByRole('button', { name: /^Skip/ }).waitFor({ state: 'hidden' });
    await editor.sees(/Last error.*no such customer/, source);

    await editor.click('Rewind', source);
    await editor.click('Start again', editor.question);
    await shows(output, 'Done', 2);

    await red.deploy([]);
    await editor.sees('No Salesforce or Boomi node is running', editor.sidebar);
  });

  it('names tabs, what cannot be confirmed, the journal, what sharing saves, and each org once', async () => {
    const sim = await startSimulator();
    const display = createSocket('udp4').bind(0, '127.0.0.1');
    cleanUp(() => display.close());
    await once(display, 'listening');
    const { port } = display.address();
    const red = await startNodeRed({
      flow: [
        sim.orgNode({ name: 'Production' }),
        sim.orgNode({ id: 'same', name: 'Production again' }),
        { id: 'billing', type: 'tab', label: '<b>Billing</b>' },
        orders('in', ['keep']),
        { id: 'keep', type: 'function', func: "context.set('last', msg);", outputs: 1, x: 300, wires: [['probe']] },
        { id: 'probe', type: 'probe', x: 500, wires: [] },
        orders('second', ['udp'], { z: 'billing' }),
        { id: 'udp', type: 'udp out', name: 'Display', z: 'billing', addr: '127.0.0.1', port, x: 300, wires: [] },
        {
          id: 'write',
          type: 'salesforce-write',
          org: 'same',
          object: 'Account',
          operation: 'create',
          y: 200,
          wires: [],
        },
        { id: 'query', type: 'salesforce-query', org: 'same', query: 'SELECT Id FROM Account', y: 300, wires: [] },
      ],
    });
    const editor = await openEditor(red);
    const { sidebar } = editor;
    const [first, second] = ['in', 'second'].map((id) => sidebar.locator(`[data-node="${id}"]`));
    await editor.showTab('salesforce-boomi');
    for (const card of [first, second]) await editor.sees('subscribed', card);
    await editor.sees('Test', first);
    await editor.sees('<b>Billing</b>', second);
    await editor.sees(/"Display" cannot confirm its work\. Nothing answers what it sends/, second);
    assert.equal(await first.getByText('cannot confirm').count(), 0);
    const idsUnder = (heading) =>
      sidebar
        .locator(`h3:text-is("${heading}") ~ [data-node]`)
        .evaluateAll((cards) => cards.map((card) => card.dataset.node));
    assert.deepEqual([await idsUnder('Outputs'), await idsUnder('Queries and calls')], [['write'], ['query']]);

    sim.org.flood('/event/Order__e', 3);
    await shows(first, 'Unconfirmed', 3);
    await sidebar.locator('.sfb-amount', { hasText: /^Deliveries saved by sharing3$/ }).waitFor();
    await editor.sees(/^[\d.]+ \/ [\d,]+ MB$/, sidebar);
    await editor.sees(/^read \d+ sec ago$/, sidebar);
    assert.equal(await sidebar.getByText(/^Production/).count(), 1);
    await editor.screenshot('sidebar-top', editor.page);
    await sidebar.getByText('API calls a day').scrollIntoViewIfNeeded();
    await editor.screenshot('sidebar-end', editor.page);
  });

  it('shows the time without contact and the next try, and tries now on request', async () => {
    const sim = await startSimulator();
    const out = { id: 'out', type: 'boomi-out', environment: 'boomi', topic: 'orders', x: 400, wires: [[], []] };
    const red = await startNodeRed({
      flow: [sim.orgNode(), sim.boomiNode(), orders('in', ['out']), out],
      timings: { retryFirstMs: 1_200_000, retryLongestMs: 1_200_000 },
    });
    const editor = await openEditor(red);
    const [source, output] = ['in', 'out'].map((id) => editor.sidebar.locator(`[data-node="${id}"]`));
    await editor.showTab('salesforce-boomi');
    await editor.sees('subscribed', source);
    sim.trigger('boomiDown');
    sim.org.flood('/event/Order__e', 2);
    await editor.sees(/^Next try in 1\d min\.$/, output);
    await shows(output, 'Retrying', 2);
    sim.trigger('salesforceDown');
    await editor.sees(/^No contact for \d+ sec\.\sNext try in 1\d min\.$/, source);
    await editor.screenshot('sidebar-outage', editor.page);
    await editor.press(output.locator('[data-fact="retrying"] button'));
    await editor.sees('Boomi is unavailable');
    await editor.screenshot('sidebar-retrying', editor.page);

    sim.trigger('boomiUp');
    await editor.click('Try now', output);
    await shows(source, 'Done', 2);
    await shows(source, 'Lag', '–');
    sim.trigger('salesforceUp');
    await editor.click('Try now', source);
    await shows(source, 'Lag', '0 ms');
    await editor.sidebar.getByRole('button', { name: 'Try now' }).waitFor({ state: 'hidden' });
  });

  it('takes no rate from the time when it was hidden, and offers a reader no button', async () => {
    const sim = await startSimulator();
    const flow = [sim.orgNode(), orders('in', ['probe']), { id: 'probe', type: 'probe', x: 400, wires: [] }];
    const red = await startNodeRed({ flow, settings: lockedSettings });
    const editor = await openEditor(red, { user: users.reader });
    const source = editor.sidebar.locator('[data-node="in"]');
    await editor.showTab('salesforce-boomi');
    await editor.sees('subscribed', source);
    await editor.sees('0/s', source);
    assert.deepEqual(await editor.sidebar.getByRole('button').allTextContents(), ['Orders']);

    await editor.page.evaluate(() => RED.actions.invoke('core:toggle-sidebar'));
    await editor.sidebar.waitFor({ state: 'hidden' });
    await editor.settled();
    sim.org.flood('/event/Order__e', 600);
    await red.received('probe', 600);
    await sleep(5100);
    await editor.showTab('salesforce-boomi');
    await shows(source, 'Done', 600);
    await editor.sees(/\/s$/, source);
    assert.equal(await source.locator('.sfb-rate').textContent(), '0/s');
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
