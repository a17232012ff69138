// A lane carries one object's changes from a source to an output, and keeps the ledger of what arrived.
const lanes = [
  { name: 'A', channel: '/data/Soak_A__ChangeEvent', from: 'pubsub', to: 'boomi' },
  { name: 'B', channel: '/data/Soak_B__ChangeEvent', from: 'cometd', to: 'rest' },
  { name: 'C', channel: '/topic/Soak_C', from: 'cometd', to: 'boomi' },
  { name: 'D', channel: '/data/Soak_D__ChangeEvent', from: 'pubsub', to: 'pubsub' },
  // These share another lane's changes, and its subscription.
  { name: 'E', shares: 'A', to: 'rest' },
  { name: 'F', shares: 'A', to: 'boomi' },
  { name: 'G', shares: 'B', to: 'pubsub' },
];

// The records in use move on as the run goes, so a wrong last state is not mended by a later change.
const changesPerRecord = 20;
const recordsInUse = 50;

class Lane {
  changes = { count: 0 };
  arrived = 0;
  duplicates = 0;
  #seen;
  #lastSerials = new Map();

  constructor(settings, sim, events) {
    Object.assign(this, settings);
    this.org = sim.org;
    this.object = `Soak_${this.shares ?? this.name}__c`;
    this.target = this.to === 'boomi' ? `soak-${this.name}` : `/event/Copy_${this.name}__e`;
    this.#seen = new Uint8Array(events);

    const serial = { name: 'Serial__c', type: 'double' };
    if (!this.shares) this.#defineObject(serial, events);
    if (this.to === 'boomi') sim.boomi.createTopic(this.target);
    else this.org.define(`Copy_${this.name}__e`, [{ name: 'Record__c', type: 'string' }, serial]);
    sim.publicationListeners.add(({ topic, payload }) => topic === this.target && this.#take(payload));
  }

  #defineObject(serial, events) {
    const isPushTopic = this.channel.startsWith('/topic/');
    this.org.define(this.object, [serial], { capture: !isPushTopic });
    this.org.seed(this.object, Math.ceil(events / changesPerRecord) + recordsInUse, () => ({}));
    if (!isPushTopic) return;
    const Query = `SELECT Id, Serial__c FROM ${this.object}`;
    this.org.create('PushTopic', { Name: `Soak_${this.name}`, Query, ApiVersion: 68 });
  }

  get sent() {
    return this.changes.count;
  }

  get sourceId() {
    return `in-${this.name}`;
  }

  /** A new `revision` makes a deploy of modified nodes restart the node that it is given for. */
  nodes(revision = () => '') {
    const [source, map, output] = [this.sourceId, `map-${this.name}`, `out-${this.name}`];
    const func = 'msg.payload = { Record__c: msg.payload.Id, Serial__c: msg.payload.Serial__c };\nreturn msg;';
    const destination =
      this.to === 'boomi'
        ? { type: 'boomi-out', environment: 'boomi', topic: this.target }
        : { type: 'salesforce-out', org: 'org', channel: this.target, transport: this.to };
    return [
      {
        id: source,
        type: 'salesforce-in',
        org: 'org',
        channel: this.channel,
        transport: this.from,
        wires: [[map], []],
      },
      { id: map, type: 'function', func, outputs: 1, wires: [[output]] },
      { id: output, ...destination, wires: [[], []] },
    ].map((node) => ({ ...node, name: revision(node.id) }));
  }

  change(random) {
    if (this.shares) return;
    const index = Math.floor(this.sent / changesPerRecord + random() * recordsInUse);
    this.org.update(this.org.catalogue.table(this.object).idAt(index), { Serial__c: this.changes.count++ });
  }

  /** Records whose last copy is not what the org holds. */
  wrongRecords() {
    return this.org
      .records(this.object)
      .filter(({ Id, Serial__c }) => (this.#lastSerials.get(Id) ?? null) !== Serial__c);
  }

  firstMissing() {
    return this.#seen.indexOf(0);
  }

  #take(payload) {
    const { Record__c, Serial__c } = typeof payload === 'string' ? JSON.parse(payload) : payload;
    if (this.#seen[Serial__c] === 0) this.arrived++;
    else this.duplicates++;
    this.#seen[Serial__c] = 1;
    this.#lastSerials.set(Record__c, Serial__c);
  }
}

function createLanes(sim, events) {
  const made = new Map();
  for (const settings of lanes) {
    const shared = made.get(settings.shares);
    const common = shared && { channel: shared.channel, from: shared.from, changes: shared.changes };
    made.set(settings.name, new Lane({ ...settings, ...common }, sim, Math.ceil(events / lanes.length)));
  }
  return [...made.values()];
}

module.exports = { createLanes };
