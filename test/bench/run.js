// `npm run bench -- --help` lists the options.
const os = require('node:os');
const { parseArgs } = require('node:util');

const groups = {
  paths: require('./paths.js'),
  jobs: require('./jobs.js'),
  goals: require('./goals.js'),
  scaling: require('./scaling.js'),
  tables: require('./tables.js'),
  features: require('./features.js'),
  browser: require('./browser.js'),
  journal: require('./journal.js'),
};

const usage = `npm run bench -- [names] [options]

A name is a group, a measure, or the start of one (such as "out"). Without names, everything runs.
${Object.entries(groups)
  .map(([group, measures]) => `  ${group}: ${Object.keys(measures).join(', ')}`)
  .join('\n')}

  --rounds 3               trials of each node; the median is shown
  --seconds 3              measured time of a trial
  --warm-up 1              seconds before measuring starts
  --round-trip 0,25        milliseconds between Node-RED and the server, for the paths
  --nodes ours,peer,batch  who runs the paths; "batch" is the peer's own batch call, fed ready-made batches
  --batch 1000             events in a CometD response, for the paths
  --profile                write a CPU profile of our node to test-output/bench, and print its top`;

function readArguments() {
  const text = (value) => ({ type: 'string', default: value });
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      rounds: text('3'),
      seconds: text('3'),
      'warm-up': text('1'),
      'round-trip': text('0,25'),
      nodes: text('ours,peer,batch'),
      batch: text('1000'),
      profile: { type: 'boolean' },
      help: { type: 'boolean' },
    },
  });
  const number = (name, least, given = values[name]) => {
    if (Number(given) >= least) return Number(given);
    throw new Error(`--${name} must be a number, ${least} or more.`);
  };
  const options = {
    rounds: number('rounds', 1),
    seconds: number('seconds', 0.1),
    warmUp: number('warm-up', 0),
    batch: number('batch', 1),
    roundTrips: values['round-trip'].split(',').map((each) => number('round-trip', 0, each)),
    nodes: values.nodes.split(','),
    profile: values.profile,
  };
  return { options, names: positionals, help: values.help };
}

async function main() {
  const { options, names, help } = readArguments();
  if (help) return console.log(usage);
  const all = Object.entries(groups).flatMap(([group, measures]) =>
    Object.entries(measures).map(([name, run]) => ({ group, name, run })),
  );
  const isNamed = ({ group, name }, given) => group === given || name.startsWith(given);
  const unknown = names.find((given) => !all.some((measure) => isNamed(measure, given)));
  if (unknown) throw new Error(`There is no measure "${unknown}".\n\n${usage}`);

  const redVersion = require(`${process.env.NODE_RED_DIR ?? 'node-red'}/package.json`).version;
  console.log(
    `${os.availableParallelism()} cores of ${os.cpus()[0].model}, load ${os.loadavg()[0].toFixed(1)} at the start`,
  );
  console.log(`Node ${process.version}, Node-RED ${redVersion}; medians of ${options.rounds} x ${options.seconds} s`);
  for (const measure of all) {
    if (names.length > 0 && !names.some((given) => isNamed(measure, given))) continue;
    await measure.run(options).catch((error) => {
      console.error(`${measure.name} failed: ${error.message}`);
      process.exitCode = 1;
    });
  }
}

main().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
