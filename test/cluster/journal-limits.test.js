const { keepsItsLimits } = require('../support/journal-limits.js');
const { usePostgres } = require('../support/postgres.js');

describe('the limits of a journal in PostgreSQL', () => {
  const postgres = usePostgres();
  keepsItsLimits(() => postgres.newStoreNode());
});
