module.exports = require('../dist/node-red/nodes/event-simulator.js').register;
