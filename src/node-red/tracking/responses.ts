/** HTTP Request and Exec complete without an error even when their answer says that the work was not done. */
import { messageOf } from '../../core/faults.js';
import type { FlowMessage, NodeConfig, Runtime, Sent } from '../compat.js';

export interface BadResponse {
  /** Ends a sentence that begins with the node. */
  what: string;
  status: unknown;
  /** The output that shows it. */
  port: number;
  /** It is no failure if the flow looks at it. */
  mayBeJudged: boolean;
  passing?: boolean;
  /** The flow may renew its token on the way to the node. */
  fromSource?: boolean;
}

const passingStatuses = new Set([408, 429, 502, 503, 504]);

export function badResponse(config: NodeConfig | undefined, request: FlowMessage, sent: Sent): BadResponse | undefined {
  if (config?.type === 'exec' && Array.isArray(sent)) {
    const result = (sent[2] as FlowMessage | undefined)?.payload as { code?: unknown } | number | null | undefined;
    const code = typeof result === 'object' && result !== null ? result.code : result;
    return code === undefined || code === 0
      ? undefined
      : {
          what: code === null ? 'was killed.' : `exited with code ${JSON.stringify(code)}.`,
          status: code,
          port: 2,
          mayBeJudged: true,
        };
  }
  const status = config?.type === 'http request' ? (sent as FlowMessage).statusCode : undefined;
  if (typeof status !== 'number' || status < 400) return undefined;
  if ((status === 404 || status === 410) && methodOf(config!, request) === 'DELETE') return undefined;
  const fromSource = status === 401 || status === 403;
  const passing = passingStatuses.has(status);
  return {
    what: `got HTTP ${status}.`,
    status,
    port: 0,
    mayBeJudged: status < 500 && !passing && !fromSource,
    passing,
    fromSource,
  };
}

const passingErrors =
  /\bE(CONN(REFUSED|RESET|ABORTED|ECTION)|(SOCKET)?TIMEDOUT|PIPE|NOTFOUND|AI_AGAIN|(HOST|NET)(UNREACH|DOWN)|SOCKET)\b|socket hang up|no response from server|not connected|connection (is )?(closed|lost|refused|terminated|ended)|too many connections|(is|system) (shutting down|starting up)/i;

/** Whether an error is known to pass by itself, as one of the network does. */
export function isPassing(error: unknown): boolean {
  const { name, code } = (error ?? {}) as { name?: unknown; code?: unknown };
  if (name === 'ContentFault') return false;
  const text = (error as { message?: unknown } | undefined)?.message ?? messageOf(error);
  return name === 'ConnectionFault' || passingErrors.test(`${String(code)} ${typeof text === 'string' ? text : ''}`);
}

/** Equal for two messages that ask the same of their nodes. Headers do not count, since a flow may renew its token. */
export function requestOf(runtime: Runtime, config: NodeConfig | undefined, msg: FlowMessage): string | undefined {
  try {
    if (config?.type !== 'http request') return JSON.stringify([config?.id, msg.topic, msg.payload]);
    const url = String(config.url || msg.url).replace(/\{\{+([^}]+)\}\}+/g, (_match, path: string) =>
      String(runtime.util.getMessageProperty(msg, path.trim())),
    );
    const method = methodOf(config, msg);
    const ignoresBody = method === 'GET' && (config.paytoqs ?? 'ignore') === 'ignore';
    return JSON.stringify([method, url, ignoresBody ? null : msg.payload]);
  } catch {
    // A message that cannot be compared is never taken for another.
    return undefined;
  }
}

function methodOf({ method }: NodeConfig, msg: FlowMessage): string {
  const chosen = method === 'use' || !method ? msg.method : method;
  return typeof chosen === 'string' ? chosen.toUpperCase() : 'GET';
}
