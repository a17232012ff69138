/** How each kind of node shows that it has finished with a message, as read in Node-RED 4.1 and 5. */
import type { Phase } from '../../core/source/courier.js';
import { load } from '../on-first-use.js';
import type { NodeConfig, RuntimeNode } from './internals.js';

export interface Behaviour {
  /**
   * What ends its hold on a message.
   *
   * - `atOnce`: it takes none, since it acts before its input handler returns.
   * - `done`, `send`, `doneAndSend`: those calls.
   * - `turn`: sending this message or a later one, since it handles them one by one. Switch drops without a sign.
   * - `timer`: Trigger's set time.
   */
  release: 'atOnce' | 'done' | 'send' | 'doneAndSend' | 'turn' | 'timer';
  phase: Exclude<Phase, 'lingering'>;
  /** It keeps messages for as long as it was set to, so a long hold is no fault. */
  patient: boolean;
  /** It calls `done` even after it has reported an error. */
  alwaysDone: boolean;
  /** Whether one message that it sends can stand for several that it took. */
  merges: 'never' | 'maybe' | 'always';
  /**
   * Which messages an error is about, when it is logged without `done`: all that it holds, the next one that it
   * completes, none, or (Link Call) the oldest on a timeout and otherwise the newest.
   */
  blames: 'all' | 'nextDone' | 'none' | 'call';
  /** It only carries messages, so reaching it is not reaching the flow. */
  plumbing: boolean;
  /** With `turn`: it handles a message on every turn of the event loop, so two quiet turns mean that it holds none. */
  neverWaits?: boolean;
  waitsFor?: number;
  /** It may answer a message with wholly new ones. */
  makesNew?: boolean;
  /** Asked on `done`: whether it keeps the message all the same, to send it on with later ones. Needs `merges`. */
  keeps?: (node: RuntimeNode, hasSentSince: boolean) => boolean;
  /** Why it would drop a message now without any error. Asked on receipt and on `done`. */
  cannotWork?: (node: RuntimeNode) => string | undefined;
}

const ordinary: Behaviour = {
  release: 'done',
  phase: 'working',
  patient: false,
  alwaysDone: false,
  merges: 'never',
  blames: 'all',
  plumbing: false,
};
const atOnce: Behaviour = { ...ordinary, release: 'atOnce' };
const plumbing: Behaviour = { ...atOnce, plumbing: true };
const withoutDone: Behaviour = { ...ordinary, release: 'send' };
const errorThenDone: Behaviour = { ...ordinary, alwaysDone: true, blames: 'nextDone' };
const collector: Behaviour = { ...ordinary, phase: 'collecting', patient: true };
const output: Behaviour = { ...ordinary, phase: 'queued', patient: true, alwaysDone: true, blames: 'none' };
const notConnected = 'is not connected';
const socketOpen = 1;

type Rule = Behaviour | ((node: RuntimeNode, config: NodeConfig | undefined, hasContextStores: boolean) => Behaviour);

const rules = new Map<string, Rule>(
  Object.entries<Rule>({
    junction: plumbing,
    'link in': plumbing,
    'link out': plumbing,
    'link call': { ...ordinary, phase: 'collecting', blames: 'call' },
    catch: atOnce,
    complete: atOnce,
    rbe: atOnce,
    delay: { ...ordinary, patient: true },
    trigger: { ...collector, release: 'timer' },
    function: functionBehaviour,
    switch: switchBehaviour,
    split: (node) =>
      node.stream === true ? { ...collector, merges: 'maybe', keeps: ({ remainder }) => Boolean(remainder) } : atOnce,
    csv: (node) => ({
      ...ordinary,
      merges: 'maybe',
      ...(node.multi === 'mult' && { keeps: ({ store }) => Array.isArray(store) && store.length > 0 }),
    }),
    join: (node) => ({
      ...collector,
      merges: 'always',
      waitsFor: node.mode === 'custom' && !node.timer ? Number(node.count) : undefined,
    }),
    batch: (_node, config) => ({
      ...collector,
      waitsFor: (config?.mode ?? 'count') === 'count' ? Number(config?.count) : undefined,
    }),
    sort: (_node, config) => (config?.targetType === 'seq' ? collector : ordinary),
    'http request': errorThenDone,
    'udp out': errorThenDone,
    // Once its stream has failed, File completes every message without writing it or saying so.
    file: {
      ...errorThenDone,
      cannotWork: (node) => {
        const keepsStream =
          node.overwriteFile === 'false' && (node.filenameType === 'str' || node.filenameType === 'env');
        const stream = node.wstream as { errored: unknown; destroyed: boolean } | null | undefined;
        return keepsStream && (stream?.errored || stream?.destroyed)
          ? 'cannot write its file. Mend that and deploy'
          : undefined;
      },
    },
    'mqtt out': {
      ...ordinary,
      cannotWork: (node) => ((node.brokerConn as { connected?: boolean } | null)?.connected ? undefined : notConnected),
    },
    'tcp out': {
      ...ordinary,
      cannotWork: (node) => ((node.beserver ?? 'client') === 'client' && !node.connected ? notConnected : undefined),
    },
    'tcp request': (node) => ({ ...ordinary, release: node.wires.flat().length > 0 ? 'doneAndSend' : 'done' }),
    'websocket out': {
      ...ordinary,
      cannotWork: (node) => {
        const { isServer, server } = node.serverConfig as { isServer: boolean; server?: { readyState?: number } };
        return isServer || server?.readyState === socketOpen ? undefined : notConnected;
      },
    },
    'salesforce-out': output,
    'boomi-out': output,
  }),
);

export function behaviourOf(node: RuntimeNode, config: NodeConfig | undefined, hasContextStores: boolean): Behaviour {
  if (!node._inputCallback && !node._inputCallbacks?.length) {
    return { ...atOnce, cannotWork: () => 'takes no messages, probably because of a wrong setting' };
  }
  // A subflow's instance node is its own flow's `node`, whether the subflow is local or installed as a module.
  if (node.type === 'subflow-status' || (node._flow as { node?: unknown } | undefined)?.node === node) return plumbing;
  const rule = rules.get(node.type);
  if (rule) return typeof rule === 'function' ? rule(node, config, hasContextStores) : rule;
  return { ...(node._expectedDoneCount > 0 ? { ...ordinary, merges: 'maybe' } : withoutDone), makesNew: true };
}

function functionBehaviour(node: RuntimeNode): Behaviour {
  const code = typeof node.func === 'string' ? node.func : '';
  // Code that cannot wait holds one message at a time.
  const base: Behaviour = {
    ...ordinary,
    merges: /node\.done|await|Promise|then/.test(code) ? 'maybe' : 'never',
    alwaysDone: !code.includes('node.done'),
    ...gatheringOf(code),
  };
  if (!/node\s*\.\s*(send|error)/.test(code)) return base;
  const { actsAfterReturning } = load('./tracking/function-code.js') as typeof import('./function-code.js');
  return actsAfterReturning(code) ? { ...base, release: 'doneAndSend' } : base;
}

/** Code that adds to a list and uses context is taken to gather. If it does not, the position lags behind what it drops. */
function gatheringOf(code: string): Partial<Behaviour> {
  const addsToList = /\.\s*(push|unshift|concat)\s*\(|\[\s*\.\.\./.test(code);
  if (!addsToList || !/\b(context|flow|global)\s*\.\s*set\s*\(/.test(code)) return {};
  if (/\.\s*push\s*\([^;]{0,200}node\.done/.test(code)) return { phase: 'collecting', patient: true };
  // With nowhere to send, the list is where the message was going.
  return { merges: 'maybe', keeps: (node, hasSentSince) => !hasSentSince && node.wires.flat().length > 0 };
}

function switchBehaviour(_node: RuntimeNode, config: NodeConfig | undefined, hasContextStores: boolean): Behaviour {
  const settings = JSON.stringify([config?.propertyType, config?.property, config?.rules]);
  if (!config || config.repair || settings.includes('"t":"tail"')) return withoutDone;
  return {
    ...ordinary,
    release: 'turn',
    neverWaits: !(hasContextStores && /"(flow|global)"|Context\(/.test(settings)),
  };
}
