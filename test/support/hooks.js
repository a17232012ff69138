const { runCleanUps, runLastCleanUps } = require('./clean-up.js');

exports.mochaHooks = { afterEach: runCleanUps, afterAll: runLastCleanUps };
