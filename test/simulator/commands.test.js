const assert = require('node:assert/strict');
const fc = require('fast-check');
const { Commands } = require('../../dist/simulator/commands.js');
const { readFault } = require('../../dist/simulator/fault-fields.js');
const { Ledger } = require('../../dist/simulator/ledger.js');
const { Simulator } = require('../../dist/simulator/simulator.js');
const { startSimulator } = require('../support/simulator.js');

function commanded(sim = new Simulator()) {
  const commands = new Commands(sim);
  return { sim, run: (action, topic, payload) => commands.run({ action, topic, payload }) };
}

describe("the simulator's messages", () => {
  it('mean the record that they name, however its id is given', () => {
    const forms = [(id) => ({ id }), (id) => ({ ID: ` ${id}\n` }), (id) => id, (id) => [id], (id) => `{"Id":"${id}"}`];
    for (const form of forms) {
      const { sim, run } = commanded();
      const [id] = ['Named', 'Newest'].map((Name) => sim.org.create('Account', { Name }));
      run('update', 'Account', { id, Phone: '1' });
      run('delete', 'Account', form(id));
      assert.deepEqual(
        sim.org.records('Account').map(({ Name, Phone }) => [Name, Phone]),
        [['Newest', null]],
      );
    }
  });

  it('find a channel by its short name or in another letter case', () => {
    const { run } = commanded();
    for (const topic of ['Order__e', '/EVENT/order__e']) run('publish', topic, { Order_Number__c: topic });
    assert.equal(run('ledger', 'order__e').length, 2);
    assert.throws(() => run('ledger', '/event/Nope__e'), /no channel/);
  });

  it('take a fault as JSON text, with numbers as text', async () => {
    const { sim, run } = commanded(await startSimulator());
    const status = async () => (await fetch(`${sim.url}/services/data`, { headers: { connection: 'close' } })).status;
    run('fault', 'rest', '{ "Status": "503", "times": "Infinity" }');
    assert.deepEqual([await status(), await status()], [503, 503]);
    run('fault', '', ' Clear ');
    assert.equal(await status(), 200);
  });

  it('say what is wrong with a fault or a switch', () => {
    const { run } = commanded();
    for (const [action, payload, message] of [
      ['fault', { chunkBytes: 0 }, /chunkBytes must be a whole number from 1/],
      ['fault', { staus: 500 }, /no field staus/],
      ['fault', { times: null }, /times must be/],
      ['fault', { bayeux: {} }, /bayeux needs error/],
      ['fault', { grpc: { code: 'UNAVAILABLE' } }, /grpc.code must be a whole number from 0 to 16/],
      ['fault', { headers: { 'a b': 1 } }, /Header name/],
      ['behave', { boomiErrors: 'xml' }, /one of: "json", "html", "empty"/],
      ['behave', { queryPageSize: 1.5 }, /whole number/],
    ]) {
      assert.throws(() => run(action, 'rest', payload), message);
    }
  });

  it('give a usable fault or a refusal for any value', () => {
    const field = fc.constantFrom('times', 'status', 'chunkBytes', 'grpc', 'bayeux', 'eventError', 'cut', '__proto__');
    const property = fc.property(field, fc.anything({ maxDepth: 2 }), (name, value) => {
      let fault;
      try {
        fault = readFault({ [name]: value });
      } catch (error) {
        return assert.match(error.message, /^msg\.payload/);
      }
      for (const count of [fault.times, fault.status, fault.chunkBytes]) assert.ok(count === undefined || count >= 1);
    });
    fc.assert(property, { seed: 6, numRuns: 2000 });
  });
});

describe("the simulator's memory", () => {
  const text = (index) => String(index).padEnd(10_000, '.');
  const numbers = (texts) => texts.map((each) => parseInt(each));

  it('holds only the newest of large calls, messages and events', async () => {
    const sim = await startSimulator({ ledgerBytes: 50_000 });
    const headers = { authorization: `Bearer ${sim.boomi.token}`, 'content-type': 'text/plain', connection: 'close' };
    for (let index = 0; index < 20; index++) {
      await fetch(sim.boomi.topicUrl('orders', 'single'), { method: 'POST', headers, body: text(index) });
      sim.org.create('Account', { Name: 'A', Description: text(index) });
    }
    const descriptions = (channel) => sim.org.events(channel).map(({ fields }) => fields.Description);
    for (const kept of [
      sim.calls().map(({ body }) => body),
      sim.boomi.messages().map(({ payload }) => payload),
      sim.boomi.backlog().map(({ payload }) => payload),
      descriptions('/data/AccountChangeEvent'),
      descriptions('/data/Sales__chn'),
    ]) {
      assert.deepEqual(numbers(kept), [16, 17, 18, 19]);
    }
  });

  it('keeps a ledger within both of its limits, whatever is added', () => {
    const property = fc.property(fc.array(fc.nat(150), { minLength: 1, size: 'large' }), (weights) => {
      const ledger = new Ledger({ ledgerSize: 4, ledgerBytes: 100 }, 0, (weight) => weight);
      for (const weight of weights) ledger.add(weight);
      const { entries } = ledger;
      assert.deepEqual(entries, weights.slice(-entries.length));
      assert.ok(entries.length === 1 || (entries.length <= 6 && entries.reduce((sum, each) => sum + each) <= 100));
    });
    fc.assert(property, { seed: 6, numRuns: 500 });
  });

  it('refuses more records once the org is full, but takes changes that need no room', () => {
    const { org } = new Simulator({ storageBytes: 28_000 });
    const create = (index) => org.create('Account', { Name: 'A', Description: text(index) });
    const [id] = [0, 1].map(create);
    assert.throws(() => create(2), { errorCode: 'STORAGE_LIMIT_EXCEEDED' });
    org.update(id, { Description: text(3) });
    assert.deepEqual(numbers(org.records('Account').map(({ Description }) => Description)), [3, 1]);
  });
});
