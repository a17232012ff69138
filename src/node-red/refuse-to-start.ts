import type { Node } from 'node-red';
import { messageOf } from '../core/faults.js';
import type { Health } from '../core/health.js';
import { Monitor } from './monitor.js';
import { trackAsBroken } from './tracking/index.js';

/** For a node that cannot start: says why in the log, its status and the sidebar. */
export function refuseToStart(node: Node, error: unknown): void {
  const message = messageOf(error);
  const lastError = { message, time: Date.now() };
  const health = (): Health => ({
    level: 'failing',
    state: 'not started',
    detail: message,
    total: 0,
    inFlight: 0,
    lastError,
  });
  const monitor = new Monitor({ node, subject: '', health }, 0);
  node.error(message);
  monitor.changed();
  // A wrong setting is no fault of an event, so only a message that no source tracks gets as far as this handler.
  trackAsBroken(node, message);
  node.on('input', (_msg, _send, done) => done(new Error(message)));
  node.on('close', () => monitor.stop());
}
