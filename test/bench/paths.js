/** Each path against its peer, and against the limit set by the peer's own batch call. */
const { boomiOut, oursIn, oursOut, peerIn, peerOut, salesforceOut } = require('./flows.js');
const { figure, medians, table } = require('./report.js');
const { throughput } = require('./trial.js');

const inbound = (channel, transport, peer) => ({ ours: oursIn(channel, transport), peer: peerIn(peer, channel) });
const outbound = (output, peer, single, batch) => ({
  ours: oursOut(output),
  peer: peerOut(peer, single),
  batch: peerOut(peer, batch),
});

const paths = {
  'cometd-topic': inbound('/topic/Accounts', 'cometd', 'jsforce-in'),
  'cometd-change': inbound('/data/AccountChangeEvent', 'cometd', 'jsforce-in'),
  'pubsub-event': inbound('/event/Order__e', 'pubsub', 'pubsub-client-in'),
  'pubsub-change': inbound('/data/AccountChangeEvent', 'pubsub', 'pubsub-client-in'),
  'out-rest': outbound(salesforceOut('rest'), 'jsforce-out', 'plain', 'rest-batch'),
  'out-pubsub': outbound(salesforceOut('pubsub'), 'pubsub-client-out', 'avro', 'avro-batch'),
  'out-boomi': outbound(boomiOut(), 'http request', 'boomi-request', 'boomi-batch'),
  ...require('./records.js'),
};

const row = table('Paths (ratios are ours to that row)', {
  Path: 13,
  'Round trip': 10,
  Node: 5,
  'Events/s': 9,
  'CPU µs/event': 12,
  'Peak MB': 7,
  'Requests/1000': 13,
  'Server busy': 11,
  Speed: 6,
  CPU: 7,
  Memory: 6,
});

async function compare(name, options) {
  const flows = Object.entries(paths[name]).filter(([who]) => options.nodes.includes(who));
  for (const roundTripMs of options.roundTrips) {
    const trial =
      ([who, flow]) =>
      (round) => {
        const profile = options.profile && who === 'ours' && round === 0 && `${name} ${roundTripMs}ms`;
        return throughput({ flow, roundTripMs, shape: { batch: options.batch } }, options, profile);
      };
    const results = await medians(options.rounds, flows.map(trial));
    const ours = results[flows.findIndex(([who]) => who === 'ours')];
    results.forEach((result, index) => {
      const { perSecond, cpuMicros, peakMb, requestsPer1000, serverLoad } = result;
      const keys = ours && ours !== result ? ['perSecond', 'cpuMicros', 'peakMb'] : [];
      const ratios = keys.map((key) => `${figure(ours[key] / result[key])}x`);
      const load = `${Math.round(serverLoad * 100)}%`;
      row(name, `${roundTripMs} ms`, flows[index][0], perSecond, cpuMicros, peakMb, requestsPer1000, load, ...ratios);
    });
  }
}

module.exports = Object.fromEntries(Object.keys(paths).map((name) => [name, (options) => compare(name, options)]));
