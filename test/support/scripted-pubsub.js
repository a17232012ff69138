const path = require('node:path');
const { promisify } = require('node:util');
const grpc = require('@grpc/grpc-js');
const { loadSync } = require('@grpc/proto-loader');
const { defaultTimings } = require('../../dist/core/timings.js');
const { Network } = require('../../dist/net/network.js');
const { Org } = require('../../dist/salesforce/org.js');
const { cleanUp } = require('./clean-up.js');
const { startScriptedOrg } = require('./scripted-org.js');

// Salesforce's own definition, as another client ships it, so that every test here also checks ours.
const protoFile = path.join(require.resolve('salesforce-pubsub-api-client'), '..', '..', 'pubsub_api.proto');
const service = loadSync(protoFile, { defaults: true, enums: String })['eventbus.v1.PubSub'];

/** An error as Salesforce sends it. `errorCode` is without the common prefix. */
function pubsubError(status, errorCode, details = 'Refused. rpcId: 1') {
  const metadata = new grpc.Metadata();
  if (errorCode) metadata.set('error-code', `sfdc.platform.eventbus.grpc.${errorCode}`);
  return Object.assign(new Error(details), { code: grpc.status[status], details, metadata });
}

/**
 * A scripted org (`rest`) with a Pub/Sub server whose answers a test replaces: `GetTopic`, `GetSchema` and `Publish`
 * return or throw, and `Subscribe` gets the stream. `calls` lists each call as `{ method, request, metadata, peer }`.
 */
async function startScriptedPubsub({ tls } = {}) {
  const rest = await startScriptedOrg();
  const script = {
    rest,
    calls: [],
    count: (method) => script.calls.filter((call) => call.method === method).length,
    GetTopic: () => ({ canPublish: true, canSubscribe: true, schemaId: '' }),
    Subscribe: () => {},
    /** An org that uses both servers, closed when the test ends. */
    connect({ timings, network = {}, ...more } = {}) {
      const all = { ...defaultTimings, retryFirstMs: 2, ...timings };
      const login = { auth: 'client-credentials', loginUrl: rest.url, clientId: 'key', clientSecret: 'the-secret' };
      const settings = { login, apiVersion: '68.0', pubsubEndpoint: `127.0.0.1:${script.port}`, pubsubPlaintext: !tls };
      const org = new Org({ ...settings, ...more }, new Network(network, all), all);
      cleanUp(() => org.close());
      return org;
    },
  };
  const note = (method, call) => {
    script.calls.push({ method, request: call.request, metadata: call.metadata.getMap(), peer: call.getPeer() });
    return script.calls.at(-1).metadata;
  };
  const unary = (method) => (call, reply) => {
    const metadata = note(method, call);
    new Promise((resolve) => resolve(script[method](call.request, metadata))).then(
      (value) => reply(null, value),
      reply,
    );
  };
  const credentials = tls
    ? grpc.ServerCredentials.createSsl(null, [{ private_key: Buffer.from(tls.key), cert_chain: Buffer.from(tls.cert) }])
    : grpc.ServerCredentials.createInsecure();
  let server;
  script.stop = () => server.forceShutdown();
  script.start = async () => {
    server = new grpc.Server();
    server.addService(service, {
      GetTopic: unary('GetTopic'),
      GetSchema: unary('GetSchema'),
      Publish: unary('Publish'),
      Subscribe: (stream) => script.Subscribe(stream, note('Subscribe', stream)),
    });
    script.port = await promisify(server.bindAsync.bind(server))(`127.0.0.1:${script.port ?? 0}`, credentials);
  };
  await script.start();
  cleanUp(script.stop);
  return script;
}

module.exports = { pubsubError, startScriptedPubsub };
