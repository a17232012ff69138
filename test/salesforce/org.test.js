const assert = require('node:assert/strict');
const { generateKeyPairSync, verify } = require('node:crypto');
const { signAssertion } = require('../../dist/salesforce/auth/jwt.js');
const { deployPushTopic } = require('../../dist/salesforce/push-topic.js');
const { cleanUp } = require('../support/clean-up.js');
const { brokenReplies, startScriptedOrg, startServer } = require('../support/scripted-org.js');
const { until } = require('../support/until.js');

const times = (count, work) => Array.from({ length: count }, work);
const decode = (part) => JSON.parse(Buffer.from(part, 'base64url'));

describe('logging in to Salesforce', () => {
  it('shares one login, and one renewal, among all callers', async () => {
    const server = await startScriptedOrg();
    const org = server.connect();
    await Promise.all(times(50, () => org.request({ path: '/a' })));
    const first = await org.session();
    server.revoked = true;
    await Promise.all(times(50, () => org.request({ path: '/a' })));
    assert.equal((await org.renew(first)).accessToken, 'token-2');
    const login = { grant_type: 'client_credentials', client_id: 'key', client_secret: 'the-secret' };
    assert.deepEqual(server.logins, [login, login]);
    assert.deepEqual([first.orgId, first.userId], ['00Dxx0000000001AAA', '005xx0000000001AAA']);
  });

  it('renews at once however often a working token is revoked', async () => {
    const server = await startScriptedOrg();
    const org = server.connect();
    for (let round = 0; round < 10; round++) {
      await org.request({ path: '/a' });
      server.revoked = true;
    }
    assert.equal(server.logins.length, 10);
  });

  it('gives a hint, not a login loop, when new tokens are refused', async () => {
    const server = await startScriptedOrg();
    server.onLogin = (_fields, response) =>
      response.json(200, server.tokens({ access_token: `eyJ${server.issued}.b.c` }));
    const org = server.connect({}, { retryFirstMs: 60_000 });
    for (let round = 0; round < 30; round++) await assert.rejects(org.request({ path: '/a' }), /\(JWT\)-based access/);
    assert.equal(server.logins.length, 3);
  });

  it('does not log in for ever when only the event services refuse its tokens', async () => {
    const server = await startScriptedOrg();
    const org = server.connect({}, { retryFirstMs: 60_000 });
    for (let round = 0; round < 10; round++) {
      await org.request({ path: '/a' });
      await org.renew(await org.session()).catch(({ code }) => assert.equal(code, 'TOKEN_REFUSED'));
    }
    assert.equal(server.logins.length, 3);
  });

  it('does not repeat a failed login for each caller, yet recovers by itself', async () => {
    const server = await startScriptedOrg();
    const { onLogin } = server;
    server.onLogin = (_fields, response) => response.json(400, { error: 'invalid_client' });
    const patient = server.connect();
    for (let round = 0; round < 20; round++) await assert.rejects(patient.session(), /consumer secret/);
    assert.equal(server.logins.length, 1);

    const quick = server.connect({}, { retrySlowMs: 20 });
    await assert.rejects(quick.session());
    server.onLogin = onLogin;
    await until(() => quick.session().catch(() => false));
  });

  it("lets one caller stop waiting without failing the others' login", async () => {
    const org = (await startScriptedOrg()).connect();
    const leaving = org.session(AbortSignal.abort(new Error('closed')));
    const staying = org.session();
    await assert.rejects(leaving, /closed/);
    assert.equal((await staying).accessToken, 'token-1');
  });

  it('signs a JWT that the certificate verifies, and sends no secret', async () => {
    const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    const server = await startScriptedOrg();
    const login = { auth: 'jwt', clientId: 'key', username: 'bot@acme.example', privateKey };
    await server.connect(login).session();
    const { assertion, ...rest } = server.logins[0];
    const [header, claims, signature] = assertion.split('.');
    assert.deepEqual(rest, { grant_type: 'urn:ietf:params:oauth:grant-type:jwt-bearer' });
    assert.deepEqual(decode(header), { alg: 'RS256' });
    assert.ok(verify('sha256', Buffer.from(`${header}.${claims}`), publicKey, Buffer.from(signature, 'base64url')));

    const claimsAt = (host, audience) =>
      decode(signAssertion({ ...login, loginUrl: `https://${host}`, audience }, 1_000_000).split('.')[1]);
    const production = { iss: 'key', sub: 'bot@acme.example', aud: 'https://login.salesforce.com', exp: 1170 };
    assert.deepEqual(claimsAt('acme.my.salesforce.com'), production);
    assert.deepEqual(claimsAt('test.my.salesforce.com'), production);
    for (const host of ['test.salesforce.com', 'a--uat.sandbox.my.salesforce.com', 'a.scratch.my.salesforce.com']) {
      assert.equal(claimsAt(host).aud, 'https://test.salesforce.com');
    }
    assert.equal(claimsAt('test.salesforce.com', 'https://site.example').aud, 'https://site.example');
  });

  for (const [error, description, pace, advice] of [
    ['invalid_grant', 'request not supported on this domain', 'slow', /My Domain/],
    ['invalid_grant', 'no client credentials user enabled', 'slow', /Run As/],
    ['invalid_grant', "user hasn't approved this consumer", 'slow', /pre-authorize/],
    ['invalid_grant', 'audience is invalid', 'slow', /test\.salesforce\.com/],
    ['invalid_grant', 'expired access/refresh token', 'slow', /sign in/],
    ['invalid_grant', 'token request is already being processed', 'soon', /Another renewal/],
    ['invalid_grant', 'expired authorization code', 'slow', /Start it again/],
    ['invalid_grant', 'authentication failure', 'slow', /locked/],
    ['invalid_client_id', 'client identifier invalid', 'slow', /consumer key/],
    ['invalid_client', 'invalid client credentials', 'slow', /consumer secret/],
    ['unsupported_grant_type', 'grant type not supported', 'slow', /enable this flow/],
    ['invalid_grant', 'External client app is not installed in this org', 'slow', /Install the app/],
    ['invalid_grant', 'login rate exceeded', 'quota', /an hour/],
    ['invalid_grant', 'invalid assertion', 'slow', /private key/],
    ['invalid_grant', 'ip restricted', 'slow', /IP restrictions/],
    ['invalid_grant', 'inactive user', 'slow', /Activate/],
    ['invalid_grant', 'invalid code verifier', 'slow', /Start it again/],
    ['redirect_uri_mismatch', 'redirect_uri must match configuration', 'slow', /callback URL/],
    ['unknown_error', 'retry your request', 'soon', /having trouble/],
    ['invalid_grant', 'Organization is in maintenance', 'soon', /down for maintenance/],
    ['something_new', 'the-secret is wrong', 'slow', /\(something_new: … is wrong\).*Login History/],
  ]) {
    it(`says what to do about "${description}"`, async () => {
      const server = await startScriptedOrg();
      server.onLogin = (_fields, response) => response.json(400, { error, error_description: description });
      await assert.rejects(server.connect().session(), { name: 'ConnectionFault', pace, message: advice });
    });
  }

  it('keeps a quoted secret out of the message, as typed or as sent, without losing the advice', async () => {
    const server = await startScriptedOrg();
    server.onLogin = ({ client_secret }, response) =>
      response.json(400, {
        error: 'invalid_client',
        error_description: `${client_secret} ${server.requests.at(-1).body}`,
      });
    await assert.rejects(server.connect({ clientSecret: 'a+b c==' }).session(), /: … grant_type.*client_secret=…\)/);
    await assert.rejects(server.connect({ clientSecret: 'client' }).session(), /consumer secret again/);
  });

  it('treats a broken reply as an outage, at login and at REST', async () => {
    const wrongShape = (response) => response.json(200, { access_token: 7, fields: [null], DailyApiRequests: 1 });
    for (const reply of [...Object.values(brokenReplies), wrongShape]) {
      const server = await startScriptedOrg();
      const org = server.connect();
      await org.session();
      server.onLogin = server.onRest = (_request, response) => reply(response);
      for (const call of [() => server.connect().session(), () => org.describe('Account'), () => org.limits()]) {
        await assert.rejects(call, { name: 'ConnectionFault', pace: 'soon' });
      }
    }
  });

  it('sends neither secret nor token after a redirect', async () => {
    const other = await startServer((_request, response) => response.end());
    const server = await startScriptedOrg();
    const org = server.connect();
    await org.session();
    server.onLogin = server.onRest = (_request, response) => response.writeHead(307, { location: other.url }).end();
    await assert.rejects(server.connect().session(), /HTTP 307.*My Domain/);
    await assert.rejects((await org.connection()).describeGlobal(), /Redirects are not followed/);
    assert.deepEqual(other.requests, []);
  });
});

describe('the REST API', () => {
  for (const [status, errorCode, pace] of [
    [400, 'INVALID_FIELD', 'slow'],
    [400, 'LIMIT_EXCEEDED', 'quota'],
    [400, 'PLATFORM_EVENT_PUBLISHING_UNAVAILABLE', 'soon'],
    [403, 'REQUEST_LIMIT_EXCEEDED', 'quota'],
    [403, 'API_DISABLED_FOR_ORG', 'slow'],
    [404, 'NOT_FOUND', 'slow'],
    [410, 'GONE', 'slow'],
    [420, 'NO_ROUTE', 'soon'],
    [429, 'TOO_MANY', 'soon'],
    [503, 'SERVER_UNAVAILABLE', 'soon'],
  ]) {
    it(`gives ${status} ${errorCode} the pace "${pace}", and keeps its body`, async () => {
      const server = await startScriptedOrg();
      const errors = [{ errorCode, message: 'No', fields: ['A__c'] }];
      server.onRest = (_request, response) => response.json(status, errors, { 'retry-after': 2 });
      const expected = { status, code: errorCode, pace, errors, retryAfterMs: 2000 };
      await assert.rejects(server.connect().request({ path: '/a' }), expected);
    });
  }

  it('gives an amount that a number would round as text', async () => {
    const server = await startScriptedOrg();
    server.onRest = (_request, response) =>
      response.end('{"a":1.23456789012345678E17,"b":1234567890123456.78,"c":2.0E7}');
    const expected = { a: '123456789012345678', b: '1234567890123456.78', c: 20_000_000 };
    assert.deepEqual(await server.connect().request({ path: '/a' }), expected);
  });

  it("tells the time by the server's clock", async () => {
    const server = await startScriptedOrg();
    const date = 'Tue, 01 Jan 2030 00:00:00 GMT';
    server.onLogin = (_fields, response) => response.json(200, server.tokens(), { date });
    const org = server.connect();
    await org.session();
    assert.equal(new Date(org.now()).toISOString().slice(0, 13), '2030-01-01T00');
  });

  it("keeps its clock when a long poll's reply has the date of its start", async () => {
    const server = await startScriptedOrg();
    const org = server.connect();
    await org.session();
    const { now } = Date;
    cleanUp(() => (Date.now = now));
    server.onRest = (_request, response) => {
      const date = new Date(now()).toUTCString();
      Date.now = () => now() + 110_000;
      response.json(200, [], { date });
    };
    await org.send({ origin: server.url, path: '/cometd/68.0', method: 'POST' });
    assert.ok(Math.abs(org.now() - Date.now()) < 30_000);

    server.onRest = (_request, response) => response.json(200, [], { date: 'Wed, 01 Jan 2020 00:00:00 GMT' });
    await org.request({ path: '/a' });
    assert.equal(new Date(org.now()).getUTCFullYear(), 2020);
  });

  it('does not take a PushTopic for deployed unless the reply says so', async () => {
    const server = await startScriptedOrg();
    const topic = { name: 'A', query: 'SELECT Id FROM Case', operations: {}, notifyForFields: 'All' };
    const refusal = (statusCode) => ({ success: false, errors: [{ statusCode, message: 'No' }] });
    for (const records of [[], [{ Id: '0IF1' }]]) {
      for (const [reply, expected] of [
        [{}, { code: 'MALFORMED_REPLY' }],
        [refusal('INVALID_FIELD'), { name: 'SettingError', message: /not saved.*INVALID_FIELD: No/ }],
        [refusal('UNABLE_TO_LOCK_ROW'), { pace: 'soon' }],
      ]) {
        server.onRest = ({ method }, response) =>
          response.json(200, method === 'GET' ? { totalSize: records.length, done: true, records } : reply);
        await assert.rejects(deployPushTopic(server.connect(), topic, new AbortController().signal), expected);
      }
    }
  });

  it('reads a definition once, until asked for a fresh one, and does not keep a failure', async () => {
    const server = await startScriptedOrg();
    const org = server.connect();
    await assert.rejects(org.describe('Order__e'), { code: 'MALFORMED_REPLY' });
    server.onRest = (_request, response) => response.json(200, { fields: [{ name: 'A__c', type: 'string' }] });
    const [first, second] = await Promise.all([org.describe('Order__e'), org.describe('order__E')]);
    assert.equal(first, second);
    assert.notEqual(await org.describe('Order__e', { fresh: true }), first);
  });

  it("sends jsforce's queries, pages, Tooling and record calls through the shared login", async () => {
    const server = await startScriptedOrg();
    const next = '/services/data/v68.0/query/01g-1';
    server.onRest = ({ method, url, headers }, response) => {
      if (headers.authorization === 'Bearer token-1') return server.refuseToken(response);
      if (method === 'PATCH') return response.writeHead(204).end();
      if (method === 'POST') return response.json(201, { id: '0IF1', success: true, errors: [] });
      const done = url === next || url.includes('tooling');
      response.json(200, { totalSize: 2, done, nextRecordsUrl: done ? undefined : next, records: [{ Id: url }] });
    };
    const connection = await server.connect().connection();
    assert.equal((await connection.query('SELECT Id FROM Account', { autoFetch: true })).records[1].Id, next);
    assert.match((await connection.tooling.query('SELECT Id FROM X')).records[0].Id, /^\/services.*v68.0\/tooling/);
    assert.equal((await connection.create('PushTopic', { Name: 'A' })).id, '0IF1');
    assert.equal((await connection.update('PushTopic', { Id: '0IF1', Name: 'B' })).success, true);
    assert.equal(server.logins.length, 2);
  });

  it('makes a shared resource once, and closes it with the org', async () => {
    const org = (await startScriptedOrg()).connect();
    class Resource {
      close = () => void (this.closed = true);
    }
    const resource = org.shared(Resource);
    assert.equal(org.shared(Resource), resource);
    await org.close();
    assert.equal(resource.closed, true);
  });
});
