// Installs the third-party nodes, unless those of the lock file are there already.
const { execSync } = require('node:child_process');
const { createHash } = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');

const modules = path.join(__dirname, 'node_modules');
const stamp = path.join(modules, '.installed');
const wanted = createHash('sha256')
  .update(fs.readFileSync(path.join(__dirname, 'package-lock.json')))
  .digest('hex');

if (!fs.existsSync(stamp) || fs.readFileSync(stamp, 'utf8') !== wanted) {
  execSync('npm ci --ignore-scripts --no-audit --no-fund', { cwd: __dirname, stdio: 'inherit' });
  // The install script of sqlite3 would download a binary from outside the registry. Unoptimised, it compiles quickly.
  execSync('npm run rebuild -- --loglevel=error', {
    cwd: path.join(modules, 'sqlite3'),
    env: { ...process.env, CFLAGS: '-O0 -w', CXXFLAGS: '-O0 -w' },
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  fs.writeFileSync(stamp, wanted);
}
