// The simulator must satisfy clients that share no code or assumption with this package.
const assert = require('node:assert/strict');
const { fork } = require('node:child_process');
const { once } = require('node:events');
const { cleanUp } = require('../support/clean-up.js');
const { startSimulator } = require('../support/simulator.js');
const { until } = require('../support/until.js');

/** Runs a client in a process of its own, since neither lets go of its sockets. Returns what it reports. */
function runClient(name, sim, job) {
  const access = { url: sim.url, endpoint: sim.pubsubEndpoint, token: sim.oauth.issueToken(), orgId: sim.org.id };
  const child = fork(require.resolve('../support/other-clients.js'), [name, JSON.stringify({ ...access, ...job })], {
    // No proxy setting may lead it away from loopback.
    env: {},
  });
  const reports = [];
  child.on('message', (report) => reports.push(report));
  const exited = once(child, 'exit');
  cleanUp(async () => {
    child.kill();
    await exited;
  });
  return reports;
}

describe('the simulator, with clients written by others', () => {
  it("lets jsforce's streaming client replay, then follow, a PushTopic", async () => {
    const sim = await startSimulator();
    for (const Name of ['Before', 'Größe', '東京']) sim.org.create('Account', { Name });
    const [first] = sim.org.events('/topic/Accounts');
    const events = runClient('jsforce', sim, { channel: '/topic/Accounts', replayId: first.replayId });
    await until(() => events.length === 2);
    sim.org.update(first.fields.Id, { Name: 'Live' });
    await until(() => events.length === 3);
    assert.deepEqual(
      events.map(({ event, sobject }) => `${event.type} ${sobject.Name}`),
      ['created Größe', 'created 東京', 'updated Live'],
    );
  });

  it('lets salesforce-pubsub-api-client replay, then follow, change events', async () => {
    const sim = await startSimulator({ tls: true });
    const channel = '/data/AccountChangeEvent';
    const id = sim.org.create('Account', { Name: 'Acme', Fax: '1' });
    sim.org.update(id, { Phone: '2', Fax: null, BillingCity: 'Zürich' });
    const events = runClient('pubsub', sim, { channel, replayId: sim.org.events(channel)[0].replayId });
    await until(() => events.length === 1);
    sim.org.delete(id);
    await until(() => events.length === 2);

    const [update, removal] = events.map(({ payload }) => payload);
    assert.equal(update.BillingAddress.City, 'Zürich');
    assert.deepEqual(update.ChangeEventHeader.nulledFields, ['Fax']);
    assert.deepEqual(update.ChangeEventHeader.changedFields, [
      'Phone',
      'Fax',
      'LastModifiedDate',
      'BillingAddress.City',
    ]);
    assert.equal(update.ChangeEventHeader.commitNumber, '1794437524557225999');
    assert.equal(removal.ChangeEventHeader.changeType, 'DELETE');
    assert.equal(events[1].replayId, sim.org.events(channel)[2].replayId);
  });

  it('takes a platform event from salesforce-pubsub-api-client, and gives it back', async () => {
    const sim = await startSimulator({ tls: true });
    const publish = {
      CreatedDate: 1798761600000,
      CreatedById: sim.org.userId,
      Model__c: { string: 'X1' },
      Level__c: null,
    };
    const events = runClient('pubsub', sim, { channel: '/event/Low_Ink__e', publish });
    await until(() => events.length === 1);
    assert.equal(events[0].payload.Model__c, 'X1');
    // Salesforce documents this id for this definition.
    assert.equal(events[0].schemaId, 'un1BvVn4tGoN5Y-c6LuoYw');
    assert.equal(sim.org.events('/event/Low_Ink__e')[0].automationRan, true);
  });
});
