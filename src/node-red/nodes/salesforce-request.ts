import { promisify } from 'node:util';
import type { Node, NodeAPI, NodeMessage } from 'node-red';
import { ContentFault, messageOf, SettingError } from '../../core/faults.js';
import { makeCall, type Call, type Response } from '../../salesforce/rest/any-call.js';
import { requestPath } from '../../salesforce/rest/request-path.js';
import { CallNode, valueAt } from '../call-node.js';
import { startWith } from '../sharing.js';
import type { Config } from '../on-first-use.js';
import { readAll } from '../properties/readers.js';
import { methods, salesforceRequestProperties } from '../properties/salesforce-records.js';
import { requiredConfigNode, text } from '../settings.js';
import type { OrgNode } from '../org-node.js';

const readsAtOnce = 8;

/** Throws a SettingError now for a path that no message could mend. */
function pathReader(RED: NodeAPI, node: Node, path: string, type: string): (msg: NodeMessage) => unknown {
  if (type === 'msg') return (msg) => valueAt(RED, msg, path);
  if (type !== 'jsonata') {
    const fixed = type === 'env' ? text(RED.util.evaluateNodeProperty(path, 'env', node, {}), 'The path') : path;
    if (fixed === '') throw new SettingError(`The path uses the environment variable ${path}, which is not set.`);
    requestPath(fixed);
    return () => fixed;
  }
  try {
    const expression = RED.util.prepareJSONataExpression(path, node);
    return promisify((msg: NodeMessage, callback: (error: Error | null, value: unknown) => void) =>
      RED.util.evaluateJSONataExpression(expression, msg, callback),
    );
  } catch (error) {
    throw new SettingError(`The path's expression cannot be read: ${(error as Error).message}`);
  }
}

function checkedPath(given: unknown): string {
  if (typeof given !== 'string' || given.trim() === '') {
    throw new ContentFault('The message gives no path: it is missing, empty or not text.', 'BAD_PATH');
  }
  try {
    return requestPath(given.trim());
  } catch (error) {
    throw new ContentFault(messageOf(error), 'BAD_PATH');
  }
}

export function start(RED: NodeAPI, node: Node, config: Config): void {
  const settings = readAll(salesforceRequestProperties, config);
  const pathOf = pathReader(RED, node, settings.path, settings.pathType);

  function methodOf(msg: NodeMessage): Call['method'] | undefined {
    const given = settings.method === 'msg' ? valueAt(RED, msg, 'method') : settings.method;
    return methods.find((method) => typeof given === 'string' && method === given.trim().toUpperCase());
  }

  async function callOf(msg: NodeMessage): Promise<Call> {
    const method = methodOf(msg);
    if (!method) throw new ContentFault(`msg.method must be one of: ${methods.join(', ')}.`, 'BAD_METHOD');
    const headers = valueAt(RED, msg, 'requestHeaders');
    return { method, path: checkedPath(await pathOf(msg)), payload: msg.payload, headers };
  }

  const configNode = requiredConfigNode<OrgNode>(RED, config.org, 'salesforce-org');
  startWith(configNode.acquire(), ({ org, release }) => {
    new CallNode<Response>(RED, node, {
      subject: settings.pathType === 'msg' ? `msg.${settings.path}` : settings.path,
      // A call that changes something goes alone, so that changes are made in order.
      joins: (batch, next) => batch.length < readsAtOnce && methodOf(batch[0]!) === 'GET' && methodOf(next) === 'GET',
      ask: (batch, signal) => batch.map(async (msg) => makeCall(org, await callOf(msg), signal)),
      deliver: (msg, { statusCode, headers, payload }, send) =>
        send(Object.assign(RED.util.cloneMessage(msg), { statusCode, responseHeaders: headers, payload })),
      afterClose: release,
    });
  });
}
