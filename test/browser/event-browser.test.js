const assert = require('node:assert/strict');
const fs = require('node:fs');
const { lockedSettings, users } = require('../support/admin-auth.js');
const { Browsing, picky, untilParked } = require('../support/browsing.js');
const { startNodeRed } = require('../support/node-red.js');
const { startSimulator } = require('../support/simulator.js');
const { openEditor } = require('./editor.js');

const flowOf = (sim, source) => [
  sim.orgNode(),
  sim.boomiNode(),
  {
    id: 'in',
    type: 'salesforce-in',
    name: 'Accounts',
    org: 'org',
    channel: '/data/AccountChangeEvent',
    wires: [['check'], []],
    ...source,
  },
  picky('out'),
  {
    id: 'out',
    type: 'boomi-out',
    name: 'To Boomi',
    environment: 'boomi',
    topic: 'orders',
    x: 480,
    wires: [['events'], []],
  },
  { id: 'events', type: 'probe', y: 200, wires: [] },
];

async function start(options, source) {
  const sim = await startSimulator();
  const red = await startNodeRed({ flow: flowOf(sim, source), ...options });
  await red.shows('in', 'green');
  return { sim, red, create: (Name, more) => sim.org.create('Account', { Name, ...more }) };
}

/** The parts of the tray. */
function partsOf({ page }) {
  const browser = page.locator('.sfb-tray');
  return {
    browser,
    search: browser.getByRole('searchbox'),
    rows: browser.getByRole('listbox').getByRole('option'),
    detail: browser.getByRole('region', { name: 'Event' }),
    all: browser.getByRole('group', { name: 'All that match' }),
    async open() {
      await page.evaluate(() => RED.actions.invoke('salesforce-boomi:browse-events'));
      await page.waitForFunction(() => document.activeElement.closest('.sfb-browser') !== null);
    },
    closed: () => page.locator('#red-ui-editor-shade').waitFor({ state: 'hidden' }),
  };
}

describe('the event browser', function () {
  this.timeout(240_000);

  it('finds a parked event by its record id, and retries it once the flow is mended', async () => {
    const { sim, red, create } = await start();
    const id = create('Acme', { Phone: '555 0100', Industry: 'Energy' });
    sim.org.update(id, { Name: 'Acme bad debts' });
    sim.org.update(id, { Phone: '555 0199' });
    let number = 0;
    await untilParked(new Browsing(red), 1, () => create(`Customer ${++number}`, { Industry: 'Retail' }));
    const editor = await openEditor(red);
    const { page } = editor;
    const { browser, search, rows, detail, open, closed } = partsOf(editor);

    await editor.open('in');
    await editor.click('Browse events');
    await rows.first().waitFor();
    await page.waitForFunction(() => document.activeElement.type === 'search');
    assert.equal(await browser.getByLabel('Source or output').inputValue(), 'in');
    await page.keyboard.press('Escape');
    await editor.field('channel').waitFor();
    await editor.cancel();

    await open();
    create('Newcomer');
    await rows.first().getByText('Newcomer').waitFor();
    await editor.screenshot('events-list', page);
    await search.fill(id);
    await page.keyboard.press('Enter');
    await editor.sees('3 events', browser);
    await editor.sees('It has not been sent yet', detail);
    await page.keyboard.press('ArrowDown');
    await editor.sees(/"check" failed: .*no such customer/, detail);
    await editor.sees('Next try', detail);
    await editor.sees('"Acme bad debts"', detail);
    await editor.screenshot('event-browser', browser);
    await page.keyboard.press('t');
    await editor.sees('555 0100 → 555 0199', detail);
    await editor.screenshot('events-timeline', page);
    await page.keyboard.press('t');

    await detail.getByRole('button', { name: 'check', exact: true }).click();
    await closed();
    await page.waitForFunction(() => RED.nodes.node('check').highlighted);
    await page.evaluate(() => {
      Object.assign(RED.nodes.node('check'), { func: 'return msg;', changed: true });
      RED.nodes.dirty(true);
    });
    await editor.deploy();
    await red.shows('in', 'yellow', /1 parked/);
    await open();
    await editor.sees('Parked', detail);
    await page.keyboard.press('r');
    await editor.sees('Retrying 1 event.', browser);
    await red.until(async () => (await rows.filter({ hasText: 'Done' }).count()) === 3);
    const { published } = red.messages('events').find(({ payload }) => payload.Name === 'Acme bad debts');
    await editor.sees(published.messageId, detail);
    assert.equal(await detail.getByRole('button', { name: 'Retry now' }).count(), 0);
    await editor.screenshot('events-done', page);
  });

  it('counts before it acts, downloads, plays a file and erases a record', async () => {
    const { sim, red, create } = await start();
    const ids = Array.from({ length: 120 }, (_, number) => create(`${number < 3 ? 'Acme' : 'Customer'} ${number}`));
    await red.received('events', 120);
    const editor = await openEditor(red);
    const { page } = editor;
    const { browser, search, rows, detail, all, open } = partsOf(editor);
    await open();
    await editor.sees('The newest 50', browser);
    await page.keyboard.press('Enter');
    await red.until(async () => (await page.keyboard.press('End'), (await rows.count()) === 120));
    create('Newcomer');
    await browser.getByRole('button', { name: 'Newer events' }).waitFor();
    assert.equal(await rows.count(), 120);
    await editor.screenshot('events-newer', page);
    await page.keyboard.press('n');
    await rows.first().getByText('Newcomer').waitFor();

    await page.keyboard.press('/');
    await page.keyboard.type('acme');
    await editor.sees('3 events', browser);
    await editor.click('Skip', all);
    await editor.sees('No event that matches is unfinished', browser);
    await page.keyboard.press('Shift+A');
    await editor.sees('Send 3 events again?', editor.question);
    await page.keyboard.press('Escape');
    await editor.question.waitFor({ state: 'hidden' });
    await page.keyboard.press('Shift+A');
    await editor.sees('Send 3 events again?', editor.question);
    await editor.settled();
    await editor.screenshot('events-question', page);
    await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    await editor.sees('Sending 3 events again.', browser);
    await red.received('events', 124);

    await editor.click('Download', all);
    const [download] = await Promise.all([page.waitForEvent('download'), editor.click('Download', editor.question)]);
    const buffer = fs.readFileSync(await download.path());
    assert.equal(red.messages('events').length, 124);

    await search.fill(ids[0]);
    await editor.sees(/^1 event$/, browser);
    await rows.first().click();
    await detail.getByRole('tab', { name: 'Timeline' }).click();
    await editor.click('Erase this record’s events', detail);
    await editor.sees(`Erase 1 event of ${ids[0]} for good?`, editor.question);
    await editor.click('Erase', editor.question);
    await editor.sees('No event matches.', browser);
    await browser.getByLabel('Time').selectOption('between');
    await editor.screenshot('events-empty', page);

    const elsewhere = await startNodeRed({ flow: flowOf(sim) });
    await elsewhere.shows('in', 'green');
    const other = await openEditor(elsewhere);
    const there = partsOf(other);
    await there.open();
    await other.sees('No events yet', there.browser);
    const play = async (content) => {
      const [chooser] = await Promise.all([
        other.page.waitForEvent('filechooser'),
        other.click('Play a file', there.browser),
      ]);
      await chooser.setFiles({ name: download.suggestedFilename(), mimeType: 'text/plain', buffer: content });
    };
    await play(buffer.subarray(0, -20));
    await other.sees('Line 3 is not JSON', there.browser);
    await play(buffer);
    await other.sees('Play 3 events into this source?', other.question);
    await other.settled();
    await other.screenshot('events-play', other.page);
    await other.click('Play', other.question);
    const played = await elsewhere.received('events', 3);
    assert.deepEqual(
      played.map(({ payload }) => payload.Name),
      ['Acme 0', 'Acme 1', 'Acme 2'],
    );
    await red.until(async () => (await there.rows.filter({ hasText: 'Done' }).count()) === 3);
  });

  it('opens from a count in the sidebar, and says what a filter keeps from being sent again', async () => {
    const { sim, red, create } = await start({}, { changeTypes: ['create'] });
    sim.org.update(create('Acme'), { Name: 'Acme Ltd' });
    create('bad');
    await untilParked(new Browsing(red), 1, () => create('Customer'));
    const editor = await openEditor(red);
    const { browser, rows, detail } = partsOf(editor);
    await editor.showTab('salesforce-boomi');
    await editor.click('1', editor.sidebar.locator('[data-node="in"] [data-fact="parked"]'));
    await editor.sees(/^1 event$/, browser);
    await editor.sees('no such customer', rows);

    await browser.getByLabel('Outcome').selectOption('passed');
    await editor.press(rows.filter({ hasText: 'Acme Ltd' }));
    await editor.click('Send again', detail);
    await editor.click('Send again', editor.question);
    await editor.sees(/^Not sent: 1 event that the source’s filters leave out/, browser);
    await editor.settled();
    await editor.screenshot('events-left-out', editor.page);
  });

  it('shows event data as text, and only to those who may deploy', async () => {
    const { red } = await start({ settings: lockedSettings });
    const markup = '<img src=x onerror="reportError(1)"> $t(x) __number__';
    const payload = { [markup]: markup, odd: { type: 'Buffer', data: null }, __enc__: true, hasOwnProperty: 1 };
    await red.inject('out', {
      payload,
      salesforce: { entity: markup, recordId: markup },
      headers: { authorization: 't0p-secret' },
    });
    await red.received('events', 1);
    const editor = await openEditor(red, { user: users.admin });
    const { browser, rows, detail, open } = partsOf(editor);
    await open();
    await rows.first().click();
    await editor.sees(`"${markup}"`, detail.locator('.sfb-viewer'));
    await detail.locator('.sfb-viewer').getByText('odd').click();
    await editor.sees('"Buffer"', detail);
    assert.equal(await browser.locator('img').count(), 0);
    assert.doesNotMatch(await browser.innerHTML(), /t0p-secret/);

    const reader = await openEditor(red, { user: users.reader });
    await reader.open('in');
    assert.ok(await reader.dialog.getByRole('button', { name: 'Browse events' }).isDisabled());
  });
});
