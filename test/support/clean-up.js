const pending = [];
const pendingForFile = [];

/** Registers work to run when the current test ends, last registered first. */
function cleanUp(work) {
  pending.push(work);
}

/** The same for what several tests share. It runs after the last test that this process was given at one time. */
function cleanUpLast(work) {
  pendingForFile.push(work);
}

async function runCleanUps() {
  while (pending.length > 0) await pending.pop()();
}

async function runLastCleanUps() {
  while (pendingForFile.length > 0) await pendingForFile.pop()();
}

module.exports = { cleanUp, cleanUpLast, runCleanUps, runLastCleanUps };
