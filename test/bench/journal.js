/** How long a backlog in the journal holds up Node-RED's event loop. */
const { timeBacklog } = require('../support/backlog.js');
const { runCleanUps } = require('../support/clean-up.js');
const { table } = require('./report.js');

const row = table('1,000,000 events in the journal (the goal for reading and pruning is a pause of 50 ms)', {
  Phase: 5,
  Seconds: 7,
  'Longest pause ms': 16,
  'Longest work ms': 15,
  'File MB': 7,
});

async function backlog() {
  const phases = await timeBacklog(1_000_000).finally(runCleanUps);
  for (const [phase, { seconds, pauseMs, workMs, megabytes }] of Object.entries(phases))
    row(phase, seconds, pauseMs, workMs, megabytes);
}

module.exports = { backlog };
