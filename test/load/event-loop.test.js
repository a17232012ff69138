const assert = require('node:assert/strict');
const { hasThreadTimes, timeBacklog } = require('../support/backlog.js');

describe('a backlog in the journal', () => {
  it('is read back and pruned with under 50 ms of work in any turn of the event loop', async function () {
    if (!hasThreadTimes) {
      console.log("    Skipped: only Linux tells a thread's CPU time.");
      return this.skip();
    }
    this.timeout(300_000);
    // The benchmark does the same with 1,000,000.
    const phases = await timeBacklog(200_000);
    const { read, prune } = phases;
    assert.ok(read.workMs < 50 && prune.workMs < 50, JSON.stringify(phases));
    assert.ok(prune.megabytes < read.megabytes / 10, JSON.stringify(phases));
  });
});
