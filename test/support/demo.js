const { fork } = require('node:child_process');
const { once } = require('node:events');
const { cleanUp } = require('./clean-up.js');
const { until } = require('./until.js');

/** Runs what `npm start` does, until the test ends. */
async function startDemo(userDir, port) {
  const child = fork(require.resolve('../../scripts/demo.js'), [userDir], { env: { PORT: port }, silent: true });
  const demo = { log: '' };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (demo.log += text));
  const closed = once(child, 'close');
  demo.stop = () => (child.kill(), closed);
  cleanUp(demo.stop);
  demo.shows = (pattern) =>
    until(
      () => pattern.exec(demo.log),
      () => `${pattern} in:\n${demo.log}`,
    );
  demo.url = (await demo.shows(/Open the editor at (http:\/\/127\.0\.0\.1:\d+\/)/))[1];
  return demo;
}

module.exports = { startDemo };
