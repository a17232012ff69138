const { fork } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { setImmediate: nextTurn } = require('node:timers/promises');
const { isDeepStrictEqual } = require('node:util');
const { cleanUp } = require('./clean-up.js');
const { until } = require('./until.js');

const packageRoot = path.join(__dirname, '..', '..');
const packageName = require('../../package.json').name;
// NODE_RED_DIR and NODE_RED_NODE run the same tests on another Node-RED and Node.js.
const nodeRedMain = path.join(
  process.env.NODE_RED_DIR ?? path.dirname(require.resolve('node-red/package.json')),
  'red.js',
);

/** Short waits, so that tests are quick. Nothing here changes what is delivered. */
const quickTimings = {
  retryFirstMs: 20,
  retryLongestMs: 300,
  retrySlowMs: 300,
  retryQuotaMs: 500,
  statusMs: 20,
  visibleMs: 0,
};

/** The core nodes whose libraries take a third of Node-RED's start, by file. Most tests use none of them. */
const slowToLoad = {
  '21-httprequest.js': /^http request$/,
  '10-mqtt.js': /^mqtt/,
  '22-websocket.js': /^websocket/,
  '70-HTML.js': /^html$/,
  '70-JSON.js': /^json$/,
  '70-XML.js': /^xml$/,
  '70-YAML.js': /^yaml$/,
};
const unusedBy = (flow) =>
  Object.keys(slowToLoad).filter((file) => !flow.some(({ type }) => slowToLoad[file].test(type)));

/** Puts nodes without `z` on one tab, and leaves config nodes (those without `wires`) global. */
function withTab(flow) {
  const nodes = flow.map((node) =>
    node.wires && !node.z ? { x: 100, y: 100, ...node, z: 'tab' } : node.wires ? { x: 100, y: 100, ...node } : node,
  );
  return nodes.some((node) => node.z === 'tab') && !nodes.some((node) => node.id === 'tab')
    ? [{ id: 'tab', type: 'tab', label: 'Test' }, ...nodes]
    : nodes;
}

/** A real Node-RED in a process of its own, on loopback. What it reports is kept across restarts. */
class NodeRed {
  log = '';
  #messages = new Map();
  #statuses = new Map();
  #calls = new Map();
  #nextCall = 0;
  #starts = 0;
  #credentials;

  /**
   * flow: nodes, each with optional `credentials`. timings: merged over the quick ones; null for the defaults.
   * settings: more of settings.js; `nodesExcludes: []` loads every core node, for flows that are deployed later.
   * userDir: an existing one, with the package already installed.
   */
  constructor({ flow = [], timings = {}, settings = {}, env = {}, execArgv = [], userDir, root = packageRoot } = {}) {
    this.env = env;
    this.execArgv = execArgv;
    this.adminRoot = (settings.httpAdminRoot || '').replace(/\/$/, '');
    this.ownsUserDir = !userDir;
    this.userDir = userDir ?? fs.mkdtempSync(path.join(os.tmpdir(), 'node-red-test-'));
    if (this.ownsUserDir) this.install(root);
    const allSettings = {
      uiHost: '127.0.0.1',
      uiPort: 0,
      flowFile: 'flows.json',
      credentialSecret: false,
      nodesDir: path.join(__dirname, 'test-nodes'),
      nodesExcludes: unusedBy(flow),
      telemetry: { enabled: false, updateNotification: false },
      editorTheme: { tours: false, palette: { catalogues: [] } },
      externalModules: { palette: { allowInstall: false } },
      salesforceBoomi: { timings: timings ? { ...quickTimings, ...timings } : {} },
      ...settings,
    };
    this.#write('settings.js', `module.exports = ${JSON.stringify(allSettings)};`);
    this.#write('flows.json', JSON.stringify(withTab(flow).map((node) => ({ ...node, credentials: undefined }))));
    this.#credentials = Object.fromEntries(flow.map(({ id, credentials }) => [id, credentials]));
    this.#write('flows_cred.json', JSON.stringify(this.#credentials));
  }

  /** Links a build of the package into the user directory, by default this one. */
  install(root = packageRoot) {
    const link = path.join(this.userDir, 'node_modules', packageName);
    fs.mkdirSync(path.dirname(link), { recursive: true });
    fs.rmSync(link, { force: true });
    fs.symlinkSync(root, link, 'junction');
  }

  async start() {
    const logStart = this.log.length;
    const starts = this.#starts;
    // The machine's own proxy settings must not lead a test away from loopback.
    const inherited = Object.entries(process.env).filter(([name]) => !/proxy/i.test(name));
    this.child = fork(nodeRedMain, ['--userDir', this.userDir], {
      execPath: process.env.NODE_RED_NODE ?? process.execPath,
      execArgv: ['--expose-gc', ...this.execArgv],
      env: { ...Object.fromEntries(inherited), NO_COLOR: '1', ...this.env },
      silent: true,
    });
    this.expectsExit = false;
    this.child.on('exit', () => (this.crashed ||= !this.expectsExit));
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => {
        this.log += text;
        if (process.env.SHOW_LOG) process.stdout.write(text);
      });
    }
    this.child.on('message', (report) => this.#take(report));
    const address = () => /Server now running at (http:\/\/127\.0\.0\.1:\d+)/.exec(this.log.slice(logStart))?.[1];
    this.url = await this.until(() => this.#starts > starts && address(), 'Node-RED to start', 60000);
    return this;
  }

  stop() {
    return this.#end('SIGTERM');
  }

  kill() {
    return this.#end('SIGKILL');
  }

  /** type: `full`, `flows`, `nodes` or `reload`. Resolves once the flows have started. */
  async deploy(flow, type = 'full') {
    const starts = this.#starts;
    // Like the editor, send only credentials that changed: Node-RED restarts every node that comes with any.
    flow = flow.map(({ credentials, ...node }) => {
      const unchanged = isDeepStrictEqual(credentials, this.#credentials[node.id]);
      return unchanged ? node : { ...node, credentials };
    });
    this.#credentials = Object.fromEntries(
      flow.map(({ id, credentials }) => [id, credentials ?? this.#credentials[id]]),
    );
    const response = await this.admin('/flows', {
      method: 'POST',
      headers: { 'Node-RED-Deployment-Type': type },
      json: withTab(flow),
    });
    if (!response.ok) throw new Error(`Deploy failed: ${await response.text()}`);
    await this.until(() => this.#starts > starts, 'the flows to start');
  }

  admin(route, { json, headers, ...options } = {}) {
    const body = json === undefined ? options.body : JSON.stringify(json);
    return fetch(this.url + this.adminRoot + route, {
      ...options,
      body,
      headers: { 'Content-Type': 'application/json', Connection: 'close', ...headers },
    });
  }

  /** Runs `(RED, argument) => result` inside the process. It may use `require`, but nothing from the test's scope. */
  evaluate(work, argument) {
    return new Promise((resolve, reject) => {
      const call = this.#nextCall++;
      this.#calls.set(call, { resolve, reject });
      this.child.send({ call, source: work.toString(), argument });
    });
  }

  /** Gives a node one message, or each of an array in one turn of the event loop. */
  inject(id, messages) {
    return this.evaluate((RED, given) => given.messages.forEach((msg) => RED.nodes.getNode(given.id).receive(msg)), {
      id,
      messages: [messages].flat(),
    });
  }

  /** Everything that a `probe` node has received: a live array. */
  messages(id) {
    return listIn(this.#messages, id);
  }

  async received(id, count, timeoutMs) {
    const messages = this.messages(id);
    await this.until(
      () => messages.length >= count,
      () => `${count} messages at ${id}, which has ${messages.length}`,
      timeoutMs,
    );
    return messages;
  }

  statuses(id) {
    return listIn(this.#statuses, id);
  }

  status(id) {
    return this.statuses(id).at(-1) ?? {};
  }

  /** Waits until a node's status has this colour and, if given, a full text that matches. */
  shows(id, fill, pattern = /(?:)/) {
    const matches = () => this.status(id).fill === fill && pattern.test(this.status(id).text) && this.status(id);
    return this.until(matches, () => `${id} to show ${fill} ${pattern}; it shows ${JSON.stringify(this.status(id))}`);
  }

  /** Like `until`, but fails at once if Node-RED dies, and shows the end of its log. */
  async until(check, what, timeoutMs) {
    try {
      const result = await until(() => (this.#assertAlive(), check()), what ?? check.toString(), timeoutMs);
      // A file or a server can show an outcome while the reports that came before it are still unread.
      await nextTurn();
      await nextTurn();
      return result;
    } catch (error) {
      error.message += `\n${this.log.slice(-2000)}`;
      throw error;
    }
  }

  async dispose() {
    await this.kill();
    if (this.ownsUserDir) fs.rmSync(this.userDir, { recursive: true, force: true });
    this.#assertAlive(`\n${this.log.slice(-2000)}`);
  }

  #assertAlive(context = '') {
    if (this.crashed) throw new Error(`Node-RED exited by itself${context}`);
  }

  #write(name, content) {
    fs.writeFileSync(path.join(this.userDir, name), content);
  }

  #take(report) {
    if (report.kind === 'message') this.messages(report.id).push(report.msg);
    else if (report.kind === 'status') this.statuses(report.id).push(inFull(report.status));
    else if (report.kind === 'started') this.#starts++;
    else {
      const { resolve, reject } = this.#calls.get(report.call);
      this.#calls.delete(report.call);
      if (report.error) reject(new Error(report.error));
      else resolve(report.result);
    }
  }

  async #end(signal) {
    if (!this.child || this.child.exitCode !== null || this.child.signalCode !== null) return;
    this.expectsExit = true;
    const closed = once(this.child, 'close');
    this.child.kill(signal);
    await closed;
    for (const statuses of this.#statuses.values()) statuses.push({});
  }
}

/** Tests match `text` against the whole cause and the counts. `shown` is the short text that the canvas has. */
function inFull({ fullText, ...status }) {
  return fullText === undefined ? status : { ...status, text: fullText, shown: status.text };
}

function listIn(map, id) {
  if (!map.has(id)) map.set(id, []);
  return map.get(id);
}

/** Starts a Node-RED that is killed when the current test ends. The test fails if it exited by itself. */
async function startNodeRed(options) {
  const red = new NodeRed(options);
  cleanUp(() => red.dispose());
  return red.start();
}

module.exports = { NodeRed, startNodeRed };
