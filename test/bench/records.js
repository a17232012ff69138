/** Record updates and lookups, against jsforce with a call for each message. */
const { chain, configNodes, peerAtOnce, sink } = require('./flows.js');

const fields = 'Name, Industry, LastModifiedDate, Owner.Email';
const record = { type: 'bench-record' };

const path = (ours, peer) => ({
  ours: (server) => [
    ...configNodes(server),
    ...chain({ type: 'bench-source' }, record, { org: 'org', object: 'Account', ...ours }, sink()),
  ],
  peer: ({ url }) => chain({ type: 'bench-feeder', atOnce: peerAtOnce }, record, { url, ...peer }, sink()),
});

const lookup = {
  type: 'salesforce-query',
  mode: 'lookup',
  fields,
  key: 'payload.Id',
  target: 'account',
  output: 'first',
};

module.exports = {
  'record-update': path({ type: 'salesforce-write', operation: 'update' }, { type: 'jsforce-update' }),
  'record-lookup': path(lookup, { type: 'jsforce-lookup', fields }),
};
