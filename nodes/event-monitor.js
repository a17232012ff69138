module.exports = require('../dist/node-red/nodes/event-monitor.js').register;
