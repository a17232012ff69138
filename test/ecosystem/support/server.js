const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { freePorts } = require('../../../scripts/free-ports.js');
const { until } = require('../../support/until.js');

/** Debian keeps servers off an ordinary user's PATH. */
const env = { ...process.env, PATH: `${process.env.PATH}${path.delimiter}/usr/sbin` };

/**
 * A throwaway server program on a free loopback port. Its port and its data outlive `stop` and `start`.
 * A subclass gives `command()`, `ping()` and perhaps `prepare()`.
 */
class Server {
  env = env;

  async create() {
    this.folder = fs.mkdtempSync(path.join(os.tmpdir(), 'ecosystem-'));
    [this.port] = await freePorts([0]);
    await this.prepare?.();
    await this.start();
  }

  async start() {
    if (this.child) return;
    const [program, ...settings] = this.command();
    const child = (this.child = spawn(program, settings, { env, cwd: this.folder }));
    let log = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (log = (log + text).slice(-2000)));
    await once(child, 'spawn');
    const answers = () => {
      if (child.exitCode !== null) throw new Error(`${program} did not start:\n${log}`);
      return this.ping().then(
        () => true,
        () => false,
      );
    };
    await until(answers, () => `${program} to start:\n${log}`);
  }

  /** Ends it as a crash does, or cleanly with `SIGTERM`. */
  async stop(signal = 'SIGKILL') {
    const { child } = this;
    this.child = undefined;
    if (child?.kill(signal)) await once(child, 'exit');
  }

  async restart(signal) {
    await this.stop(signal);
    await this.start();
  }

  async dispose() {
    await this.stop();
    fs.rmSync(this.folder, { recursive: true, force: true });
  }
}

/** Gives the tests of the calling `describe` one server, which runs at the start of each. */
function useServer(server) {
  before(() => server.create());
  beforeEach(() => server.start());
  after(() => server.dispose());
  return server;
}

module.exports = { Server, useServer };
