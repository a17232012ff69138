/** How each kind of node shows what became of a message. */
import {
  inputOf,
  isSubflowPort,
  keepsInput,
  obstacleCheck,
  settingOf,
  type FlowMessage,
  type RuntimeNode,
} from '../compat.js';
import type { NodeConfig } from '../compat.js';

export interface NodeKind {
  /**
   * What ends its hold on a message.
   *
   * - `atOnce`: it takes none, since it acts before its input handler returns, or can never say.
   * - `done`, `send`, `doneAndSend`: those calls.
   * - `turn`: its next call of `send`, even with no message. Switch makes one for each message, in order.
   */
  ends: 'atOnce' | 'done' | 'send' | 'doneAndSend' | 'turn';
  phase: 'working' | 'queued' | 'collecting';
  /** It keeps messages for as long as it was set to, so a long hold is no fault. */
  patient?: boolean;
  /** It leaves a message as it is until it sends it on, so no copy is needed. */
  leavesMessage?: boolean;
  /** One message that it sends can stand for several that it took. */
  merges?: boolean;
  /** It may answer a message with wholly new ones. */
  makesNew?: boolean;
  /** It may report an error when it seemed to have finished. */
  reportsLate?: boolean;
  /** It has no output and no `done`. */
  neverConfirms?: boolean;
  /** Its `done` is true even while it closes. Others may call it for what they throw away. */
  honestWhenClosing?: boolean;
  /** It waits out its own outages, so an error that names no message is not about one. */
  isOutput?: boolean;
  /** Function only: it calls `node.done()` itself. */
  callsDone?: boolean;
  /** Function only: what it may have done with a message that it finished without sending. */
  mayKeep?: boolean;
  maySendLater?: boolean;
  mayGather?: boolean;
  storesNothing?: boolean;
  /** What it has kept outlives a deploy, though not the process. */
  keepsThroughDeploy?: boolean;
  /** Asked on `done`: for how long it keeps the message all the same, if it does. */
  keepsMs?: (msg: FlowMessage) => number | undefined;
  waitsFor?: number | undefined;
  /** Why it would drop a message now without any error. */
  obstacle?: (() => string | undefined) | undefined;
}

const ordinary: NodeKind = { ends: 'done', phase: 'working' };
const atOnce: NodeKind = { ends: 'atOnce', phase: 'working' };
const withoutDone: NodeKind = { ends: 'send', phase: 'working', reportsLate: true };
const collector: NodeKind = { ends: 'done', phase: 'collecting', patient: true };
export const outputKind: NodeKind = {
  ...{ ends: 'done', phase: 'queued', patient: true },
  ...{ honestWhenClosing: true, isOutput: true },
};
/** Lets Trigger's own timer fire first. */
const slackMs = 50;
const unitMs: Record<string, number | undefined> = { s: 1000, min: 60_000, hr: 3_600_000 };

type Rule = NodeKind | ((config: NodeConfig, node: RuntimeNode, hasContextStores: boolean) => NodeKind);

const rules = new Map<string, Rule>(
  Object.entries<Rule>({
    junction: atOnce,
    'link in': atOnce,
    'link out': atOnce,
    catch: atOnce,
    complete: atOnce,
    rbe: atOnce,
    debug: { ...ordinary, leavesMessage: true },
    'link call': { ...collector, honestWhenClosing: true },
    delay: { ...ordinary, patient: true, leavesMessage: true },
    trigger: (config) => ({ ...ordinary, keepsMs: (msg) => triggerWaitMs(config, msg) }),
    function: (_config, node, hasContextStores) => functionKind(node, hasContextStores),
    switch: ({ repair, rules }) =>
      repair || JSON.stringify(rules).includes('"t":"tail"')
        ? withoutDone
        : { ...ordinary, ends: 'turn', leavesMessage: true },
    split: ({ stream }, node) => (stream === true ? keepingInput(node) : atOnce),
    csv: ({ multi }, node) => (multi === 'mult' ? keepingInput(node) : ordinary),
    join: ({ mode, timeout, count }) => ({
      ...collector,
      merges: true,
      waitsFor: mode === 'custom' && !Number(timeout) ? Number(count) : undefined,
    }),
    batch: ({ mode = 'count', count }) => ({ ...collector, waitsFor: mode === 'count' ? Number(count) : undefined }),
    sort: ({ targetType }) => (targetType === 'seq' ? collector : ordinary),
    'http request': { ...ordinary, honestWhenClosing: true },
    exec: ordinary,
    'tcp request': (_config, node) => ({ ...ordinary, ends: node.wires.flat().length > 0 ? 'doneAndSend' : 'done' }),
  }),
);

const declared = new WeakMap<object, NodeKind>();

/** For our own nodes. */
export function declareKind(node: object, kind: NodeKind): void {
  declared.set(node, kind);
}

export function kindOf(node: RuntimeNode, config: NodeConfig | undefined, hasContextStores: boolean): NodeKind {
  const own = declared.get(node);
  if (own) return own;
  const input = inputOf(node);
  if (input === 'none')
    return { ...ordinary, obstacle: () => 'takes no messages, probably because of a wrong setting' };
  if (isSubflowPort(node)) return atOnce;
  const rule = rules.get(node.type);
  if (rule) return typeof rule === 'function' ? rule({ ...node, ...config }, node, hasContextStores) : rule;
  const obstacle = obstacleCheck(node);
  if (input === 'withDone') return { ...ordinary, merges: true, makesNew: true, obstacle };
  if (node.wires.length > 0) return { ...withoutDone, makesNew: true, obstacle };
  return { ...atOnce, neverConfirms: true, reportsLate: true, obstacle };
}

/** The code is not parsed. Each test on its text, when it is wrong, keeps an event for longer than need be. */
function functionKind(node: RuntimeNode, hasContextStores: boolean): NodeKind {
  const [code, onStart] = [settingOf(node, 'func'), settingOf(node, 'ini')].map((text) =>
    typeof text === 'string' ? text : '',
  );
  const has = (pattern: RegExp): boolean => pattern.test(code!);
  const hasCallbacks = has(/=>|\bfunction\b|\bthen\b/);
  const usesOwnContext = has(/\bcontext\b(?!\s*\.\s*(flow|global)\b)/);
  const hasOnStart = onStart!.replace(/\/\/.*/g, '').trim() !== '';
  const maySendLater = has(/\bnode\s*\.\s*send\b/) && hasCallbacks;
  const callsDone = has(/node\.done\s*\(\s*\)/);
  const mayGather = has(/\b(push|unshift|concat)\b|\.\.\./);
  return {
    ...ordinary,
    merges: callsDone,
    honestWhenClosing: true,
    reportsLate: has(/\bnode\s*\.\s*error\b/) && hasCallbacks,
    callsDone,
    mayKeep: has(/\b(context|flow|global|globalThis)\b/) || hasOnStart || maySendLater,
    maySendLater: maySendLater && has(/\bthen\s*\(/),
    mayGather,
    storesNothing: !mayGather && !hasOnStart && !has(/\bset\b|\]\s*=/),
    // Without a context store, Node-RED empties a node's own context when it closes.
    keepsThroughDeploy: !hasOnStart && !maySendLater && (hasContextStores || !usesOwnContext),
  };
}

function keepingInput(node: RuntimeNode): NodeKind {
  return { ...ordinary, merges: true, keepsMs: () => (keepsInput(node) ? Infinity : undefined) };
}

/** Trigger calls `done` when it starts its timer. Undefined if it sends nothing later, or only repeats. */
function triggerWaitMs({ overrideDelay, duration, units, op2type }: NodeConfig, msg: FlowMessage): number | undefined {
  const setMs = Number(duration ?? 250) * (unitMs[String(units)] ?? 1);
  const ms = overrideDelay && Number.isFinite(Number(msg.delay)) ? Number(msg.delay) : setMs;
  return op2type !== 'nul' && ms > 0 ? ms + slackMs : undefined;
}

/** What to do about a node whose work cannot be confirmed; undefined for any other. */
export function cureFor(node: RuntimeNode, kind: NodeKind): string | undefined {
  if (node.type === 'mqtt out') return Number(settingOf(node, 'qos')) > 0 ? undefined : 'Set its QoS to 1.';
  if (node.type === 'redis-out') return 'It does not wait for Redis. Use the redis cmd node, which does.';
  if (['udp out', 'tcp out', 'websocket out'].includes(node.type)) {
    return 'Nothing answers what it sends. Where that matters, use a node that waits for an answer.';
  }
  return kind.neverConfirms
    ? 'It has no output and never says "done". Where that matters, use a node that does.'
    : undefined;
}
