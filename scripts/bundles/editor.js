// Bundles the dialogs and the sidebar into the one script that the nodes' HTML files load.
const { readFileSync } = require('node:fs');
const path = require('node:path');
const esbuild = require('esbuild');

const root = path.join(__dirname, '..', '..');
const options = { absWorkingDir: root, bundle: true, minify: true, target: 'es2022' };

esbuild.buildSync({
  ...options,
  entryPoints: ['src/editor/index.ts'],
  outfile: 'resources/editor.js',
  loader: { '.css': 'text', '.html': 'text' },
});

// The editor fetches this one on first use.
const parser = path.join(root, 'node_modules', '@jetstreamapp', 'soql-parser-js');
const notice = `/*! Contains Chevrotain (Apache-2.0, https://chevrotain.io), Lodash (MIT) and soql-parser-js:
${readFileSync(path.join(parser, 'LICENSE.txt'), 'utf8')}*/`;
esbuild.buildSync({
  ...options,
  entryPoints: ['src/salesforce/soql/parse.ts'],
  outfile: 'resources/soql.js',
  format: 'esm',
  banner: { js: notice },
});
