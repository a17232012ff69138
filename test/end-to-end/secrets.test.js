const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { startProxy } = require('../support/connect-proxy.js');
const { startNodeRed } = require('../support/node-red.js');
const { ask, draftOf, order, orderOutput, orderSource, signIn } = require('../support/org-flows.js');
const { startServer } = require('../support/scripted-org.js');
const { startSimulator } = require('../support/simulator.js');

const sources = ['cometd', 'pubsub', 'signed-in'];
const outputs = ['rest', 'grpc', 'to-boomi'];
const typed = { proxy: 'proxy-pass-71c2', webhook: 'webhook-secret-90ab', database: 'database-pass-5d3e' };

/** A Node-RED with every node that holds or uses a secret, and all three logins. */
async function startEverything() {
  const sim = await startSimulator({ rotateRefreshTokens: true });
  const proxy = await startProxy({ ports: [sim.port, sim.pubsubPort], credentials: `me:${typed.proxy}` });
  const red = await startNodeRed({ settings: { credentialSecret: 'test', logging: { console: { level: 'trace' } } } });
  const orgs = [
    sim.orgNode({ proxy: 'proxy' }),
    sim.orgNode({ id: 'jwt-org', auth: 'jwt' }),
    { ...(await signIn(red, sim)), id: 'browser-org' },
  ];
  const boomi = sim.boomiNode({ platform: true, proxy: 'proxy' });
  const watched = { wires: [['seen'], ['seen']] };
  const flow = [
    ...orgs,
    boomi,
    { id: 'proxy', type: 'http proxy', url: proxy.url, credentials: { username: 'me', password: typed.proxy } },
    ...orderSource('cometd', { transport: 'cometd', ...watched }),
    ...orderSource('pubsub', { transport: 'pubsub', org: 'jwt-org', ...watched }),
    ...orderSource('signed-in', { org: 'browser-org', ...watched }),
    ...orderOutput('rest', { transport: 'rest', retryMs: 50, ...watched }),
    ...orderOutput('grpc', { transport: 'pubsub', org: 'jwt-org', retryMs: 50, ...watched }),
    { id: 'to-boomi', type: 'boomi-out', environment: 'boomi', topic: 'orders', retryMs: 50, ...watched },
    { id: 'hook', type: 'boomi-in', path: 'hook', credentials: { secret: typed.webhook }, wires: [['seen']] },
    {
      id: 'poll',
      type: 'boomi-in',
      mode: 'poll',
      environment: 'boomi',
      topic: 'orders',
      subscription: 'node-red',
      wires: [['seen']],
    },
    { id: 'catch', type: 'catch', wires: [['seen']] },
    { id: 'seen', type: 'probe', wires: [[]] },
  ];
  await red.deploy(flow);
  for (const id of sources) await red.shows(id, 'green');

  const replies = [];
  let round = 0;
  /** Makes every node and dialog talk to its service, and waits for the outcome. */
  async function useAll() {
    const mark = ++round;
    for (const id of outputs) await red.inject(id, { payload: order(mark), mark });
    await red.until(() => red.messages('seen').filter((msg) => msg.mark === mark).length >= outputs.length);
    for (const org of orgs) {
      for (const route of ['org/test', 'org/channels']) replies.push(await ask(red, route, { draft: draftOf(org) }));
    }
    for (const route of ['environment/test', 'environment/topics']) {
      replies.push(await ask(red, route, { draft: draftOf(boomi) }));
    }
    for (const route of ['health', 'org/allocations']) replies.push(await ask(red, route, {}));
  }
  return { sim, red, flow, replies, useAll };
}

/** A careless server, which quotes the request's credentials in its error. */
function quoting(shape) {
  const fault = {
    times: Infinity,
    onlyNew: true,
    before({ kind, headers, body }) {
      const quoted = `Refused ${kind === 'oauth.token' ? body : (headers.authorization ?? headers.accesstoken)}`;
      Object.assign(fault, shape(quoted, kind));
    },
  };
  return fault;
}

function filesUnder(folder) {
  const entries = fs.readdirSync(folder, { withFileTypes: true }).filter(({ name }) => name !== 'node_modules');
  return entries.flatMap((entry) => {
    const file = path.join(folder, entry.name);
    return entry.isDirectory() ? filesUnder(file) : [file];
  });
}

describe('secrets', () => {
  it('appear in no log, status, message, admin reply, exported flow or file', async () => {
    const { sim, red, flow, replies, useAll } = await startEverything();
    await useAll();
    for (const name of ['authorization', 'x-webhook-secret']) {
      const headers = { [name]: name === 'authorization' ? `Bearer ${typed.webhook}` : typed.webhook };
      assert.ok((await fetch(`${red.url}/boomi/hook`, { method: 'POST', headers, body: 'hello' })).ok);
    }

    const errors = (message, kind) => ({
      status: kind.startsWith('cometd') ? undefined : 403,
      body: kind.startsWith('rest')
        ? [{ errorCode: 'REFUSED', message }]
        : { error: 'refused', error_description: message, message },
      ...(kind.startsWith('cometd') && { bayeux: { error: `403::${message}` } }),
      ...(kind.startsWith('pubsub') && { grpc: { code: 7, details: message } }),
    });
    const page = (message) => ({ status: 502, body: `<html>${message}</html>`, grpc: { code: 13, details: message } });
    for (const shape of [errors, page]) {
      for (const kind of ['rest', 'cometd', 'pubsub', 'boomi']) sim.fault(kind, quoting(shape));
      sim.trigger('resetConnections');
      await useAll();
      sim.clearFaults();
      sim.fault('oauth.token', quoting(shape));
      sim.trigger('revokeTokens');
      await useAll();
      sim.clearFaults();
      for (const id of sources) await red.shows(id, 'green');
    }

    // The simulator's port stands in for a database that does not answer properly.
    const url = `postgres://me:${typed.database}@127.0.0.1:${sim.port}/events`;
    const store = { id: 'store', type: 'event-store', credentials: { url } };
    await red.deploy([...flow, store, ...orderSource('stored', { store: 'store' })]);
    await red.shows('stored', 'red', /PostgreSQL/);
    replies.push(await ask(red, 'store/test', { draft: draftOf(store) }));
    const withCredentials = [...flow, store].filter((node) => node.credentials);
    for (const route of [
      '/flows',
      '/settings',
      ...withCredentials.map(({ type, id }) => `/credentials/${type.replace(' ', '-')}/${id}`),
    ]) {
      replies.push(await (await red.admin(route)).text());
    }
    await red.stop();

    const secrets = [
      ...Object.values(typed),
      ...sim.oauth.issuedSecrets,
      ...sim.calls('oauth.token').flatMap(({ body }) => new URLSearchParams(body).getAll('assertion')),
      ...sim.calls('boomi').flatMap(({ headers }) => headers.authorization?.split(' ')[1] ?? []),
      sim.oauth.clientSecret,
      sim.privateKey.split('\n')[5],
      sim.boomi.platformToken,
      flow.find(({ id }) => id === 'browser-org').credentials.tokenKey,
      btoa(`me:${typed.proxy}`),
    ];
    const files = filesUnder(red.userDir);
    for (const kind of ['journal.sqlite', 'sign-ins']) assert.ok(files.some((file) => file.includes(kind)));
    assert.match(red.log, /Refused/);
    const places = [
      ['the log', red.log],
      ['a status', JSON.stringify([...flow, { id: 'stored' }].map(({ id }) => red.statuses(id)))],
      ['a message', JSON.stringify(red.messages('seen'))],
      ['an admin reply', JSON.stringify(replies)],
      ...files.map((file) => [file, fs.readFileSync(file, 'utf8')]),
    ];
    // A secret that is cut short or escaped is still a leak, so either end of it counts.
    const traces = [...new Set(secrets.flatMap((secret) => [secret.slice(0, 24), secret.slice(-20)]))];
    const leaks = places.flatMap(([place, text]) =>
      traces.flatMap((trace) => {
        const index = text.indexOf(trace);
        return index < 0 ? [] : `${place}: ${text.slice(Math.max(0, index - 120), index + 30)}`;
      }),
    );
    assert.deepEqual(leaks, []);
  });

  it('follow no redirect', async () => {
    const { sim, red, useAll } = await startEverything();
    const elsewhere = await startServer((_request, response) => response.end());
    const redirect = (kind, status) =>
      sim.fault(kind, { status, headers: { Location: elsewhere.url }, times: Infinity });
    for (const status of [302, 307]) {
      const faults = ['rest', 'cometd', 'boomi'].map((kind) => redirect(kind, status));
      await useAll();
      sim.clearFaults();
      faults.push(redirect('oauth.token', status));
      sim.trigger('revokeTokens');
      await useAll();
      sim.clearFaults();
      assert.ok(faults.every(({ hits }) => hits > 0));
      for (const id of sources) await red.shows(id, 'green');
    }
    assert.deepEqual(elsewhere.requests, []);
  });
});
