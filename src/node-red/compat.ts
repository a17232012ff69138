/** Every use of Node-RED's private parts, as read in 4.1 and 5. `checkRuntime` makes sure that they are there. */
import type { IncomingMessage, ServerResponse } from 'node:http';
import { inspect } from 'node:util';
import type { Node, NodeAPI } from 'node-red';
import { SettingError } from '../core/faults.js';

export interface FlowMessage {
  _msgid?: string;
  /** Our token. */
  _delivery?: unknown;
  [property: string]: unknown;
}

/** What `send` takes: a message, or for each output a message or a list of them. */
export type Sent = FlowMessage | (FlowMessage | (FlowMessage | null)[] | null | undefined)[] | null | undefined;

export interface RuntimeNode {
  id: string;
  type: string;
  name?: string;
  wires: (string | null)[][];
  send(messages: Sent): void;
  receive(msg: FlowMessage): void;
  warn(message: string): void;
  error(error: unknown, msg?: object): void;
}

export interface NodeConfig {
  id: string;
  type: string;
  name?: string;
  z?: string;
  /** Disabled: `d` on a node, `disabled` on a tab. */
  d?: boolean;
  disabled?: boolean;
  [property: string]: unknown;
}

interface ReceiveEvent {
  msg: FlowMessage;
  destination: { node: RuntimeNode };
}

/** One message on its way to one node. Node-RED replaces `msg` with its clone where it makes one. */
export interface Delivery {
  msg: FlowMessage;
}

export interface Runtime {
  hooks: { add(name: string, hook: (event: ReceiveEvent) => false | undefined): void; remove(name: string): void };
  events: { on(name: string, listener: () => void): void };
  nodes: { getNode(id: string): RuntimeNode | null | undefined; eachNode(visit: (config: NodeConfig) => void): void };
  util: {
    cloneMessage: (msg: FlowMessage) => FlowMessage;
    getMessageProperty(msg: FlowMessage, path: string): unknown;
  };
  settings: { contextStorage?: object; runtimeSyncDelivery?: boolean };
}

interface Flow {
  node?: unknown;
  getActiveNodes(): Record<string, unknown>;
  send(deliveries: Delivery[]): void;
  log(entry: { level: number; id?: string; msg: unknown }): void;
  handleError(node: PrivateNode, error: unknown, msg: FlowMessage, reportingNode?: unknown): boolean;
}

interface PrivateNode extends RuntimeNode {
  /** Inside a subflow: the id of the node in the subflow's definition. */
  _alias?: string;
  _flow: Flow;
  _inputCallback: unknown;
  _inputCallbacks: unknown[] | null;
  /** How many of its input handlers take `done`. */
  _expectedDoneCount: number;
  _emitInput: (this: PrivateNode, msg: FlowMessage | undefined) => void;
  _complete(msg: FlowMessage, error: unknown): void;
  updateWires(wires: unknown): void;
  close(removed: boolean): Promise<unknown>;
  [property: string]: unknown;
}

const privately = (node: RuntimeNode | Node): PrivateNode => node as PrivateNode;

export function runtimeOf(RED: NodeAPI): Runtime {
  return RED as unknown as Runtime;
}

export function runtimeNode(node: Node): RuntimeNode {
  return privately(node);
}

/** The first private part that this Node-RED lacks, if any. */
export function missingPart(RED: NodeAPI, given: Node): string | undefined {
  const node = privately(given) as Partial<PrivateNode>;
  const flow = node._flow as Partial<Flow> | undefined;
  const parts: Record<string, boolean> = {
    'RED.hooks': typeof (runtimeOf(RED) as Partial<Runtime>).hooks?.add === 'function',
    'Node._emitInput': typeof node._emitInput === 'function',
    'Node._complete': typeof node._complete === 'function',
    'Node.updateWires': typeof node.updateWires === 'function',
    'Node._inputCallback': '_inputCallback' in node && '_inputCallbacks' in node,
    'Node._expectedDoneCount': typeof node._expectedDoneCount === 'number',
    'Flow.send': typeof flow?.send === 'function',
    'Flow.getActiveNodes': typeof flow?.getActiveNodes === 'function',
    'Flow.log': typeof flow?.log === 'function',
    'Flow.handleError': typeof flow?.handleError === 'function',
  };
  return Object.keys(parts).find((name) => !parts[name]);
}

export function checkRuntime(RED: NodeAPI, node: Node): void {
  const missing = missingPart(RED, node);
  if (missing === undefined) return;
  throw new SettingError(
    `Events cannot be followed through the flow, because this Node-RED has no ${missing}. Use Node-RED 4.1 or 5, ` +
      'or set Acknowledge to "send", with which a crash or an error loses events.',
  );
}

/** The id that the editor knows a running node by. */
export function canvasId(node: RuntimeNode | Node): string {
  return privately(node)._alias ?? node.id;
}

export function labelOf({ id, type, name }: { id: string; type: string; name?: string | undefined }): string {
  return name ? `The ${type} node "${name}"` : `The ${type} node ${id}`;
}

/** What a node reported, as text. Errors from a Function's sandbox are not instances of this realm's Error. */
export function textOf(error: unknown): string {
  const message = (error as { message?: unknown } | null | undefined)?.message;
  return typeof message === 'string' && message !== '' ? message : typeof error === 'string' ? error : inspect(error);
}

export function inputOf(given: RuntimeNode): 'none' | 'withDone' | 'withoutDone' {
  const node = privately(given);
  if (!node._inputCallback && !node._inputCallbacks?.length) return 'none';
  return node._expectedDoneCount > 0 ? 'withDone' : 'withoutDone';
}

/** A subflow's instance node is its own flow's `node`, whether the subflow is local or installed as a module. */
export function isSubflowPort(node: RuntimeNode): boolean {
  return node.type === 'subflow-status' || privately(node)._flow.node === node;
}

/** The running nodes of a subflow instance; none for any other node. */
export function idsInside(node: RuntimeNode): string[] {
  const flow = privately(node)._flow;
  return flow.node === node ? Object.keys(flow.getActiveNodes()) : [];
}

/**
 * Shows `listener` each message that any node is about to get; false keeps it from the node. An `onReceive` hook would
 * do the same, but slows every other flow more. The result ends this.
 */
export function watchInputs(
  anyNode: RuntimeNode,
  listener: (node: RuntimeNode, msg: FlowMessage) => false | undefined,
): () => void {
  let shared = privately(anyNode);
  while (!Object.hasOwn(shared, '_emitInput')) shared = Object.getPrototypeOf(shared) as PrivateNode;
  const emitInput = shared._emitInput;
  let isWatching = true;
  const watching: typeof emitInput = function (msg) {
    if (!isWatching || !msg || listener(this, msg) !== false) emitInput.call(this, msg);
  };
  shared._emitInput = watching;
  return () => {
    isWatching = false;
    // Another package may have wrapped it since.
    if (shared._emitInput === watching) shared._emitInput = emitInput;
  };
}

export interface NodeObserver {
  /** Calls `send` to let the messages go. */
  onSend(messages: Sent, send: (messages: Sent) => void): void;
  /** `done()` without an error. Returns whether Complete nodes are told. */
  onDone(msg: FlowMessage): boolean;
  /** An error with a message. `report` offers it to the Catch nodes, and says whether one took it. True keeps it from the log. */
  onError(error: unknown, msg: FlowMessage, report: () => boolean): boolean;
  /** An error or warning that names no message. */
  onLog(level: 'error' | 'warning', error: unknown): void;
  /** The node has begun to close. The deploy waits for the result too. */
  onClose(closed: Promise<unknown>): Promise<unknown>;
}

const logLevels: Record<number, 'error' | 'warning' | undefined> = { 20: 'error', 30: 'warning' };
const observedFlows = new WeakMap<Flow, Map<string, { node: RuntimeNode; observer: NodeObserver }>>();
let captured: Delivery[] | undefined;
let capturing = false;

/**
 * Wraps one node's methods. Unlike hooks, which Node-RED runs for every message of every flow, that costs other nodes
 * nothing. It also shows which message an error is about, and what a node sends to an output without wires.
 */
export function observe(given: RuntimeNode, observer: NodeObserver): void {
  const node = privately(given);
  observersOf(node._flow).set(node.id, { node, observer });
  const wrapSend = (): void => {
    const send = node.send.bind(node);
    node.send = (messages) => observer.onSend(messages, send);
  };
  const [updateWires, complete, close] = [
    node.updateWires.bind(node),
    node._complete.bind(node),
    node.close.bind(node),
  ];
  wrapSend();
  node.updateWires = (wires) => {
    const before: unknown = Reflect.get(node, 'send');
    updateWires(wires);
    if (Reflect.get(node, 'send') !== before) wrapSend();
  };
  node._complete = (msg, error) => {
    if (error || observer.onDone(msg)) complete(msg, error);
  };
  node.close = (removed) => {
    let onClosed: (closed: unknown) => void = () => undefined;
    const drained = observer.onClose(new Promise((resolve) => (onClosed = resolve)));
    const closed = close(removed);
    closed.then(onClosed, onClosed);
    return Promise.all([closed, drained]);
  };
}

/** Errors are seen at the flow, since a node may have kept a bound copy of its `error` method. */
function observersOf(flow: Flow): Map<string, { node: RuntimeNode; observer: NodeObserver }> {
  const known = observedFlows.get(flow);
  if (known) return known;
  const observers = new Map<string, { node: RuntimeNode; observer: NodeObserver }>();
  observedFlows.set(flow, observers);
  const [send, log, handleError] = [flow.send.bind(flow), flow.log.bind(flow), flow.handleError.bind(flow)];
  /** An error that no Catch node takes is logged straight after. */
  let aboutToLog: string | undefined;
  flow.handleError = (node, error, msg, reportingNode) => {
    const observed = reportingNode ? undefined : observers.get(node.id);
    if (observed?.node !== node) return handleError(node, error, msg, reportingNode);
    const handled = observed.observer.onError(error, msg, () => handleError(node, error, msg));
    aboutToLog = handled ? undefined : node.id;
    return handled;
  };
  flow.log = (entry) => {
    const level = logLevels[entry.level];
    if (level && entry.id !== aboutToLog) observers.get(entry.id ?? '')?.observer.onLog(level, entry.msg);
    aboutToLog = undefined;
    log(entry);
  };
  flow.send = (deliveries) => {
    if (capturing) [captured, capturing] = [deliveries, false];
    send(deliveries);
  };
  return observers;
}

/** The deliveries that an observed node's `send` makes. Their messages can be changed until the next turn. */
export function deliveriesOf(send: () => void): Delivery[] {
  [captured, capturing] = [undefined, true];
  try {
    send();
    return captured ?? [];
  } finally {
    [captured, capturing] = [undefined, false];
  }
}

/** Tells of each timer that a Function node's code starts. The result says whether a timer has yet to end. */
export function watchTimers(given: RuntimeNode, onStart: (timer: unknown) => void): (timer: unknown) => boolean {
  const node = privately(given);
  const lists = [node.outstandingTimers, node.outstandingIntervals].filter((list) =>
    Array.isArray(list),
  ) as unknown[][];
  for (const list of lists) {
    const push = (timer: unknown): number => (onStart(timer), Array.prototype.push.call(list, timer));
    Object.defineProperty(list, 'push', { value: push, configurable: true });
  }
  return (timer) => lists.some((list) => list.includes(timer));
}

/** Whether a message is inside a call of this Link Call node. */
export function isInsideLinkCall(msg: FlowMessage, nodeId: string): boolean {
  return Array.isArray(msg._linkSource) && msg._linkSource.some((call: { node?: unknown }) => call.node === nodeId);
}

/** Split in stream mode, or CSV gathering parts, has kept some of its input for a later message. */
export function keepsInput(given: RuntimeNode): boolean {
  const { remainder, store } = privately(given);
  return Boolean(remainder) || (Array.isArray(store) && store.length > 0);
}

const notConnected = 'is not connected';
const socketOpen = 1;

/** By type: why a core node would drop a message now without any error. */
const obstacles: Record<string, ((node: PrivateNode) => string | undefined) | undefined> = {
  // Once its stream has failed, File completes every message without writing it or saying so.
  file: ({ overwriteFile, filenameType, wstream }) => {
    const keepsStream = overwriteFile === 'false' && (filenameType === 'str' || filenameType === 'env');
    const stream = wstream as { errored: unknown; destroyed: boolean } | null | undefined;
    return keepsStream && (stream?.errored || stream?.destroyed)
      ? 'cannot write its file. Mend that and deploy'
      : undefined;
  },
  'mqtt out': ({ brokerConn }) =>
    (brokerConn as { connected?: boolean } | null)?.connected ? undefined : notConnected,
  'tcp out': ({ beserver = 'client', connected }) => (beserver === 'client' && !connected ? notConnected : undefined),
  'websocket out': ({ serverConfig }) => {
    const { isServer, server } = serverConfig as { isServer: boolean; server?: { readyState?: number } };
    return isServer || server?.readyState === socketOpen ? undefined : notConnected;
  },
};

export function obstacleCheck(node: RuntimeNode): (() => string | undefined) | undefined {
  const check = Object.hasOwn(obstacles, node.type) ? obstacles[node.type] : undefined;
  return check && (() => check(privately(node)));
}

/** A setting as the running node has it, with environment variables filled in. */
export function settingOf(node: RuntimeNode, name: string): unknown {
  return privately(node)[name];
}

/** Express's body parsers pass over a request that has `_body` set, which Node-RED's HTTP In node relies on too. */
export function reserveBody(request: IncomingMessage): void {
  Object.assign(request, { _body: true });
}

/** The response to the HTTP In request that a message came with. */
export function responseOf(msg: FlowMessage): ServerResponse | undefined {
  return (msg.res as { _res?: ServerResponse } | null | undefined)?._res;
}

/** The same if it has not been answered, and its caller is still there. */
export function waitingResponse(msg: FlowMessage): ServerResponse | undefined {
  const response = responseOf(msg);
  return response && !response.headersSent && !response.destroyed ? response : undefined;
}
