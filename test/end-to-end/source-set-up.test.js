const assert = require('node:assert/strict');
const { useNodeRed } = require('../support/receiving.js');

describe('a source, and what the org has set up for it', () => {
  const start = useNodeRed();
  const channel = '/data/LeadChangeEvent';
  const isOff = (rig) => rig.red.shows('in', 'yellow', /^capture off: Change Data Capture is off for Lead/);

  it('is yellow while capture is off, and green while it is on', async () => {
    const rig = await start('pubsub', {}, { definitionMs: 30 });
    await rig.deploy({ channel });
    await isOff(rig);
    const member = rig.org.addToChannel('ChangeEvents', 'Lead');
    await rig.subscribed();
    rig.org.delete(member);
    await isOff(rig);
    rig.sim.trigger('salesforceDown');
    rig.sim.trigger('dropClients');
    await rig.red.shows('in', 'red');
  });

  it('turns green with a new event, but not with a snapshot row or an old event', async () => {
    const rig = await start('cometd');
    const member = rig.org.addToChannel('ChangeEvents', 'Lead');
    rig.org.create('Lead', { LastName: 'Old' });
    rig.org.delete(member);
    rig.passHours(1);
    await rig.deploy({ channel, start: 'earliest', maxInFlight: 1 });
    await isOff(rig);
    await rig.act('resync');
    await rig.received(2);
    await rig.red.shows('in', 'yellow', /^capture off.* 2 done/);
    rig.org.addToChannel('ChangeEvents', 'Lead');
    rig.org.create('Lead', { LastName: 'New' });
    await rig.subscribed();
  });

  it('does not start while another node defines its PushTopic differently', async () => {
    const rig = await start('cometd');
    const defining = (query) => ({ channel: '/topic/Cases', pushTopic: { name: 'Cases', query } });
    const [subjects, states] = ['SELECT Id, Subject FROM Case', 'SELECT Id, Status FROM Case'];
    const deploy = (query) => {
      const second = { id: 'second', type: 'salesforce-in', org: 'org', ...defining(query), wires: [['events'], []] };
      return rig.deploy({ name: 'Subjects', ...defining(subjects), more: [second] }, 'nodes');
    };
    await deploy(states);
    await rig.subscribed();
    await rig.red.shows('second', 'red', /"Subjects" defines the PushTopic Cases differently/);
    assert.equal(rig.org.records('PushTopic').find(({ Name }) => Name === 'Cases').Query, subjects);
    await deploy(subjects.toLowerCase());
    await rig.subscribed('second');
  });
});
