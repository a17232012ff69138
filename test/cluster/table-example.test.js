const assert = require('node:assert/strict');
const { freePorts } = require('../../scripts/free-ports.js');
const { movePorts } = require('../../scripts/simulator-ports.js');
const { examples } = require('../support/examples.js');
const { startNodeRed } = require('../support/node-red.js');
const { usePostgres } = require('../support/postgres.js');

describe('the example with PostgreSQL tables', () => {
  const postgres = usePostgres();

  it('fills and verifies its table once it has a URL and is enabled', async () => {
    const url = await postgres.newDatabase();
    const edits = {
      'event-store': { credentials: { url } },
      'salesforce-table': { d: false },
      debug: { type: 'probe' },
      inject: { onceDelay: 0.1 },
    };
    const { flow } = examples.find(({ name }) => name.includes('PostgreSQL tables'));
    const idOf = (name) => flow.find((node) => node.name === name).id;
    const edited = movePorts(flow, await freePorts([0, 0])).map((node) => ({ ...node, ...edits[node.type] }));
    const red = await startNodeRed({ flow: edited });
    await red.shows(idOf('Tables'), 'green');
    const [account] = await postgres.query(url, 'SELECT name FROM salesforce.account');
    assert.match(account.name, / Freight$/);

    await red.inject(idOf('Verify at 03:00'), {});
    const [created, verified] = await red.received(idOf('Report'), 2);
    assert.equal(created.payload.message, 'Created the table salesforce.account.');
    assert.match(verified.payload.message, /^salesforce.account: \d+ checked/);
  });
});
