const { execFileSync, spawnSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { root } = require('./installed-package.js');

const commit = 'f1a00af';

/** Builds 0.1.0 from this repository's history for the enclosing suite, which is skipped without that history. */
function useFirstRelease() {
  const release = {};
  before(function () {
    if (spawnSync('git', ['cat-file', '-e', `${commit}^{commit}`], { cwd: root }).status !== 0) {
      console.log(`    Skipped: this copy has no git history, from which to build 0.1.0 (${commit}).`);
      return this.skip();
    }
    release.root = fs.mkdtempSync(path.join(os.tmpdir(), 'first-release-'));
    const archive = execFileSync('git', ['archive', commit], { cwd: root, maxBuffer: 2 ** 28 });
    execFileSync('tar', ['-x'], { cwd: release.root, input: archive });
    // Node-RED brings acorn and acorn-walk, which that release's build needs.
    fs.symlinkSync(path.join(root, 'node_modules'), path.join(release.root, 'node_modules'), 'junction');
    execFileSync(process.execPath, ['scripts/build.js'], { cwd: release.root });
  });
  after(() => release.root && fs.rmSync(release.root, { recursive: true, force: true }));
  return release;
}

module.exports = { useFirstRelease };
