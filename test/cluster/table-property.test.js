const assert = require('node:assert/strict');
const fc = require('fast-check');
const { healthOf, queryStore } = require('../support/health.js');
const { useTables } = require('../support/tables.js');
const { sleep } = require('../support/until.js');

// REPLICA_SEEDS=50 runs more histories.
const seeds = Array.from({ length: Number(process.env.REPLICA_SEEDS ?? 4) }, (_, index) => index + 1);
const channels = [
  ['/data/AccountChangeEvent', ['Account']],
  ['/data/Sales__chn', ['Account', 'Opportunity']],
  ['/data/ChangeEvents', ['Account', 'Store__c']],
];

const values = {
  string: (pick) => `v'${pick} \\ é`,
  longtext: (pick) =>
    Array.from({ length: 80 }, (_, line) => `Line ${line} ${line === pick % 80 ? pick : ''}`).join('\n'),
  double: (pick) => pick / 4 - 50,
  boolean: (pick) => pick % 2 === 0,
  date: (pick) => new Date(pick * 30 * 86_400_000).toISOString().slice(0, 10),
  datetime: (pick) => new Date(pick * 1_234_567_000).toISOString(),
  time: (pick) => new Date(pick * 61_001).toISOString().slice(11),
};
const types = Object.keys(values);

const weighted = (weights) =>
  fc.oneof(...Object.entries(weights).map(([name, weight]) => ({ weight, arbitrary: fc.constant(name) })));
const change = fc.record({
  kind: weighted({ create: 3, edit: 8, clear: 3, editMany: 2, remove: 3, undelete: 3 }),
  gap: fc.nat(5).map((roll) => roll === 0),
  pick: fc.nat(1000),
});
const step = fc.record({
  kind: weighted({ plain: 12, outage: 2, kill: 3, deploy: 1, drop: 1, overflow: 1, resync: 2, verify: 2, unseen: 1 }),
  setup: weighted({ none: 14, field: 3, checkbox: 2, filledField: 1, object: 2 }),
  changes: fc.array(change, { minLength: 1, maxLength: 8 }),
  pauseMs: fc.nat(30),
});
const history = fc.noBias(fc.array(step, { minLength: 30, maxLength: 30 }));

/** The org's side of a history. */
class Changer {
  constructor(org, channel, objects) {
    Object.assign(this, { org, channel, objects: [], ids: {}, fields: {} });
    for (const object of objects) this.addObject(object);
  }

  addObject(object) {
    this.objects.push(object);
    this.fields[object] = [];
    for (const type of types) this.addField(object, type);
    this.ids[object] = Array.from({ length: 20 }, (_, row) => this.org.create(object, { Name: `S${row}` }));
  }

  addField(object, type, defaultValue) {
    const field = { name: `Field${this.fields[object].length}__c`, type, defaultValue };
    this.org.addField(object, field);
    this.fields[object].push(field);
    return field.name;
  }

  /** What an administrator does. None of it raises an event. */
  setUp(setup, pick) {
    const { org, objects } = this;
    const [object, type] = [objects[pick % objects.length], types[pick % types.length]];
    if (setup === 'field') {
      this.addField(object, type);
    } else if (setup === 'filledField') {
      // As when the user is given access to a field that has values.
      const ids = org.records(object).map(({ Id }) => Id);
      org.update(ids, { [this.addField(object, type)]: values[type](pick) }, { silent: true, keepModifiedDate: true });
    } else if (setup === 'object' && !this.channel.endsWith('ChangeEvent')) {
      const name = `Added${objects.length}__c`;
      org.define(name, [{ name: 'Name', type: 'string' }], { capture: false });
      this.addObject(name);
      org.addToChannel(this.channel, name);
    } else if (setup !== 'none') {
      this.addField(object, 'boolean', pick % 3 > 0);
    }
  }

  apply({ kind, gap, pick }, silent) {
    const { org } = this;
    const object = this.objects[pick % this.objects.length];
    const candidates = this.ids[object].filter((id) => org.record(id)?.IsDeleted === (kind === 'undelete'));
    const id = candidates[pick % candidates.length];
    const { name, type } = this.fields[object].at(pick % 3 === 0 ? -1 : pick % this.fields[object].length);
    const value = kind !== 'clear' ? values[type](pick) : type === 'boolean' ? false : null;
    const options = { gap, silent, diff: type === 'longtext' && kind === 'edit' };
    if (kind === 'create' || !id)
      this.ids[object].push(org.create(object, { Name: `N${pick}`, [name]: value }, options));
    else if (kind === 'remove') org.delete(id, options);
    else if (kind === 'undelete') org.undelete(id, options);
    else org.update(kind === 'editMany' ? candidates.slice(pick % 3, 9) : id, { [name]: value }, options);
  }
}

/** Makes one more change, waits until it is written, and compares every column. */
async function expectSettled(rig, objects) {
  const id = rig.org.create('Account', { Name: 'The last change' });
  await rig.red.until(
    () => rig.written.some(({ salesforce }) => salesforce.recordId === id && salesforce.replayId),
    () => `the last change; the nodes show "${rig.red.status('in').text}" and "${rig.red.status('table').text}"`,
  );
  await rig.expectEqual(objects);
}

/** Waits until the source has looked for new fields, and has loaded all that it had to. */
async function loadsEnded({ red, sim }) {
  const checks = () => sim.calls('rest.describe').filter(({ url }) => url.includes('/AccountChangeEvent/')).length;
  const before = checks();
  const text = `SELECT checkpoint FROM salesforce_boomi_consumers WHERE owner = '${sim.org.id}'`;
  await red.until(() => checks() >= before + 3);
  await red.until(async () => !JSON.parse((await queryStore(red, 'in', text))[0].checkpoint).loads);
  await red.until(async () => (await healthOf(red, 'in')).inFlight === 0);
}

async function play(rig, changer, steps, deploy) {
  const { objects } = changer;
  for (const { kind, setup, changes, pauseMs } of steps) {
    const apply = (silent) => changes.forEach((each) => changer.apply(each, silent));
    // A repair would hide an earlier fault.
    if (['overflow', 'resync', 'verify', 'unseen'].includes(kind)) await expectSettled(rig, objects);
    const setUp = () => changer.setUp(setup, changes[0].pick);
    if (kind === 'unseen') {
      // A row that was read before a change without an event would undo the repair.
      await loadsEnded(rig);
      // Stamps are in whole seconds.
      rig.sim.clock.advance(2000);
    }
    if (!['outage', 'kill', 'verify', 'unseen'].includes(kind)) setUp();
    apply(kind === 'overflow' || kind === 'unseen');
    await sleep(pauseMs);
    if (kind === 'outage') {
      await rig.postgres.stop();
      setUp();
      apply();
      await rig.postgres.start();
    } else if (kind === 'kill') {
      await rig.red.kill();
      setUp();
      apply();
      await rig.red.start();
    } else if (kind === 'unseen') {
      rig.org.emptyRecycleBin();
      await rig.verify({}, objects.length);
    } else if (kind === 'verify') {
      const verifying = rig.verify({}, objects.length);
      for (const each of changes) await sleep(pauseMs / 4, changer.apply(each));
      await verifying;
    } else if (kind === 'overflow') {
      for (const object of objects) rig.org.overflow(object);
    } else if (kind === 'resync') {
      await rig.red.inject('in', { action: 'resync', entity: 'Account' });
    } else if (kind === 'deploy') {
      await deploy();
    } else if (kind === 'drop') {
      rig.sim.trigger('resetConnections');
    }
  }
}

describe('tables in PostgreSQL, after any history', function () {
  this.timeout(240_000);
  const open = useTables({ timings: { definitionMs: 200 } });

  for (const seed of seeds) {
    const [channel, first] = channels[seed % channels.length];
    const transport = ['pubsub', 'cometd'][seed % 2];
    it(`equal the org, column by column (seed ${seed}, ${channel}, ${transport})`, async () => {
      const rig = await open({ queryPageSize: 7, batchSize: [1, 5, 2, 40], keepaliveMs: 150 });
      const changer = new Changer(rig.org, channel, first);
      const { objects } = changer;
      const source = { channel, transport, maxInFlight: seed % 5 === 2 ? 3 : 1000 };
      const deploy = () => rig.deploy({ source, onDelete: seed % 4 < 2 ? 'delete' : 'mark' });
      await deploy();
      await rig.red.received('written', 1);
      await play(rig, changer, fc.sample(history, { seed, numRuns: 1 })[0], deploy);
      await expectSettled(rig, objects);
      for (const { missing, changed, extra, error } of await rig.verify({ repair: false }, objects.length)) {
        assert.deepEqual([missing, changed, extra, error], [0, 0, 0, undefined]);
      }
    });
  }
});
