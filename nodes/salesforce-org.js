module.exports = require('../dist/node-red/nodes/salesforce-org.js').register;
