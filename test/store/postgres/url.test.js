const assert = require('node:assert/strict');
const fc = require('fast-check');
const { Database } = require('../../../dist/store/postgres/database.js');
const { defaultTimings } = require('../../../dist/core/timings.js');

/** The message of a failure, which names the host. A closed database gives one without connecting. */
async function failureOf(url) {
  try {
    const database = new Database(url, defaultTimings);
    await database.close();
    await database.query('SELECT 1');
  } catch (error) {
    return error.message;
  }
}

describe("an event-store's URL", () => {
  it('is refused when it is not one', async () => {
    for (const url of ['db.test:5432', 'host=db.test user=me', 'https://db.test', 'postgres://me:12/34@db.test/x']) {
      assert.match(await failureOf(url), /must look like postgres:/);
    }
  });

  it('is taken as providers show it', async () => {
    const url = 'postgresql://me:pw@db.test:5432/events?sslmode=require';
    for (const pasted of [`psql '${url}'`, `DATABASE_URL="${url}"`, `export PG=${url}\n`, `"jdbc:${url}"`]) {
      assert.match(await failureOf(pasted), /^PostgreSQL at db\.test:5432 is/);
    }
  });

  it('names the right host or is refused, whatever the password holds', async () => {
    const passwords = fc.string({ unit: fc.constantFrom(...'1a/?#@:=% ') });
    const property = fc.asyncProperty(passwords, async (password) => {
      const message = await failureOf(`postgres://me:${password}@db.test:5432/events`);
      assert.match(message, /^PostgreSQL at db\.test:5432 is|must look like/);
    });
    await fc.assert(property, { seed: 1, numRuns: 500 });
  });
});
