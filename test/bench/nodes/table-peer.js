// The usual hand-written replica: an upsert for each event, on a pool of ten connections. It keeps no order or position.
const { pacedClient } = require('./peers.js');

/** As in our default window. */
const mostUnwritten = 1000;

function upsert(pool, { ChangeEventHeader, ...fields }) {
  const names = Object.keys(fields).filter((name) => fields[name] !== null);
  const values = names.map((name) => (name.endsWith('Date') ? new Date(Number(fields[name])) : fields[name]));
  return pool.query(
    `INSERT INTO account (id, ${names}) VALUES ($1, ${names.map((_, index) => `$${index + 2}`)})
      ON CONFLICT (id) DO UPDATE SET ${names.map((name) => `${name} = excluded.${name}`)}`,
    [ChangeEventHeader.recordIds[0], ...values],
  );
}

module.exports = function (RED) {
  RED.nodes.registerType('pubsub-client-upsert', function (config) {
    RED.nodes.createNode(this, config);
    const { Pool } = require('pg');
    const pool = new Pool({ connectionString: config.database });
    const finished = pacedClient(this, config, mostUnwritten, ({ payload }) => {
      upsert(pool, payload).then(
        () => (this.send({ payload }), finished()),
        (error) => this.error(error),
      );
    });
  });
};
