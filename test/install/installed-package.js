const { execFile } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { promisify } = require('node:util');
const { temporaryFolder } = require('../support/temporary-folder.js');

const root = path.join(__dirname, '..', '..');

/** Runs a program as a user would: outside the npm script that runs these tests. */
async function run(program, args, cwd) {
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_(local_)?prefix)/.test(name)),
  );
  return (await promisify(execFile)(program, args, { cwd, env, maxBuffer: 2 ** 26 })).stdout;
}

/** A new repository with the working tree's files in one commit, so that uncommitted changes are tested too. */
async function freshRepository() {
  const folder = temporaryFolder();
  const listed = await run('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], root);
  for (const file of listed.split('\0').filter((name) => name && fs.existsSync(path.join(root, name)))) {
    fs.cpSync(path.join(root, file), path.join(folder, file));
  }
  await run('git', ['init', '--quiet'], folder);
  await run('git', ['add', '--all'], folder);
  await run(
    'git',
    ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid', 'commit', '--quiet', '--message=Test'],
    folder,
  );
  return folder;
}

/** Packed from a copy, since packing builds anew, and other tests are running the present build. */
async function tarball() {
  const [folder, copy] = [temporaryFolder(), await freshRepository()];
  fs.symlinkSync(path.join(root, 'node_modules'), path.join(copy, 'node_modules'), 'junction');
  await run('npm', ['pack', '--pack-destination', folder], copy);
  return path.join(folder, fs.readdirSync(folder)[0]);
}

/** A Node-RED user directory, with the package installed the way that the palette manager installs it. */
async function userDirWith(source, options = []) {
  const userDir = temporaryFolder();
  fs.writeFileSync(path.join(userDir, 'package.json'), '{ "private": true }');
  await run(
    'npm',
    ['install', '--omit=dev', '--engine-strict', '--no-audit', '--no-fund', ...options, source],
    userDir,
  );
  return userDir;
}

module.exports = { freshRepository, root, run, tarball, userDirWith };
