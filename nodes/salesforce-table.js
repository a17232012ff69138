module.exports = require('../dist/node-red/on-first-use.js').onFirstUse('salesforce-table', 'output');
