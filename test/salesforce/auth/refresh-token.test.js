const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { FileSecrets } = require('../../../dist/store/secret-store.js');
const { grantName, openGrant, sealGrant } = require('../../../dist/salesforce/auth/grant.js');
const { browserLogIn } = require('../../../dist/salesforce/auth/refresh.js');
const { SignIn } = require('../../../dist/salesforce/auth/sign-in.js');
const { startScriptedOrg } = require('../../support/scripted-org.js');
const { temporaryFolder } = require('../../support/temporary-folder.js');
const { until } = require('../../support/until.js');

/** Signs in to an org that rotates refresh tokens, and revokes the grant for good when a spent one comes back. */
async function signedIn({ rotates = true } = {}) {
  const server = await startScriptedOrg();
  let live;
  server.onLogin = (fields, response) => {
    if (fields.grant_type === 'refresh_token' && fields.refresh_token !== live) {
      live = 'revoked';
      return response.json(400, { error: 'invalid_grant', error_description: 'expired access/refresh token' });
    }
    const refresh_token = rotates || !live ? (live = `refresh-${server.issued + 1}`) : undefined;
    response.json(200, server.tokens({ refresh_token }));
  };
  const folder = temporaryFolder();
  const files = new FileSecrets(folder);
  const helper = server.connect();
  const signIn = new SignIn(helper.settings.login, 'http://localhost/callback');
  const { tokenKey } = await signIn.finish('code', (request) => helper.send(request), files);
  const file = path.join(folder, `${grantName(tokenKey)}.json`);
  const connect = (stores = { main: files }, login, timings) =>
    server.connect({ auth: 'browser', tokenKey, stores: () => stores, ...login }, { retryFirstMs: 1, ...timings });
  const saved = () => openGrant(fs.readFileSync(file, 'utf8'), tokenKey).refreshToken;
  return { server, files, file, connect, saved, tokenKey };
}

const call = (org) => org.request({ path: '/a' });

/** The same store, whose writes fail while `fails()`. */
const failing = (store, fails) => ({
  withLock: (name, work) =>
    store.withLock(name, (slot) =>
      work({ ...slot, write: (sealed) => (fails() ? Promise.reject(new Error('disk full')) : slot.write(sealed)) }),
    ),
});

describe('a refresh token', () => {
  it('is renewed once for many refusals, and is on disk before its session is used', async () => {
    const { server, connect, saved, file } = await signedIn();
    const { onRest } = server;
    const onDiskAtUse = new Set();
    server.onRest = (request, response) => {
      if (request.headers.authorization === 'Bearer token-2') onDiskAtUse.add(saved());
      onRest(request, response);
    };
    server.revoked = true;
    const orgs = [connect(), connect()];
    await Promise.all(orgs.flatMap((org) => Array.from({ length: 10 }, () => call(org))));
    assert.equal(server.logins.length, 2);
    assert.deepEqual([...onDiskAtUse], ['refresh-2']);
    assert.doesNotMatch(fs.readFileSync(file, 'utf8'), /refresh-|token-/);
    assert.equal(fs.statSync(file).mode & 0o077, 0);
  });

  for (const [behaviour, refusal, token] of [
    ['is renewed when the session that another instance saved has ended too', 'Bad_OAuth_Token', 'token-3'],
    ['is not renewed when the check of such a session is only blocked', '<html>Blocked</html>', 'token-2'],
  ]) {
    it(behaviour, async () => {
      const { server, connect } = await signedIn();
      const [standby, active] = [connect(), connect()];
      const first = await standby.session();
      await active.renew(await active.session());
      server.onRest = (_request, response) => response.writeHead(403).end(refusal);
      assert.equal((await standby.renew(first)).accessToken, token);
    });
  }

  it('is kept when a renewal brings no new one', async () => {
    const { server, connect, saved } = await signedIn({ rotates: false });
    server.revoked = true;
    await call(connect());
    assert.deepEqual([server.issued, saved()], [2, 'refresh-1']);
  });

  it('is not spent while it could not be replaced on disk', async () => {
    const { server, connect, files } = await signedIn();
    server.revoked = true;
    await assert.rejects(call(connect({ main: failing(files, () => true) })), /disk full/);
    assert.equal(server.logins.length, 1);
  });

  it('outlives a deploy when the disk fills during its renewal', async () => {
    const { server, connect, files, saved } = await signedIn();
    server.revoked = true;
    await assert.rejects(call(connect({ main: failing(files, () => server.issued > 1) })), /disk full/);
    await call(connect());
    assert.deepEqual([server.logins.length, saved()], [2, 'refresh-2']);
  });

  it('is saved once the store is back, though nothing logs in again', async () => {
    const { server, connect, files, saved } = await signedIn();
    let isDown = true;
    server.revoked = true;
    const org = connect({ main: failing(files, () => isDown && server.issued > 1) });
    await assert.rejects(call(org), /disk full/);
    await org.close();
    isDown = false;
    await until(() => saved() === 'refresh-2');
  });

  it('is left for two minutes to another instance that may have spent it', async () => {
    const { server, connect, files, file, tokenKey, saved } = await signedIn();
    const grant = openGrant(fs.readFileSync(file, 'utf8'), tokenKey);
    fs.writeFileSync(file, sealGrant({ ...grant, renewer: 'another' }, tokenKey));
    const org = connect({ main: files, spare: new FileSecrets(temporaryFolder()) });
    let now = 0;
    const logIn = browserLogIn(
      org.settings.login,
      (request) => org.send(request),
      () => now,
    );
    await assert.rejects(logIn(grant.session), { code: 'RENEWAL_PENDING', pace: 'soon' });
    assert.equal(server.logins.length, 1);
    now = 120_000;
    await logIn(grant.session);
    assert.equal(saved(), 'refresh-2');
  });

  it('keeps no other instance waiting after a renewal that failed', async () => {
    const { server, connect, file, tokenKey } = await signedIn();
    server.revoked = true;
    server.onLogin = (_fields, response) => response.json(503, {});
    await assert.rejects(call(connect()), /503/);
    assert.equal(openGrant(fs.readFileSync(file, 'utf8'), tokenKey).renewer, undefined);
  });

  it('is renewed once when the renewal brings the same access token', async () => {
    const { server, connect } = await signedIn({ rotates: false });
    const org = connect();
    const session = await org.session();
    server.onLogin = (_fields, response) => response.json(200, server.tokens({ access_token: session.accessToken }));
    assert.equal((await org.renew(session)).accessToken, session.accessToken);
    assert.equal(server.logins.length, 2);
  });

  it('is saved even if the org closes during its renewal', async () => {
    const { server, connect, saved } = await signedIn();
    const { onLogin } = server;
    const org = connect();
    let closed;
    server.onLogin = (fields, response) => {
      closed = org.close();
      setTimeout(() => onLogin(fields, response), 50);
    };
    await org.renew(await org.session());
    await closed;
    assert.equal(saved(), 'refresh-2');
  });

  it('is not sent again once Salesforce has called it dead', async () => {
    const { server, connect } = await signedIn();
    server.revoked = true;
    server.onLogin = (_fields, response) =>
      response.json(400, { error: 'invalid_grant', error_description: 'expired access/refresh token' });
    const org = connect(undefined, {}, { retrySlowMs: 0 });
    for (let round = 0; round < 5; round++) await assert.rejects(call(org), { code: 'SIGN_IN_NEEDED' });
    assert.equal(server.logins.length, 2);
  });

  it('goes to no other login URL than its own', async () => {
    const { connect } = await signedIn();
    const other = await startScriptedOrg();
    await assert.rejects(call(connect(undefined, { loginUrl: other.url })), /has changed since the sign-in/);
    assert.deepEqual(other.requests, []);
  });

  it('moves to another store and back', async () => {
    const { server, connect, files } = await signedIn();
    const shared = new FileSecrets(temporaryFolder());
    for (const stores of [
      { main: shared, spare: files },
      { main: files },
      { main: shared, spare: files },
      { main: shared },
    ]) {
      server.revoked = true;
      await call(connect(stores));
    }
    assert.equal(server.issued, 5);
  });

  it('is renewed before it can go idle, though its session still works', async () => {
    const { connect, saved } = await signedIn();
    connect(undefined, {}, { keepSignInMs: 200 });
    await until(() => saved() !== 'refresh-1');
  });

  it('asks for a new sign-in when its file is damaged, newer or gone', async () => {
    const { connect, file } = await signedIn();
    const sealed = JSON.parse(fs.readFileSync(file, 'utf8'));
    for (const [content, problem] of [
      ['', /is damaged.*sign in/],
      [JSON.stringify({ ...sealed, data: sealed.data.slice(4) }), /is damaged/],
      [JSON.stringify({ ...sealed, format: 2 }), /newer release/],
    ]) {
      fs.writeFileSync(file, content);
      await assert.rejects(connect().session(), problem);
    }
    fs.rmSync(file);
    await assert.rejects(connect().session(), /No saved sign-in/);
  });
});
