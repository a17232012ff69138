const assert = require('node:assert/strict');
const { seedAccounts, times, useRecordNode } = require('../support/record-flows.js');
const { startSimulator } = require('../support/simulator.js');

describe('salesforce-request', () => {
  const start = useRecordNode('salesforce-request');
  const fromMessage = { method: 'msg', path: 'url', pathType: 'msg' };

  it("calls the REST API with the org's login, also after its tokens were revoked", async () => {
    const { red, sim, send, results } = await start({ method: 'POST', path: 'sobjects/Account' });
    await send({ Name: 'One' });
    await results(1);
    sim.trigger('revokeTokens');
    await send('{"Name": "Two"}');
    assert.deepEqual(
      (await results(2)).map(({ id }) => sim.org.record(id).Name),
      ['One', 'Two'],
    );
    const { statusCode, responseHeaders } = red.messages('first')[0];
    assert.deepEqual([statusCode, sim.counters.logins], [201, 2]);
    assert.match(responseHeaders['sforce-limit-info'], /^api-usage=/);
  });

  it('takes a path from an expression, and escapes what a person typed', async () => {
    const { sim, send, results } = await start({
      path: `"/query?q=SELECT Id FROM Account WHERE Name = '" & payload & "'"`,
      pathType: 'jsonata',
    });
    const id = sim.org.create('Account', { Name: 'Zürich #1 {100%}' });
    await send('Zürich #1 {100%}');
    assert.equal((await results(1))[0].records[0].Id, id);
  });

  it('gives text, files and empty replies as they are', async () => {
    const { red, sim, results } = await start(fromMessage);
    const replies = [
      ['application/json', '42'],
      ['text/csv', 'a,b'],
      ['application/pdf', '%PDF'],
      ['application/json', ''],
    ];
    for (const [type, body] of replies)
      sim.fault('rest.limits', { status: 200, body, headers: { 'Content-Type': type, 'Set-Cookie': 'sid=1' } });
    for (let count = 1; count <= replies.length; count++) {
      await red.inject('node', { method: 'get', url: '/limits', requestHeaders: { Accept: '*/*' } });
      await results(count);
    }
    assert.deepEqual(await results(4), [42, 'a,b', Buffer.from('%PDF').toJSON(), '']);
    assert.equal(sim.calls('rest.limits')[0].headers.accept, '*/*');
    assert.equal(red.messages('first')[0].responseHeaders['set-cookie'], undefined);
  });

  it("sends nothing to another host, and keeps the login's headers", async () => {
    const other = await startSimulator();
    const { red, sim, errors } = await start(fromMessage);
    const host = other.url.replace('http://', '');
    const named = [`${other.url}/services/data`, `//${host}/x`, `/\\${host}/x`, `/\t/${host}/x`, '/limits\r\nX: 1'];
    sim.fault('rest.limits', { status: 302, headers: { Location: `${other.url}/services/data` } });
    await red.inject('node', [
      ...named.map((url) => ({ method: 'GET', url })),
      ...['Host', 'Authorization'].map((name) => ({ method: 'GET', url: '/limits', requestHeaders: { [name]: host } })),
      ...[`@${host}/x`, `/services/..//${host}/x`, '/limits'].map((url) => ({ method: 'GET', url })),
    ]);
    const messages = await errors(10);
    for (const message of messages.slice(0, 5)) assert.match(message, /must be one on the org/);
    for (const message of messages.slice(5, 7)) assert.match(message, /requestHeaders cannot set/);
    for (const message of messages.slice(7, 9)) assert.match(message, /HTTP 404/);
    assert.match(messages[9], /Redirects are not followed/);
    assert.deepEqual(other.connections, []);
  });

  it('makes changes in the order of their messages', async () => {
    const { red, sim, results } = await start({ ...fromMessage, method: 'PATCH' });
    const [id] = seedAccounts(sim, 1);
    sim.fault('rest.record', { delayMs: 150 });
    await red.inject(
      'node',
      times(3, (index) => ({ url: `/sobjects/Account/${id}`, payload: { Phone: String(index) } })),
    );
    assert.deepEqual(await results(3, 'statusCode'), [204, 204, 204]);
    assert.equal(sim.org.record(id).Phone, '2');
  });

  it("tells a message's own refusal from an outage", async () => {
    const { red, sim, send, errors } = await start({ path: '/limits' });
    const refusals = [
      [{ status: 400, body: { reason: 'No such order' } }, /^ContentFault.*No such order/],
      [{ status: 500, body: [{ errorCode: 'APEX_ERROR', message: 'System.NullPointerException' }] }, /^ContentFault/],
      [
        { status: 500, body: [{ errorCode: 'APEX_ERROR', message: 'first error: UNABLE_TO_LOCK_ROW' }] },
        /^ConnectionFault/,
      ],
      [{ status: 403, body: [{ errorCode: 'REQUEST_LIMIT_EXCEEDED', message: '' }] }, /^ConnectionFault/],
      [{ status: 503, body: '<html>' }, /^ConnectionFault/],
    ];
    for (const [index, [fault, expected]] of refusals.entries()) {
      sim.fault('rest.limits', fault);
      await send('kept');
      assert.match((await errors(index + 1))[index], expected);
    }
    assert.equal(red.messages('caught')[0].payload, 'kept');
  });
});
