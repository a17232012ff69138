/** The parts of Node-RED that tracking relies on and its typings leave out. */
import { inspect } from 'node:util';
import type { NodeAPI } from 'node-red';

export interface FlowMessage {
  _msgid?: string;
  _delivery?: unknown;
  [property: string]: unknown;
}

export interface RuntimeNode {
  id: string;
  type: string;
  name?: string;
  /** Inside a subflow: the id of the node in the subflow's definition. */
  _alias?: string;
  wires: (string | null)[][];
  _inputCallback: unknown;
  _inputCallbacks: unknown[] | null;
  /** How many of its input handlers take `done`. */
  _expectedDoneCount: number;
  warn(message: string): void;
  [property: string]: unknown;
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

export interface SendEvent {
  msg: FlowMessage;
  source: { id: string; node: RuntimeNode };
  destination: { id: string | null };
}

export interface ReceiveEvent {
  msg: FlowMessage;
  destination: { id: string; node: RuntimeNode };
}

export interface CompleteEvent {
  msg: FlowMessage;
  error: unknown;
  node: { id: string; node: RuntimeNode };
}

export interface LogEntry {
  level: number;
  id?: string;
  msg: unknown;
  /** Set by the Debug node's handler, which comes first and replaces `msg` with its JSON for the sidebar. */
  format?: string;
}

/** What a node logged, as text. Errors from a Function's sandbox are not instances of this realm's Error. */
export function textOf({ msg, format }: LogEntry): string {
  if (format === 'error' && typeof msg === 'string') {
    return (JSON.parse(msg) as { data?: { message?: string } }).data?.message ?? msg;
  }
  const message = (msg as { message?: unknown } | null | undefined)?.message;
  return typeof message === 'string' ? message : typeof msg === 'string' ? msg : inspect(msg);
}

export interface LogHandler {
  emit(event: 'log', entry: LogEntry): void;
}

export const errorLevel = 20;

export interface Runtime {
  /** Absent under node-red-node-test-helper. */
  hooks?: { add(name: string, hook: (event: never) => unknown): void; remove(name: string): void };
  log: { addHandler(handler: LogHandler): void; removeHandler(handler: LogHandler): void };
  events: { on(name: string, listener: () => void): void; removeListener(name: string, listener: () => void): void };
  nodes: { getNode(id: string): RuntimeNode | null | undefined; eachNode(visit: (config: NodeConfig) => void): void };
  util: { getMessageProperty(msg: FlowMessage, path: string): unknown };
  settings: { contextStorage?: object; runtimeSyncDelivery?: boolean };
}

export function runtimeOf(RED: NodeAPI): Runtime {
  return RED as unknown as Runtime;
}

/** The id that the editor knows a running node by. */
export function canvasId({ id, _alias }: Pick<RuntimeNode, 'id' | '_alias'>): string {
  return _alias ?? id;
}

export function labelOf({ id, type, name }: { id: string; type: string; name?: string }): string {
  return name ? `The ${type} node "${name}"` : `The ${type} node ${id}`;
}
