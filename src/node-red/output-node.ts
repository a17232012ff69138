import type { Node, NodeAPI, NodeMessage } from 'node-red';
import { ContentFault, messageOf, SettingError } from '../core/faults.js';
import type { Health } from '../core/health.js';
import type { Message } from '../core/source/feed.js';
import type { Result } from '../core/output/job.js';
import { Output } from '../core/output/output.js';
import type { Item, Publisher, Receipt } from '../core/output/publisher.js';
import { isRefusal, rejectionOf } from '../core/output/rejection.js';
import { Monitor } from './monitor.js';
import { onClose, timingsOf } from './runtime.js';
import { choice, requiredText, text, wholeNumber } from './settings.js';
import { trackedEvent } from './tracking/index.js';

export interface OutputNodeOptions<I extends Item> {
  publisher: Publisher<I>;
  /** The saved properties, of which `onError` and `retryMs` are read here. */
  config: Record<string, unknown>;
  /** The saved name and its type (`str`, `msg` or `env`). `label` is "Channel" or "Topic". */
  destination: { label: string; value: unknown; type: unknown };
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
  const onError = choice(config.onError, 'On error', ['fail', 'log', 'ignore']);
  const retryMs = wholeNumber(config.retryMs, 'Retry time', { default: 30_000, min: 0, max: 86_400_000 });
  const { subject, destinationOf } = readDestination(RED, node, options);
  const timings = timingsOf(RED);

  const monitor = new Monitor({ node, subject, health: () => health(output.health()) }, timings.statusMs);
  const output: Output<I> = new Output({
    id: node.id,
    publisher,
    destinationOf,
    retryMs,
    timings,
    changed: (level) => monitor.changed(level),
    warn: (message) => node.warn(message),
  });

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

  node.on('input', (input, send, done) => {
    const msg = input as Message;
    if (options.intercept?.(msg, send, done)) return;
    output.publish(msg, trackedEvent(msg), (result) => {
      let error: Error | undefined;
      try {
        error = report(msg, result, send);
      } catch (thrown) {
        // A frozen message, or one that Node-RED cannot clone, must not take the rest of its batch with it.
        error = new Error(`The message could not be passed on: ${messageOf(thrown)}`);
      }
      try {
        done(error);
      } catch (thrown) {
        // Node-RED clones the message for Catch and Complete nodes. Out here, a throw from that would end the process.
        const problem = `No Catch or Complete node could be given the message: ${messageOf(thrown)}`;
        if (error) node.error(`${error.message} ${problem}`);
        else node.warn(problem);
      }
    });
  });
  onClose(node, async () => {
    await output.close();
    monitor.stop();
    await options.afterClose?.();
  });
  monitor.changed();
  return monitor;
}

/** A copy, since a source may keep the original for a later try of its event. */
function receiptIn(outcome: Result['outcomes'][number]): Receipt | null {
  return !outcome || isRefusal(outcome) ? null : { ...outcome };
}

/** Read each time, since rewiring restarts nothing. A wire to a disabled node leads nowhere. */
function isRejectedOutputWired(RED: NodeAPI, node: Node): boolean {
  return (node as Node & { wires: string[][] }).wires[1]?.some((id) => RED.nodes.getNode(id)) ?? false;
}

function readDestination<I extends Item>(
  RED: NodeAPI,
  node: Node,
  { publisher, destination: { label, value, type } }: OutputNodeOptions<I>,
): { subject: string; destinationOf: (msg: Message) => string } {
  const kind = choice(type, `${label} type`, ['str', 'msg', 'env']);
  const given = requiredText(value, label);
  if (kind !== 'msg') {
    const subject = publisher.destination(kind === 'str' ? given : fromEnvironment(RED, node, given, label));
    return { subject, destinationOf: () => subject };
  }

  const property = given.replace(/^msg\./, '');
  try {
    RED.util.normalisePropertyExpression(property);
  } catch {
    throw new SettingError(`${label} is "msg.${property}", which is not a message property.`);
  }
  const destinationOf = (msg: Message): string => {
    let problem = 'It is missing, empty or not text.';
    try {
      const name: unknown = RED.util.getMessageProperty(msg, property);
      const trimmed = typeof name === 'string' || typeof name === 'number' ? String(name).trim() : '';
      if (trimmed !== '') return publisher.destination(trimmed);
    } catch (error) {
      // A TypeError is Node-RED finding no parent object on the way to the property.
      if (!(error instanceof TypeError)) problem = messageOf(error);
    }
    throw new ContentFault(`msg.${property} must name the ${label.toLowerCase()}. ${problem}`, 'BAD_DESTINATION');
  };
  return { subject: `msg.${property}`, destinationOf };
}

/** `given` is a variable's name, or text such as `orders-${STAGE}`, in which Node-RED would drop an unset variable. */
function fromEnvironment(RED: NodeAPI, node: Node, given: string, label: string): string {
  const valueOf = (variable: string): string => {
    const value = text(RED.util.evaluateNodeProperty(variable, 'env', node, {}), label);
    if (value === '') throw new SettingError(`${label} uses the environment variable ${variable}, which is not set.`);
    return value;
  };
  return given.includes('${') ? given.replace(/\$\{([^}]+)\}/g, (_, name: string) => valueOf(name)) : valueOf(given);
}
