const assert = require('node:assert/strict');
const { probe, source, start } = require('./org-flow.js');

const publish = (sim, number) => sim.org.publish('/event/Order__e', { Order_Number__c: number });
const numbers = async (red, count) => (await red.received('probe', count)).map((msg) => msg.payload.Order_Number__c);

/** A source in a subflow, which is on the tab twice: once by itself, and once inside another subflow. */
function inSubflows() {
  const subflow = (id, name) => ({ id, type: 'subflow', name, in: [], out: [] });
  return [
    subflow('inner', 'Orders'),
    source({ z: 'inner', name: 'source', channel: '/event/Order__e', wires: [['end'], []] }),
    // In a subflow, Node-RED rewrites each value that equals an id, so the id must not be the type's name.
    { ...probe, id: 'end', z: 'inner' },
    subflow('outer', 'Region'),
    { id: 'nested', type: 'subflow:inner', z: 'outer', wires: [] },
    { id: 'east-1', type: 'subflow:inner', name: 'East', x: 200, wires: [] },
    { id: 'west-1', type: 'subflow:outer', name: 'West', x: 200, y: 200, wires: [] },
  ];
}

describe('the saved position', function () {
  this.timeout(240_000);

  it('is shown, with an offer to start again when the start is changed', async () => {
    const { sim, red, editor } = await start([source({ channel: '/event/Order__e' }), probe], (org) =>
      publish(org, 'old'),
    );
    await red.shows('in', 'green');
    const replayId = publish(sim, 'new');
    await red.shows('in', 'green', /1 done/);

    await editor.open('in');
    await editor.sees(new RegExp(`Replay ID ${replayId}, from .* It expires in 7[12] hr`));
    await editor.fill({ start: 'earliest' });
    await editor.sees('A saved position comes before this setting');
    await editor.screenshot('salesforce-in-position');
    await editor.done();
    await editor.deploy();
    await editor.sees('it is carrying on from there', editor.question);
    await editor.screenshot('start-again', editor.question);
    await red.shows('in', 'green');
    assert.deepEqual(await numbers(red, 1), ['new']);
    await editor.click('Start again', editor.question);
    assert.deepEqual(await numbers(red, 3), ['new', 'old', 'new']);

    await editor.open('in');
    await editor.click('Start again');
    assert.equal(await editor.question.locator('option[value=snapshot]').count(), 0);
    await editor.question.getByRole('combobox').selectOption('replayId');
    await editor.question.getByLabel('Replay ID').fill(red.messages('probe')[1].salesforce.replayId);
    await editor.click('Start again', editor.question);
    assert.deepEqual(await numbers(red, 4), ['new', 'old', 'new', 'new']);
  });

  it('moves to a time, which is read in the zone of the browser', async () => {
    const hourMs = 3_600_000;
    const { red, editor } = await start(
      [source({ channel: '/event/Order__e' }), probe],
      (sim) => {
        sim.clock.at(Date.now() - 2 * hourMs, () => publish(sim, 'before'));
        publish(sim, 'after');
      },
      { timezoneId: 'Asia/Tokyo' },
    );
    await red.shows('in', 'green');
    const startAt = async (time) => {
      await editor.click('Start again');
      await editor.question.getByRole('combobox').selectOption('time');
      await editor.question.getByLabel('Events since a time').fill(time);
      await editor.click('Start again', editor.question);
    };
    await editor.open('in');
    await startAt('');
    await editor.sees('Give a date and time', editor.question);
    await editor.question.getByLabel('Events since a time').fill('2099-01-01T10:00');
    await editor.click('Start again', editor.question);
    await editor.sees('Give a date and time', editor.question);
    await editor.question.getByRole('combobox').selectOption('replayId');
    await editor.question.getByLabel('Replay ID').fill('earliest');
    await editor.click('Start again', editor.question);
    await editor.sees('The replay id is "earliest", but must be', editor.question);
    await editor.screenshot('start-again-refused', editor.question);
    await editor.click('Keep the position', editor.question);
    await editor.question.waitFor({ state: 'detached' });
    const anHourAgoInTokyo = new Date(Date.now() + (9 - 1) * hourMs).toISOString().slice(0, 16);
    await startAt(anHourAgoInTokyo);
    assert.deepEqual(await numbers(red, 1), ['after']);
  });

  it('moves to a snapshot, after which deploying that start asks nothing more', async () => {
    const { red, editor } = await start([source({ channel: '/data/AccountChangeEvent' }), probe], ({ org }) =>
      org.create('Account', { Name: 'Acme' }),
    );
    await red.shows('in', 'green');
    await editor.open('in');
    await editor.fill({ start: 'snapshot' });
    const warning = editor.dialog.getByText('A saved position comes before this setting');
    await warning.waitFor();
    await editor.click('Start again');
    await editor.click('Start again', editor.question);
    const sent = () => red.messages('probe').find(({ salesforce }) => salesforce.changeType === 'snapshot');
    assert.equal((await red.until(sent)).salesforce.entity, 'Account');
    await warning.waitFor({ state: 'detached' });
    await editor.done();
    await editor.deploy();
    await editor.settled();
    assert.equal(await editor.question.count(), 0);
  });

  it('is not shown, moved or asked about once the channel is another', async () => {
    const { red, editor } = await start([source({ channel: '/u/alerts' }), probe], (sim) => publish(sim, 'old'));
    await red.shows('in', 'green');
    await editor.open('in');
    const startAgain = editor.dialog.getByRole('button', { name: 'Start again' });
    await startAgain.waitFor();
    await editor.fill({ start: 'earliest', channel: '/event/Order__e' });
    await editor.sees('The org or channel has changed');
    assert.equal(await startAgain.or(editor.dialog.getByText('A saved position comes before')).count(), 0);
    await editor.fill({ channel: ' /U/alerts' });
    await startAgain.waitFor();
    await editor.fill({ channel: '/event/Order__e' });
    await editor.done();
    await editor.deploy();
    await red.shows('in', 'green', /1 done/);
    await editor.settled();
    assert.equal(await editor.question.count(), 0);
    assert.deepEqual(await numbers(red, 1), ['old']);
  });

  it('is shown for a disabled node, and is not said to be missing while the login fails', async () => {
    const { sim, red, editor } = await start([source({ channel: '/event/Order__e' }), probe]);
    await red.shows('in', 'green');
    const replayId = publish(sim, '1');
    await red.shows('in', 'green', /1 done/);
    const deployDisabled = async (disabled) => {
      await editor.page.evaluate((d) => {
        RED.nodes.node('in').d = d;
        RED.nodes.dirty(true);
      }, disabled);
      await editor.deploy();
    };
    await deployDisabled(true);
    await editor.open('in');
    await editor.sees(new RegExp(`Replay ID ${replayId}, from .* It expires in 7[12] hr.* will carry on from there`));
    await editor.cancel();

    sim.fault('oauth.token', { times: Infinity, status: 400, body: { error: 'invalid_client' } });
    await deployDisabled(false);
    await red.shows('in', 'red');
    await editor.open('in');
    await editor.sees(/It cannot be looked up now.*invalid_client/);
  });

  it('is shown and moved for each instance of a subflow, in the dialog and the sidebar', async () => {
    // Its id ends like that of an instance.
    const bystander = source({ id: 'other-in', channel: '/u/alerts', y: 300 });
    const { red, editor } = await start([...inSubflows(), bystander, probe], (sim) => publish(sim, 'old'));
    const [east, west] = ['east-1-in', 'west-1-nested-in'];
    for (const id of [east, west, 'other-in']) await red.shows(id, 'green');
    const card = (id) => editor.sidebar.locator(`[data-node="${id}"]`);
    const done = (id, count) => red.shows(id, 'green', new RegExp(`${count} done`));

    await editor.showTab('salesforce-boomi');
    await editor.sees('East / source', card(east));
    const showSubflow = () => editor.page.evaluate(() => RED.workspaces.show('inner'));
    await showSubflow();
    await editor.click('West / Orders / source', card(west));
    await editor.page.waitForFunction(() => RED.workspaces.active() === 'tab');
    await editor.click('Rewind', card(west));
    await editor.click('Start again', editor.question);
    await done(west, 1);

    await showSubflow();
    await editor.open('in');
    const lines = editor.dialog.locator('.sfb-position .sfb-note');
    await editor.sees(/West \/ Orders: Replay ID/);
    assert.equal(await lines.count(), 2);
    await editor.screenshot('salesforce-in-subflow');
    await editor.click('Start again', lines.filter({ hasText: 'East:' }));
    await editor.question.getByRole('combobox').selectOption('earliest');
    await editor.click('Start again', editor.question);
    await done(east, 1);

    // East has just started from there, so only West is asked.
    await editor.fill({ start: 'earliest' });
    await editor.done();
    await editor.deploy();
    await editor.sees('“West / Orders / source” has changed', editor.question);
    await red.shows(west, 'green');
    await editor.click('Start again', editor.question);
    await done(west, 1);
    assert.equal(red.messages('end').length, 3);
    await editor.settled();
    await editor.question.waitFor({ state: 'detached' });
  });
});
