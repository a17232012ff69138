const assert = require('node:assert/strict');
const { execFile } = require('node:child_process');
const path = require('node:path');
const { promisify } = require('node:util');

async function bench(options) {
  const brief = `${options} --rounds 1 --warm-up 0`.split(' ');
  return (await promisify(execFile)(process.execPath, [path.join(__dirname, 'run.js'), ...brief])).stdout;
}

describe('npm run bench', function () {
  this.timeout(180_000);

  it('measures our node and the peer, inbound and outbound', async () => {
    const report = await bench('cometd-topic out-pubsub --nodes ours,peer --seconds 1 --round-trip 0');
    const rows = [...report.matchAll(/^\| (\S+) +\| 0 ms +\| (\w+) +\| [1-9]/gm)].map(
      ([, name, who]) => `${name} ${who}`,
    );
    assert.deepEqual(rows, ['cometd-topic ours', 'cometd-topic peer', 'out-pubsub ours', 'out-pubsub peer']);
  });

  it('measures changes to PostgreSQL, by our node and by the peer', async () => {
    const report = await bench('table-changes --seconds 2');
    assert.deepEqual(report.match(/(?<=^\| )\w+(?= +\| [1-9])/gm), ['ours', 'peer']);
  });
});
