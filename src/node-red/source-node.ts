import type { Node, NodeAPI } from 'node-red';
import type { Feed, Position } from '../core/source/feed.js';
import type { PositionStore } from '../core/source/position-store.js';
import { Source } from '../core/source/source.js';
import { Monitor } from './monitor.js';
import { onClose, timingsOf } from './runtime.js';
import { choice, requiredText, wholeNumber } from './settings.js';
import { type AckMode, courierFor, nodeExists } from './tracking/index.js';

export type Action<P extends Position> = (source: Source<P>, request: Record<string, unknown>) => Promise<void> | void;

export interface DeliverySettings {
  ack: AckMode;
  maxInFlight: number;
}

export interface SourceNodeOptions<P extends Position> extends DeliverySettings {
  feed: Feed<P>;
  /** The channel, topic or path. */
  subject: string;
  store?: PositionStore;
  retentionMs?: number;
  /** Beyond `pause`, `resume` and `skip`. */
  actions?: Record<string, Action<P>>;
  afterClose?: () => Promise<void> | void;
}

export function deliverySettings(config: { ack?: unknown; maxInFlight?: unknown }): DeliverySettings {
  return {
    ack: choice(config.ack, 'Acknowledge', ['flow', 'manual', 'send']),
    maxInFlight: wholeNumber(config.maxInFlight, 'Max in flight', { default: 1000, min: 1, max: 1_000_000 }),
  };
}

/** Makes a node a source: events on output 1, notices on output 2, actions on its input. */
export function runSource<P extends Position>(RED: NodeAPI, node: Node, options: SourceNodeOptions<P>): Source<P> {
  const { subject } = options;
  const timings = timingsOf(RED);
  const courier = courierFor(RED, node, options.ack, timings, (redeployed) => source.flowChanged(redeployed));
  const source: Source<P> = new Source({
    nodeId: node.id,
    feed: options.feed,
    store: options.store,
    courier,
    maxInFlight: options.maxInFlight,
    retentionMs: options.retentionMs,
    timings,
    nodeExists: (id) => nodeExists(RED, id),
    onNotice: ({ type, message, warning, details }) => {
      if (warning) node.warn(message);
      node.send([null, { topic: subject, payload: { ...details, type, message } }]);
    },
    onFault: (fault) => node.error(fault, { topic: subject }),
    onHealth: (level) => monitor.changed(level),
  });

  const actions: Record<string, Action<P>> = {
    pause: () => source.pause(),
    resume: () => source.resume(),
    skip: () => source.skip(),
    ...options.actions,
  };
  const act = async (request: Record<string, unknown>): Promise<void> => {
    const names = Object.keys(actions) as [string, ...string[]];
    await actions[choice(requiredText(request.action, 'msg.action'), 'msg.action', names)]?.(source, request);
  };
  const monitor = new Monitor({ node, subject, health: () => source.health(), act }, timings.statusMs);

  node.on('input', (msg, _send, done) => {
    act(msg).then(() => done(), done);
  });
  onClose(node, async () => {
    monitor.stop();
    try {
      await source.close();
    } finally {
      courier.close();
      await options.afterClose?.();
    }
  });
  return source;
}
