// The cometd library is an ES module for browsers. Bundled with a `window` of its own, it adds no global to Node-RED.
const { copyFileSync } = require('node:fs');
const path = require('node:path');
const esbuild = require('esbuild');

const root = path.join(__dirname, '..', '..');
const notice = `/*! Contains CometD (https://cometd.org), Copyright (c) 2008 the original author or authors.
 * Licensed under the Apache License, Version 2.0: see library.LICENSE.txt. Changed to use a private window object. */`;

esbuild.buildSync({
  absWorkingDir: root,
  entryPoints: ['src/salesforce/streaming/cometd/library.ts'],
  outfile: 'dist/salesforce/streaming/cometd/library.js',
  inject: ['src/salesforce/streaming/cometd/private-window.ts'],
  banner: { js: notice },
  bundle: true,
  platform: 'node',
  format: 'cjs',
  target: 'node20',
});
copyFileSync(
  path.join(root, 'node_modules/cometd/LICENSE'),
  path.join(root, 'dist/salesforce/streaming/cometd/library.LICENSE.txt'),
);
