import type { Node } from 'node-red';
import { messageOf } from '../core/faults.js';
import type { Health } from '../core/health.js';
import type { Tracked } from '../core/source/tracked.js';
import { Monitor } from './monitor.js';
import { trackedEvent } from './tracking/index.js';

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
  turnAway(node, message);
  node.on('close', () => monitor.stop());
}

/**
 * The input of a node that cannot start. A wrong setting is no fault of an event, so a message that a source waits for
 * is held until a deploy mends the node: as an error, a catch-all Catch node would swallow it. Others fail at once.
 */
function turnAway(node: Node, reason: string): void {
  let held: { tracked: Tracked; done: (error?: Error) => void }[] = [];
  let sweepAt = 1;
  const letGo = (closing: boolean): void => {
    const all = held;
    held = [];
    for (const each of all) {
      if (!each.tracked.live) each.done();
      else if (closing || each.tracked.finished) each.done(new Error(reason));
      else held.push(each);
    }
    sweepAt = 2 * held.length + 1;
  };

  node.on('input', (msg, _send, done) => {
    const tracked = trackedEvent(msg);
    if (!tracked || tracked.finished) done(new Error(reason));
    else if (held.push({ tracked, done }) >= sweepAt) letGo(false);
  });
  node.on('close', () => letGo(true));
}
