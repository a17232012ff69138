const assert = require('node:assert/strict');
const { useTables } = require('../support/tables.js');
const { openEditor } = require('./editor.js');

describe("salesforce-table's dialog", function () {
  this.timeout(240_000);
  const open = useTables();

  it('verifies the deployed tables, and no others', async () => {
    const rig = await open();
    const [id] = ['Account', 'Account', 'Opportunity'].map((object) => rig.org.create(object, { Name: 'A' }));
    await rig.deploy({ source: { channel: '/data/Sales__chn' }, x: 300 });
    await rig.red.received('written', 3);
    rig.org.delete(id, { silent: true });
    const editor = await openEditor(rig.red);
    await editor.open('table');
    await editor.click('Verify');
    await editor.sees('salesforce.account: 1 checked. Found 1 extra; repaired 1.');
    await editor.sees('salesforce.opportunity: 1 checked, all equal.');
    await editor.screenshot('table-verified', editor.page);
    await rig.expectEqual();

    await editor.fill({ schema: 'other' });
    assert.equal(await editor.dialog.getByText('all equal').count(), 0);
    await editor.click('Verify');
    await editor.sees('Deploy your changes first');
    await editor.fill({ schema: 'pg_mine' });
    await editor.done();
    await editor.marks('table', /Schema is "pg_mine"/);
  });
});
