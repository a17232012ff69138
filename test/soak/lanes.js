// A lane carries one object's changes through a flow, and keeps the ledger of what arrived.
const { healthOf } = require('../support/health.js');

// The records in use move on as the run goes, so a wrong last state is not mended by a later change.
const changesPerRecord = 20;
const recordsInUse = 50;
const serialField = { name: 'Serial__c', type: 'double' };
const toCopy = 'msg.payload = { Record__c: msg.payload.Id, Serial__c: msg.payload.Serial__c };';
/** The outbox promises to have stored a message by then. */
const storedWithinMs = 250;

/** An object whose records change, each time with the next serial. */
class Changes {
  count = 0;

  constructor(org, name, events, isPushTopic) {
    Object.assign(this, { org, object: `Soak_${name}__c` });
    this.channel = isPushTopic ? `/topic/Soak_${name}` : `/data/Soak_${name}__ChangeEvent`;
    org.define(this.object, [serialField], { capture: !isPushTopic });
    org.seed(this.object, Math.ceil(events / changesPerRecord) + recordsInUse, () => ({}));
    const Query = `SELECT Id, Serial__c FROM ${this.object}`;
    if (isPushTopic) org.create('PushTopic', { Name: `Soak_${name}`, Query, ApiVersion: 68 });
  }

  make(random) {
    const Id = this.org.catalogue
      .table(this.object)
      .idAt(Math.floor(this.count / changesPerRecord + random() * recordsInUse));
    this.org.update(Id, { Serial__c: this.count });
    return { Id, Serial__c: this.count++ };
  }

  /** The records whose serial in `copies`, by id, is not what the org holds. */
  differingFrom(copies) {
    return this.org.records(this.object).filter(({ Id, Serial__c }) => (copies.get(Id) ?? null) !== Serial__c);
  }
}

/** From a source, through a Function, to one of our outputs. */
class Lane {
  arrived = 0;
  duplicates = 0;
  #seen;
  #lastSerials = new Map();

  constructor(settings, { sim, events }) {
    Object.assign(this, settings);
    this.target = this.to === 'rest' || this.to === 'pubsub' ? `/event/Copy_${this.name}__e` : `soak-${this.name}`;
    this.#seen = new Uint8Array(events);
    if (!this.target.startsWith('/')) sim.boomi.createTopic(this.target);
    else sim.org.define(`Copy_${this.name}__e`, [{ name: 'Record__c', type: 'string' }, serialField]);
    sim.publicationListeners.add(({ topic, payload }) => {
      if (topic === this.target) this.take(typeof payload === 'string' ? JSON.parse(payload) : payload);
    });
  }

  get sent() {
    return this.changes.count;
  }

  steps() {
    const output = this.target.startsWith('/')
      ? { type: 'salesforce-out', org: 'org', channel: this.target, transport: this.to }
      : { type: 'boomi-out', environment: 'boomi', topic: this.target };
    return [
      { type: 'salesforce-in', org: 'org', channel: this.changes.channel, transport: this.from },
      { type: 'function', func: `${this.code ?? ''} ${toCopy} return msg;`, outputs: 1 },
      output,
    ];
  }

  /** A new `revision` makes a deploy of modified nodes restart the node that it is given for. */
  nodes(revision = () => '') {
    const idOf = (index) => `${this.name}${index}`;
    return this.steps().map((step, index, { length }) => {
      return {
        id: idOf(index),
        name: revision(idOf(index)),
        ...step,
        wires: [index + 1 < length ? [idOf(index + 1)] : [], []],
      };
    });
  }

  /** Makes changes until there are `count`. Another lane may have made them already. */
  sendUpTo(count, random) {
    while (this.sent < count) this.changes.make(random);
  }

  /** Whether all has arrived, and no repeat is still on its way. */
  async isCaughtUp(red) {
    if (this.arrived < this.sent) return false;
    for (const { id } of this.nodes()) {
      const { state, inFlight = 0, counts = {} } = (await healthOf(red, id)) ?? {};
      if (state === 'connecting' || inFlight > 0 || Object.values(counts).some((count) => count > 0)) return false;
    }
    return true;
  }

  wrongRecords() {
    return this.changes.differingFrom(this.#lastSerials);
  }

  firstMissing() {
    return this.#seen.indexOf(0);
  }

  take({ Record__c, Serial__c }) {
    if (this.#seen[Serial__c] === 0) this.arrived++;
    else this.duplicates++;
    this.#seen[Serial__c] = 1;
    this.#lastSerials.set(Record__c, Serial__c);
  }
}

/** To MariaDB, through node-red-node-mysql. */
class MysqlLane extends Lane {
  #readUpTo = 0;

  constructor(settings, world) {
    super(settings, world);
    this.query = (text) => world.mariadb.query(world.database, text);
  }

  steps() {
    const func =
      "msg.topic = 'INSERT INTO copies (Record__c, Serial__c) VALUES (?, ?)'; msg.payload = [msg.payload.Id, msg.payload.Serial__c]; return msg;";
    return [super.steps()[0], { type: 'function', func, outputs: 1 }, { type: 'mysql', mydb: 'mariadb' }];
  }

  /** Rows can commit in another order than that of their numbers, so they are read only once the flow rests. */
  async isCaughtUp(red) {
    const [{ count }] = await this.query('SELECT count(*) AS count FROM copies');
    if (count < this.sent || (await healthOf(red, `${this.name}0`))?.inFlight !== 0) return false;
    for (const row of await this.query(`SELECT * FROM copies WHERE n > ${this.#readUpTo} ORDER BY n`)) {
      this.take(row);
      this.#readUpTo = row.n;
    }
    return super.isCaughtUp(red);
  }
}

/** Through `salesforce-table`, and on to Boomi for the ledger. */
class TableLane extends Lane {
  constructor(settings, world) {
    super(settings, world);
    this.query = (text) => world.postgres.query(world.postgresUrl, text);
  }

  steps() {
    return super.steps().toSpliced(1, 0, { type: 'salesforce-table', org: 'org', database: 'postgres' });
  }

  async wrongRecords() {
    const rows = await this.query(`SELECT id, serial__c::int AS serial FROM salesforce.${this.changes.object}`);
    return [
      ...super.wrongRecords(),
      ...this.changes.differingFrom(new Map(rows.map(({ id, serial }) => [id, serial]))),
    ];
  }
}

/** Messages that no source tracks, as from MQTT, into the outbox of `boomi-out`. */
class OutboxLane extends Lane {
  #given = [];

  steps() {
    return super.steps().slice(2);
  }

  async sendUpTo(count, random, red) {
    const messages = [];
    while (this.sent < count) {
      const { Id: Record__c, Serial__c } = this.changes.make(random);
      messages.push({ payload: { Record__c, Serial__c } });
    }
    await this.#give(red, messages);
  }

  /** What came just before a kill is the sender's to repeat. */
  async afterKill(red, killedAt) {
    const recent = this.#given.filter(({ time }) => time > killedAt - 2 * storedWithinMs);
    this.#given = [];
    await this.#give(
      red,
      recent.flatMap(({ messages }) => messages),
    );
  }

  async #give(red, messages) {
    await red.inject(`${this.name}0`, messages);
    this.#given = [...this.#given.slice(-50), { time: Date.now(), messages }];
  }
}

/** Every 2,500th event fails for its first two seconds. */
const poison =
  "if (msg.payload.Serial__c % 2500 === 7 && Date.now() < Date.parse(msg.salesforce.createdDate) + 2000) throw new Error('Poison');";

/** Lanes with the same `object` share its changes, and a subscription. */
const lanes = [
  { name: 'A', object: 'A', from: 'pubsub', to: 'boomi' },
  { name: 'B', object: 'B', from: 'cometd', to: 'rest' },
  { name: 'C', object: 'C', from: 'cometd', to: 'boomi', isPushTopic: true },
  { name: 'D', object: 'D', from: 'pubsub', to: 'pubsub' },
  { name: 'E', object: 'A', from: 'pubsub', to: 'mysql', Kind: MysqlLane },
  { name: 'F', object: 'A', from: 'pubsub', to: 'boomi, with poison', code: poison },
  { name: 'G', object: 'B', from: 'cometd', to: 'table', Kind: TableLane },
  { name: 'H', object: 'H', from: 'untracked', to: 'outbox', Kind: OutboxLane },
];

function createLanes(world, allEvents) {
  const events = Math.ceil(allEvents / lanes.length);
  const changes = {};
  return lanes.map(({ Kind = Lane, object, isPushTopic, ...settings }) => {
    changes[object] ??= new Changes(world.sim.org, object, events, isPushTopic);
    return new Kind({ ...settings, changes: changes[object] }, { ...world, events });
  });
}

module.exports = { createLanes };
