/** `report(outcome, step, detail)` takes `ok`, `FAILED` or `skipped`. The result runs a step, and gives whether it passed. */
function stepper(report) {
  return async (name, work) => {
    try {
      report('ok', name, await work());
      return true;
    } catch (error) {
      report('FAILED', name, error.message);
      return false;
    }
  };
}

module.exports = { stepper };
