const assert = require('node:assert/strict');
const { execFile } = require('node:child_process');
const path = require('node:path');
const { promisify } = require('node:util');

describe('npm run bench', function () {
  this.timeout(180_000);

  it('measures changes to PostgreSQL, by our node and by the peer', async () => {
    const script = path.join(__dirname, '..', 'bench', 'run.js');
    const options = '--rounds 1 --seconds 2 --warm-up 0'.split(' ');
    const { stdout } = await promisify(execFile)(process.execPath, [script, 'table-changes', ...options]);
    assert.deepEqual(stdout.match(/(?<=^\| )\w+(?= +\| [1-9])/gm), ['ours', 'peer']);
  });
});
