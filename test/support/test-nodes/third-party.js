const { setTimeout: sleep } = require('node:timers/promises');

module.exports = function (RED) {
  /** Written like the many older nodes that never call `done`. It works for `ms`, then fails (a `share` of messages) while the global `failOn` says so. */
  RED.nodes.registerType('without-done', function (config) {
    RED.nodes.createNode(this, config);
    this.on('input', (msg) => {
      const failing = () =>
        config.failOn && this.context().global.get(config.failOn) && Math.random() < (config.share ?? 1);
      if (config.throws && failing()) throw new Error('thrown');
      setTimeout(
        () => (failing() ? this.error('late', msg) : config.silent || config.silentOn in msg || this.send(msg)),
        config.ms ?? 5,
      );
    });
  });

  /**
   * Answers each message with `copies` wholly new ones, at once or each after `ms`, and then calls `done` if `withDone`.
   * The global `slow` names a payload that takes five times as long.
   */
  RED.nodes.registerType('makes-new', function (config) {
    RED.nodes.createNode(this, config);
    const answer = async ({ payload }, done) => {
      const ms = config.ms * (payload.Name === this.context().global.get('slow') ? 5 : 1);
      for (let copy = 0; copy < (config.copies ?? 1); copy++) {
        if (ms) await sleep(ms);
        this.send({ payload, copy });
      }
      done?.();
    };
    this.on('input', config.withDone ? (msg, _send, done) => answer(msg, done) : (msg) => answer(msg));
  });

  RED.nodes.registerType('fails-to-start', function (config) {
    RED.nodes.createNode(this, config);
    throw new Error('This node cannot start.');
  });
};
