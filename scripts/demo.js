// Runs Node-RED on loopback with a demo flow on the simulator. Usage: node scripts/demo.js [user directory]
const { randomBytes } = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');
const { name: packageName } = require('../package.json');
const { freePorts } = require('./free-ports.js');
const { movePorts, simulatorPorts } = require('./simulator-ports.js');

const root = path.join(__dirname, '..');
const userDir = path.resolve(process.argv[2] ?? path.join(root, '.demo'));
const flowFile = path.join(userDir, 'flows.json');

/** What the user has changed in an earlier run stays. */
function writeIfAbsent(name, content) {
  const file = path.join(userDir, name);
  if (!fs.existsSync(file)) fs.writeFileSync(file, content, { mode: 0o600 });
}

function prepareUserDir() {
  const link = path.join(userDir, 'node_modules', packageName);
  fs.mkdirSync(path.dirname(link), { recursive: true });
  fs.rmSync(link, { force: true });
  fs.symlinkSync(root, link, 'junction');
  // Listed, so that installing another node from the palette does not remove the link.
  const dependencies = { [packageName]: `file:${path.relative(userDir, root)}` };
  writeIfAbsent('package.json', JSON.stringify({ name: 'demo', private: true, dependencies }, null, 2));

  const settings = {
    uiHost: '127.0.0.1',
    flowFile: 'flows.json',
    credentialSecret: randomBytes(32).toString('hex'),
    telemetry: { enabled: false, updateNotification: false },
    editorTheme: { tours: false },
  };
  writeIfAbsent('settings.js', `module.exports = ${JSON.stringify(settings, null, 2)};\n`);

  if (fs.existsSync(flowFile)) return;
  const flow = require('./demo-flow.json');
  const credentials = flow.filter((node) => node.credentials).map((node) => [node.id, node.credentials]);
  fs.writeFileSync(flowFile, JSON.stringify(flow.map((node) => ({ ...node, credentials: undefined }))));
  fs.writeFileSync(path.join(userDir, 'flows_cred.json'), JSON.stringify(Object.fromEntries(credentials)));
}

/** Moves the simulator off busy ports, and returns a free one for the editor. */
async function choosePorts() {
  const flow = JSON.parse(fs.readFileSync(flowFile, 'utf8'));
  const wanted = simulatorPorts(flow);
  const [editorPort, ...free] = await freePorts([Number(process.env.PORT ?? 1880), ...wanted]);
  if (String(free) !== String(wanted)) {
    console.log(`The simulator's ports ${wanted.join(' and ')} are not both free, so it uses ${free.join(' and ')}.`);
    fs.writeFileSync(flowFile, JSON.stringify(movePorts(flow, free)));
  }
  return editorPort;
}

async function main() {
  prepareUserDir();
  const port = await choosePorts();
  const launcher = require.resolve('node-red/red.js');
  const script = `editorTheme.page.scripts=${JSON.stringify([path.join(__dirname, 'demo-editor.js')])}`;
  process.argv = [process.argv[0], launcher, '--userDir', userDir, '--port', String(port), '--define', script];
  require(launcher);
  require('node-red').events.once('flows:started', () =>
    setImmediate(() => console.log(`\nOpen the editor at http://127.0.0.1:${port}/ (Ctrl+C stops it)\n`)),
  );
}

main().catch((error) => {
  console.error(`The demo cannot start: ${error.message}\nDelete ${userDir} to begin afresh.`);
  process.exitCode = 1;
});
