const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const path = require('node:path');
const { cleanUp } = require('../support/clean-up.js');
const { startSimulator } = require('../support/simulator.js');

const script = path.join(__dirname, '..', '..', 'scripts', 'check-live.js');

/** `onOutput` gets each piece of the report as it is printed. */
async function check(env, args = ['--yes'], onOutput = () => {}) {
  const child = spawn(process.execPath, [script, ...args], { env });
  cleanUp(() => child.kill());
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => ((output += text), onOutput(text)));
  }
  const [code] = await once(child, 'close');
  return { code, output };
}

const settingsFor = (sim) => ({
  SF_LOGIN_URL: sim.url,
  SF_CLIENT_ID: sim.oauth.clientId,
  SF_CLIENT_SECRET: sim.oauth.clientSecret,
  SF_PUBSUB_ENDPOINT: sim.pubsubEndpoint,
  SF_PUBSUB_PLAINTEXT: 'true',
  SF_EVENT: 'Order__e',
  SF_EVENT_FIELDS: '{"Order_Number__c":"check","Due__c":"2027-01-31"}',
  BOOMI_URL: sim.boomi.topicUrl('orders'),
  BOOMI_TOKEN: sim.boomi.token,
});

describe('npm run check:live', () => {
  it('only explains itself without settings, and contacts nothing without consent', async () => {
    const bare = await check({});
    assert.equal(bare.code, 2);
    assert.match(bare.output, /SF_LOGIN_URL/);

    const sim = await startSimulator();
    const { code, output } = await check(settingsFor(sim), []);
    assert.equal(code, 2);
    assert.match(output, /publish 4 events to \/event\/Order__e[^]*2 small JSON messages[^]*Nothing was contacted/);
    assert.deepEqual(sim.connections, []);
  });

  it('exercises each path, and publishes no more than it announced', async () => {
    const sim = await startSimulator();
    const more = {
      SF_GENERIC_CHANNEL: '/u/alerts',
      SF_WATCH: '/data/Account, /topic/Accounts',
      BOOMI_SUBSCRIPTION: 'node-red',
    };
    const edit = (text) => text.includes('Edit a record') && sim.org.create('Account', { Name: 'Private Name' });
    const { code, output } = await check({ ...settingsFor(sim), ...more }, ['--yes'], edit);

    assert.match(output, /\n27 ok, 0 failed, 0 skipped\.\n$/);
    assert.equal(code, 0);
    const published = ['/event/Order__e', '/u/alerts'].map((channel) => sim.org.events(channel).length);
    assert.deepEqual([...published, sim.counters.boomiMessages], [4, 1, 2]);
    for (const hidden of [sim.oauth.clientSecret, sim.boomi.token, 'Private Name']) assert.ok(!output.includes(hidden));
  });

  describe('with an object and the platform API', () => {
    const edits = { Opened__c: '2027-01-31', Inspected__c: '2027-01-31T00:00:00.000Z', Opens_At__c: '08:30:00.000Z' };

    async function checkStore(sim, afterEdit = () => {}) {
      const [id] = [1, 2].map(() => sim.org.create('Store__c', { Name: 'Private Name' }));
      const env = {
        ...settingsFor(sim),
        SF_EVENT: '',
        SF_OBJECT: 'Store__c',
        BOOMI_PLATFORM_URL: sim.url,
        BOOMI_PLATFORM_USER: sim.boomi.platformUser,
        BOOMI_PLATFORM_TOKEN: sim.boomi.platformToken,
      };
      return check(env, ['--yes'], (text) => {
        if (!text.includes('Edit a record')) return;
        sim.org.create('Account', { Name: 'Another object' });
        sim.org.update(id, edits);
        afterEdit(id);
      });
    }

    it('tries Tooling, a snapshot, a channel of several objects, dates over CometD and the topic list', async () => {
      const sim = await startSimulator({ cometdDates: 'datetime' });
      const members = sim.org.records('PlatformEventChannelMember');
      sim.org.delete(members.find(({ SelectedEntity }) => SelectedEntity === 'Store__ChangeEvent').Id);
      const { code, output } = await checkStore(sim);
      for (const line of [
        /ok .*switched capture on for Store__c/,
        /ok +find Store__c among the objects of \/data\/ChangeEvents/,
        /ok +load a snapshot of Store__c: 2 rows/,
        /ok +date fields over cometd: Opened__c\nok +datetime .*: Inspected__c\nok +time .*: Opens_At__c/,
        /ok +list Boomi's topics/,
        /0 failed, 0 skipped/,
      ]) {
        assert.match(output, line);
      }
      assert.equal(code, 0);
      for (const hidden of [sim.boomi.platformToken, 'Private Name', '08:30']) assert.ok(!output.includes(hidden));
    });

    it('fails where a date differs from the record, or a list cannot be had', async () => {
      const sim = await startSimulator();
      sim.fault('boomi.graphql', { times: Infinity, status: 503 });
      const { code, output } = await checkStore(sim, (id) =>
        sim.org.update(id, { Opened__c: '2027-02-01' }, { silent: true }),
      );
      assert.match(
        output,
        /FAILED +list Boomi's topics[^]*FAILED +date fields over cometd: .*Opened__c \(0000-00-00\)/,
      );
      assert.equal(code, 1);
    });
  });

  describe('with a write', () => {
    const checkWrite = (sim) => check({ ...settingsFor(sim), SF_EVENT: '', BOOMI_URL: '', SF_WRITE: 'Account' });

    it('creates, finds and deletes one record, and sees the client name come back', async () => {
      const sim = await startSimulator();
      const { code, output } = await checkWrite(sim);
      assert.equal(output.match(/ok +the client name .*;client=node-red-live-check/g)?.length, 4, output);
      assert.deepEqual([code, sim.org.catalogue.table('Account').size, sim.org.records('Account')], [0, 1, []]);
    });

    it('fails, and still deletes the record, where the org drops the client name', async () => {
      const sim = await startSimulator();
      const create = sim.org.create.bind(sim.org);
      sim.org.create = (object, fields) => create(object, fields, { origin: 'com/salesforce/api/rest/68.0' });
      const { code, output } = await checkWrite(sim);
      assert.match(output, /FAILED +the client name .*cannot tell this Node-RED's own changes/);
      assert.deepEqual([code, sim.org.records('Account')], [1, []]);
    });
  });

  it('names the cause of each failure, without a secret that a server echoes', async () => {
    const sim = await startSimulator();
    const body = { error: 'invalid_client', error_description: `bad key ${sim.oauth.clientId}` };
    sim.fault('oauth.token', { times: Infinity, status: 400, body });
    const env = { ...settingsFor(sim), BOOMI_TOKEN: 'wrong-token', CHECK_WAIT_SECONDS: '6' };
    const { code, output } = await check(env);

    assert.equal(code, 1);
    assert.match(output, /FAILED +subscribe to \/event\/Order__e over cometd: .*secret/i);
    assert.match(output, /FAILED +publish to Boomi's orders in multi mode: .*token/);
    assert.match(output, /\n0 ok, 6 failed/);
    for (const hidden of [sim.oauth.clientId, 'wrong-token']) assert.ok(!output.includes(hidden));
  });
});
