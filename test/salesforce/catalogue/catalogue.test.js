const assert = require('node:assert/strict');
const { ConnectionFault } = require('../../../dist/core/faults.js');
const { allocationsOf } = require('../../../dist/salesforce/catalogue/allocations.js');
const { watchCapture } = require('../../../dist/salesforce/catalogue/capture.js');
const { listChannels } = require('../../../dist/salesforce/catalogue/channels.js');
const { eventShape } = require('../../../dist/salesforce/catalogue/event-shape.js');
const { createGenericChannel, enableCapture } = require('../../../dist/salesforce/catalogue/set-up.js');
const { parseChannel } = require('../../../dist/salesforce/channel.js');
const { brokenReplies, startScriptedOrg } = require('../../support/scripted-org.js');
const { startSimulator } = require('../../support/simulator.js');
const { until } = require('../../support/until.js');

const { signal } = new AbortController();

async function simulatedOrg(timings) {
  const sim = await startSimulator();
  const { clientId, clientSecret } = sim.oauth;
  return { sim, org: (await startScriptedOrg()).connect({ loginUrl: sim.url, clientId, clientSecret }, timings) };
}

async function entry(org, name) {
  return (await listChannels(org, signal)).channels.find((channel) => channel.name === name);
}

describe('catalogue of an org', () => {
  it('lists a platform event whose name ends like a change event as what it is', async () => {
    const { sim, org } = await simulatedOrg();
    sim.org.catalogue.define('CdsChangeEvent', 'event', []);
    assert.equal((await entry(org, '/event/CdsChangeEvent')).kind, 'platformEvent');
  });

  it('lists every kind of channel in five calls', async () => {
    const { sim, org } = await simulatedOrg();
    sim.org.create('PushTopic', { Name: 'Old', Query: 'SELECT Id FROM Case', ApiVersion: 68, IsActive: false });
    const { channels, problems } = await listChannels(org, signal);
    const summary = channels.map(({ name, kind, custom, publishable, silent }) =>
      [name, kind, custom && 'custom', publishable && 'publishable', silent].filter(Boolean).join(' '),
    );
    assert.deepEqual(summary.sort(), [
      '/data/AccountChangeEvent change',
      '/data/CaseChangeEvent change',
      '/data/ChangeEvents change',
      '/data/ContactChangeEvent change',
      '/data/LeadChangeEvent change captureOff',
      '/data/OpportunityChangeEvent change',
      '/data/Order__ChangeEvent change',
      '/data/Sales__chn change custom',
      '/data/Store__ChangeEvent change',
      '/event/Low_Ink__e platformEvent publishable',
      '/event/Order__e platformEvent publishable',
      '/event/Orders__chn platformEvent custom',
      '/topic/Accounts pushTopic',
      '/topic/Old pushTopic inactive',
      '/u/alerts generic publishable',
    ]);
    assert.deepEqual([problems, sim.counters.apiCalls], [[], 5]);
  });

  it('tells standard events from the objects that store them, and from calendar events', async () => {
    const script = await startScriptedOrg();
    const sobjects = [
      { name: 'LoginEventStream', queryable: false, createable: false },
      { name: 'LoginEvent', queryable: true },
      { name: 'Event', queryable: true },
      { name: 7 },
    ];
    script.onRest = (_request, response) => response.json(200, { sobjects, records: [], done: true, totalSize: 0 });
    const { channels } = await listChannels(script.connect(), signal);
    const listed = channels.map(({ name, publishable }) => [name, publishable]);
    assert.deepEqual(listed, [
      ['/event/LoginEventStream', false],
      ['/data/ChangeEvents', undefined],
    ]);
  });

  it('lists the rest when a part is refused, and then does not guess whether capture is off', async () => {
    const { sim, org } = await simulatedOrg();
    const body = [{ errorCode: 'INSUFFICIENT_ACCESS', message: 'no access to Setup' }];
    sim.fault('rest', { times: Infinity, when: (call) => call.url.includes('/tooling/'), status: 403, body });
    const { channels, problems } = await listChannels(org, signal);
    assert.deepEqual(problems.map(({ part }) => part).sort(), ['capture', 'custom']);
    assert.match(problems[0].message, /no access to Setup/);
    assert.equal(channels.find(({ name }) => name === '/data/LeadChangeEvent').silent, undefined);
  });

  for (const [name, reply] of Object.entries({
    ...brokenReplies,
    'the wrong shape': (response) => response.json(200, { records: 1, sobjects: {} }),
  })) {
    it(`reports ${name} as a problem, never as an empty org`, async () => {
      const script = await startScriptedOrg();
      script.onRest = (_request, response) => reply(response);
      assert.equal((await listChannels(script.connect(), signal)).problems.length, 5);
    });

    it(`does not take ${name} for a change that was made`, async () => {
      const script = await startScriptedOrg();
      script.onRest = (_request, response) => reply(response);
      await assert.rejects(
        enableCapture(script.connect(), parseChannel('/data/LeadChangeEvent'), signal),
        ConnectionFault,
      );
      await assert.rejects(createGenericChannel(script.connect(), 'pager', signal), ConnectionFault);
    });
  }

  it('switches Change Data Capture on, for a custom object too', async () => {
    const { sim, org } = await simulatedOrg();
    sim.org.define('Employee__c', [{ name: 'Name', type: 'string' }], { capture: false });
    assert.equal((await entry(org, '/data/Employee__ChangeEvent')).silent, 'captureOff');
    await enableCapture(org, parseChannel('Employee__c'), signal);
    assert.equal((await entry(org, '/data/Employee__ChangeEvent')).silent, undefined);
    const sent = sim.calls('rest').find((call) => call.method === 'POST');
    assert.equal(JSON.parse(sent.body).FullName, 'ChangeEvents_Employee_ChangeEvent');
    await assert.rejects(
      enableCapture(org, parseChannel('/data/ChangeEvents'), signal),
      /not the change channel of one/,
    );
  });

  it('reports that capture is off, keeps to that while it cannot look, and reports when it is on', async () => {
    const { sim, org } = await simulatedOrg({ definitionMs: 5 });
    const ending = new AbortController();
    const reports = {
      '/data/leadChangeEvent': [],
      '/data/AccountChangeEvent': [],
      '/data/ChangeEvents': [],
      '/u/a': [],
    };
    const watches = Object.entries(reports).map(([name, list]) =>
      watchCapture(org, parseChannel(name), ending.signal, (silence) => list.push(silence)),
    );
    const [leads, ...others] = Object.values(reports);
    try {
      await until(() => leads.length === 1);
      assert.match(leads[0], /Change Data Capture is off for lead/);
      const outage = sim.fault('rest', { times: Infinity, status: 503 });
      const calls = sim.count('rest');
      await until(() => sim.count('rest') > calls + 10);
      assert.equal(leads.length, 1);
      outage.clear();
      await enableCapture(org, parseChannel('/data/LeadChangeEvent'), signal);
      await until(() => leads.length === 2);
    } finally {
      ending.abort();
    }
    await Promise.all(watches);
    assert.deepEqual([leads[1], others], [undefined, [[], [], []]]);
  });

  it('creates a generic channel from a name as people type it', async () => {
    const { org } = await simulatedOrg();
    const names = { ' ops/pager ': '/u/ops/pager', '/U/Billing': '/u/Billing', 'u/users': '/u/users' };
    for (const [typed, name] of Object.entries(names)) {
      assert.equal(await createGenericChannel(org, typed, signal), name);
      assert.ok(await entry(org, name));
    }
    await assert.rejects(createGenericChannel(org, '', signal), /Give a name/);
    await assert.rejects(createGenericChannel(org, 'two words', signal), /Give a name of letters/);
    await assert.rejects(createGenericChannel(org, 'x'.repeat(78), signal), /81 characters; Salesforce allows 80/);
    await assert.rejects(createGenericChannel(org, 'alerts', signal), /has the channel \/u\/alerts already/);
  });

  it("gives an event's own fields, and a sample that the org accepts", async () => {
    const { sim, org } = await simulatedOrg();
    sim.org.addField('Order__e', { name: 'Currency_Code__c', type: 'string', length: 3 });
    const { fields, sample } = await eventShape(org, parseChannel('Order__e'), signal);
    const required = fields.filter((field) => field.required).map(({ name, type, length }) => [name, type, length]);
    assert.deepEqual(required, [['Order_Number__c', 'string', 20]]);
    assert.equal(fields.length, 9);
    await org.request({ path: '/sobjects/Order__e', method: 'POST', body: JSON.stringify(sample) });
    assert.equal(sim.org.events('/event/Order__e').length, 1);
  });

  it('leaves out allocations that the org does not have', async () => {
    const script = await startScriptedOrg();
    const limits = {
      DailyApiRequests: { Max: 100, Remaining: 30 },
      HourlyPublishedPlatformEvents: { Max: 0, Remaining: 0 },
    };
    script.onRest = (_request, response) => response.json(200, limits);
    assert.deepEqual(await allocationsOf(script.connect(), signal), [{ name: 'DailyApiRequests', used: 70, max: 100 }]);
  });
});
