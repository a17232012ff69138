const assert = require('node:assert/strict');
const { startNodeRed } = require('../support/node-red.js');
const { seedAccounts } = require('../support/record-flows.js');
const { startSimulator } = require('../support/simulator.js');
const { openEditor } = require('./editor.js');

/** Opens the dialog of a node that has an org and nothing else. */
async function openNew(type, others = []) {
  const sim = await startSimulator();
  seedAccounts(sim, 12);
  const flow = [sim.orgNode(), { id: 'node', type, org: 'org', objectType: 'str', wires: [[], []] }, ...others];
  const red = await startNodeRed({ flow });
  const editor = await openEditor(red);
  await editor.open('node');
  const list = editor.dialog.locator('.sfb-picker').filter({ visible: true });
  const pick = async (search, value) => {
    await list.getByRole('searchbox').fill(search);
    await editor.press(list.locator(`.sfb-choice[title="${value}"]`));
  };
  return { sim, red, editor, list, pick, shot: (name) => editor.screenshot(name, editor.page) };
}

const rowsOf = (editor) =>
  editor.dialog
    .locator('.sfb-table tr')
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

describe('the dialogs of the record nodes', function () {
  this.timeout(240_000);

  it('builds a query from the pickers, and tries it with a typed value', async () => {
    const { sim, editor, pick, shot } = await openNew('salesforce-query');
    sim.org.update(sim.org.records('Account')[1].Id, { Name: '<img src=x onerror=alert(1)>' });
    await editor.click('Choose the object');
    await pick('acc', 'Account');
    await editor.click('Choose fields');
    await pick('name', 'Name');
    await pick('owner mail', 'Owner.Email');
    await shot('query-fields');
    await pick('id', 'Id');
    assert.equal(await editor.field('query').inputValue(), 'SELECT Name, Owner.Email FROM Account');
    await editor.click('Choose fields');
    await editor.click('Try it');
    await editor.sees('Rows found: 12. These are the first 10.');

    await editor.fill({ query: "SELECT Name FROM Account WHERE Name = ':payload.name'" });
    await editor.sees('Take the quotes away from :payload.name');
    await editor.fill({ query: 'SELECT Name, Owner.Email FROM Account WHERE External_Id__c IN :payload.keys' });
    await editor.dialog.getByLabel('msg.payload.keys').fill('c-1, C-2');
    await editor.click('Try it');
    await editor.sees('Rows found: 2');
    await shot('query-try');
    const email = 'integration@simulator.example';
    assert.deepEqual(await rowsOf(editor), [
      ['Name', 'Owner.Email'],
      ['<img src=x onerror=alert(1)>', email],
      ['Account 2', email],
    ]);

    await editor.fill({ query: 'SELECT Colour FROM Account' });
    await editor.click('Try it');
    await editor.sees("No such column 'Colour'");
    await editor.fill({ query: 'SELECT * FROM Account WHERE Id = :payload' });
    await editor.done();
    await editor.marks('node', /SOQL has no \*/);
  });

  it('sets up a lookup that runs', async () => {
    const { red, editor, pick, shot } = await openNew('salesforce-query', [
      { id: 'probe', type: 'probe', x: 400, wires: [[]] },
    ]);
    await editor.fill({ mode: 'lookup' });
    await editor.click('Choose fields');
    await editor.sees('Choose an object first.');
    await editor.click('Choose the object');
    await pick('acc', 'Account');
    await editor.click('Choose fields');
    await pick('owner.name', 'Owner.Name');
    await editor.click('Choose the key field');
    await pick('external', 'External_Id__c');
    await editor.fill({ key: 'payload.customer', target: 'account' });
    await editor.dialog.getByLabel('msg.payload.customer').fill('C-3');
    await editor.click('Try it');
    await editor.sees('Integration User');
    await shot('query-lookup');
    await editor.done();
    await editor.wire('node', 'probe');
    await editor.deploy();
    await red.inject('node', { payload: { customer: 'C-3' } });
    assert.deepEqual((await red.received('probe', 1))[0].account, { Owner: { Name: 'Integration User' } });
  });

  it('offers the external ids of an object, and lists the fields that can be written', async () => {
    const { editor, list, pick, shot } = await openNew('salesforce-write');
    await editor.sees('By Id, records can only be updated.');
    await editor.click('Choose the object');
    await pick('order', 'Order__c');
    await editor.click('Choose an external id');
    await editor.sees('Order Number');
    assert.deepEqual(await list.locator('.sfb-choice').evaluateAll((all) => all.map(({ title }) => title)), [
      'Id',
      'Order_Number__c',
    ]);
    await pick('', 'Order_Number__c');
    await editor.sees('Amount__c');
    await shot('write');
    const names = (await rowsOf(editor)).slice(1).map(([name]) => name);
    assert.deepEqual(names, [
      'Order_Number__c',
      'Name',
      'OwnerId',
      'Account__c',
      'Status__c',
      'Amount__c',
      'Due__c',
      'Note__c',
    ]);

    await editor.fill({ externalId: 'Note__c' });
    await editor.sees('Note__c is not an external id of Order__c');
    await editor.fill({ operation: 'create' });
    await editor.sees('the retry creates the record a second time');
    await editor.done();
    const { operation, object } = await editor.node('node');
    assert.deepEqual([operation, object, await editor.problems('node')], ['create', 'Order__c', []]);
  });

  it('picks the changes that a source passes, and warns of a loop until it ignores its own', async () => {
    const writer = {
      id: 'writer',
      type: 'salesforce-write',
      org: 'org',
      object: 'opportunity',
      x: 400,
      wires: [[], []],
    };
    const { editor, pick, shot } = await openNew('salesforce-in', [writer]);
    await pick('opportunity', '/data/OpportunityChangeEvent');
    await editor.sees('The node “upsert opportunity” writes records that this one receives');
    for (const type of ['Create', 'Delete', 'Undelete']) {
      await editor.dialog.locator('.sfb-change-types').getByLabel(type, { exact: true }).uncheck();
    }
    await editor.click('Choose fields to watch');
    await pick('stage', 'StageName');
    await pick('amount', 'Amount');
    await editor.click('Choose fields to watch');
    await shot('watch');
    await editor.done();
    await editor.open('writer');
    await editor.sees('receives these writes');
    await editor.cancel();

    await editor.open('node');
    await editor.fill({ ignoreOwn: true });
    assert.equal(await editor.dialog.locator('.sfb-echo').textContent(), '');
    await editor.done();
    const { changeTypes, watch, ignoreOwn } = await editor.node('node');
    assert.deepEqual([changeTypes, watch, ignoreOwn], ['update', 'StageName, Amount', true]);
  });

  it('marks a request whose path names a host', async () => {
    const { editor, shot } = await openNew('salesforce-request');
    await editor.fill({ path: 'https://acme.example/services/apexrest/orders' });
    await editor.sees('The path must be one on the org');
    await shot('request');
    await editor.done();
    await editor.marks('node', /must be one on the org/);
  });
});
