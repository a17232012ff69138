import type { Node, NodeAPI } from 'node-red';
import { SettingError } from '../core/faults.js';
import type { Health } from '../core/health.js';
import type { Checkpoint } from '../core/position.js';
import { FailureLog } from '../core/source/failure-log.js';
import { Source, type SourceOptions } from '../core/source/source.js';
import { Monitor } from './monitor.js';
import { sourceProperties } from './properties/common.js';
import { readAll } from './properties/readers.js';
import { finishSafely, onClose, timingsOf } from './runtime.js';
import { choice, requiredText, text } from './settings.js';
import { acquireStore, keepMsOf } from './stores.js';
import { senderFor } from './tracking/index.js';

export type Action<C extends Checkpoint> = (
  source: Source<C>,
  request: Record<string, unknown>,
) => Promise<void> | void;

export interface SourceNodeOptions<C extends Checkpoint> extends Pick<
  SourceOptions<C>,
  'reader' | 'mode' | 'adopts' | 'retentionMs' | 'standby'
> {
  /** The saved properties, of which `ack`, `maxInFlight` and `store` are read here. */
  config: Record<string, unknown>;
  /** The channel, topic or path. */
  subject: string;
  /** Where the source begins without a saved place, as the end of a sentence. */
  start?: string;
  /** Its unread events stay in the journal even while the node is deleted or disabled, since they are nowhere else. */
  keepsUnread?: boolean;
  /** Beyond `pause`, `resume`, `retry` and `skip`. */
  actions?: Record<string, Action<C>>;
  afterClose?: () => Promise<void> | void;
}

/** By node id, the store that it has last run on in this process. */
const lastStores = new Map<string, unknown>();

/** Makes a node a source: events on output 1, notices on output 2, actions on its input. */
export function runSource<C extends Checkpoint>(RED: NodeAPI, node: Node, options: SourceNodeOptions<C>): Source<C> {
  const { config, subject, start, mode } = options;
  const { ack, maxInFlight } = readAll(sourceProperties, config);
  const timings = timingsOf(RED);
  const acquired = acquireStore(RED, config.store, mode === 'exclusive' ? 'required' : 'optional');
  const { store } = acquired;
  let sender: ReturnType<typeof senderFor>;
  try {
    sender = senderFor(RED, node, ack, () => source.flowChanged());
  } catch (error) {
    void acquired.release();
    throw error;
  }
  const hasMoved = (lastStores.get(node.id) ?? (config.store || '')) !== (config.store || '');
  lastStores.set(node.id, config.store || '');

  const onNotice: SourceOptions<C>['onNotice'] = ({ type, message, warning, details }) => {
    if (warning) node.warn(message);
    node.send([null, { topic: subject, payload: { ...details, type, message } }]);
  };
  const source: Source<C> = new Source({
    ...options,
    ...{ store, sender, maxInFlight, timings, onNotice },
    nodeId: node.id,
    keepMs: keepMsOf(RED, config),
    failureLog: new FailureLog((line, isWarning) => (isWarning ? node.warn(line) : node.log(line))),
    onFault: (fault) => node.error(fault, { topic: subject }),
    onFreshStart: () => {
      const message = `${store.engine.label} has no saved position for this node on ${subject}, so it starts ${start}.`;
      if (start !== undefined && (hasMoved || store.engine.shared))
        onNotice({ type: 'position', message, warning: true });
      else if (start !== undefined) node.log(message);
    },
    onChange: () => monitor.changed(source.condition().level),
  });

  const actions: Record<string, Action<C>> = {
    pause: () => source.pause(),
    resume: () => source.resume(),
    retry: () => source.tryNow(),
    skip: (_source, { attempt }) => source.skip(attemptId(attempt)),
    ...options.actions,
  };
  const act = async (request: Record<string, unknown>): Promise<void> => {
    const names = Object.keys(actions) as [string, ...string[]];
    await actions[choice(requiredText(request.action, 'msg.action'), 'msg.action', names)]?.(source, request);
  };
  const health = (): Health => ({ ...source.health(), unconfirmable: sender.unconfirmable() });
  const monitor = new Monitor(
    {
      node,
      subject,
      health,
      act,
      source,
      delays: () => source.delays(),
      journal: { id: text(config.store, 'Store'), store },
    },
    timings.statusMs,
  );

  node.on('input', (msg, _send, done) => {
    const finish = (error?: Error): void => finishSafely(node, () => done(error), error);
    act(msg).then(() => finish(), finish);
  });
  onClose(node, async (removed) => {
    monitor.stop();
    try {
      await source.close(removed && !options.keepsUnread);
    } finally {
      sender.dispose();
      await acquired.release();
      await options.afterClose?.();
    }
  });
  return source;
}

function attemptId(given: unknown): number | undefined {
  if (given === undefined || Number.isSafeInteger(given)) return given as number | undefined;
  throw new SettingError('msg.attempt must be the number of the event to skip.');
}
