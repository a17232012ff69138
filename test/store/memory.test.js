const { behavesAsMemory } = require('../support/memory-behaviour.js');
const { journalPath, sqliteStore } = require('../support/stores.js');

describe("a source's memory, in SQLite", () => {
  let file;
  beforeEach(() => (file = journalPath()));
  behavesAsMemory((options) => sqliteStore(options, file));
});
