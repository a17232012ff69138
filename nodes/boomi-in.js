module.exports = require('../dist/node-red/nodes/boomi-in.js').register;
