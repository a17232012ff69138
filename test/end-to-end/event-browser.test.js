const assert = require('node:assert/strict');
const { lockedSettings, users } = require('../support/admin-auth.js');
const { browsesEvents } = require('../support/browsing-behaviour.js');
const { Browsing } = require('../support/browsing.js');
const { startNodeRed } = require('../support/node-red.js');

describe('the event browser’s requests', () => {
  describe('on SQLite', () => browsesEvents());

  it('need the right to deploy, and refuse what is unclear', async () => {
    const red = await startNodeRed({ settings: lockedSettings });
    const as = async (user) => {
      const json = {
        client_id: 'node-red-admin',
        grant_type: 'password',
        scope: user === users.admin ? '*' : 'read',
        ...user,
      };
      const { access_token: token } = await (await red.admin('/auth/token', { method: 'POST', json })).json();
      return new Browsing(red, { Authorization: `Bearer ${token}` });
    };
    await assert.rejects(new Browsing(red).ask('search'), /401/);
    await assert.rejects((await as(users.reader)).ask('search'), /401/);
    const browse = await as(users.admin);
    assert.deepEqual(await browse.rows(), []);
    for (const [action, request, reason] of [
      ['find', {}, /must be one of: search, show/],
      ['search', { filter: 'parked' }, /must be an object/],
      ['search', { filter: { record: 'x' } }, /no "record". Its fields are/],
      ['search', { filter: { outcome: 'failed' } }, /"failed", but must be one of/],
      ['search', { filter: { from: '2027-01-02 10:00' } }, /has no time zone/],
      ['search', { filter: { recordId: '4711' } }, /15 or 18/],
      ['search', { filter: { text: 'x'.repeat(1001) } }, /at most 1000/],
      ['search', { limit: 5000 }, /from 1 to 1000/],
      ['search', { cursor: 'next' }, /as an earlier answer gave it/],
      ['show', { id: 7 }, /not the id of a row/],
      ['count', { of: 'all' }, /must be one of/],
      ['skip', {}, /the filter needs/],
      ['sendAgain', { filter: { nodeId: 'in' } }, /the filter needs/],
      ['erase', { filter: { outcome: 'done' } }, /needs ids, recordId or text/],
      ['skip', { filter: { outcome: 'parked', recordId: null } }, /filter.recordId is empty/],
    ]) {
      await assert.rejects(browse.ask(action, request), reason);
    }
  });
});
