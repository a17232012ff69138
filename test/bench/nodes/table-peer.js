// The usual hand-written replica: an upsert for each event, on a pool of ten connections. It keeps no order or position.
const { pubsubClient } = require('./peers.js');

const eventsPerRequest = 100;
/** As in our default window. Unbounded, the client would spend its time on events that only wait for the pool. */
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
    pubsubClient(config).then((client) => {
      let unwritten = 0;
      let isAsking = true;
      const askIfRoom = () => {
        if (isAsking || unwritten + eventsPerRequest > mostUnwritten) return;
        isAsking = true;
        client.requestAdditionalEvents(config.channel, eventsPerRequest);
      };
      const write = async ({ payload }) => {
        unwritten++;
        await upsert(pool, payload);
        unwritten--;
        this.send({ payload });
        askIfRoom();
      };
      const take = (_subscription, type, data) => {
        if (type === 'event') write(data).catch((error) => this.error(error));
        else if (type === 'error') this.error(data);
        else if (type === 'lastEvent') isAsking = false;
        askIfRoom();
      };
      client.subscribe(config.channel, take, eventsPerRequest);
    });
  });
};
