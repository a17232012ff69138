const { behavesAsOutbox } = require('../support/outbox-behaviour.js');

describe('an outbox in SQLite', () => void behavesAsOutbox(() => undefined));
