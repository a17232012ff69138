const assert = require('node:assert/strict');
const { isDeepStrictEqual } = require('node:util');
const { Client, types } = require('pg');
const { cleanUp } = require('./clean-up.js');
const { NodeRed } = require('./node-red.js');
const { usePostgres } = require('./postgres.js');
const { startSimulator } = require('./simulator.js');

const { DATE, NUMERIC, TIME, TIMESTAMPTZ } = types.builtins;

/** Columns as the simulator spells the same values. */
const parsers = {
  [DATE]: String,
  [NUMERIC]: (text) => (String(Number(text)) === text ? Number(text) : text),
  [TIME]: (text) => new Date(`1970-01-01T${text}Z`).toISOString().slice(11),
  [TIMESTAMPTZ]: (text) => types.getTypeParser(TIMESTAMPTZ)(text).toISOString(),
};
const idOf = ({ id }) => id;
let orgs = 0;

/** A `salesforce-table` on a database and a simulated org of its own, with a probe on each output and on a Catch node. */
class Tables {
  constructor(red, postgres, sim, url) {
    Object.assign(this, { red, postgres, sim, url, org: sim.org });
    for (const id of ['written', 'reports', 'errors']) (this[id] = red.messages(id)).length = 0;
    red.statuses('table').length = 0;
  }

  /** With `source`, a `salesforce-in` feeds the node. `more` are other nodes, and the rest the node's properties. */
  deploy({ source, more = [], url = this.url, catches = true, ...properties } = {}) {
    const feed = {
      id: 'in',
      type: 'salesforce-in',
      org: 'org',
      channel: '/data/AccountChangeEvent',
      start: 'snapshot',
    };
    const table = { id: 'table', type: 'salesforce-table', org: 'org', database: 'postgres' };
    return this.red.deploy([
      this.sim.orgNode(),
      { id: 'postgres', type: 'event-store', credentials: { url } },
      ...(source ? [{ ...feed, wires: [['table'], []], ...source }] : []),
      { ...table, wires: [['written'], ['reports']], ...properties },
      ...(catches ? [{ id: 'catch', type: 'catch', scope: ['table'], wires: [['errors']] }] : []),
      ...['written', 'reports', 'errors'].map((id) => ({ id, type: 'probe', wires: [] })),
      ...more,
    ]);
  }

  async query(text, values) {
    const getTypeParser = (type) => parsers[type] ?? types.getTypeParser(type);
    const client = new Client({ connectionString: this.url, types: { getTypeParser } });
    await client.connect();
    try {
      return (await client.query(text, values)).rows;
    } finally {
      await client.end();
    }
  }

  async typesOf(table) {
    const rows = await this.query(
      'SELECT attname, atttypid::regtype::text AS type FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0',
      [table],
    );
    return Object.fromEntries(rows.map(({ attname, type }) => [attname, type]));
  }

  /** Gives the node messages as a source would, and waits until each is written or has failed. */
  async write(...changes) {
    const settled = () => this.written.length + this.errors.length;
    const expected = settled() + changes.length;
    await this.red.inject('table', changes);
    await this.red.until(() => settled() >= expected);
  }

  /** Sends the action, and gives the reports of `count` tables. */
  async verify(request = {}, count = 1) {
    const reports = () => this.reports.map(({ payload }) => payload).filter(({ type }) => type === 'verify');
    const before = reports().length;
    await this.red.inject('table', { action: 'verify', ...request });
    await this.red.until(() => reports().length >= before + count);
    return reports().slice(before);
  }

  /** Waits until each table has its object's records, with every field that events carry. */
  async expectEqual(objects = ['Account'], { without = [] } = {}) {
    for (const object of objects) {
      const skipped = new Set(['IsDeleted', 'SystemModstamp', ...without]);
      const expected = this.org
        .records(object)
        .map((record) => Object.entries(record).filter(([name]) => !skipped.has(name)))
        .map((fields) => Object.fromEntries(fields.map(([name, value]) => [name.toLowerCase(), value])));
      const columns = Object.keys(expected[0] ?? { id: null });
      const rows = async () => {
        const select = `SELECT * FROM salesforce."${object.toLowerCase()}" WHERE NOT isdeleted ORDER BY id`;
        const all = await this.query(select).catch(() => []);
        // A field without a value in any record needs no column yet.
        return all.map((row) => Object.fromEntries(columns.map((column) => [column, row[column] ?? null])));
      };
      await this.red.until(async () => isDeepStrictEqual(await rows(), expected)).catch(() => undefined);
      const actual = await rows();
      assert.deepEqual(actual.map(idOf), expected.map(idOf));
      for (const [index, row] of expected.entries()) {
        for (const column of columns) {
          if (actual[index][column] === row[column]) continue;
          const history = JSON.stringify(this.written.filter(({ salesforce }) => salesforce.recordId === row.id));
          assert.fail(`${column} of ${row.id} is ${actual[index][column]}, not ${row[column]}, after ${history}`);
        }
      }
    }
  }
}

/** A message as `salesforce-in` sends it. */
function change(changeType, entity, recordId, fields = {}) {
  const channel = `/data/${entity.replace(/__c$/, '__')}ChangeEvent`;
  return {
    payload: { Id: recordId, ...fields },
    salesforce: { kind: 'change', channel, entity, changeType, recordId },
  };
}

/** Gives the enclosing suite one PostgreSQL and one Node-RED. The result, `(behaviour) => Tables`, starts a test's own org. */
function useTables(options) {
  const postgres = usePostgres();
  let red;
  before(async () => (red = await new NodeRed(options).start()));
  after(() => red.dispose());
  return async (behaviour) => {
    const sim = await startSimulator({ orgId: `00Dxx${String(++orgs).padStart(10, '0')}AAA`, ...behaviour });
    cleanUp(() => red.deploy([]));
    return new Tables(red, postgres, sim, await postgres.newDatabase());
  };
}

module.exports = { change, useTables };
