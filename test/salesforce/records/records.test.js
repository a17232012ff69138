const assert = require('node:assert/strict');
const { defaultTimings } = require('../../../dist/core/timings.js');
const { Network } = require('../../../dist/net/network.js');
const { parseChannel } = require('../../../dist/salesforce/channel.js');
const { Org } = require('../../../dist/salesforce/org.js');
const { blindSpotsOf } = require('../../../dist/salesforce/records/blind-spots.js');
const { Columns } = require('../../../dist/salesforce/records/columns.js');
const { completeMessage } = require('../../../dist/salesforce/records/completion.js');
const { QuerySize } = require('../../../dist/salesforce/records/query-size.js');
const { RecordReader } = require('../../../dist/salesforce/records/records.js');
const { cleanUp } = require('../../support/clean-up.js');
const { startSimulator } = require('../../support/simulator.js');

const { signal } = new AbortController();
const anotherUser = '005xx0000000002AAA';
const fileFields = [
  { name: 'Title', type: 'string' },
  { name: 'OwnerId', type: 'reference' },
];

async function start() {
  const sim = await startSimulator();
  const timings = { ...defaultTimings, definitionMs: 0 };
  const { clientId, clientSecret } = sim.oauth;
  const login = { auth: 'client-credentials', loginUrl: sim.url, clientId, clientSecret };
  const settings = { login, apiVersion: '68.0', pubsubEndpoint: sim.pubsubEndpoint, pubsubPlaintext: true };
  const org = new Org(settings, new Network({}, timings), timings);
  cleanUp(() => org.close());
  /** What has become of each id: `found`, `deleted` or `hidden`. */
  async function fatesOf(object, ids, options) {
    const { lists, names } = new Columns(await org.describe(object), { kind: 'all' });
    const found = await new RecordReader(org, object, new QuerySize(lists, names.length), signal).lookUp(ids, options);
    return ids.map((id) => (found.get(id).Id === id ? 'found' : found.get(id)));
  }
  return { sim, fatesOf, spotsOf: (channel) => blindSpotsOf(org, parseChannel(channel), signal) };
}

describe('completing a message from its record', () => {
  const Id = '006xx0000000001AAA';
  const current = { Id, StageName: 'Won', Notes: 'Now', Amount: '1234567890123456.78' };
  function completed(salesforce, fields, found, options) {
    const message = { payload: { Id, ...fields }, salesforce: { kind: 'change', changeType: 'update', ...salesforce } };
    completeMessage(message, found, options);
    return [message.salesforce.changeType, message.payload];
  }

  it("keeps a change event's own values in the full record, a cleared one too", () => {
    for (const own of [{ StageName: 'Qualification' }, { StageName: 'Negotiation', Notes: null }, { Amount: 5 }]) {
      assert.deepEqual(completed({}, own, current, { fullRecord: true }), ['update', { ...current, ...own }]);
    }
  });

  it('prefers the digits of an amount that the event has rounded', () => {
    assert.deepEqual(completed({}, { Amount: Number(current.Amount) }, current, { fullRecord: true })[1], current);
  });

  it('gives a PushTopic event the current values with the full record, and else only those that it lacks', () => {
    const [kind, own] = [{ kind: 'pushTopic' }, { StageName: 'Negotiation' }];
    assert.deepEqual(completed(kind, own, current, { fullRecord: true })[1], current);
    assert.deepEqual(completed(kind, own, current, { incomplete: 'gap' })[1], { ...current, ...own });
  });

  it('fills in only the diffs of an update', () => {
    const [header, own] = [{ changedFields: ['Notes', 'StageName'] }, { StageName: 'Lost' }];
    assert.deepEqual(completed(header, own, current, { incomplete: 'diff' })[1], { Id, ...own, Notes: 'Now' });
  });

  it('makes a delete of a deleted record, but not of a hidden one, and an update of a gap that was undone', () => {
    const own = { StageName: 'Lost' };
    assert.deepEqual(completed({}, own, 'deleted', { fullRecord: true }), ['delete', { Id }]);
    assert.deepEqual(completed({}, own, 'hidden', { fullRecord: true }), ['update', { Id, ...own }]);
    assert.deepEqual(completed({ changeType: 'delete' }, {}, current, { incomplete: 'gap' }), ['update', current]);
  });
});

describe('looking records up', () => {
  it("takes another user's file for hidden, and a missing one for deleted only with Query All Files", async () => {
    const { sim, fatesOf } = await start();
    sim.org.define('ContentVersion', fileFields, { keyPrefix: '068' });
    const ids = [{}, { OwnerId: anotherUser }, {}].map((fields) => sim.org.create('ContentVersion', fields));
    sim.org.delete(ids[2]);
    const fates = () => fatesOf('ContentVersion', [...ids, '068xx0000000099AAA'], { hasChangeEvents: true });
    assert.deepEqual(await fates(), ['found', 'hidden', 'deleted', 'hidden']);
    sim.org.permissions.PermissionsQueryAllFiles = true;
    assert.deepEqual(await fates(), ['found', 'found', 'deleted', 'deleted']);
  });

  it('takes a missing record for deleted only where the user is known to see all', async () => {
    const { sim, fatesOf } = await start();
    const ids = [
      ...['Energy', 'Retail'].map((Industry) => sim.org.create('Account', { Name: 'A', Industry })),
      '001xx0000000099AAA',
    ];
    const fates = (hasChangeEvents) =>
      fatesOf('Account', ids, { conditions: ["Industry = 'Energy'"], hasChangeEvents });
    assert.deepEqual(await fates(false), ['found', 'deleted', 'deleted']);
    sim.org.permissions.PermissionsViewAllData = false;
    assert.deepEqual(await fates(false), ['found', 'deleted', 'hidden']);
    assert.deepEqual(await fates(true), ['found', 'deleted', 'deleted']);

    const when = (call) => JSON.stringify(call).includes('ObjectPermissions');
    const body = { totalSize: 1, done: true, records: [{ PermissionsViewAllRecords: true }] };
    sim.fault('rest.query', { when, body });
    assert.deepEqual(await fates(false), ['found', 'deleted', 'deleted']);
    sim.fault('rest.query', { when, status: 503 });
    await assert.rejects(fates(false), { pace: 'soon' });
  });

  it("reads a user's checkboxes where its change event names only their list", () => {
    const fields = ['Id', 'UserPermissionsMarketingUser', 'IsPortalEnabled'].map((name) => ({ name, type: 'boolean' }));
    const { names } = new Columns({ name: 'User', fields }, { kind: 'change', names: ['UserPermissions'] });
    assert.deepEqual(names, ['Id', 'UserPermissionsMarketingUser']);
  });
});

describe("a change channel's blind spots", () => {
  it('are person accounts until Contact is captured', async () => {
    const { sim, spotsOf } = await start();
    sim.org.delete(
      sim.org.records('PlatformEventChannelMember').find((each) => /^Contact/.test(each.SelectedEntity)).Id,
    );
    assert.deepEqual(await spotsOf('/data/Account'), []);
    sim.org.enablePersonAccounts();
    sim.org.addField('Account', { name: 'IsPersonAccount', type: 'boolean' });
    sim.org.addField('Account', { name: 'PersonEmail', type: 'email' });
    const id = sim.org.create('Account', { LastName: 'Example' });
    const carries = (PersonEmail) => {
      sim.org.update(id, { PersonEmail });
      return 'PersonEmail' in sim.org.events('/data/AccountChangeEvent').at(-1).fields;
    };
    for (const channel of ['/data/Account', '/data/ChangeEvents', '/data/Sales__chn']) {
      assert.match((await spotsOf(channel)).join(), /person accounts.*Contact/);
    }
    assert.deepEqual([carries('a@acme.example'), await spotsOf('/data/Case')], [false, []]);
    sim.org.addToChannel('ChangeEvents', 'Contact');
    assert.deepEqual([carries('b@acme.example'), await spotsOf('/data/Account')], [true, []]);
  });

  it("are other users' files, without Query All Files", async () => {
    const { sim, spotsOf } = await start();
    assert.match((await spotsOf('/data/ContentVersion')).join(), /Query All Files/);
    sim.org.permissions.PermissionsQueryAllFiles = true;
    assert.deepEqual(await spotsOf('/data/ContentVersion'), []);
  });
});
