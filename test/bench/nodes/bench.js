// The two ends of a measured flow. They run inside Node-RED, and `globalThis.bench` is how the harness reads them.
const { setImmediate: nextTurn } = require('node:timers/promises');
const { orderFields, plainValues, userId } = require('../shapes.js');

/** Each makes a function that gives the next message. Ready-made batches count as `events` events. */
const makers = {
  plain: (order) => () => ({ payload: { ...order } }),
  'boomi-request': (order) => () => ({ payload: { messages: [{ payload: JSON.stringify(order) }] } }),
  'boomi-batch'(order) {
    const payload = JSON.stringify({ messages: Array(1000).fill({ payload: JSON.stringify(order) }) });
    return () => ({ payload, events: 1000 });
  },
  'rest-batch': (order) => () => ({ payload: Array(200).fill(order), events: 200 }),
  avro(_order, shape) {
    const branches = { textarea: 'string', datetime: 'long' };
    const unions = orderFields(shape).map(({ name, type, value }) => [name, { [branches[type] ?? type]: value }]);
    const record = { CreatedDate: Date.now(), CreatedById: userId, ...Object.fromEntries(unions) };
    return () => ({ payload: { ...record } });
  },
  'avro-batch'(order, shape) {
    const payload = Array(200).fill(makers.avro(order, shape)());
    return () => ({ payload, events: 200 });
  },
};

function makerFor({ messages = 'plain', shape = {} }) {
  return makers[messages](plainValues(orderFields(shape)), shape);
}

module.exports = function (RED) {
  const bench = {
    events: 0,
    /** Readings taken when the count first reaches each of these. */
    marks: [],
    readings: [],
    refill: undefined,
    read() {
      const { user, system } = process.cpuUsage();
      const peakMb = process.resourceUsage().maxRSS / 1024;
      return { events: bench.events, ms: performance.now(), cpuMs: (user + system) / 1000, peakMb };
    },
  };
  globalThis.bench = bench;
  RED.events.once('flows:started', () => (bench.startedMs = performance.now()));

  /** Keeps `atOnce` untracked messages under way. */
  RED.nodes.registerType('bench-feeder', function (config) {
    RED.nodes.createNode(this, config);
    const make = makerFor(config);
    bench.refill = () => this.send(make());
    RED.events.once('flows:started', () => Array.from({ length: config.atOnce }, bench.refill));
  });

  /** The package's own delivery core on an endless feed, so that an output gets tracked messages in a default window. */
  RED.nodes.registerType('bench-source', function (config) {
    RED.nodes.createNode(this, config);
    const { runSource } = require('../../../dist/node-red/source-node.js');
    const message = makerFor(config)();
    const event = { message, key: undefined, bytes: JSON.stringify(message).length, time: Date.now() };
    const events = Array(Math.max(1, Math.min(1000, Math.floor(3_000_000 / event.bytes)))).fill(event);
    const reader = {
      identify: async () => ({ owner: 'bench', channel: 'bench' }),
      condition: () => ({ level: 'ok', state: 'subscribed' }),
      reread: async () => [],
      async *read(_from, _journal, signal) {
        for (let seq = 0; ; seq += events.length) {
          const first = seq;
          yield { events, checkpoint: (index) => ({ seq: first + index }) };
          await nextTurn(undefined, { signal });
        }
      },
    };
    runSource(RED, this, { reader, config, subject: 'bench', mode: 'exclusive', adopts: false });
  });

  /** Counts events. With `hold` it finishes each message only that many messages later, which keeps a window full. */
  RED.nodes.registerType('bench-sink', function (config) {
    RED.nodes.createNode(this, config);
    bench.marks = config.marks ?? [];
    const held = Array(config.hold ?? 0).fill(undefined);
    let next = 0;
    this.on('input', (msg, _send, done) => {
      if (msg.statusCode > 200) return done(new Error(`HTTP ${msg.statusCode}`));
      bench.events += msg.events ?? 1;
      if (bench.events >= bench.marks[bench.readings.length]) bench.readings.push(bench.read());
      bench.refill?.();
      if (held.length === 0) return done();
      held[next]?.();
      held[next] = done;
      next = (next + 1) % held.length;
    });
  });
};
