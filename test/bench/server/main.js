/** The benchmark's server, for one trial, in a process of its own. It takes its orders over IPC. */
const { once } = require('node:events');
const net = require('node:net');
const { setTimeout: sleep } = require('node:timers/promises');
const { httpServer } = require('./http.js');
const { pubsubServer } = require('./pubsub.js');

const state = {
  shape: {},
  /** While idle, an event is sent only by `sendOne`, which gives false if no subscriber can take it. */
  idle: false,
  sendOne: () => false,
  requests: 0,
  events: 0,
  batches: 0,
  onPublished: undefined,
  nextBatch: () => ++state.batches,
  published(count) {
    state.events += count;
    state.onPublished?.(performance.now());
    return count;
  },
};

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

/** Delays every byte, as distance does, so that handshakes and flow control feel it too. */
function distant(port, roundTripMs) {
  const forward = (from, to, delayMs) => {
    from.on('data', (chunk) => setTimeout(() => to.write(chunk), delayMs));
    from.on('error', () => {}).on('close', () => setTimeout(() => to.destroy(), delayMs));
  };
  return net.createServer({ noDelay: true }, (client) => {
    const upstream = net.connect({ port, host: '127.0.0.1', noDelay: true });
    forward(client, upstream, Math.floor(roundTripMs / 2));
    forward(upstream, client, Math.ceil(roundTripMs / 2));
  });
}

const orders = {
  async start({ shape, idle, roundTripMs, certificate }) {
    Object.assign(state, { shape, idle });
    const open = async (server) => {
      const port = await listen(server);
      return roundTripMs > 0 ? listen(distant(port, roundTripMs)) : port;
    };
    return { httpPort: await open(httpServer(state)), pubsubPort: await open(pubsubServer(state, certificate)) };
  },

  idle: () => (state.idle = true),

  counters() {
    const { user, system } = process.cpuUsage();
    return { requests: state.requests, events: state.events, cpuMs: (user + system) / 1000 };
  },

  /** Milliseconds from sending each lone event to reading the request that publishes it. */
  async latencies(count) {
    const times = [];
    while (times.length < count) {
      await sleep(3);
      const arrival = new Promise((resolve) => (state.onPublished = resolve));
      const sent = performance.now();
      if (state.sendOne() !== false) times.push((await arrival) - sent);
    }
    return times;
  },
};

process.on('message', async ({ order, argument }) => process.send(await orders[order](argument)));
process.on('disconnect', () => process.exit());
