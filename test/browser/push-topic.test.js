const assert = require('node:assert/strict');
const { probe, source, start } = require('./org-flow.js');

const pushTopic = { name: 'Cases', query: "SELECT Id, Subject FROM Case WHERE Status = 'Closed'" };

describe('the PushTopic builder', function () {
  this.timeout(240_000);

  it('approves no condition that is not SOQL, and fetches the parser only when there is a query', async () => {
    const { editor } = await start([source({ channel: '/event/Order__e' }), probe]);
    const fetchedParser = () =>
      editor.page.evaluate(() =>
        performance.getEntriesByType('resource').some(({ name }) => name.endsWith('/soql.js')),
      );
    await editor.page.evaluate(() => performance.setResourceTimingBufferSize(10_000));
    await editor.open('in');
    assert.equal(await fetchedParser(), false);
    await editor.dialog.getByTitle('Browse the org’s channels').click();
    await editor.click('New PushTopic');
    await editor.dialog.getByLabel('Topic name').fill('Cases');
    const query = editor.dialog.getByLabel('SOQL query');
    await query.fill(pushTopic.query);
    await editor.sees('No rule is broken');
    assert.equal(await fetchedParser(), true);
    for (const [condition, problem] of [
      ['Status =', 'ends too soon'],
      ["Status == 'Closed'", 'single ='],
      ["Status = 'Closed' AND", 'ends too soon'],
      ["(Status = 'Closed'", 'is not closed'],
      ['Status = Closed', "single quotes: 'Closed'"],
    ]) {
      await query.fill(`SELECT Id FROM Case WHERE ${condition}`);
      await editor.sees(problem);
      assert.equal(await editor.dialog.getByText('No rule is broken').count(), 0);
    }
    await editor.screenshot('salesforce-in-soql');
    await editor.done();
    await editor.marks('in', /single quotes: 'Closed'/);
  });

  it('keeps the definition and the filter through a typo', async () => {
    const channel = "/topic/Cases?Subject='x'";
    const { editor } = await start([source({ channel: '/topic/Cases', pushTopic }), probe]);
    await editor.open('in');
    await editor.field('channel').press('End');
    await editor.field('channel').press('x');
    await editor.sees('no longer defines the PushTopic Cases');
    await editor.screenshot('salesforce-in-typo');
    await editor.field('channel').press('Backspace');
    await editor.sees('No rule is broken');
    await editor.fill({ channel });
    for (const key of ['End', '-', 'Backspace']) await editor.dialog.getByLabel('Topic name').press(key);
    await editor.done();
    const saved = await editor.node('in');
    assert.deepEqual([saved.channel, saved.pushTopic], [channel, pushTopic]);
  });

  it('refuses a topic that another node defines differently', async () => {
    const copy = source({
      id: 'copy',
      y: 200,
      pushTopic: { ...pushTopic, query: pushTopic.query.replace('SELECT', 'select ') },
    });
    const { editor } = await start([source({ name: 'Closed cases', pushTopic }), copy, probe]);
    await editor.open('copy');
    await editor.sees('No rule is broken');
    await editor.dialog.getByLabel('SOQL query').fill("SELECT Id, Subject FROM Case WHERE Status = 'New'");
    await editor.sees('The node "Closed cases" defines the PushTopic Cases differently');
    await editor.screenshot('salesforce-in-conflict');
    await editor.done();
    for (const id of ['in', 'copy']) await editor.marks(id, /defines the PushTopic Cases differently/);

    await editor.open('copy');
    await editor.dialog.getByLabel('Topic name').fill('NewCases');
    await editor.done();
    await editor.red.until(async () => (await editor.problems('in')).length === 0);
    assert.deepEqual(await editor.problems('copy'), []);
  });
});
