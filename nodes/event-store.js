module.exports = require('../dist/node-red/nodes/event-store.js').register;
