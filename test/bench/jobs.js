/** Whole jobs, against what users would build from the peers. */
const { boomiRequest, chain, configNodes, salesforceIn, sink, toBoomi } = require('./flows.js');
const { comparisons } = require('./compare.js');

const channel = '/data/AccountChangeEvent';
const fiveOf = (node) => [...[1, 2, 3, 4, 5].map((n) => ({ id: `in${n}`, ...node, wires: [['sink']] })), sink()];

module.exports = comparisons('Whole jobs', {
  'to-boomi': {
    ours: toBoomi(channel, 'pubsub', sink()),
    peer: (server) =>
      chain(
        { type: 'pubsub-client-for-boomi', pubsubEndpoint: server.pubsubEndpoint, channel },
        boomiRequest(server),
        sink(),
      ),
  },
  'five-flows': {
    ours: (server) => [...configNodes(server), ...fiveOf(salesforceIn(channel, 'pubsub'))],
    peer: ({ pubsubEndpoint }) => fiveOf({ type: 'pubsub-client-in', pubsubEndpoint, channel }),
  },
  ...require('./records.js'),
});
