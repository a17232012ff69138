const assert = require('node:assert/strict');
const { startNodeRed } = require('../support/node-red.js');
const { startSimulator } = require('../support/simulator.js');
const { openEditor } = require('./editor.js');
const { probe, source, start } = require('./org-flow.js');

describe('the Salesforce dialogs', function () {
  this.timeout(240_000);

  it('say that Change Data Capture is off, and switch it on', async () => {
    const { sim, red, editor } = await start([source({ channel: '' }), probe]);
    await editor.open('in');
    await editor.click(/Lead.*capture off/);
    await editor.sees('Change Data Capture is off for Lead');
    await editor.screenshot('salesforce-in-capture');
    await editor.click('Switch it on');
    await editor.sees('Change Data Capture is now on for Lead');
    await editor.done();
    await editor.deploy();
    await red.shows('in', 'green');
    sim.org.create('Lead', { LastName: 'Ng', Company: 'Acme' });
    assert.equal((await red.received('probe', 1))[0].payload.Company, 'Acme');
  });

  it('offer to capture Contact too in an org with person accounts, and only there', async () => {
    const { sim, editor } = await start([source({ channel: '/data/AccountChangeEvent' }), probe]);
    const member = sim.org
      .records('PlatformEventChannelMember')
      .filter((row) => row.SelectedEntity === 'ContactChangeEvent');
    sim.org.delete(member.map(({ Id }) => Id));
    await editor.open('in');
    await editor.settled();
    assert.equal(await editor.dialog.getByText('person accounts').count(), 0);
    await editor.cancel();

    sim.org.addField('Account', { name: 'IsPersonAccount', type: 'boolean' });
    await editor.open('in');
    await editor.sees('This org has person accounts');
    await editor.screenshot('salesforce-in-person-accounts');
    await editor.click('Switch it on for Contact');
    await editor.sees('Change Data Capture is now on for Contact');
    await editor.fill({ channel: '/data/ContactChangeEvent' });
    await editor.settled();
    assert.equal(await editor.dialog.getByText('is off for').count(), 0);
  });

  it('say in plain words what Salesforce refused', async () => {
    const out = { id: 'out', type: 'salesforce-out', org: 'org', channel: '/event/Nope__e', y: 200, wires: [[], []] };
    const { sim, editor } = await start([source({ channel: '/data/LeadChangeEvent' }), probe, out]);
    const says = async (words) => {
      await editor.sees(words);
      assert.doesNotMatch(await editor.dialog.innerText(), /HTTP|sobjects|[A-Z]+_[A-Z]+/);
    };
    await editor.open('out');
    await says('The org has no event Nope__e');
    await editor.cancel();
    await editor.open('in');
    const body = [{ errorCode: 'INSUFFICIENT_ACCESS_OR_READONLY', message: 'insufficient access rights' }];
    sim.fault('rest', { when: (call) => call.method === 'POST', status: 400, body });
    await editor.click('Switch it on');
    await says('needs the right Customize Application');
    sim.fault('rest', { when: (call) => call.url.includes('PushTopic'), status: 503, body: '<html>down</html>' });
    await editor.dialog.getByTitle('Browse the org’s channels').click();
    await says('PushTopics could not be listed. Salesforce is not available just now.');
    await editor.click('New generic channel');
    await editor.dialog.getByLabel('Name of the new channel').fill('alerts');
    await editor.click(/^Create$/);
    await says('The org has the channel /u/alerts already');
  });

  it('let no second click of a double click land on what has moved under the pointer', async () => {
    const { editor } = await start([source({ channel: '/data/LeadChangeEvent' }), probe]);
    await editor.open('in');
    const offer = editor.dialog.getByRole('button', { name: 'Switch it on' });
    await offer.waitFor();
    await editor.settled();
    const { x, y, height } = await offer.boundingBox();
    await editor.page.mouse.click(x + 20, y + height / 2);
    await editor.sees('Change Data Capture is now on for Lead');
    const box = await editor.field('fullRecord').boundingBox();
    await editor.page.mouse.move(box.x + 5, box.y + 5);
    await editor.page.mouse.down({ clickCount: 2 });
    await editor.page.mouse.up({ clickCount: 2 });
    assert.equal(await editor.field('fullRecord').isChecked(), false);
    await editor.field('fullRecord').click();
    assert.equal(await editor.field('fullRecord').isChecked(), true);
  });

  it('explain a typed channel, and create a generic one', async () => {
    const { sim, editor } = await start([source({ channel: '' }), probe]);
    await editor.open('in');
    await editor.fill({ channel: ' order__E ' });
    await editor.sees('Platform events on /event/order__e');
    await editor.fill({ channel: 'Account' });
    await editor.sees('"Account" is ambiguous');
    await editor.click('New generic channel');
    await editor.dialog.getByLabel('Name of the new channel').fill('ops/pager');
    await editor.click(/^Create$/);
    await editor.sees('Generic events on /u/ops/pager');
    assert.ok(sim.org.records('StreamingChannel').some(({ Name }) => Name === '/u/ops/pager'));
  });

  it('check a PushTopic as it is typed, and deploying creates it', async () => {
    const { sim, red, editor } = await start([source({ channel: '' }), probe]);
    await editor.open('in');
    await editor.click('New PushTopic');
    const [name, query] = [editor.dialog.getByLabel('Topic name'), editor.dialog.getByLabel('SOQL query')];
    await name.fill('ClosedCasesOfTheWholeCompany');
    await query.fill('SELECT Subject FROM Case WHERE Status = ‘Closed’ LIMIT 5');
    for (const problem of ['Salesforce allows 25', 'curly quotes', 'cannot have LIMIT']) await editor.sees(problem);
    await editor.screenshot('salesforce-in-push-topic');
    await query.fill("SELECT Subject FROM Case WHERE Status = 'Closed'");
    await editor.sees('must select Id');
    await editor.done();
    assert.equal(await editor.page.evaluate(() => RED.nodes.node('in').valid), false);

    await editor.open('in');
    await name.fill('ClosedCases');
    await query.fill("SELECT Id, Subject FROM Case WHERE Status = 'Closed'");
    await editor.dialog.locator('#sfb-topic-undelete').uncheck();
    await editor.sees('No rule is broken');
    await editor.done();
    await editor.deploy();
    await red.shows('in', 'green');
    const created = sim.org.records('PushTopic').find(({ Name }) => Name === 'ClosedCases');
    assert.deepEqual([created.NotifyForOperationDelete, created.NotifyForOperationUndelete], [true, false]);
    sim.org.create('Case', { Subject: 'Mended', Status: 'Closed' });
    assert.equal((await red.received('probe', 1))[0].topic, '/topic/ClosedCases');

    // Choosing another topic must not write this definition over it; taking it over starts from its own.
    await editor.open('in');
    await editor.fill({ channel: '/topic/Accounts' });
    const takeOver = editor.dialog.getByLabel('Create or update this PushTopic');
    assert.equal(await takeOver.isChecked(), false);
    await takeOver.check();
    await red.until(async () => /FROM Account$/.test(await query.inputValue()));
    await editor.sees('The org already has a PushTopic of this name');
    await takeOver.uncheck();
    await editor.done();
    assert.equal((await editor.node('in')).pushTopic, null);

    // The list that was read before the deploy lacks the new topic.
    await editor.open('in');
    await editor.dialog.getByTitle('Browse the org’s channels').click();
    await editor.sees('/topic/ClosedCases');
  });

  it('keep a PushTopic that was written elsewhere, with its variables', async () => {
    const topic = { name: 'Cases', query: 'SELECT Id, Subject FROM Case' };
    const operations = { create: '${ON_CREATE}', update: 'false', delete: false, undelete: false };
    const { editor } = await start([
      source({ d: true, pushTopic: { ...topic, operations, notifyForFields: '${FIELDS}' } }),
      source({ id: 'lower', d: true, y: 200, pushTopic: { ...topic, notifyForFields: 'all' } }),
      probe,
    ]);
    const renamed = async (id) => {
      await editor.open(id);
      await editor.dialog.getByLabel('Topic name').fill('AllCases');
      await editor.sees('No rule is broken');
      await editor.done();
      return (await editor.node(id)).pushTopic;
    };
    assert.deepEqual(await renamed('in'), {
      ...topic,
      name: 'AllCases',
      operations: { ...operations, update: false },
      notifyForFields: '${FIELDS}',
    });
    assert.equal((await renamed('lower')).notifyForFields, 'All');
  });

  it('do not try a failing login again for each key that is typed', async () => {
    const { sim, editor } = await start([source({ channel: '', d: true }), probe], (org) =>
      org.fault('oauth.token', { times: Infinity, status: 400, body: { error: 'invalid_client' } }),
    );
    await editor.open('in');
    await editor.dialog.locator('.sfb-picker .sfb-error').waitFor();
    await editor.click('New PushTopic');
    await editor.dialog.getByLabel('SOQL query').fill('SELECT Id, Subject FROM Case');
    await editor.settled();
    const logins = sim.calls('oauth.token').length;
    await editor.dialog.getByLabel('Topic name').pressSequentially('Cases');
    await editor.sees('No rule is broken');
    await editor.settled();
    assert.equal(sim.calls('oauth.token').length, logins);
  });

  it('test the connection with a TLS config node as it was edited, before it is deployed', async () => {
    const sim = await startSimulator({ tls: true });
    const red = await startNodeRed({ flow: [sim.orgNode(), sim.tlsNode({ credentials: {} })] });
    const editor = await openEditor(red);
    const failure = editor.dialog.locator('.sfb-results .sfb-error');
    await editor.open('org');
    await editor.click('Test connection');
    await failure.getByText(/certificate/).waitFor();

    await editor.dialog.getByText('API and network').click();
    await editor.editConfig('tls');
    const authority = { name: 'ca.pem', mimeType: 'text/plain', buffer: Buffer.from(sim.ca) };
    await editor.field('cafile').setInputFiles(authority);
    await red.until(() => editor.field('cadata').inputValue());
    await editor.done();
    await failure.waitFor({ state: 'detached' });
    await editor.click('Test connection');
    await editor.sees('Enter the secret again');
    await editor.fill({ clientSecret: sim.oauth.clientSecret });
    await editor.click('Test connection');
    await editor.sees('Pub/Sub API: answers');
  });

  it("show an event's fields, and copy a sample that can be published", async () => {
    const { sim, red, editor } = await start([
      { id: 'out', type: 'salesforce-out', org: 'org', channel: '', x: 200, wires: [['probe'], []] },
      probe,
    ]);
    await editor.open('out');
    await editor.sees('/u/alerts');
    assert.equal(await editor.dialog.getByText('/data/').count(), 0);
    await editor.fill({ channel: '/data/AccountChangeEvent' });
    await editor.sees('Only Salesforce itself publishes');
    await editor.click('/event/Order__e');
    const row = editor.dialog.getByRole('row', { name: /Order_Number__c.*string \(20\)/ });
    await row.getByLabel('Required').waitFor();
    await editor.screenshot('salesforce-out');
    await editor.click('Copy a sample payload');
    const payload = JSON.parse(await editor.clipboard());
    await editor.done();
    await editor.deploy();
    await red.until(() => red.status('out').fill !== 'red' && red.status('out').fill);
    await red.inject('out', { payload });
    await red.received('probe', 1);
    assert.equal(sim.org.events('/event/Order__e').length, 1);
  });

  it('show names and errors that look like HTML as text', async () => {
    const markup = '<img src=x onerror="window.ran=1">$t(x)__a__';
    const out = {
      id: 'out',
      type: 'salesforce-out',
      name: markup,
      org: 'org',
      channel: '/event/Order__e',
      x: 300,
      y: 200,
      wires: [[], []],
    };
    const { sim, red, editor } = await start(
      [source({ channel: '/event/Order__e', name: markup, x: 300 }), probe, out],
      ({ org }) => {
        org.createChannel('/event/Odd__chn', markup);

        org.addField('Order__e', { name: 'Odd__c', type: 'string', label: markup });
      },
    );
    const refusal = { times: Infinity, status: 403, body: [{ errorCode: 'REFUSED', message: markup }] };
    await red.shows('in', 'green');
    sim.fault('rest.limits', refusal);
    sim.fault('rest.query', { ...refusal, when: (call) => call.url.includes('StreamingChannel') });
    const isInert = async () => {
      assert.equal(await editor.page.locator('img[src="x"]').count(), 0);
      assert.equal(await editor.page.evaluate(() => window.ran), undefined);
    };

    await editor.showTab('salesforce-boomi');
    await editor.click(markup, editor.sidebar.locator('[data-node="out"]'));
    await editor.click('Rewind', editor.sidebar);
    await editor.sees(`“${markup}”`, editor.question);
    await isInert();
    await editor.click('Keep the position', editor.question);

    await editor.open('in');
    await editor.dialog.getByTitle('Browse the org’s channels').click();
    await editor.sees(`It says: "${markup}"`);
    await editor.dialog.getByRole('button', { name: markup }).waitFor();
    await editor.fill({ channel: markup });
    await editor.sees(`The channel "${markup}"`);
    await isInert();
    await editor.done();
    await editor.marks('in', /^The channel "‹img src=x/);

    await editor.open('out');
    await editor.dialog.getByTitle(markup).waitFor();
    await editor.cancel();
    const body = { records: [{ Name: markup }], done: true, totalSize: 1 };
    sim.fault('rest.query', { when: (call) => call.url.includes('Organization'), status: 200, body });
    await editor.open('org');
    await editor.click('Test connection');
    await editor.sees(`Org: ${markup}`);
    await isInert();
  });
});
