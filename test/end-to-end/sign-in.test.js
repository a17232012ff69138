const assert = require('node:assert/strict');
const { startNodeRed } = require('../support/node-red.js');
const { ask, beginSignIn, draftOf, order, orderSource, signIn } = require('../support/org-flows.js');
const { startSimulator } = require('../support/simulator.js');

describe('browser sign-in', () => {
  it('works before the first deploy, and keeps a rotating token through kills without a deploy', async () => {
    const sim = await startSimulator({ rotateRefreshTokens: true });
    const red = await startNodeRed();
    const org = await signIn(red, sim);
    const { checks } = await ask(red, 'org/test', { draft: draftOf(org) });
    assert.deepEqual([checks.length > 0, checks.filter(({ ok }) => !ok)], [true, []]);

    const ids = Array.from({ length: 20 }, (_, index) => `in${index}`);
    const transportOf = (index) => ({ transport: index % 2 ? 'cometd' : 'pubsub' });
    await red.deploy([org, ...ids.flatMap((id, index) => orderSource(id, transportOf(index)))]);
    for (let round = 1; round <= 3; round++) {
      await Promise.all(ids.map((id) => red.shows(id, 'green')));
      sim.trigger('revokeTokens');
      sim.org.publish('/event/Order__e', order(round));
      const arrived = (id) =>
        red.messages(`${id}-events`).some(({ payload }) => payload.Order_Number__c === `${round}`);
      await red.until(() => ids.every(arrived));
      // The sign-in and the test's renewal came first.
      assert.equal(sim.counters.logins, 2 + round);
      await red.kill();
      await red.start();
    }
  });

  it('asks for a new sign-in once the grant is revoked, and then carries on where it was', async () => {
    const sim = await startSimulator();
    const red = await startNodeRed();
    await red.deploy([await signIn(red, sim), ...orderSource('in')]);
    await red.shows('in', 'green');
    sim.trigger('revokeRefreshTokens');
    await red.shows('in', 'red', /expired access\/refresh token/);
    sim.org.publish('/event/Order__e', order(1));
    await red.deploy([await signIn(red, sim), ...orderSource('in')], 'nodes');
    await red.received('in-events', 1);
    assert.equal(sim.counters.logins, 3);
  });

  it('takes each state once, and no other', async () => {
    const sim = await startSimulator();
    const red = await startNodeRed();
    const { ticket, callback } = await beginSignIn(red, sim.orgNode({ auth: 'browser' }));
    const statusOf = async (url) => (await fetch(url)).status;
    for (const state of ['', 'state=wrong', 'state[a]=b', `state=${ticket}`]) {
      assert.equal(await statusOf(callback.replace(/state=[^&]*/, state)), 400);
    }
    const state = new URL(callback).searchParams.get('state');
    assert.equal((await ask(red, 'sign-in/status', { ticket: state })).status, 400);
    assert.equal((await ask(red, 'sign-in/status', { ticket })).state, 'waiting');
    assert.deepEqual((await Promise.all([callback, callback].map(statusOf))).sort(), [200, 400]);
    assert.equal(sim.counters.logins, 1);
    assert.equal((await ask(red, 'sign-in/status', { ticket })).orgId, sim.org.id);
    assert.equal((await ask(red, 'sign-in/status', { ticket })).status, 400);
  });

  it('tells the dialog why it failed', async () => {
    const sim = await startSimulator();
    const red = await startNodeRed();
    for (const [credentials, decision, advice] of [
      [{}, 'deny', /access_denied.*Allow the app/],
      [{ clientSecret: 'mistyped' }, 'allow', /consumer secret/],
    ]) {
      const { ticket, callback } = await beginSignIn(red, sim.orgNode({ auth: 'browser', credentials }), { decision });
      assert.match(await (await fetch(callback)).text(), /sign-in failed/);
      assert.match((await ask(red, 'sign-in/status', { ticket })).error, advice);
    }
  });

  it('expires', async () => {
    const sim = await startSimulator();
    const red = await startNodeRed({ timings: { signInMs: 100 } });
    const { ticket, callback } = await beginSignIn(red, sim.orgNode({ auth: 'browser' }));
    await red.until(async () => /not finished in time/.test((await ask(red, 'sign-in/status', { ticket })).error));
    assert.match(await (await fetch(callback)).text(), /has expired/);
    assert.equal(sim.counters.logins, 0);
  });

  it('uses a stored secret only with the login URL that it was stored with', async () => {
    const [sim, other] = [await startSimulator(), await startSimulator()];
    const red = await startNodeRed({ flow: [sim.orgNode()] });
    const stored = { auth: 'browser', credentials: { clientSecret: '__PWRD__' } };
    await fetch((await beginSignIn(red, sim.orgNode(stored))).callback);
    assert.match(sim.calls('oauth.token')[0].body, new RegExp(sim.oauth.clientSecret));
    const moved = draftOf(sim.orgNode({ ...stored, loginUrl: other.url }));
    assert.match((await ask(red, 'sign-in/start', { org: moved, redirectUri: red.url })).error, /saved secret/);
    assert.equal(other.connections.length, 0);
  });

  it('needs the right to deploy under adminAuth, but for its callback, at any admin root', async () => {
    const sim = await startSimulator();
    const password = '$2b$04$xzWTxfHQFsSwMyuECTFpX.10wp3aA3cpn0L4KGa5q3R42W5x2J1zu'; // bcrypt of "word"
    const adminAuth = {
      type: 'credentials',
      users: [{ username: 'admin', password, permissions: '*' }],
      default: { permissions: 'read' },
    };
    const red = await startNodeRed({ settings: { adminAuth, httpAdminRoot: '/tools/red' } });
    for (const route of ['sign-in/start', 'sign-in/status']) assert.equal((await ask(red, route, {})).status, 401);
    const json = {
      client_id: 'node-red-admin',
      grant_type: 'password',
      scope: '*',
      username: 'admin',
      password: 'word',
    };
    const { access_token: token } = await (await red.admin('/auth/token', { method: 'POST', json })).json();
    const org = await signIn(red, sim, { Authorization: `Bearer ${token}` });
    assert.equal(org.credentials.tokenKey.length, 43);
  });
});
