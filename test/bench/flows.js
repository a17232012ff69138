/** The measured flows. Each is a function of the server's addresses. Our nodes get default settings. */
const peerAtOnce = 100;

const sink = (settings) => ({ id: 'sink', type: 'bench-sink', ...settings, wires: [] });
const topicUrl = ({ url }) => `${url}/rest/acme-7QX2LM/3f2b8c1e-5a47-4d09-9c63-1e8a7b4d2f60/bench`;

/** Wires each node to the next. */
function chain(...nodes) {
  const named = nodes.map((node, index) => ({ id: `node${index}`, ...node }));
  return named.map((node, index) => ({ wires: [index + 1 < named.length ? [named[index + 1].id] : []], ...node }));
}

function configNodes(server) {
  const files = { cert: '', key: '', ca: '' };
  return [
    { id: 'ca', type: 'tls-config', ...files, verifyservercert: true, credentials: { cadata: server.ca } },
    {
      id: 'org',
      type: 'salesforce-org',
      loginUrl: server.url,
      pubsubEndpoint: server.pubsubEndpoint,
      tls: 'ca',
      credentials: { clientId: 'bench', clientSecret: 'bench' },
    },
  ];
}

const environment = (server) => ({
  id: 'environment',
  type: 'boomi-environment',
  url: topicUrl(server),
  credentials: { token: 'bench' },
});
const salesforceIn = (channel, transport, more) => ({ type: 'salesforce-in', org: 'org', channel, transport, ...more });
const boomiOut = (more) => ({ type: 'boomi-out', environment: 'environment', topic: 'bench', ...more });
const salesforceOut = (transport) => ({ type: 'salesforce-out', org: 'org', channel: '/event/Order__e', transport });
const changeNodes = (count) =>
  Array(count).fill({ type: 'change', rules: [{ t: 'set', p: 'step', pt: 'msg', to: 'x', tot: 'str' }] });

/** `between`: nodes before the sink. `source` and `end`: more settings for the source and the sink. */
function oursIn(channel, transport, { source, between = [], end } = {}) {
  return (server) => [
    ...configNodes(server),
    ...chain(salesforceIn(channel, transport, source), ...between, sink(end)),
  ];
}

function manyChannels(count, transport) {
  const source = (_, index) => ({ id: `in${index}`, ...salesforceIn(`/event/Order${index}__e`, transport) });
  const sources = Array.from({ length: count }, source).map((node) => ({ ...node, wires: [['sink']] }));
  return (server) => [...configNodes(server), ...sources, sink()];
}

function oursOut(output, { shape, end } = {}) {
  return (server) => [
    ...(output.type === 'boomi-out' ? [environment(server)] : configNodes(server)),
    ...chain({ type: 'bench-source', shape }, output, sink(end)),
  ];
}

function peerIn(type, channel) {
  return ({ url, pubsubEndpoint }) => chain({ type, url, pubsubEndpoint, channel }, sink());
}

function boomiRequest(server) {
  const headers = [{ keyType: 'Content-Type', valueType: 'application/json' }];
  return { type: 'http request', method: 'POST', url: topicUrl(server), ret: 'obj', persist: true, headers };
}

/** Ready-made batches go one at a time, as ours must to keep their order. */
function peerOut(type, messages) {
  const feeder = { type: 'bench-feeder', messages, atOnce: messages.endsWith('batch') ? 1 : peerAtOnce };
  return (server) => {
    const client = { type, url: server.url, pubsubEndpoint: server.pubsubEndpoint, channel: '/event/Order__e' };
    return chain(feeder, type === 'http request' ? boomiRequest(server) : client, sink());
  };
}

function toBoomi(channel, transport, ...more) {
  return (server) => [
    ...configNodes(server),
    environment(server),
    ...chain(salesforceIn(channel, transport), boomiOut(), ...more),
  ];
}

const sourcesBeside = {
  idle: (server) => [
    ...configNodes(server),
    { id: 'idle', ...salesforceIn('/topic/Accounts', 'cometd'), wires: [['end']] },
    { id: 'end', ...changeNodes(1)[0], wires: [[]] },
  ],
  // One event that stays under way takes no CPU itself.
  tracking: () => [
    { id: 'tracking', type: 'bench-source', maxInFlight: 1, wires: [['end']] },
    { id: 'end', type: 'delay', pauseType: 'delay', timeout: 1, timeoutUnits: 'hours', wires: [[]] },
  ],
};

/** A flow with none of our nodes, and optionally an `idle` or `tracking` source beside it. */
function unrelated(hops, source) {
  return (server) => [
    ...(sourcesBeside[source]?.(server) ?? []),
    ...chain({ type: 'bench-feeder', atOnce: 1000 }, ...changeNodes(hops - 1), sink()),
  ];
}

module.exports = {
  boomiOut,
  boomiRequest,
  chain,
  changeNodes,
  configNodes,
  manyChannels,
  oursIn,
  oursOut,
  peerAtOnce,
  peerIn,
  peerOut,
  salesforceIn,
  salesforceOut,
  sink,
  toBoomi,
  unrelated,
};
