const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const path = require('node:path');
const Aedes = require('aedes');
const { freePorts } = require('../../scripts/free-ports.js');
const { movePorts } = require('../../scripts/simulator-ports.js');
const { cleanUp } = require('./clean-up.js');

const folder = path.join(__dirname, '..', '..', 'examples');

/** Every example flow, as `{ name, flow }`. */
const examples = fs.readdirSync(folder).map((file) => ({
  name: path.basename(file, '.json'),
  flow: JSON.parse(fs.readFileSync(path.join(folder, file), 'utf8')),
}));

/**
 * Starts an MQTT broker until the test ends. `localise` points a flow at that, at this Node-RED and at free ports for
 * the simulator, since other programs may be on the default ones.
 */
async function surround(red) {
  const broker = new Aedes();
  const server = net.createServer(broker.handle).listen(0, '127.0.0.1');
  await once(server, 'listening');
  cleanUp(() => new Promise((resolve) => broker.close(() => server.close(resolve))));
  const ports = await freePorts([0, 0]);
  const localise = (flow) =>
    movePorts(flow, ports).map((node) => {
      if (node.type === 'mqtt-broker') return { ...node, port: server.address().port };
      return node.type === 'http request' ? { ...node, url: node.url.replace('http://127.0.0.1:1880', red.url) } : node;
    });
  return { broker, ports, localise };
}

module.exports = { examples, surround };
