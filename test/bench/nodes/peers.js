// Each peer library in the thinnest node that can hold it. None logs in, logs, retries or keeps a position.
const { orgId } = require('../shapes.js');

function jsforceConnection({ url }) {
  const { Connection } = require('jsforce');
  return new Connection({ instanceUrl: url, accessToken: 'token', version: '68.0' });
}

async function pubsubClient({ pubsubEndpoint }) {
  const { default: Client } = await import('salesforce-pubsub-api-client');
  const silent = { debug() {}, info() {}, warn() {}, error() {} };
  const login = { accessToken: 'token', instanceUrl: 'https://localhost', organizationId: orgId };
  // The client trusts only the public CAs that it ships with, and the server's certificate is made for the run.
  const client = new Client(
    { authType: 'user-supplied', ...login, pubSubEndpoint: pubsubEndpoint, rejectUnauthorizedSsl: false },
    silent,
  );
  await client.connect();
  return client;
}

/** Subscribes, with at most `most` events unfinished: unbounded, a slow sink's queue would take all memory. The result finishes one. */
function pacedClient(node, config, most, onEvent) {
  const eventsPerRequest = 100;
  let [client, unfinished, isAsking] = [undefined, 0, true];
  const askIfRoom = () => {
    if (isAsking || unfinished + eventsPerRequest > most) return;
    isAsking = true;
    client.requestAdditionalEvents(config.channel, eventsPerRequest);
  };
  const take = (_subscription, type, data) => {
    if (type === 'event') unfinished++;
    if (type === 'event') onEvent(data);
    else if (type === 'error') node.error(data);
    else if (type === 'lastEvent') isAsking = false;
    askIfRoom();
  };
  pubsubClient(config).then((connected) => (client = connected).subscribe(config.channel, take, eventsPerRequest));
  return () => (unfinished--, askIfRoom());
}

module.exports = function (RED) {
  RED.nodes.registerType('jsforce-in', function (config) {
    RED.nodes.createNode(this, config);
    jsforceConnection(config).streaming.subscribe(config.channel, (payload) => this.send({ payload }));
  });

  RED.nodes.registerType('jsforce-out', function (config) {
    RED.nodes.createNode(this, config);
    const event = jsforceConnection(config).sobject(config.channel.split('/')[2]);
    this.on('input', (msg, send, done) => event.create(msg.payload).then(() => (send(msg), done()), done));
  });

  RED.nodes.registerType('pubsub-client-in', function (config) {
    RED.nodes.createNode(this, config);
    const take = (_subscription, type, payload) => {
      if (type === 'event') this.send({ payload });
      else if (type === 'error') this.error(payload);
    };
    pubsubClient(config).then((client) => client.subscribe(config.channel, take));
  });

  /** Sends each event as the body of a request to Boomi. */
  RED.nodes.registerType('pubsub-client-for-boomi', function (config) {
    RED.nodes.createNode(this, config);
    const asText = (_name, value) => (typeof value === 'bigint' ? String(value) : value);
    globalThis.bench.refill = pacedClient(this, config, 200, ({ payload }) => {
      this.send({ payload: { messages: [{ payload: JSON.stringify(payload, asText) }] } });
    });
  });

  RED.nodes.registerType('pubsub-client-out', function (config) {
    RED.nodes.createNode(this, config);
    const connected = pubsubClient(config);
    const publish = (client, { payload }) =>
      Array.isArray(payload)
        ? new Promise((resolve, reject) => {
            const answered = (_stream, type, data) => (type === 'error' ? reject(data) : resolve());
            client.publishBatch(config.channel, payload, answered).catch(reject);
          })
        : client.publish(config.channel, payload);
    this.on('input', (msg, send, done) => {
      connected.then((client) => publish(client, msg)).then(() => (send(msg), done()), done);
    });
  });
};

module.exports.pacedClient = pacedClient;
