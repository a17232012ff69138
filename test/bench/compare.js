const { figure, medians, table } = require('./report.js');
const { throughput } = require('./trial.js');

const columns = {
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
};

async function compare(name, path, row, options) {
  const flows = Object.entries(path).filter(([who]) => options.nodes.includes(who));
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

/** A measure for each of `paths`, which are `{ ours, peer, batch }` flows by name. They share one table. */
function comparisons(title, paths) {
  const row = table(`${title} (ratios are ours to that row)`, columns);
  return Object.fromEntries(
    Object.entries(paths).map(([name, path]) => [name, (options) => compare(name, path, row, options)]),
  );
}

module.exports = { comparisons };
