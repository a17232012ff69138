// Each fault starts while events are under way. One that lasts returns the function that ends it.
const { execFileSync } = require('node:child_process');
const { sleep } = require('../support/until.js');

/** While a process may write no file of any size, every write fails as on a full disk. */
function fillDisk({ red, lanes }) {
  const limit = (bytes) => execFileSync('prlimit', ['--pid', String(red.child.pid), `--fsize=${bytes}:`]);
  const [{ id }] = lanes[0].nodes();
  limit(0);
  return async () => {
    await red.shows(id, 'red', /The journal cannot be written/);
    limit('unlimited');
  };
}

function named(name, cure) {
  return ({ sim }) => {
    sim.trigger(name);
    return cure && (() => sim.trigger(cure));
  };
}

function outageOf(server) {
  return async ({ world }) => {
    await world[server].stop('SIGTERM');
    return () => world[server].start();
  };
}

function scripted(kinds, fault) {
  return ({ sim }) => kinds.forEach((kind) => sim.fault(kind, fault));
}

const publishing = ['boomi.publish', 'rest.publish', 'pubsub.publish'];
const receiving = ['cometd.connect', 'pubsub.subscribe'];
const tooBusy = {
  error: '401::Authentication invalid',
  reason: '503::Server is too busy.  Please try your request again later.',
  advice: { reconnect: 'none' },
};

/** These end the process, and with it any leak, so the last part of a run does without them. */
const restarts = {
  kill: (soak) => soak.kill(),
  'kill while Boomi is down'(soak) {
    soak.sim.trigger('boomiDown');
    return () =>
      sleep(600)
        .then(() => soak.kill())
        .then(() => soak.sim.trigger('boomiUp'));
  },
  'clean restart': ({ red }) =>
    red
      .stop()
      .then(() => red.start())
      .then(() => undefined),
};

const others = {
  'full deploy': ({ deploy }) => deploy('full'),
  'deploy of modified flows': ({ deploy }) => deploy('flows'),
  'deploy of modified nodes': ({ deploy }) => deploy('nodes'),
  'revoked tokens': named('revokeTokens'),
  'dropped clients': named('dropClients'),
  'server disconnect': named('serverDisconnect'),
  'reset connections': named('resetConnections'),
  'silent streams': named('goSilent'),
  'Boomi down': named('boomiDown', 'boomiUp'),
  'Salesforce down': named('salesforceDown', 'salesforceUp'),
  'MariaDB down': outageOf('mariadb'),
  'PostgreSQL down': outageOf('postgres'),
  'deliveries used up': named('exhaustDeliveries', 'restoreAllocations'),
  'publishes used up': named('exhaustPublishes', 'restoreAllocations'),
  throttling: scripted(publishing, { times: 3, status: 429, grpc: { code: 8, errorCode: 'service.protection.rate' } }),
  'server too busy': scripted(receiving, { times: 2, bayeux: tooBusy, grpc: { code: 13 } }),
  'lost replies': scripted([...publishing, ...receiving], { dropReply: true }),
  'cut replies': scripted([...publishing, ...receiving], { cut: true }),
  ...(process.platform === 'linux' && { 'full disk': fillDisk }),
};

/** The faults that end Node-RED or lose a reply. Any other must cause no duplicate. */
const mayRepeat = new Set([
  'kill',
  'kill while Boomi is down',
  'lost replies',
  'cut replies',
  'reset connections',
  'MariaDB down',
]);

/** `count` faults, as `[name, cause]`. Every kind comes once before any comes again, and kills count double. */
function planFaults(count, lastRestart, random) {
  const plan = [];
  let round = [];
  while (plan.length < count) {
    if (round.length === 0) {
      const kinds = [...Object.entries({ ...restarts, ...others }), ['kill', restarts.kill]];
      round = kinds
        .map((kind) => [random(), kind])
        .sort(([a], [b]) => a - b)
        .map(([, kind]) => kind);
    }
    const next = round.pop();
    if (plan.length < lastRestart || !(next[0] in restarts)) plan.push(next);
  }
  return plan;
}

module.exports = { mayRepeat, planFaults };
