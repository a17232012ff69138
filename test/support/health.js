const monitor = require.resolve('../../dist/node-red/monitor.js');

/** A running source's or output's health, or undefined. A source saves its checkpoint first. */
function healthOf(red, id) {
  return red.evaluate(
    async (_RED, given) => {
      const monitored = require(given.monitor).monitoredNodes().get(given.id);
      try {
        await monitored?.source?.requireSession().window.saver.flush();
      } catch {
        // It has no place to save, which its health shows.
      }
      return monitored?.health();
    },
    { monitor, id },
  );
}

/** Whether a source has finished every event up to this replay id, and saved that. */
async function hasFinished(red, id, replayId) {
  const { state, position, inFlight, counts } = (await healthOf(red, id)) ?? {};
  // While a source connects, it has yet to count what it has stored.
  const isIdle =
    state !== 'connecting' && inFlight === 0 && Object.values(counts ?? { unknown: 1 }).every((count) => count === 0);
  // The counts can be newer than the write, which is therefore made once more.
  return position?.replayId === String(replayId) && isIdle && (await healthOf(red, id)) !== undefined;
}

/** Runs a query on the store of a source. */
function queryStore(red, id, text) {
  return red.evaluate(
    async (_RED, given) => {
      const { journal, window } = require(given.monitor).monitoredNodes().get(given.id).source.requireSession();
      await window.saver.flush();
      return journal.store.engine.query({ text: given.text, values: [] });
    },
    { monitor, id, text },
  );
}

/** A whole round of pruning, in the store of a source, that begins after this call. */
function pruneNow(red, id) {
  return red.evaluate(
    async (_RED, given) => {
      const { pruner } = require(given.monitor).monitoredNodes().get(given.id).journal.store;
      await pruner.run();
      await pruner.run();
    },
    { monitor, id },
  );
}

module.exports = { hasFinished, healthOf, pruneNow, queryStore };
