const assert = require('node:assert/strict');
const { cleanUp } = require('./clean-up.js');
const { healthOf, queryStore } = require('./health.js');
const { NodeRed } = require('./node-red.js');
const { startSimulator } = require('./simulator.js');

const hourMs = 3_600_000;
let orgs = 0;

/** One `salesforce-in` on a simulated org of its own, with a probe on each output and on a Catch node. */
class Receiving {
  constructor(red, sim, transport) {
    Object.assign(this, { red, sim, transport, org: sim.org });
    this.events = red.messages('events');
    this.logStart = red.log.length;
    this.ordered = 0;
  }

  /** `between` are nodes that lead on to `events`, and `more` any others. */
  flow({ between = [], more = [], ...properties }) {
    const wires = [[between[0]?.id ?? 'events'], ['notices']];
    const source = { id: 'in', type: 'salesforce-in', org: 'org', channel: '/event/Order__e', wires };
    return [
      this.sim.orgNode(),
      { ...source, transport: this.transport, ...properties },
      ...between,
      { id: 'catch', type: 'catch', scope: ['in'], wires: [['errors']] },
      ...['events', 'notices', 'errors'].map((id) => ({ id, type: 'probe', wires: [] })),
      ...more,
    ];
  }

  async deploy(properties = {}, type = 'full') {
    this.red.statuses('in').push({});
    await this.red.deploy(this.flow(properties), type);
  }

  async subscribe(properties) {
    await this.deploy(properties);
    await this.subscribed();
  }

  /** Green, with a subscription to show for it. */
  subscribed(id = 'in') {
    return this.until(() => this.red.status(id).fill === 'green' && this.subscriptions > 0);
  }

  until(check, what, timeoutMs) {
    return this.red.until(check, () => `${what?.() ?? check}; status: ${this.red.status('in').text}`, timeoutMs);
  }

  get subscriptions() {
    return this.sim.counters.subscriptions + this.sim.counters.openStreams;
  }

  logs(pattern) {
    return this.until(
      () => pattern.test(this.red.log.slice(this.logStart)),
      () => `${pattern} in the log`,
    );
  }

  /** The kind of call that subscribes. */
  get subscribing() {
    return `${this.transport}.subscribe`;
  }

  /** Publishes orders that are numbered on from the last. */
  order(count = 1) {
    for (let index = 0; index < count; index++) {
      this.org.publish('/event/Order__e', { Order_Number__c: String(this.ordered++) });
    }
  }

  get orderNumbers() {
    return this.events.map(({ payload }) => Number(payload.Order_Number__c));
  }

  /** Publishes one more order, after which nothing earlier can still come, and checks everything that came. */
  async expectOrders(expected = range(0, this.ordered)) {
    const last = this.ordered;
    this.order();
    await this.until(() => this.orderNumbers.includes(last));
    assert.deepEqual(this.orderNumbers, [...expected, last]);
  }

  received(count, timeoutMs) {
    return this.red.received('events', count, timeoutMs);
  }

  notices(type) {
    return this.red
      .messages('notices')
      .map(({ payload }) => payload)
      .filter((notice) => notice.type === type);
  }

  notice(type, pattern = /(?:)/) {
    return this.until(
      () => this.notices(type).find(({ message }) => pattern.test(message)),
      () => `a ${type} notice that matches ${pattern}`,
    );
  }

  act(action, request) {
    return this.red.inject('in', { action, ...request });
  }

  health() {
    return healthOf(this.red, 'in');
  }

  /** Waits until the flow has finished every event that it was sent. */
  idle() {
    return this.until(async () => (await this.health()).inFlight === 0);
  }

  /** The source's saved position. */
  async position() {
    return (await this.health())?.position;
  }

  /** The source's saved `checkpoint`, and the `place` of its subscription. */
  async stored() {
    const [row] = await queryStore(
      this.red,
      'in',
      `SELECT checkpoint, place FROM salesforce_boomi_consumers AS c JOIN salesforce_boomi_streams AS s ON s.id = c.stream
       WHERE owner = '${this.org.id}' AND node_id = 'in' AND active = 1`,
    );
    return { checkpoint: JSON.parse(row.checkpoint), place: JSON.parse(row.place) };
  }

  saved(replayId) {
    return this.until(async () => (await this.position())?.replayId === String(replayId));
  }

  /** Runs `work` while Salesforce answers nothing. */
  async duringOutage(work) {
    this.sim.trigger('salesforceDown');
    this.sim.trigger('dropClients');
    await this.red.shows('in', 'red');
    await work();
    this.sim.trigger('salesforceUp');
  }

  /** The node learns the new time from its next login. */
  passHours(hours) {
    this.sim.clock.advance(hours * hourMs);
    this.sim.trigger('revokeTokens');
  }
}

function range(from, to) {
  return Array.from({ length: to - from }, (_, index) => from + index);
}

/**
 * Gives the enclosing suite one Node-RED. The result, `(transport, behaviour, timings) => Receiving`, starts a test's
 * own org. A test's `timings` do not outlive a restart.
 */
function useNodeRed(options = {}) {
  let red;
  let timings;
  const setTimings = (wanted) =>
    red.evaluate((RED, given) => {
      const own = RED.settings.salesforceBoomi;
      return (own.timings = given ?? own.timings);
    }, wanted);
  before(async () => {
    red = await new NodeRed(options).start();
    timings = await setTimings();
  });
  after(() => red.dispose());
  return async (transport, behaviour = {}, ownTimings = {}) => {
    const orgId = `00Dxx${String(++orgs).padStart(10, '0')}AAA`;
    const sim = await startSimulator({ orgId, ...behaviour });
    await setTimings({ ...timings, ...ownTimings });
    for (const id of ['events', 'notices', 'errors', 'other']) red.messages(id).length = 0;
    red.statuses('in').length = 0;
    cleanUp(() => red.deploy([]));
    return new Receiving(red, sim, transport);
  };
}

/** Defines a suite once for each transport. `define` gets `(behaviour, timings) => Receiving`. */
function overBothTransports(start, define) {
  for (const transport of ['pubsub', 'cometd']) {
    describe(`over ${transport}`, () =>
      define((behaviour, timings) => start(transport, behaviour, timings), transport));
  }
}

/** A Function node that holds each message for which `condition` is true until `openGate` is called. */
function gate(condition = 'true') {
  const func = `
    if (!global.get('open') && (${condition})) {
      await new Promise((resolve) => global.get('held').push(resolve));
    }
    return msg;`;
  const initialize = "global.set('held', []); global.set('open', false);";
  return { id: 'gate', type: 'function', outputs: 1, func, initialize, wires: [['events']] };
}

function heldAtGate(red) {
  return red.evaluate((RED) => RED.nodes.getNode('gate').context().global.get('held').length);
}

function openGate(red) {
  return red.evaluate((RED) => {
    const { global } = RED.nodes.getNode('gate').context();
    global.set('open', true);
    for (const resolve of global.get('held').splice(0)) resolve();
  });
}

module.exports = { gate, heldAtGate, openGate, overBothTransports, range, useNodeRed };
