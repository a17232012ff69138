const { behavesAsJournal } = require('../support/journal-behaviour.js');
const { usePostgres } = require('../support/postgres.js');

describe('the journal in PostgreSQL', () => {
  const postgres = usePostgres();
  behavesAsJournal(async () => ({
    id: 'store',
    type: 'event-store',
    credentials: { url: await postgres.newDatabase() },
  }));
});
