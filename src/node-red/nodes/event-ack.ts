import type { Node, NodeAPI } from 'node-red';
import type { Config } from '../on-first-use.js';
import { eventAckProperties } from '../properties/others.js';
import { readAll } from '../properties/readers.js';
import { acknowledge, comesFromSource, requestRetry, trackAsPlain } from '../tracking/index.js';

export function start(RED: NodeAPI, node: Node, config: Config): void {
  const { action } = readAll(eventAckProperties, config);
  trackAsPlain(node);
  node.on('input', (msg, send, done) => {
    // A token that is no longer known belongs to an event that was acknowledged or resent, which is no fault.
    if (!comesFromSource(RED, node, msg)) {
      return done(new Error('This message does not come from a source that waits for it: it has no msg._delivery.'));
    }
    if (action === 'ack') acknowledge(node, msg);
    else requestRetry(node, msg);
    send(msg);
    done();
  });
}
