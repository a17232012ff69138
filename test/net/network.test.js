const assert = require('node:assert/strict');
const { getEventListeners, once } = require('node:events');
const net = require('node:net');
const fc = require('fast-check');
const { SettingError } = require('../../dist/core/faults.js');
const { defaultTimings } = require('../../dist/core/timings.js');
const { Network } = require('../../dist/net/network.js');
const { proxyFor } = require('../../dist/net/proxy.js');
const { retryAfterMs } = require('../../dist/net/reply.js');
const { transportFault } = require('../../dist/net/transport-fault.js');
const { cleanUp } = require('../support/clean-up.js');
const { startProxy } = require('../support/connect-proxy.js');
const { privateCa } = require('../support/private-ca.js');
const { brokenReplies, startServer } = require('../support/scripted-org.js');
const { until } = require('../support/until.js');

function openNetwork(settings = {}) {
  const network = new Network(settings, defaultTimings);
  cleanUp(() => network.close());
  return network;
}

const get = (network, { url }, more) => network.request({ origin: url, path: '/', method: 'GET', ...more });
const hello = (_request, response) => response.end('hello');
const silence = () => {};

describe('Network', () => {
  it('gives a reply of any status whole, however its characters are split', async () => {
    const bytes = Buffer.from('Grüße 東京');
    const server = await startServer((_request, response) => {
      response.writeHead(418, { 'X-Kind': 'tea' }).write(bytes.subarray(0, 3), () => response.end(bytes.subarray(3)));
    });
    const { signal } = new AbortController();
    const reply = await get(openNetwork(), server, { method: 'POST', body: 'é', signal });
    assert.deepEqual([reply.status, reply.headers['x-kind'], String(reply.body)], [418, 'tea', 'Grüße 東京']);
    assert.equal(server.requests[0].body, 'é');
    assert.equal(getEventListeners(signal, 'abort').length, 0);
  });

  it('follows no redirect', async () => {
    const other = await startServer(hello);
    const server = await startServer((_request, response) => response.writeHead(307, { location: other.url }).end());
    assert.equal((await get(openNetwork(), server)).status, 307);
    assert.deepEqual(other.requests, []);
  });

  it('allows plain text on loopback only', () => {
    for (const origin of ['http://localhost:1', 'http://127.8.0.1', 'http://[::1]:1']) openNetwork().route(origin);
    for (const origin of ['http://example.test', 'http://127.0.0.1.example.test', 'ftp://localhost']) {
      assert.throws(() => openNetwork().route(origin), /must be reached over TLS/);
    }
  });

  it('refuses a header with a line break instead of sending it', async () => {
    const server = await startServer(hello);
    await assert.rejects(get(openNetwork(), server, { headers: { a: 'b\r\nc: d' } }), { name: 'ConnectionFault' });
    assert.deepEqual(server.requests, []);
  });

  it('gives up on silence, before a reply or within it', async () => {
    for (const answer of [silence, (_request, response) => response.write('part')]) {
      await assert.rejects(get(openNetwork(), await startServer(answer), { timeoutMs: 100 }), { code: 'TIMEOUT' });
    }
  });

  it('refuses a reply past the size limit', async () => {
    const server = await startServer(hello);
    await assert.rejects(get(openNetwork(), server, { maxBytes: 4 }), { code: 'REPLY_TOO_LARGE' });
    assert.equal(String((await get(openNetwork(), server, { maxBytes: 5 })).body), 'hello');
  });

  it("rejects with the signal's reason, and drops the connection", async () => {
    let dropped;
    const server = await startServer((_request, response) => (dropped = once(response, 'close')));
    const aborter = new AbortController();
    const pending = get(openNetwork(), server, { signal: aborter.signal });
    await until(() => server.requests.length);
    aborter.abort(new Error('enough'));
    await assert.rejects(pending, /enough/);
    await dropped;
  });

  it('fails what is under way at close, and opens nothing afterwards', async () => {
    const server = await startServer(silence);
    const network = openNetwork();
    const failed = assert.rejects(get(network, server), { name: 'ConnectionFault' });
    await until(() => server.requests.length);
    await network.close();
    await failed;
    await assert.rejects(get(network, server), { code: 'CLOSED' });
  });

  it('names the cause of a failure', async () => {
    for (const name of ['a cut body', 'a reset']) {
      const server = await startServer((_request, response) => brokenReplies[name](response));
      await assert.rejects(get(openNetwork(), server), { code: 'CONNECTION_BROKE', pace: 'soon' });
    }
    const closed = net.createServer();
    await once(closed.listen(0, '127.0.0.1'), 'listening');
    const url = `http://127.0.0.1:${closed.address().port}`;
    await once(closed.close(), 'close');
    await assert.rejects(get(openNetwork(), { url }), /Cannot connect to 127.0.0.1:\d+ \(ECONNREFUSED\)/);
    await assert.rejects(get(openNetwork({ proxy: { url } }), await startServer(hello)), /Cannot connect to the proxy/);
    const unknownHost = Object.assign(new Error('getaddrinfo'), { code: 'ENOTFOUND' });
    assert.match(transportFault(unknownHost, 'acme.test').message, /DNS has no address for acme.test/);
  });

  it('trusts a private CA only when told to, directly and through a proxy', async () => {
    const { ca, cert, key } = await privateCa();
    const server = await startServer(hello, { cert, key });
    const proxy = await startProxy({ ports: [server.port] });
    for (const route of [{}, { proxy: { url: proxy.url } }]) {
      await assert.rejects(get(openNetwork(route), server), /certificate of .* is not trusted.*TLS config node/);
      assert.equal((await get(openNetwork({ ...route, tls: { ca } }), server)).status, 200);
    }
    assert.deepEqual(
      server.requests.map(({ fromPort }) => proxy.localPorts.has(fromPort)),
      [false, true],
    );
  });

  it('logs in to a proxy, and says when it refuses', async () => {
    const server = await startServer(hello);
    const proxy = await startProxy({ credentials: 'me:p@ss:w/rd' });
    const through = (settings) => get(openNetwork({ proxy: { url: proxy.url, ...settings } }), server);
    await assert.rejects(through({ username: 'me', password: 'wrong' }), /wants a valid user name and password/);
    await assert.rejects(through({ username: 'me', password: 'p@ss:w/rd' }), /refused to connect to .*HTTP 403/);
    proxy.ports.push(server.port);
    await through({ url: proxy.url.replace('//', '//me:p%40ss%3Aw%2Frd@') });
    assert.equal(server.requests[0].headers['proxy-authorization'], undefined);
  });
});

describe('choosing a proxy', () => {
  const chosen = (target, env, selected) => proxyFor(new URL(target), selected, env)?.url.host;

  it('reads the usual variables in either case, unless a proxy is selected', () => {
    assert.equal(chosen('https://a.test', {}), undefined);
    assert.equal(chosen('https://a.test', { HTTPS_PROXY: 'http://s:1', http_proxy: 'http://p:2' }), 's:1');
    assert.equal(chosen('https://a.test', { http_proxy: ' p:2 ' }), 'p:2');
    assert.equal(chosen('https://a.test', { ALL_PROXY: 'all:3' }), 'all:3');
    assert.equal(chosen('https://a.test', { https_proxy: 's:1', no_proxy: '*' }, { url: 'mine:4' }), 'mine:4');
  });

  it('exempts whole hosts and their subdomains', () => {
    const exempt = (no_proxy) => chosen('https://my.acme.test', { https_proxy: 'p:1', no_proxy }) === undefined;
    const matching = ['*', 'acme.test', '.acme.test', '*.ACME.test', 'x, my.acme.test:443'];
    assert.deepEqual([...matching, '', 'cme.test', 'acme.test:80', 'my'].filter(exempt), matching);
  });

  it("never sends this machine's traffic to a proxy on another", () => {
    assert.equal(chosen('http://127.0.0.1:9', { http_proxy: 'http://far.test:1' }), undefined);
    assert.equal(chosen('http://127.0.0.1:9', { http_proxy: 'http://localhost:1' }), 'localhost:1');
  });

  it('gives a proxy or a SettingError without the password, for any text', () => {
    const property = fc.property(fc.string(), fc.string(), fc.string(), (scheme, host, no_proxy) => {
      try {
        const proxy = proxyFor(new URL('https://a.test'), undefined, {
          https_proxy: `${scheme}me:hunter2@${host}`,
          no_proxy,
        });
        assert.doesNotMatch(String(proxy?.url), /hunter2/);
      } catch (error) {
        assert.ok(error instanceof SettingError && !error.message.includes('hunter2'), error);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

describe('Retry-After', () => {
  const wait = (value) => retryAfterMs({ headers: { 'retry-after': value, date: 'Sat, 02 Jan 2027 10:00:00 GMT' } });

  it("is read as seconds, or as a date by the server's clock", () => {
    const values = ['7', 'Sat, 02 Jan 2027 10:00:30 GMT', 'Sat, 02 Jan 2027 09:00:00 GMT', '999999', 'soon', undefined];
    assert.deepEqual(values.map(wait), [7000, 30_000, 0, 3_600_000, undefined, undefined]);
  });

  it('is never negative or endless', () => {
    const bounded = (value) => (wait(value) ?? 0) >= 0 && (wait(value) ?? 0) <= 3_600_000;
    fc.assert(fc.property(fc.oneof(fc.string(), fc.double().map(String)), bounded), { seed: 1 });
  });
});
