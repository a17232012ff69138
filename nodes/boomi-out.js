module.exports = require('../dist/node-red/on-first-use.js').onFirstUse('boomi-out', 'output');
