const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { freePorts } = require('../../scripts/free-ports.js');
const { startNodeRed } = require('../support/node-red.js');
const { ask, beginSignIn, draftOf } = require('../support/org-flows.js');
const { startSimulator } = require('../support/simulator.js');

/** A source on the simulator node's own org, which passes Account changes to its Boomi topic. */
function flowOn([port, pubsubPort], transport = 'pubsub') {
  const url = `http://127.0.0.1:${port}`;
  return [
    { id: 'sim', type: 'event-simulator', port, pubsubPort, wires: [['published']] },
    { id: 'published', type: 'probe', wires: [] },
    {
      id: 'org',
      type: 'salesforce-org',
      loginUrl: url,
      pubsubEndpoint: `127.0.0.1:${pubsubPort}`,
      pubsubPlaintext: true,
      credentials: { clientId: 'simulator-client-id', clientSecret: 'simulator-client-secret' },
    },
    {
      id: 'in',
      type: 'salesforce-in',
      org: 'org',
      channel: '/data/AccountChangeEvent',
      transport,
      wires: [['events']],
    },
    { id: 'events', type: 'probe', wires: [] },
  ];
}

const create = (Name) => ({ action: 'create', topic: 'Account', payload: { Name } });
const names = (messages) => [...new Set(messages.map(({ payload }) => payload.Name))];

describe('event-simulator node', () => {
  it('changes the newest record unless given an id, and tells what is wrong with a message', async () => {
    const red = await startNodeRed({ flow: flowOn(await freePorts([0, 0])) });
    await red.shows('in', 'green');
    await red.inject('sim', [
      create('First'),
      create('Second'),
      { action: ' Update ', topic: 'account', payload: '{"phone":"1"}' },
      { action: 'delete', payload: { Id: '001xx0000000001AAA' } },
      { action: 'undelete', topic: 'Account' },
      { action: 'create', topic: 'Account', payload: { Name: 'x', Nope: 1 } },
      { action: 'fault', payload: 'meteor' },
      { action: 'behave', payload: { batchSize: 0 } },
      { payload: 1 },
      { action: 'ledger', topic: 'Account' },
    ]);
    const events = await red.received('events', 5);
    assert.deepEqual(events.map(({ salesforce }) => `${salesforce.changeType} ${salesforce.recordId[14]}`).sort(), [
      'create 1',
      'create 2',
      'delete 1',
      'undelete 1',
      'update 2',
    ]);
    const [ledger] = await red.received('published', 1);
    assert.deepEqual(
      ledger.payload.map(({ Phone }) => Phone),
      [null, '1'],
    );
    for (const error of [
      /No such column 'Nope'/,
      /"meteor" is no fault/,
      /batchSize must be/,
      /action must be one of/,
    ]) {
      await red.until(() => error.test(red.log), String(error));
    }
  });

  for (const transport of ['pubsub', 'cometd']) {
    it(`keeps its org through a kill, so that a ${transport} position still holds`, async () => {
      const red = await startNodeRed({ flow: flowOn(await freePorts([0, 0]), transport) });
      await red.shows('in', 'green');
      await red.inject('sim', [create('Seen'), { action: 'fault', payload: 'keepalive' }]);
      await red.received('events', 1);
      await red.stop();
      await red.start();
      await red.shows('in', 'green');
      await red.inject('sim', [{ action: 'fault', payload: 'salesforce down' }, create('Missed')]);
      await red.kill();
      const folder = path.join(red.userDir, 'salesforce-boomi', 'simulator');
      fs.appendFileSync(path.join(folder, fs.readdirSync(folder)[0]), '{"time":17');
      await red.start();
      await red.inject('sim', create('After'));
      await red.until(() => names(red.messages('events')).includes('After'));
      assert.deepEqual(names(red.messages('events')), ['Seen', 'Missed', 'After']);
      assert.doesNotMatch(red.log, /new org|expired/);
    });
  }

  it('keeps a browser sign-in through a kill, and a revoked one revoked', async () => {
    const flow = flowOn(await freePorts([0, 0])).slice(0, 3);
    const red = await startNodeRed({ flow });
    await red.shows('sim', 'green');
    await red.inject('sim', { action: 'behave', payload: { rotateRefreshTokens: true } });
    const org = { ...flow[2], auth: 'browser' };
    const { ticket, callback } = await beginSignIn(red, org);
    await fetch(callback);
    org.credentials = { ...org.credentials, tokenKey: (await ask(red, 'sign-in/status', { ticket })).tokenKey };
    const test = () => ask(red, 'org/test', { draft: draftOf(org) });
    const restart = async () => {
      await red.kill();
      await red.start();
      await red.shows('sim', 'green');
    };
    assert.equal((await test()).error, undefined);
    await restart();
    assert.equal((await test()).error, undefined);
    await red.inject('sim', { action: 'fault', payload: 'revokeRefreshTokens' });
    assert.match((await test()).error, /expired access\/refresh token/);
    await restart();
    assert.match((await test()).error, /expired access\/refresh token/);
  });

  it('keeps its Listen process through a deploy that restarts only its node', async () => {
    const sim = { id: 'sim', type: 'event-simulator', port: 0, pubsubPort: 0, wires: [] };
    const others = [
      { id: 'hook', type: 'boomi-in', path: 'orders', credentials: { secret: 'open' }, wires: [['messages']] },
      { id: 'messages', type: 'probe', wires: [] },
    ];
    const red = await startNodeRed({ flow: [sim, ...others] });
    await red.shows('sim', 'green');
    await red.inject('sim', { action: 'listen', topic: 'orders', payload: { path: 'orders', secret: 'open' } });
    await red.deploy([{ ...sim, name: 'renamed' }, ...others], 'nodes');
    await red.inject('sim', { action: 'publish', topic: 'orders', payload: 'hello' });
    assert.equal((await red.received('messages', 1))[0].payload, 'hello');
  });

  it('starts a new org when its journal is damaged, and the flow carries on', async () => {
    const ports = await freePorts([0, 0]);
    const red = await startNodeRed({ flow: flowOn(ports) });
    await red.shows('in', 'green');
    await red.inject('sim', create('Old'));
    await red.received('events', 1);
    await red.stop();
    fs.writeFileSync(path.join(red.userDir, 'salesforce-boomi', 'simulator', `${ports[0]}.jsonl`), 'nonsense\n');
    await red.start();
    await red.shows('in', 'green');
    await red.inject('sim', create('New'));
    assert.deepEqual(names(await red.received('events', 2)), ['Old', 'New']);
    assert.match(red.log, /starts with a new org/);
  });

  it('shares its ports between nodes and deploys, and frees them when the last node goes', async () => {
    const ports = await freePorts([0, 0]);
    const flow = flowOn(ports);
    const twin = { ...flow[0], id: 'twin' };
    const red = await startNodeRed({ flow: [...flow, twin] });
    await red.shows('in', 'green');
    for (const type of ['full', 'flows', 'nodes', 'full']) {
      await red.deploy([...flow, { ...twin, name: type }], type);
      await red.inject('twin', create(`${type} ${red.messages('events').length}`));
    }
    await red.until(() => red.messages('events').some(({ payload }) => payload.Id.endsWith('4AAA')));
    assert.doesNotMatch(red.log, /\[error\]/);
    await red.deploy([]);
    await red.until(async () => String(await freePorts(ports)) === String(ports), 'the ports to be free');
  });

  it('names a busy port, and starts at the next deploy once it is free', async () => {
    const other = await startSimulator();
    const [port] = await freePorts([0]);
    const flow = [{ id: 'sim', type: 'event-simulator', port, pubsubPort: other.pubsubPort, wires: [] }];
    const red = await startNodeRed({ flow });
    await red.shows('sim', 'red', new RegExp(`Port ${other.pubsubPort} is in use`));
    await other.close();
    await red.deploy(flow);
    await red.shows('sim', 'green');
  });
});
