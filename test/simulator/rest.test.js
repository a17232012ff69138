const assert = require('node:assert/strict');
const { createHash } = require('node:crypto');
const fc = require('fast-check');
const { Simulator } = require('../../dist/simulator/simulator.js');
const { ApiError } = require('../../dist/simulator/salesforce/api-error.js');
const { Queries } = require('../../dist/simulator/salesforce/queries.js');
const { readFixture } = require('../support/shared-files.js');
const { startSimulator } = require('../support/simulator.js');

const seeded = { seed: 7, numRuns: 300 };
const dayMs = 86_400_000;

async function send(sim, path, { token, json, ...options } = {}) {
  const response = await fetch(sim.url + path, {
    redirect: 'manual',
    ...(json && { method: 'POST', body: JSON.stringify(json) }),
    headers: { Authorization: `Bearer ${token ?? sim.oauth.issueToken()}`, 'Content-Type': 'application/json' },
    ...options,
  });
  const text = await response.text();
  return { status: response.status, headers: response.headers, body: /^[[{]/.test(text) ? JSON.parse(text) : text };
}

const rest = (sim, path, options) => send(sim, `/services/data/v68.0${path}`, options);
const query = (sim, soql, verb = 'query') => rest(sim, `/${verb}?q=${encodeURIComponent(soql)}`);
const login = (sim, form) =>
  send(sim, '/services/oauth2/token', {
    method: 'POST',
    headers: {},
    body: new URLSearchParams({ client_id: sim.oauth.clientId, ...form }),
  });

describe('simulator: login', () => {
  it('redeems a code once, and only with its verifier', async () => {
    const sim = await startSimulator({ approveAtOnce: true });
    const [verifier, redirect_uri] = ['v'.repeat(43), 'http://localhost/back'];
    const code_challenge = createHash('sha256').update(verifier).digest('base64url');
    const asked = new URLSearchParams({
      response_type: 'code',
      client_id: sim.oauth.clientId,
      redirect_uri,
      code_challenge,
    });
    const newCode = async () => {
      const { headers } = await send(sim, `/services/oauth2/authorize?${asked}`);
      return new URL(headers.get('location')).searchParams.get('code');
    };
    const redeem = async (code, code_verifier) =>
      (await login(sim, { grant_type: 'authorization_code', code, code_verifier, redirect_uri })).body;

    assert.equal((await redeem(await newCode(), 'w'.repeat(43))).error_description, 'invalid code verifier');
    const code = await newCode();
    assert.match((await redeem(code, verifier)).refresh_token, /^5Aep/);
    assert.equal((await redeem(code, verifier)).error_description, 'expired authorization code');
  });

  it('revokes earlier access tokens on rotation, and the whole grant when a spent token comes again', async () => {
    const sim = await startSimulator({ rotateRefreshTokens: true });
    const refresh = async (refresh_token) => (await login(sim, { grant_type: 'refresh_token', refresh_token })).body;
    const works = async ({ access_token: token }) => (await rest(sim, '/limits', { token })).status === 200;
    const first = await refresh(sim.oauth.issueRefreshToken());
    const second = await refresh(first.refresh_token);
    assert.deepEqual([await works(first), await works(second)], [false, true]);
    assert.equal((await refresh(first.refresh_token)).error, 'invalid_grant');
    assert.equal(await works(second), false);
  });
});

describe('simulator: REST', () => {
  it('answers a partly bad publish as a recorded org did', async function () {
    const recording = readFixture(this, 'even-simpler-salesforce/publish_many_bad_field.json');
    const [{ request, response }] = JSON.parse(recording).interactions;
    const sim = await startSimulator();
    sim.org.define('ESF_Sandbox_Event__e', [{ name: 'Message__c', type: 'string' }]);
    const { body } = await send(sim, request.path, { json: request.json });
    response.json[0].id = body[0].id;
    response.json[0].errors[0].message = sim.org.events('/event/ESF_Sandbox_Event__e')[0].eventId;
    assert.deepEqual(body, response.json);
  });

  it('pages a million rows by id, making only the rows that it is asked for', async () => {
    const sim = await startSimulator();
    let made = 0;
    sim.org.seed('Account', 1_000_000, (index) => (made++, { Name: `Row ${index}` }));
    const soql = "SELECT Name, SystemModstamp FROM Account WHERE Id > '001xx0000900000AAA' ORDER BY Id LIMIT 2500";
    const { body } = await query(sim, soql);
    const { body: more } = await send(sim, body.nextRecordsUrl);
    assert.deepEqual([body.records.length, body.done, more.records.length, more.done], [2000, false, 500, true]);
    assert.equal(more.records.at(-1).Name, 'Row 902499');
    assert.match(body.records[0].SystemModstamp, /\.000\+0000$/);
    assert.ok(made < 6000, `${made} rows were made`);
  });

  it('keeps a deleted record for queryAll for 15 days, and lets queries lag', async () => {
    const sim = await startSimulator();
    const id = sim.org.create('Account', { Name: 'Acme' });
    const sizes = async () => [
      (await query(sim, 'SELECT Id FROM Account')).body.totalSize,
      (await query(sim, 'SELECT Id FROM Account WHERE IsDeleted = true', 'queryAll')).body.totalSize,
    ];
    sim.behaviour.queryLagMs = dayMs;
    sim.org.delete(id);
    assert.deepEqual(await sizes(), [1, 0]);
    sim.clock.advance(14 * dayMs);
    assert.deepEqual(await sizes(), [0, 1]);
    sim.clock.advance(2 * dayMs);
    assert.deepEqual(await sizes(), [0, 0]);
  });

  it('refuses what Salesforce refuses', async () => {
    const sim = await startSimulator();
    const topic = (Query) => rest(sim, '/sobjects/PushTopic', { json: { Name: 'T', Query, ApiVersion: 68 } });
    const replies = await Promise.all([
      query(sim, `SELECT Id FROM Account WHERE Name = '${'x'.repeat(16_384)}'`),
      query(sim, "SELECT Id FROM Account WHERE Name = 'a' AND Phone = 'b' OR Fax = 'c'"),
      query(sim, "SELECT Id FROM Account WHERE SystemModstamp > '2027-01-02T10:00:00Z'"),
      topic('SELECT Name FROM Account'),
      topic('SELECT Id FROM Account LIMIT 1'),
      rest(sim, '/sobjects/Order__e', { json: { Amount__c: 1 } }),
      rest(sim, '/sobjects/Order__e', { json: { Order_Number__c: '1', CreatedById: sim.org.userId } }),
      send(sim, '/services/data/v69.0/limits'),
    ]);
    assert.deepEqual(
      replies.map(({ status, body }) => body[0].errorCode ?? status),
      [
        414,
        'MALFORMED_QUERY',
        'INVALID_FIELD',
        'INVALID_FIELD',
        'INVALID_FIELD',
        'REQUIRED_FIELD_MISSING',
        'INVALID_FIELD_FOR_INSERT_UPDATE',
        'NOT_FOUND',
      ],
    );
  });
});

describe('simulator: SOQL', () => {
  const sim = new Simulator();
  const rows = Array.from({ length: 30 }, (_, index) => ({
    Name: ["O'Neil", 'a\\b', 'Ünï', '100%', 'AND'][index % 5],
    NumberOfEmployees: index % 7 ? index % 4 : null,
  }));
  sim.org.seed('Account', rows.length, (index) => rows[index]);
  const run = (soql) => new Queries(sim, sim.org.catalogue).run(soql, { base: '', tooling: false }).records;
  const quoted = (text) => `'${text.replace(/['\\]/g, '\\$&')}'`;

  /** A condition as text, with the same in JavaScript. */
  const { condition } = fc.letrec((tie) => ({
    condition: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(...rows).map(({ Name }) => [`name = ${quoted(Name.toUpperCase())}`, (row) => row.Name === Name]),
      fc.nat(4).map((n) => [`NumberOfEmployees>=${n}`, (row) => (row.NumberOfEmployees ?? -1) >= n]),
      fc.nat(4).map((n) => [`NumberOfEmployees NOT IN (${n}, null)`, (row) => (row.NumberOfEmployees ?? n) !== n]),
      fc.nat({ max: 30 }).map((n) => [`Id > '001xx${String(n).padStart(10, '0')}AAA'`, (_row, index) => index >= n]),
      fc.constant(["Name LIKE '_%0\\%'", (row) => row.Name === '100%']),
      fc
        .tuple(tie('condition'), fc.constantFrom('AND', 'or'), tie('condition'))
        .map(([a, operator, b]) => [
          `(${a[0]}) ${operator} (${b[0]})`,
          (...row) => (operator === 'AND' ? a[1](...row) && b[1](...row) : a[1](...row) || b[1](...row)),
        ]),
    ),
  }));

  it('selects the rows that a condition means', () => {
    const matches = fc.property(condition, ([text, holds]) => {
      const found = run(`SELECT Id FROM Account WHERE ${text}`).map(({ Id }) => Number(Id.slice(5, 15)) - 1);
      assert.deepEqual(
        found,
        [...rows.keys()].filter((index) => holds(rows[index], index)),
      );
    });
    fc.assert(matches, seeded);
  });

  it('orders by several fields, empty values first', () => {
    const found = run(
      'SELECT Name, NumberOfEmployees FROM Account ORDER BY NumberOfEmployees, Name DESC LIMIT 2 OFFSET 4',
    );
    assert.deepEqual(
      found.map(({ Name, NumberOfEmployees }) => [NumberOfEmployees, Name]),
      [
        [null, '100%'],
        [0, 'Ünï'],
      ],
    );
  });

  it('answers a damaged query with rows or a Salesforce error', () => {
    const damaged = fc.property(condition, fc.nat(80), fc.nat(5), fc.string(), ([text], at, length, noise) => {
      const soql = `SELECT Id FROM Account WHERE ${text}`;
      try {
        assert.ok(Array.isArray(run(soql.slice(0, at) + noise + soql.slice(at + length))));
      } catch (error) {
        assert.ok(error instanceof ApiError, error);
      }
    });
    fc.assert(damaged, seeded);
  });
});

describe('simulator: Boomi', () => {
  const publish = (sim, topic, messages) =>
    send(sim, new URL(sim.boomi.topicUrl(topic)).pathname, { token: sim.boomi.token, json: { messages } });

  it('accepts messages for a mistyped topic and keeps none, and a new subscription starts empty', async () => {
    const sim = await startSimulator();
    const { body } = await publish(sim, 'ordres', [{ payload: 'a' }, { payload: 'b' }]);
    assert.deepEqual(body, { status: 'success', messageIds: '9120:1:0,9120:2:0' });
    sim.boomi.createTopic('ordres', ['late']);
    await publish(sim, 'ordres', [{ payload: 'c' }]);
    assert.deepEqual(
      sim.boomi.backlog('ordres', 'late').map(({ payload }) => payload),
      ['c'],
    );
    assert.equal((await publish(sim, 'orders', [{ payload: {} }])).status, 400);
  });

  it('strikes the calls that a fault chooses, before or after storing', async () => {
    const sim = await startSimulator();
    sim.fault('boomi.publish', { status: 429, skip: 1 });
    sim.fault('boomi', { dropReply: true, when: ({ body }) => body.includes('"c"') });
    const outcomes = [];
    for (const payload of 'abcd') {
      outcomes.push(
        await publish(sim, 'orders', [{ payload }]).then(
          ({ status }) => status,
          () => 'dropped',
        ),
      );
    }
    assert.deepEqual(outcomes, [200, 429, 'dropped', 200]);
    assert.deepEqual(
      sim.boomi.messages().map(({ payload }) => payload),
      ['a', 'c', 'd'],
    );
    assert.throws(() => sim.fault('bomi', {}), /no kind of call/);
  });

  it('answers any GraphQL text with HTTP 200, and refuses an undefined field', async () => {
    const sim = await startSimulator();
    const { account, platformUser, platformToken } = sim.boomi;
    const headers = { Authorization: `Basic ${btoa(`BOOMI_TOKEN.${platformUser}:${platformToken}`)}` };
    const { body: token } = await send(sim, `/auth/jwt/generate/${account}`, { headers });
    const ask = (text) => send(sim, '/graphql', { token, json: { query: text } });
    const good = '{ eventStreamsTopics { name subscriptions { name } } }';
    const topics = [{ name: 'orders', subscriptions: [{ name: 'node-red' }] }];
    assert.deepEqual((await ask(good)).body, { data: { eventStreamsTopics: topics } });
    const refused = await ask('{ eventStreamsTopics { partitions } }');
    assert.match(refused.body.errors[0].message, /FieldUndefined@\[eventStreamsTopics\/partitions]/);

    const noise = fc.string({ unit: fc.constantFrom(...'{}():$" a') });
    const damaged = fc.asyncProperty(fc.nat(good.length), noise, async (at, text) => {
      assert.equal((await ask(good.slice(0, at) + text + good.slice(at))).status, 200);
    });
    await fc.assert(damaged, { ...seeded, numRuns: 60 });
  });

  it('lets the Listen process post to this machine only', () => {
    assert.throws(
      () => new Simulator().boomi.listen({ url: 'http://webhook.invalid/' }),
      /only to an http URL on this machine/,
    );
  });
});
