const assert = require('node:assert/strict');
const { startNodeRed } = require('../support/node-red.js');
const { startSimulator } = require('../support/simulator.js');
const { emptyTab, openEditor } = require('./editor.js');

const types = Object.keys(require('../../package.json')['node-red'].nodes);
const output = { onError: 'log', retryMs: 5000, store: '', wires: [[], []] };

/** One node of each type, with every property set. They are disabled where they would need a server of their own. */
function everyNode(sim) {
  const network = { proxy: '', tls: '', keepDays: 0.5 };
  const operations = { create: true, update: false, delete: true, undelete: false };
  const pushTopic = { name: 'Cases', query: 'SELECT Id, Subject FROM Case', operations, notifyForFields: 'All' };
  const nodes = [
    sim.orgNode({
      auth: 'jwt',
      audience: 'https://test.salesforce.com',
      callbackUrl: '',
      apiVersion: '67.0',
      clientName: 'erp-sync',
      ...network,
    }),
    sim.boomiNode({ platform: true, ...network }),
    { id: 'store', type: 'event-store', credentials: { url: '${DATABASE_URL}' } },
    {
      ...{
        id: 'in',
        type: 'salesforce-in',
        org: 'org',
        channel: "/topic/Cases?Subject='x'",
        transport: '${TRANSPORT}',
      },
      ...{ start: 'replayId', replayId: '12', ack: 'manual', maxInFlight: 5, onExpired: 'stop', fullRecord: '${FULL}' },
      ...{ changeTypes: 'create, update', watch: '', ignoreOwn: false, store: 'store', pushTopic, wires: [[], []] },
    },
    {
      id: 'out',
      type: 'salesforce-out',
      org: 'org',
      channel: 'topic',
      channelType: 'msg',
      transport: 'rest',
      ...output,
    },
    {
      ...{ id: 'query', type: 'salesforce-query', org: 'org', mode: 'lookup', query: 'SELECT Id FROM Case' },
      ...{ object: 'Account', fields: 'Name, Owner.Email', keyField: 'External_Id__c', key: 'payload.customer' },
      ...{ target: 'account', output: 'first', includeDeleted: true, wires: [[], []] },
    },
    {
      ...{ id: 'write', type: 'salesforce-write', org: 'org', operation: 'update', object: 'Order__c' },
      ...{ objectType: 'str', externalId: 'Order_Number__c', ...output },
    },
    { id: 'request', type: 'salesforce-request', org: 'org', method: 'msg', path: 'url', pathType: 'msg', wires: [[]] },
    {
      id: 'boomi-out',
      type: 'boomi-out',
      environment: 'boomi',
      topic: sim.boomi.topicUrl(),
      topicType: 'str',
      mode: 'single',
      contentType: 'text/xml',
      ...output,
    },
    {
      id: 'boomi-in',
      type: 'boomi-in',
      mode: 'webhook',
      path: 'orders',
      environment: '',
      topic: '',
      subscription: '',
      ack: 'send',
      maxInFlight: 7,
      store: '',
      credentials: { secret: 'open' },
      wires: [[]],
    },
    {
      id: 'table',
      type: 'salesforce-table',
      org: 'org',
      database: 'store',
      schema: 'crm',
      onDelete: 'mark',
      wires: [[], []],
    },
    { id: 'ack', type: 'event-ack', action: 'retry', wires: [[]] },
    {
      id: 'monitor',
      type: 'event-monitor',
      afterSeconds: 5,
      path: 'ops',
      credentials: { secret: 'open' },
      wires: [[], []],
    },
    { id: 'simulator', type: 'event-simulator', port: 1234, pubsubPort: 1235, d: true, wires: [[]] },
  ];
  return nodes.map((node, index) => ({ name: node.type, ...node, ...(node.wires && { x: 200, y: 60 * index }) }));
}

describe('every dialog', function () {
  this.timeout(240_000);

  it('has all its words and help, and leaves its node unchanged when opened and closed', async () => {
    const sim = await startSimulator();
    const flow = everyNode(sim);
    assert.deepEqual(flow.map((node) => node.type).sort(), types.sort());
    const editor = await openEditor(await startNodeRed({ flow }));
    const before = await editor.nodes();
    for (const { id, type } of flow) {
      await editor.open(id);
      const form = editor.dialog.locator('.sfb-form');
      await form.evaluate((root) => root.querySelectorAll('details').forEach((section) => (section.open = true)));
      await editor.screenshot(`all-${type}`);
      const [unlabelled, missing] = await form.evaluate((root, node) => {
        const { defaults, credentials } = RED.nodes.node(node)._def;
        const fields = [...root.querySelectorAll('[id^="node-"][id*="input-"]:is(input, select):not([type=hidden])')];
        return [
          fields.filter((field) => !field.labels[0]?.textContent.trim()).map((field) => field.id),
          Object.keys({ ...defaults, ...credentials }).filter(
            (name) => name !== 'checks' && !root.querySelector(`[id$="input-${name}"]`),
          ),
        ];
      }, id);
      assert.deepEqual([unlabelled, missing], [[], type === 'salesforce-in' ? ['pushTopic'] : []], type);
      assert.equal(await form.locator('.input-error, .sfb-invalid').count(), 0, type);
      assert.match(
        await editor.page.evaluate((given) => RED.nodes.getNodeHelp(given), type),
        /<h3>Details<\/h3>/,
        type,
      );
      await editor.done();
      assert.deepEqual(await editor.nodes(), before, type);
      assert.equal(await editor.page.evaluate(() => RED.nodes.dirty()), false, type);
    }
  });

  it('has help that fits the sidebar without scrolling sideways', async () => {
    const editor = await openEditor(await startNodeRed({ flow: [emptyTab] }));
    const help = editor.page.locator('.red-ui-sidebar-help-stack .red-ui-help').first();
    const tooWide = [];
    for (const type of types) {
      await editor.page.evaluate((given) => RED.sidebar.help.show(given), type);
      await help.getByText('Details', { exact: true }).waitFor();
      const overflows = (root) =>
        [root.parentElement, root, ...root.querySelectorAll('*')].some(
          (part) => part.clientWidth > 0 && part.scrollWidth > part.clientWidth + 1,
        );
      if (await help.evaluate(overflows)) tooWide.push(type);
    }
    assert.deepEqual(tooWide, []);
  });

  it('shows the default of a property that an imported flow leaves out, and takes the node as valid', async () => {
    const sim = await startSimulator();
    const flow = [
      sim.orgNode(),
      { id: 'in', type: 'salesforce-in', org: 'org', channel: '/event/Order__e', wires: [[], []] },
      { id: 'hook', type: 'boomi-in', path: 'orders', credentials: { secret: 'open' }, y: 200, wires: [[]] },
    ];
    const editor = await openEditor(await startNodeRed({ flow }));
    const validity = () =>
      editor.page.evaluate((ids) => ids.map((id) => RED.nodes.node(id).valid), ['org', 'in', 'hook']);
    assert.deepEqual(await validity(), [true, true, true]);
    await editor.open('in');
    await editor.done();
    const { transport, start, ack, onExpired, fullRecord, store } = await editor.node('in');
    assert.deepEqual(
      [transport, start, ack, onExpired, fullRecord, store],
      ['auto', 'latest', 'flow', 'recover', false, ''],
    );
    assert.deepEqual(await validity(), [true, true, true]);
  });
});
