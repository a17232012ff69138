const assert = require('node:assert/strict');
const { rmSync } = require('node:fs');
const { pathToFileURL } = require('node:url');
const { startNodeRed } = require('../support/node-red.js');
const { startSimulator } = require('../support/simulator.js');
const { freshRepository, tarball, userDirWith } = require('./installed-package.js');

const count = 3000;
const texts = Array.from({ length: count }, (_, index) => `Zoë 東京 🚚 ${index}`);

/** Each kind of channel, with how to raise an event that carries a text, and where the text is in Boomi's payload. */
const kinds = {
  topic: { channel: '/topic/Accounts', textOf: (payload) => JSON.parse(payload).Name },
  change: { channel: '/data/AccountChangeEvent', textOf: (payload) => JSON.parse(payload).Name },
  generic: { channel: '/u/alerts', textOf: (payload) => payload },
  event: { channel: '/event/Order__e', textOf: (payload) => JSON.parse(payload).Note__c },
};

async function carriesEventsToBoomi(userDir, transport) {
  const sim = await startSimulator();
  const lanes = Object.entries(kinds).flatMap(([name, { channel }]) => {
    sim.boomi.createTopic(name, ['reader']);
    return [
      { id: `${name}-in`, type: 'salesforce-in', org: 'org', channel, transport, wires: [[`${name}-out`], []] },
      { id: `${name}-out`, type: 'boomi-out', environment: 'boomi', topic: name, wires: [[], []] },
    ];
  });
  const red = await startNodeRed({ userDir, timings: null, flow: [sim.orgNode(), sim.boomiNode(), ...lanes] });
  for (const name of Object.keys(kinds)) await red.shows(`${name}-in`, 'green');

  for (const text of texts) {
    sim.org.create('Account', { Name: text });
    sim.org.publish('/u/alerts', text);
    sim.org.publish('/event/Order__e', { Order_Number__c: '1', Note__c: text });
  }
  for (const [name, { textOf }] of Object.entries(kinds)) {
    await red.until(() => sim.boomi.messages(name).length >= count, `${count} messages from the ${name} channel`);
    assert.deepEqual(
      sim.boomi.messages(name).map(({ payload }) => textOf(payload)),
      texts,
    );
  }
  const requests = sim.calls('boomi.publish').length;
  console.log(`      ${4 * count} events took ${requests} requests to Boomi`);
  assert.ok(requests > 0 && requests < 300, `${requests} requests`);
  await red.stop();
}

async function publishesPlatformEvents(userDir, transport) {
  const sim = await startSimulator();
  const output = {
    id: 'out',
    type: 'salesforce-out',
    org: 'org',
    channel: '/event/Order__e',
    transport,
    wires: [['published'], []],
  };
  const red = await startNodeRed({
    userDir,
    timings: null,
    flow: [sim.orgNode(), output, { id: 'published', type: 'probe', wires: [] }],
  });
  const notes = texts.slice(0, 1000);
  await red.inject(
    'out',
    notes.map((Note__c) => ({ payload: { Order_Number__c: '1', Note__c } })),
  );
  await red.received('published', notes.length);
  assert.deepEqual(
    sim.org.events('/event/Order__e').map(({ fields }) => fields.Note__c),
    notes,
  );
  assert.equal(sim.counters.logins, 1);
  assert.ok(sim.counters.apiCalls <= 20, `${sim.counters.apiCalls} API calls`);
  await red.stop();
}

describe('the package, installed outside the checkout', function () {
  this.timeout(600000);
  const routes = {
    'the tarball': async () => userDirWith(await tarball()),
    'the tarball, with --ignore-scripts,': async () => userDirWith(await tarball(), ['--ignore-scripts']),
    'a git URL': async () => userDirWith(`git+${pathToFileURL(await freshRepository())}`),
  };
  for (const [name, install] of Object.entries(routes)) {
    it(`from ${name} runs the main job on default settings, and without Pub/Sub`, async () => {
      const userDir = await install();
      await carriesEventsToBoomi(userDir, undefined);
      await publishesPlatformEvents(userDir, undefined);
      rmSync(`${userDir}/salesforce-boomi`, { recursive: true });
      await carriesEventsToBoomi(userDir, 'cometd');
      await publishesPlatformEvents(userDir, 'rest');
    });
  }
});
