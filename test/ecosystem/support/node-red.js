const fs = require('node:fs');
const path = require('node:path');
const { cleanUp } = require('../../support/clean-up.js');
const { NodeRed } = require('../../support/node-red.js');

const packages = {
  mysql: 'node-red-node-mysql',
  sqlite: 'node-red-node-sqlite',
  email: 'node-red-node-email',
  redis: 'node-red-contrib-redis',
  gate: 'node-red-contrib-queue-gate',
  queue: 'node-red-contrib-simple-message-queue',
  dashboard: '@flowfuse/node-red-dashboard',
};

/** The nodes' own waits before they connect again are 15 to 20 s. */
const quickReconnects = { mysqlReconnectTime: 100, sqliteReconnectTime: 100, mqttReconnectTime: 100 };

/** A NodeRed, not yet started, that also has the packages named in `nodes`. Naming few keeps its starts quick. */
function nodeRedWith({ nodes = Object.keys(packages), settings, ...options } = {}) {
  const red = new NodeRed({ ...options, settings: { ...quickReconnects, ...settings } });
  for (const name of nodes) {
    const link = path.join(red.userDir, 'node_modules', packages[name]);
    fs.mkdirSync(path.dirname(link), { recursive: true });
    fs.symlinkSync(path.join(__dirname, '..', 'node_modules', packages[name]), link, 'junction');
  }
  return red;
}

/** Starts one that is killed when the current test ends. */
function startNodeRedWith(options) {
  const red = nodeRedWith(options);
  cleanUp(() => red.dispose());
  return red.start();
}

/** The config nodes of a dashboard, whose widgets take `group: 'dashboard-group'`. */
function dashboardNodes() {
  return [
    { id: 'dashboard-base', type: 'ui-base', name: 'Test', path: '/dashboard' },
    { id: 'dashboard-theme', type: 'ui-theme', name: 'Test', colors: {}, sizes: {} },
    {
      id: 'dashboard-page',
      type: 'ui-page',
      name: 'Test',
      ui: 'dashboard-base',
      path: '/page',
      layout: 'grid',
      theme: 'dashboard-theme',
    },
    { id: 'dashboard-group', type: 'ui-group', name: 'Test', page: 'dashboard-page', width: 6, height: 1 },
  ];
}

/** An open q-gate. It obeys `{ topic: 'control', payload: 'queue' }`, and likewise `open`, `close` and `flush`. */
function gateNode(id, properties) {
  const commands = [
    'open',
    'close',
    'toggle',
    'queue',
    'default',
    'trigger',
    'flush',
    'reset',
    'peek',
    'drop',
    'status',
  ];
  const words = Object.fromEntries(commands.map((command) => [`${command}Cmd`, command]));
  return {
    id,
    type: 'q-gate',
    controlTopic: 'control',
    defaultState: 'open',
    maxQueueLength: '0',
    ...words,
    ...properties,
  };
}

module.exports = { dashboardNodes, gateNode, nodeRedWith, startNodeRedWith };
