const assert = require('node:assert/strict');
const fc = require('fast-check');
const { overBothTransports, range } = require('../support/receiving.js');
const { sleep } = require('../support/until.js');
const { useWatching } = require('../support/watching.js');

// WATCH_SEEDS=50 runs more histories.
const seeds = range(1, 1 + Number(process.env.WATCH_SEEDS ?? 1));
const channel = '/data/OpportunityChangeEvent';

const weighted = (weights) =>
  fc.oneof(...Object.entries(weights).map(([name, weight]) => ({ weight, arbitrary: fc.constant(name) })));
const change = fc.record({
  kind: weighted({ create: 1, stage: 6, merged: 3, other: 3, remove: 1, undelete: 2 }),
  gap: fc.nat(3).map((roll) => roll === 0),
  pick: fc.nat(1000),
});
const step = fc.record({
  kind: weighted({ plain: 8, overflow: 2, drop: 1, resync: 1, settle: 2 }),
  changes: fc.array(change, { minLength: 1, maxLength: 8 }),
  pauseMs: fc.nat(40),
});
const history = fc.noBias(fc.array(step, { minLength: 60, maxLength: 60 }));
const stepsBetweenKills = 25;

/** Changes the org, and keeps the truth. No stage is used twice, so a value says which change made it. */
class Model {
  /** By record, every stage that it has had. */
  stages = new Map();
  /** By replay id and record, what each plain event that must pass says of the stage before it. */
  expected = new Map();
  /** The records that have not been read from the org since their stage was last certain. */
  certain = new Set();
  wereDeleted = new Set();
  /** Rows take turns with events, so until they are through, an event can follow the last stage that the flow knew. */
  isRepairing = false;
  changes = 0;

  constructor(rig) {
    this.rig = rig;
    this.loaded = range(0, 12).map(() => this.create({ silent: true }));
    this.certain = new Set(this.loaded);
  }

  create(options) {
    const id = this.rig.add('R', { StageName: `s${++this.changes}` }, options);
    this.stages.set(id, []);
    this.changed([id], options, `s${this.changes}`);
    return id;
  }

  changed(ids, { gap, silent }, stage) {
    const isPlain = !gap && !silent;
    for (const id of ids) {
      const expected = {
        stage,
        before: this.stages.get(id).at(-1),
        mustKnow: this.certain.has(id),
        mayLag: this.isRepairing,
      };
      if (isPlain) this.expected.set(`${this.rig.org.events(channel).at(-1).replayId} ${id}`, expected);
      if (stage) this.stages.get(id).push(stage);
      this.certain[isPlain && stage && !this.isRepairing ? 'add' : 'delete'](id);
    }
  }

  apply({ kind, gap, pick }, silent) {
    const { org } = this.rig;
    const options = { gap, silent };
    const candidates = [...this.stages.keys()].filter((id) => org.record(id).IsDeleted === (kind === 'undelete'));
    const ids = candidates.slice(pick % candidates.length).slice(0, kind === 'merged' ? 5 : 1);
    if (kind === 'create' || ids.length === 0) return this.create(options);
    if (kind === 'other') {
      org.update(ids, { Amount: ++this.changes }, options);
      if (gap) this.certain.delete(ids[0]);
    } else if (kind === 'remove' || kind === 'undelete') {
      org[kind === 'remove' ? 'delete' : 'undelete'](ids, options);
      this.wereDeleted.add(ids[0]);
      this.changed(ids, options);
    } else {
      this.rig.stage(ids, `s${++this.changes}`, options);
      this.changed(ids, options, `s${this.changes}`);
    }
  }

  check(messages) {
    const first = new Map();
    const told = new Map(
      [...this.stages].map(([id, [stage]]) => [id, new Set(this.loaded.includes(id) ? [stage] : [])]),
    );
    const missing = new Set(this.expected.keys());
    for (const { payload, salesforce } of messages) {
      const { eventId, recordId, replayId, changeType, gap, previous } = salesforce;
      const about = JSON.stringify({ payload, salesforce, stages: this.stages.get(recordId) });
      const [earlier, key] = [first.get(eventId), `${replayId} ${recordId}`];
      if (earlier) assert.deepEqual(previous, earlier.previous, `previous has changed: ${about}`);
      if (replayId && earlier?.stage && payload.StageName) assert.equal(payload.StageName, earlier.stage, about);
      first.set(eventId, { previous, stage: payload.StageName });
      if (replayId && !gap) {
        assert.ok(this.expected.has(key), `it touches no watched field: ${about}`);
        const { before, mustKnow, mayLag } = this.expected.get(key);
        // A record can be gone before its gap is read.
        const lags = (mayLag || this.wereDeleted.has(recordId)) && told.get(recordId).has(previous.StageName);
        if (mustKnow || (previous.StageName && !lags))
          assert.equal(previous.StageName, before, `previous is wrong: ${about}`);
        missing.delete(key);
      } else if (changeType === 'update' || changeType === 'snapshot') {
        assert.ok(previous.StageName !== payload.StageName || this.wereDeleted.has(recordId), `unchanged: ${about}`);
        assert.ok(!previous.StageName || told.get(recordId).has(previous.StageName), `never told of: ${about}`);
      }
      // With fullRecord, an update whose record is gone arrives as a delete.
      told.get(recordId).add(payload.StageName ?? this.expected.get(key)?.stage);
    }
    assert.deepEqual([...missing], []);
    for (const [id, stages] of this.stages) {
      if (!this.rig.org.record(id).IsDeleted) assert.ok(told.get(id).has(stages.at(-1)), `${id}: ${stages}`);
    }
  }
}

describe('watch, after any history', () => {
  const start = useWatching();
  const func = 'await new Promise((resolve) => setTimeout(resolve, Math.random() * 8)); return msg;';
  const slowSink = { id: 'sink', type: 'function', outputs: 1, func, wires: [['events']] };

  overBothTransports(start, (open) => {
    for (const seed of seeds) {
      it(`has told of every transition, and of no false one (seed ${seed})`, async () => {
        const rig = await open({ queryPageSize: 7, batchSize: [1, 5, 2, 40], keepaliveMs: 150 });
        const model = new Model(rig);
        const messages = [];
        const all = async () => (messages.push(...(await rig.drain())), messages);
        await rig.subscribe({ between: [slowSink], maxInFlight: [3, 1000][seed % 2], fullRecord: seed % 5 === 0 });
        for (const [index, { kind, changes, pauseMs }] of fc.sample(history, { seed, numRuns: 1 })[0].entries()) {
          for (const each of changes) model.apply(each, kind === 'overflow');
          if (kind === 'overflow') rig.org.overflow('Opportunity');
          if (kind === 'drop') rig.sim.trigger('resetConnections');
          if (kind === 'settle' || kind === 'resync') model.check(await all());
          if (kind === 'resync') await rig.act('resync').then(all);
          if (kind === 'overflow' || kind === 'resync') model.certain.clear();
          if (kind === 'overflow' || kind === 'settle' || kind === 'resync') model.isRepairing = kind === 'overflow';
          await sleep(pauseMs);
          if (index % stepsBetweenKills === stepsBetweenKills - 1) await rig.red.kill().then(() => rig.red.start());
        }
        model.check(await all());
      });
    }
  });
});
