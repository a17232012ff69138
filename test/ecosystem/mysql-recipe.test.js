const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { isDeepStrictEqual } = require('node:util');
const { startSimulator } = require('../support/simulator.js');
const { useMariaDb } = require('./support/mariadb.js');
const { startNodeRedWith } = require('./support/node-red.js');

const page = fs.readFileSync(path.join(__dirname, '..', '..', 'docs', 'tables.md'), 'utf8');
const recipe = page.slice(page.indexOf('## MySQL'));
const codeIn = (language) => new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``).exec(recipe)[1];

describe("the manual's recipe for MySQL", () => {
  const mariadb = useMariaDb();

  it('keeps a table equal to the org through an outage and a kill', async () => {
    const sim = await startSimulator();
    const { org } = sim;
    const database = await mariadb.newDatabase();
    await mariadb.query(database, codeIn('sql'));
    const ids = Array.from({ length: 30 }, (_, index) => org.create('Account', { Name: `A${index}`, Fax: '1' }));
    const source = { channel: '/data/AccountChangeEvent', start: 'snapshot', wires: [['recipe'], []] };
    const red = await startNodeRedWith({
      nodes: ['mysql'],
      flow: [
        sim.orgNode(),
        mariadb.configNode(database, { charset: 'UTF8MB4' }),
        { id: 'in', type: 'salesforce-in', org: 'org', ...source },
        { id: 'recipe', type: 'function', outputs: 1, func: codeIn('js'), wires: [['mysql']] },
        { id: 'mysql', type: 'mysql', mydb: 'mariadb', wires: [[]] },
      ],
    });

    async function expectEqual() {
      const expected = org.records('Account').map((record) => ({
        Id: record.Id,
        Name: record.Name,
        BillingCity: record.BillingCity,
        AnnualRevenue: record.AnnualRevenue?.toFixed(2) ?? null,
        Description: record.Description,
        LastModifiedDate: record.LastModifiedDate.replace('T', ' ').replace(/(\.000)?Z/, ''),
      }));
      const rows = async () =>
        (await mariadb.query(database, 'SELECT * FROM Account ORDER BY BINARY Id')).map((row) => ({
          ...row,
          LastModifiedDate: row.LastModifiedDate?.replace(/\.000$/, ''),
        }));
      await red.until(async () => isDeepStrictEqual(await rows(), expected)).catch(() => undefined);
      assert.deepEqual(await rows(), expected);
    }

    await expectEqual();
    org.update(ids[0], { Name: "O'Neil \\ ? ?? :Id 😀'); DROP TABLE Account; --", AnnualRevenue: 1234.56 });
    org.update(ids[1], { BillingCity: 'Zürich', Description: '2027-01-02T10:00:00.000Z' });
    org.update(ids[1], { BillingCity: null });
    org.delete(ids.slice(2, 4));
    org.undelete(ids[3]);
    await expectEqual();

    await mariadb.stop();
    for (const city of ['Oslo', 'Paris', 'Lisbon']) org.update(ids.slice(10), { BillingCity: city });
    await red.shows('mysql', 'red');
    await red.kill();
    org.delete(ids[11]);
    await red.start();
    await mariadb.start();
    await expectEqual();
  });
});
