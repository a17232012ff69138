// The input of the record paths, and their peer in the thinnest node that can hold it.
module.exports = function (RED) {
  /** Each message is about another Account, so no two can share a row. */
  RED.nodes.registerType('bench-record', function (config) {
    RED.nodes.createNode(this, config);
    let count = 0;
    this.on('input', (msg, send, done) => {
      const Id = `001${String(++count).padStart(12, '0')}AAA`;
      msg.payload = { Id, Name: 'Müller & Söhne GmbH', Phone: '+49 30 5550 1234', AnnualRevenue: count };
      send(msg);
      done();
    });
  });

  const peer = (type, call) =>
    RED.nodes.registerType(type, function (config) {
      RED.nodes.createNode(this, config);
      const { Connection } = require('jsforce');
      const api = new Connection({ instanceUrl: config.url, accessToken: 'token', version: '68.0' });
      this.on('input', (msg, send, done) => call(api, msg, config).then(() => (send(msg), done()), done));
    });

  peer('jsforce-update', (api, { payload }) => api.update('Account', payload));
  peer('jsforce-lookup', async (api, msg, { fields }) => {
    [msg.account] = (await api.query(`SELECT ${fields} FROM Account WHERE Id = '${msg.payload.Id}'`)).records;
  });
};
