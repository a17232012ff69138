const { once } = require('node:events');
const http = require('node:http');
const https = require('node:https');
const { text } = require('node:stream/consumers');
const { defaultTimings } = require('../../dist/core/timings.js');
const { Network } = require('../../dist/net/network.js');
const { Org } = require('../../dist/salesforce/org.js');
const { cleanUp } = require('./clean-up.js');

/** A loopback server for replies that the simulator would never give. `requests` lists what it got, bodies included. */
async function startServer(answer, tls) {
  const requests = [];
  const server = (tls ? https : http).createServer(tls ?? {}, async (request, response) => {
    const body = await text(request).catch(() => '');
    const { method, url, headers } = request;
    const seen = { method, url, headers, body, fromPort: request.socket.remotePort };
    requests.push(seen);
    response.json = (status, value, more) => response.writeHead(status, more).end(JSON.stringify(value));
    answer(seen, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanUp(() => {
    const closed = once(server.close(), 'close');
    server.closeAllConnections();
    return closed;
  });
  const { port } = server.address();
  return { port, requests, url: `${tls ? 'https' : 'http'}://127.0.0.1:${port}` };
}

/**
 * A token endpoint and a REST API whose answers a test replaces through `onLogin` and `onRest`. By default each login
 * gives `token-<n>`, and REST accepts the newest token unless it is `revoked`.
 */
async function startScriptedOrg() {
  const script = {
    logins: [],
    issued: 0,
    revoked: false,
    tokens(more) {
      script.revoked = false;
      const id = `${script.url}/id/00Dxx0000000001AAA/005xx0000000001AAA`;
      return { access_token: `token-${++script.issued}`, instance_url: script.url, id, ...more };
    },
    refuseToken: (response) => response.json(401, [{ errorCode: 'INVALID_SESSION_ID', message: 'Session expired' }]),
    onLogin: (_fields, response) => response.json(200, script.tokens()),
    onRest(request, response) {
      const valid = !script.revoked && request.headers.authorization === `Bearer token-${script.issued}`;
      return valid ? response.json(200, { url: request.url }) : script.refuseToken(response);
    },
    /** An org that logs in here, closed when the test ends. */
    connect(login = {}, timings = {}) {
      const all = { ...defaultTimings, ...timings };
      const app = { auth: 'client-credentials', loginUrl: script.url, clientId: 'key', clientSecret: 'the-secret' };
      const settings = { apiVersion: '68.0', pubsubEndpoint: `127.0.0.1:${script.port}`, pubsubPlaintext: true };
      const org = new Org({ ...settings, login: { ...app, ...login } }, new Network({}, all), all);
      cleanUp(() => org.close());
      return org;
    },
  };
  const server = await startServer((request, response) => {
    if (request.url !== '/services/oauth2/token') return script.onRest(request, response);
    script.logins.push(Object.fromEntries(new URLSearchParams(request.body)));
    script.onLogin(script.logins.at(-1), response);
  });
  return Object.assign(script, server);
}

/** Ways in which a server breaks, by name. */
const brokenReplies = {
  'an HTML 503': (response) => response.writeHead(503).end('<html>Down for maintenance</html>'),
  'an HTML 200': (response) => response.end('<html>Please log in to the guest network</html>'),
  'an empty body': (response) => response.end(),
  "JSON's null": (response) => response.end('null'),
  'a cut body': (response) => response.writeHead(200, { 'content-length': 99 }).write('{"a', () => response.destroy()),
  'a reset': (response) => response.socket.resetAndDestroy(),
};

module.exports = { brokenReplies, startScriptedOrg, startServer };
