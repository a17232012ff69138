import type { Node, NodeAPI } from 'node-red';
import type { Config } from '../on-first-use.js';
import { choice } from '../settings.js';
import { acknowledge, comesFromSource, requestRetry } from '../tracking/index.js';

export function start(RED: NodeAPI, node: Node, config: Config): void {
  const action = choice(config.action, 'Action', ['ack', 'retry']);
  node.on('input', (msg, send, done) => {
    // A token that is no longer known belongs to an event that was acknowledged or resent, which is no fault.
    if (!comesFromSource(RED, msg)) {
      return done(new Error('This message does not come from a source that waits for it: it has no msg._delivery.'));
    }
    if (action === 'ack') acknowledge(msg);
    else requestRetry(msg, node);
    send(msg);
    done();
  });
}
