const assert = require('node:assert/strict');
const { writeFileSync } = require('node:fs');
const path = require('node:path');
const { lockedSettings, users } = require('../support/admin-auth.js');
const { startProxy } = require('../support/connect-proxy.js');
const { startNodeRed } = require('../support/node-red.js');
const { orderSource } = require('../support/org-flows.js');
const { startServer } = require('../support/scripted-org.js');
const { startSimulator } = require('../support/simulator.js');

const stored = '__PWRD__';

/** A config node as its dialog would post it. */
function draftOf({ id, credentials, ...config }, changes = {}) {
  delete config.type;
  return {
    id,
    config: { ...config, ...changes.config },
    credentials: { ...credentials, ...changes.credentials },
    proxy: changes.proxy,
    tls: changes.tls,
  };
}

async function post(red, route, json, headers) {
  const response = await red.admin(`/salesforce-boomi/${route}`, { method: 'POST', json, headers });
  const text = await response.text();
  return { status: response.status, text, ...(text.startsWith('{') && JSON.parse(text)) };
}

function failedChecks({ checks, error }) {
  assert.equal(error, undefined);
  return checks.filter((check) => !check.ok).map((check) => check.subject);
}

describe('admin routes', () => {
  it('all need a login but the sign-in callback, and all but health need the right to write', async () => {
    const red = await startNodeRed({ settings: lockedSettings });
    const routes = await red.evaluate((RED) =>
      RED.httpAdmin._router.stack.flatMap(({ route }) =>
        route && String(route.path).includes('salesforce-boomi') ? `${Object.keys(route.methods)} ${route.path}` : [],
      ),
    );
    const logIn = async (user) => {
      const json = {
        client_id: 'node-red-admin',
        grant_type: 'password',
        scope: user === users.admin ? '*' : 'read',
        ...user,
      };
      const { access_token } = await (await red.admin('/auth/token', { method: 'POST', json })).json();
      return { Authorization: `Bearer ${access_token}` };
    };
    const admitted = async (headers) => {
      const open = [];
      for (const route of routes) {
        const [method, address] = route.split(' ');
        const response = await red.admin(address, { method, headers, json: method === 'post' ? {} : undefined });
        await response.text();
        if (response.status !== 401) open.push(address.replace('/salesforce-boomi/', ''));
      }
      return open;
    };
    assert.deepEqual(await admitted(), ['sign-in/callback']);
    assert.deepEqual(await admitted(await logIn(users.reader)), ['health', 'sign-in/callback']);
    assert.equal((await admitted(await logIn(users.admin))).length, routes.length);
    assert.ok(routes.length >= 15, routes.join());
  });

  it('refuse a form, which any web page could post, and name the fault in a malformed request', async () => {
    const red = await startNodeRed();
    const headers = { 'Content-Type': 'application/x-www-form-urlencoded' };
    const response = await red.admin('/salesforce-boomi/action', { method: 'POST', headers, body: 'action=skip' });
    assert.deepEqual([response.status, await response.json()], [415, { error: 'The request must be JSON.' }]);
    for (const draft of [undefined, null, 7, [], { id: {} }]) {
      assert.match((await post(red, 'org/test', { draft })).error, /No salesforce-org config node is selected/);
    }
    assert.match((await post(red, 'org/test', { draft: { id: 'a', config: 5 } })).error, /login URL is empty/);
    assert.match((await post(red, 'action', { id: 'gone', action: 'pause' })).error, /not running/);
  });

  it('test an org that was never deployed, with a secret from the environment and an undeployed proxy', async () => {
    const sim = await startSimulator();
    const ports = [sim.url, `http://${sim.pubsubEndpoint}`].map((url) => Number(new URL(url).port));
    const proxy = await startProxy({ ports, credentials: 'me:open' });
    const red = await startNodeRed({ env: { SF_SECRET: sim.oauth.clientSecret } });
    const draft = draftOf(sim.orgNode({ proxy: 'proxy' }), {
      credentials: { clientSecret: '${SF_SECRET}' },
      proxy: { id: 'proxy', config: { url: proxy.url }, credentials: { username: 'me', password: 'open' } },
    });
    const reply = await post(red, 'org/test', { draft });
    assert.deepEqual(failedChecks(reply), []);
    assert.deepEqual(
      reply.checks.map(({ subject, detail }) => [subject, detail]),
      [
        ['org', `Simulated Org (${sim.org.id}), ${new URL(sim.url).host}`],
        ['user', sim.oauth.username],
        ['cometd', ''],
        ['pubsub', ''],
      ],
    );
    assert.ok(sim.calls('oauth.token').every((call) => proxy.localPorts.has(call.remotePort)));
    await red.until(() => sim.counters.sessions === 0, 'the CometD client to be given back');

    draft.credentials.clientSecret = '${UNSET}';
    assert.match((await post(red, 'org/test', { draft })).error, /UNSET, which is not set/);
  });

  it('test with a TLS config node that was never deployed, wherever it takes its certificates from', async () => {
    const sim = await startSimulator({ tls: true });
    const red = await startNodeRed({ env: { PRIVATE_CA: sim.ca } });
    const file = path.join(red.userDir, 'ca.pem');
    writeFileSync(file, sim.ca);
    const test = (properties, route = 'org/test', node = sim.orgNode()) =>
      post(red, route, { draft: draftOf(node, { tls: draftOf(sim.tlsNode(properties)) }) });
    const nothing = { credentials: {} };
    for (const properties of [
      {},
      { ...nothing, ca: ` ${file} ` },
      { ...nothing, certType: 'env', caEnv: 'PRIVATE_CA' },
      { ...nothing, verifyservercert: false },
    ]) {
      assert.deepEqual(failedChecks(await test(properties)), []);
    }
    assert.deepEqual(failedChecks(await test({}, 'environment/test', sim.boomiNode())), []);
    for (const [properties, reason] of [
      [nothing, /certificate/],
      [{ ca: `${file}.gone` }, /names a file that cannot be read: ENOENT/],
      [{ cert: file }, /both a certificate and its private key/],
      [{ certType: 'env', caEnv: 'UNSET' }, /UNSET, which is not set/],
      [{ certType: 'pfx', p12: file }, /certificate or key cannot be used/],
    ]) {
      assert.match((await test(properties)).error, reason);
    }
  });

  it('send a stored secret through a deployed TLS config node, but not through a changed one', async () => {
    const sim = await startSimulator({ tls: true });
    const red = await startNodeRed({ flow: [sim.orgNode(), sim.tlsNode()] });
    const test = (config) => {
      const tls = draftOf(sim.tlsNode(), { config, credentials: { cadata: stored } });
      return post(red, 'org/test', { draft: draftOf(sim.orgNode(), { tls, credentials: { clientSecret: stored } }) });
    };
    assert.match((await test({ verifyservercert: false })).error, /only to the address that it was saved with/);
    assert.equal(sim.calls('oauth.token').length, 0);
    assert.deepEqual(failedChecks(await test({ name: 'Renamed' })), []);
  });

  it('report each API that does not answer, beside those that do', async () => {
    const sim = await startSimulator();
    const red = await startNodeRed();
    const draft = draftOf(sim.orgNode());
    sim.fault('cometd.handshake', { status: 503, body: '<html>down</html>' });
    assert.deepEqual(failedChecks(await post(red, 'org/test', { draft })), ['cometd']);
    sim.fault('pubsub.getTopic', { grpc: { code: 7, errorCode: 'topic.meta.permission' } });
    assert.deepEqual(failedChecks(await post(red, 'org/test', { draft })), []);
    sim.fault('pubsub.getTopic', { times: Infinity, grpc: { code: 14 } });
    assert.deepEqual(failedChecks(await post(red, 'org/test', { draft })), ['pubsub']);
  });

  it('send a stored secret only to the addresses that it was stored with', async () => {
    const sim = await startSimulator();
    const elsewhere = await startServer((_request, response) => response.json(400, {}));
    const proxy = await startProxy({
      ports: [sim.url, `http://${sim.pubsubEndpoint}`].map((url) => Number(new URL(url).port)),
    });
    const [org, boomi] = [sim.orgNode(), sim.boomiNode({ platform: true })];
    const viaProxy = sim.orgNode({ id: 'via-proxy', proxy: 'proxy' });
    const proxyNode = { id: 'proxy', type: 'http proxy', url: proxy.url };
    const tls = { id: 'tls', type: 'tls-config', cert: '', key: '', ca: '', verifyservercert: false };
    const red = await startNodeRed({ flow: [org, boomi, viaProxy, proxyNode, tls] });
    const otherProxy = { id: 'proxy', config: { url: elsewhere.url } };

    const orgDraft = (node, changes) => draftOf(node, { ...changes, credentials: { clientSecret: stored } });
    const boomiDraft = (changes) =>
      draftOf(boomi, { ...changes, credentials: { token: stored, platformToken: stored } });
    const accepted = [
      await post(red, 'org/test', { draft: orgDraft(org, { config: { apiVersion: '67.0', proxy: '_ADD_' } }) }),
      await post(red, 'org/test', { draft: orgDraft(viaProxy, { proxy: draftOf(proxyNode) }) }),
      await post(red, 'environment/test', { draft: boomiDraft() }),
    ];
    for (const reply of accepted) {
      assert.deepEqual(failedChecks(reply), []);
      for (const secret of [sim.oauth.clientSecret, sim.boomi.token, ...sim.oauth.issuedSecrets]) {
        assert.ok(!reply.text.includes(secret));
      }
    }

    const movedOrgs = [
      orgDraft(org, { config: { loginUrl: elsewhere.url } }),
      orgDraft(org, { config: { pubsubEndpoint: `127.0.0.1:${elsewhere.port}` } }),
      orgDraft(org, { config: { pubsubPlaintext: false } }),
      orgDraft(org, { config: { tls: 'tls' } }),
      orgDraft(org, { config: { proxy: 'proxy' } }),
      orgDraft(org, { config: { proxy: { url: elsewhere.url } } }),
      orgDraft(org, { proxy: otherProxy }),
      orgDraft(viaProxy, { proxy: otherProxy }),
    ];
    for (const draft of movedOrgs) {
      for (const route of ['org/test', 'org/channels', 'sign-in/start']) {
        assert.match(
          (await post(red, route, { draft, org: draft })).error,
          /only to the address that it was saved with/,
        );
      }
    }
    for (const config of [{ url: `${elsewhere.url}/rest/a/b/c` }, { platformUrl: elsewhere.url }]) {
      const { error } = await post(red, 'environment/topics', { draft: boomiDraft({ config }) });
      assert.match(error, /only to the address that it was saved with/);
    }
    // Nor does a node of another type lend its secrets.
    const borrowed = { ...boomiDraft({ config: { url: `${elsewhere.url}/rest/a/b/c` } }), id: org.id };
    assert.match((await post(red, 'environment/test', { draft: borrowed })).error, /token is empty/);
    assert.deepEqual(elsewhere.requests, []);
  });

  it('share the login of a deployed org, and one reading of its allocations', async () => {
    const sim = await startSimulator();
    const source = { id: 'in', type: 'salesforce-in', org: 'org', channel: '/event/Order__e', wires: [['probe'], []] };
    const unused = sim.orgNode({ id: 'unused' });
    const red = await startNodeRed({
      flow: [sim.orgNode(), unused, source, { id: 'probe', type: 'probe', wires: [] }],
    });
    await red.shows('in', 'green');
    const draft = draftOf(sim.orgNode(), { credentials: { clientId: stored, clientSecret: stored } });
    assert.ok((await post(red, 'org/channels', { draft })).channels.length > 0);

    const { orgs } = await post(red, 'org/allocations', {});
    const readings = sim.calls('rest.limits').length;
    await post(red, 'org/allocations', {});
    assert.equal(sim.calls('rest.limits').length, readings);
    assert.deepEqual(
      orgs.map((org) => org.id),
      ['org'],
    );
    assert.ok(orgs[0].allocations.some(({ name, used }) => name === 'DailyApiRequests' && used >= 0));
    assert.equal(sim.counters.logins, 1);
  });

  it('read the allocations of orgs that subflows choose or hold, and not of one that only a disabled node names', async () => {
    const [sim, second, third] = await Promise.all(
      [1, 2, 3].map((number) => startSimulator({ orgId: `00Dxx000000000${number}AAA` })),
    );
    const subflow = (id, org, env) => [
      { id, type: 'subflow', name: id, in: [], out: [], env },
      ...orderSource(`${id}In`, { org }).map((node) => ({ ...node, z: id })),
      { id: `${id}1`, type: `subflow:${id}`, wires: [] },
    ];
    const red = await startNodeRed({
      flow: [
        ...subflow('chooses', '${ORG}', [{ name: 'ORG', type: 'conf-type', value: 'chosen' }]),
        sim.orgNode({ id: 'chosen' }),
        ...subflow('holds', 'held'),
        second.orgNode({ id: 'held', z: 'holds' }),
        ...orderSource('off', { d: true }),
        third.orgNode(),
      ],
    });
    for (const id of ['chooses1-choosesIn', 'holds1-holdsIn']) await red.shows(id, 'green');
    const { orgs } = await post(red, 'org/allocations', {});
    assert.deepEqual(orgs.map(({ id, problem }) => [id, problem]).sort(), [
      ['chosen', undefined],
      ['held', undefined],
    ]);
  });
});
