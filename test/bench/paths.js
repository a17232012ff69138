/** Each path against its peer, and against the limit set by the peer's own batch call. */
const { boomiOut, oursIn, oursOut, peerIn, peerOut, salesforceOut } = require('./flows.js');
const { comparisons } = require('./compare.js');

const inbound = (channel, transport, peer) => ({ ours: oursIn(channel, transport), peer: peerIn(peer, channel) });
const outbound = (output, peer, single, batch) => ({
  ours: oursOut(output),
  peer: peerOut(peer, single),
  batch: peerOut(peer, batch),
});

module.exports = comparisons('Paths', {
  'cometd-topic': inbound('/topic/Accounts', 'cometd', 'jsforce-in'),
  'cometd-change': inbound('/data/AccountChangeEvent', 'cometd', 'jsforce-in'),
  'pubsub-event': inbound('/event/Order__e', 'pubsub', 'pubsub-client-in'),
  'pubsub-change': inbound('/data/AccountChangeEvent', 'pubsub', 'pubsub-client-in'),
  'out-rest': outbound(salesforceOut('rest'), 'jsforce-out', 'plain', 'rest-batch'),
  'out-pubsub': outbound(salesforceOut('pubsub'), 'pubsub-client-out', 'avro', 'avro-batch'),
  'out-boomi': outbound(boomiOut(), 'http request', 'boomi-request', 'boomi-batch'),
});
