// The JavaScript parser is built in, so that the package keeps to six runtime dependencies.
const { readFileSync } = require('node:fs');
const path = require('node:path');
const esbuild = require('esbuild');

const root = path.join(__dirname, '..', '..');
const licence = readFileSync(path.join(root, 'node_modules', 'acorn', 'LICENSE'), 'utf8');

esbuild.buildSync({
  absWorkingDir: root,
  entryPoints: ['src/node-red/tracking/function-code.ts'],
  outfile: 'dist/node-red/tracking/function-code.js',
  allowOverwrite: true,
  bundle: true,
  platform: 'node',
  target: 'node20',
  banner: { js: `/*! Includes acorn and acorn-walk.\n${licence}*/` },
});
