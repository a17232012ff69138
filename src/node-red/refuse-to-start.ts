import type { Node, NodeAPI } from 'node-red';
import { ConnectionFault, messageOf } from '../core/faults.js';
import type { Health } from '../core/health.js';
import type { Publisher } from '../core/output/publisher.js';
import { weigh } from '../core/output/serialise.js';
import { Monitor } from './monitor.js';
import { runOutput } from './output-node.js';
import { guarded } from './runtime.js';
import { trackAsBroken } from './tracking/index.js';

/** For a node that cannot start: says why in the log, its status and the sidebar. */
export function refuseToStart(node: Node, error: unknown): void {
  const message = messageOf(error);
  const health = { total: 0, inFlight: 0, ...notStarted(message) };
  const monitor = new Monitor({ node, subject: '', health: () => health }, 0);
  node.error(message);
  monitor.changed();
  // A wrong setting is no fault of an event, so only a message that no source tracks gets as far as this handler.
  trackAsBroken(node, message);
  node.on('input', (_msg, _send, done) => done(new Error(message)));
  node.on('close', () => monitor.stop());
}

/** The same for an output, which treats it as an outage: messages wait in its outbox. Throws if it can have none. */
export function keepUntilMended(RED: NodeAPI, node: Node, config: Record<string, unknown>, error: unknown): void {
  const message = messageOf(error);
  const condition = notStarted(message);
  const publisher: Publisher = {
    destination: () => '',
    listProperty: 'payload',
    list: () => undefined,
    item: ({ payload, messages }) => ({ bytes: guarded(() => weigh([payload, messages], Infinity)) ?? 0 }),
    listedItem: () => ({ bytes: 0 }),
    limits: () => ({ count: 1, bytes: Infinity }),
    publish: () => Promise.reject(new ConnectionFault(message, { code: 'BAD_SETTING', pace: 'slow' })),
  };
  const runOn = (store: unknown): Monitor =>
    runOutput(RED, node, {
      publisher,
      // Waiting cannot help, so the error is reported at once.
      config: { ...config, store, onError: 'fail', retryMs: 0 },
      destination: { label: 'Destination', value: 'unknown', type: 'str' },
      health: (health) => ({ ...health, ...condition }),
    });
  // What waits in this machine's journal moves to the event-store once that can be used.
  if (!guarded(() => runOn(config.store)) && !guarded(() => runOn(''))) throw error;
  node.error(message);
  trackAsBroken(node, message);
}

function notStarted(message: string): Pick<Health, 'level' | 'state' | 'detail' | 'lastError'> {
  return { level: 'failing', state: 'not started', detail: message, lastError: { message, time: Date.now() } };
}
