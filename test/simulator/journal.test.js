const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { Commands } = require('../../dist/simulator/commands.js');
const { journalledSimulator } = require('../../dist/simulator/journal.js');
const { temporaryFolder } = require('../support/temporary-folder.js');

describe("the simulator's journal", () => {
  let file;
  let warnings;
  const open = () => journalledSimulator({ path: file, warn: (text) => warnings.push(text) }, {});

  beforeEach(() => {
    file = path.join(temporaryFolder(), 'journal.jsonl');
    warnings = [];
  });

  it('gives back the same records, events and replay ids', () => {
    const first = open();
    const id = first.org.create('Account', { Name: 'Zürich', Fax: '1' });
    first.org.publishRaw('/event/Order__e', {});
    first.clock.advance(3_600_000);
    first.org.update(id, { Fax: null });
    first.org.overflow('Account');
    first.org.publish('/u/alerts', 'line\nbreak');
    const state = ({ org }) => [
      org.id,
      org.records('Account'),
      ...['/topic/Accounts', '/data/ChangeEvents', '/u/alerts'].map((channel) => org.events(channel)),
    ];
    const second = open();
    assert.deepEqual(state(second), state(first));
    assert.ok(second.clock.now() > Date.now() + 3_000_000);
  });

  it('keeps the hours by which the clock was advanced', () => {
    new Commands(open()).run({ action: 'advance', payload: 73 });
    assert.equal(Math.round((open().clock.now() - Date.now()) / 3_600_000), 73);
  });

  it('only warns where it can be neither written nor removed', () => {
    fs.mkdirSync(file);
    open().org.create('Account', { Name: 'Acme' });
    assert.match(warnings.at(-1), /will start empty after a restart/);
  });

  it('reads format 1', () => {
    const fields = { Name: 'Acme' };
    const deed = {
      deed: 'change',
      operation: 'CREATE',
      object: 'Account',
      ids: ['001xx0000000001AAA'],
      fields,
      options: {},
    };
    const lines = [
      { format: 1, orgId: '00Dxx0000000042EAA' },
      { time: 1798761600000, lastId: 1000, deed },
    ];
    fs.writeFileSync(file, lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
    const { org } = open();
    const [{ replayId, time }] = org.events('/data/AccountChangeEvent');
    assert.deepEqual([org.id, replayId, time, warnings], ['00Dxx0000000042EAA', 1003, 1798761600000, []]);
  });

  it('gives up a full journal, so that the next org has another id', () => {
    const first = open();
    for (let count = 0; count < 80; count++) first.org.create('Store__c', { Notes__c: 'x'.repeat(131_000) });
    assert.equal(first.org.records('Store__c').length, 80);
    assert.deepEqual(warnings, ['The simulated org will start empty after a restart: its journal is full']);
    assert.notEqual(open().org.id, first.org.id);
  });
});
