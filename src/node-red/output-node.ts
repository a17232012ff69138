import type { Node, NodeAPI, NodeMessage } from 'node-red';
import { ContentFault, messageOf } from '../core/faults.js';
import type { Health } from '../core/health.js';
import { copyMessage, type Message } from '../core/message.js';
import type { Result } from '../core/output/job.js';
import { Outbox } from '../core/output/outbox.js';
import { Output } from '../core/output/output.js';
import type { Item, Publisher, Receipt } from '../core/output/publisher.js';
import { isRefusal, receiptsOf, rejectionOf } from '../core/output/rejection.js';
import { hasCaller, tellCaller } from './callers.js';
import { runtimeOf } from './compat.js';
import { readDestination, type DestinationSetting } from './destination.js';
import { Monitor } from './monitor.js';
import { outputProperties } from './properties/common.js';
import { readAll } from './properties/readers.js';
import { finishSafely, guarded, onClose, timingsOf } from './runtime.js';
import { choice, text } from './settings.js';
import { acquireStore, keepMsOf } from './stores.js';
import { keepOnly, letGo, offerToCatch, trackAsOutput, trackedEvent } from './tracking/index.js';

export interface OutputNodeOptions<I extends Item> {
  publisher: Publisher<I>;
  /** The saved properties, of which `onError`, `retryMs` and `store` are read here. */
  config: Record<string, unknown>;
  destination: DestinationSetting;
  /** False where output 2 has another use, so that a refused message always follows `onError`. */
  rejectedOutput?: boolean;
  /** Sees each message first. One for which it returns true, such as an action, is its own to finish. */
  intercept?: (msg: Message, send: Send, done: (error?: Error) => void) => boolean;
  /** Lets the node put its own words and work into the status. */
  health?: (health: Health) => Health;
  /** Runs when nothing more will be published. */
  afterClose?: () => Promise<void> | void;
}

type Send = (messages: NodeMessage | (NodeMessage | null)[]) => void;

/** Makes `node` an output. Throws a SettingError, before it has attached anything, if a setting cannot be used. */
export function runOutput<I extends Item>(RED: NodeAPI, node: Node, options: OutputNodeOptions<I>): Monitor {
  const { publisher, config, rejectedOutput = true, health = (given) => given } = options;
  const { onError, retryMs } = readAll(outputProperties, config);
  const { subject, isFixed, destinationOf } = readDestination(RED, node, publisher, options.destination);
  const timings = timingsOf(RED);
  const { store, release } = acquireStore(RED, config.store, 'optional');

  const output: Output<I> = new Output({
    publisher,
    destinationOf,
    retryMs,
    timings,
    changed: (level) => monitor.changed(level),
    warn: (message) => node.warn(message),
  });
  const restOf = (msg: Message, { outcomes, list }: Result): Message =>
    list
      ? {
          ...msg,
          published: undefined,
          [publisher.listProperty]: list.filter((_event, index) => !receiptIn(outcomes[index])),
        }
      : msg;
  const outbox: Outbox<I> = new Outbox({
    ...{ output, timings, restOf, hasCaller },
    nodeId: node.id,
    store: store.engine.durable ? store : undefined,
    keepMs: keepMsOf(RED, config),
    destinationOf: isFixed ? undefined : (msg) => guarded(() => destinationOf(msg)),
    copyOf: (msg) => withoutToken(guarded(() => copyMessage(msg, runtimeOf(RED).util.cloneMessage)) ?? { ...msg }),
    resubmit: (msg) => node.receive(msg),
    onChange: () => monitor.changed(),
    warn: (message) => node.warn(message),
  });
  const monitor = new Monitor(
    {
      ...{ node, subject, outbox, journal: { id: text(config.store, 'Store'), store } },
      health: () => health(outbox.health()),
      delays: () => outbox.delays(),
      act: ({ action }) => Promise.resolve(choice(action, 'The action', ['retry'])).then(() => outbox.tryNow()),
    },
    timings.statusMs,
  );

  /** Sends the message on, and returns the error for `done`, if any. */
  function report(msg: Message, result: Result, send: Send): Error | undefined {
    if (result.withdrawn) return undefined;
    const { outcomes, list } = result;
    const rejection = rejectionOf(result);
    const published = !(rejection ?? result.error) || outcomes.some(receiptIn);
    if (published) msg.published = list ? outcomes.map(receiptIn) : receiptIn(outcomes[0]);
    else delete msg.published;
    if (result.error) return result.error;

    let rejected: Message | null = null;
    if (rejection && rejectedOutput && isRejectedOutputWired(RED, node)) {
      rejected = { ...msg, error: rejection };
      delete rejected.published;
      if (list) rejected[publisher.listProperty] = rejection.indexes?.map((index) => list[index]);
    } else if (rejection && onError === 'fail') {
      return Object.assign(new ContentFault(rejection.message, rejection.code), rejection);
    } else if (rejection && onError === 'log') {
      node.warn(`Not published: ${rejection.message}`);
    }
    if (rejected) send([published ? msg : null, rejected]);
    else if (published) send(msg);
    return undefined;
  }

  /** A frozen message, or one that Node-RED cannot clone, must not take the rest of its batch with it. */
  function reportSafely(msg: Message, result: Result, send: Send): Error | undefined {
    try {
      return report(msg, result, send);
    } catch (thrown) {
      return new Error(`The message could not be passed on: ${messageOf(thrown)}`);
    }
  }

  /** Whether a Catch node has handled the error, or an HTTP caller is told of it. */
  function isTakenOver(msg: Message, error: Error, reportError: () => void, result?: Result): boolean {
    const { heard, handled } = offerToCatch(RED, node, () => finishSafely(node, reportError, error));
    const keep = (): void => node.receive(result ? restOf(msg, result) : msg);
    return tellCaller(msg, error, { byFlow: heard, onUntold: handled ? undefined : keep }) || handled;
  }

  trackAsOutput(node);
  node.on('input', (input, send, done) => {
    const msg = input as Message;
    if (options.intercept?.(msg, send, done)) return outbox.forget(msg);
    const tracked = trackedEvent(node, msg);
    const finish = (error: Error | undefined, result?: Result): void => {
      if (error && result?.outcomes.some(receiptIn)) keepOnly(node, msg, restOf(msg, result));
      finishSafely(node, () => done(error), error);
    };
    const passOn = (result: Result): Error | undefined => {
      tracked?.published(receiptsOf(result));
      return reportSafely(msg, result, send);
    };
    if (tracked && !tracked.mayEndEarly) {
      const owner = { isWithdrawn: () => tracked.standing() === 'withdrawn' };
      return output.publish(msg, owner, (result) => finish(passOn(result), result));
    }
    let last: Result | undefined;
    outbox.submit({
      msg,
      tracked,
      report: (result) => passOn((last = result)),
      finish: (error) =>
        error && tracked?.standing() !== 'tracked'
          ? isTakenOver(msg, error, () => done(error), last)
          : (finish(error, last), true),
      warn: (error) => isTakenOver(msg, error, () => node.error(error, msg)),
      letGo: () => letGo(node, msg),
    });
  });
  onClose(node, async (removed) => {
    try {
      await outbox.close();
      if (removed && outbox.rows && outbox.size > 0) {
        const count = outbox.size === 1 ? '1 message is' : `${outbox.size} messages are`;
        node.warn(`${count} not published yet. The journal keeps them until this node is enabled or restored.`);
      }
    } finally {
      monitor.stop();
      await release();
      await options.afterClose?.();
    }
  });
  monitor.changed();
  return monitor;
}

function receiptIn(outcome: Result['outcomes'][number]): Receipt | null {
  return !outcome || isRefusal(outcome) ? null : outcome;
}

/** Read each time, since rewiring restarts nothing. A wire to a disabled node leads nowhere. */
function isRejectedOutputWired(RED: NodeAPI, node: Node): boolean {
  return (node as Node & { wires: string[][] }).wires[1]?.some((id) => RED.nodes.getNode(id)) ?? false;
}

/** A message from the outbox is on its own, whatever event it once belonged to. */
function withoutToken(msg: Message): Message {
  if (msg._delivery === undefined) return msg;
  return { ...msg, _delivery: undefined, _msgid: undefined };
}
