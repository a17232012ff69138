module.exports = require('../dist/node-red/nodes/boomi-environment.js').register;
