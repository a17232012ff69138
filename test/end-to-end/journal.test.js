const { behavesAsJournal } = require('../support/journal-behaviour.js');

describe('the journal in SQLite', () => behavesAsJournal(() => undefined));
