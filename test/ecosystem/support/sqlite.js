const path = require('node:path');
const { promisify } = require('node:util');
const { Database } = require('sqlite3');
const { temporaryFolder } = require('../../support/temporary-folder.js');

/** A database file that lasts until the current test ends. */
function sqliteFile() {
  const file = path.join(temporaryFolder(), 'test.db');
  return {
    /** The config node of `{ type: 'sqlite', mydb: 'sqlite-file', sqlquery: 'msg.topic' }`. */
    configNode: () => ({ id: 'sqlite-file', type: 'sqlitedb', db: file, mode: 'RWC' }),
    async query(text, values = []) {
      const database = new Database(file);
      try {
        return await promisify(database.all).call(database, text, values);
      } finally {
        await promisify(database.close).call(database);
      }
    },
  };
}

module.exports = { sqliteFile };
