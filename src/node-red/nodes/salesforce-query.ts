import type { Node, NodeAPI, NodeMessage } from 'node-red';
import { ContentFault } from '../../core/faults.js';
import { allRows, type Result } from '../../salesforce/read/result.js';
import { search, searchesAtOnce } from '../../salesforce/read/search.js';
import { CallNode, valueAt, type Send } from '../call-node.js';
import { startWith } from '../sharing.js';
import type { Config } from '../on-first-use.js';
import { readAll } from '../properties/readers.js';
import { salesforceQueryProperties } from '../properties/salesforce-records.js';
import { requiredConfigNode } from '../settings.js';
import { sendAndWait } from '../tracking/index.js';
import type { OrgNode } from '../org-node.js';

export function start(RED: NodeAPI, node: Node, config: Config): void {
  const settings = readAll(salesforceQueryProperties, config);
  const { mode, object, target, output } = settings;

  function withResult(msg: NodeMessage, value: unknown): NodeMessage {
    const copy = RED.util.cloneMessage(msg);
    // Node-RED's typings leave out that it says whether it could.
    if (RED.util.setMessageProperty(copy, target, value, true) !== false) return copy;
    throw new ContentFault(
      `The result cannot be put into msg.${target}, as its parent is not an object.`,
      'BAD_TARGET',
    );
  }

  /** The `parts` are those that a Split node gives, so that a Join node can gather the rows again. */
  async function sendEach(msg: NodeMessage, first: Result, send: Send): Promise<void> {
    const blank = withResult(msg, null);
    const sequence = {
      id: RED.util.generateId(),
      type: 'array',
      len: 1,
      count: first.total,
      ...(target !== 'payload' && { property: target }),
    };
    const outer = (): object => ('parts' in msg ? { parts: RED.util.cloneMessage({ parts: msg.parts }).parts } : {});
    let index = 0;
    for (let page: Result | undefined = first; page; page = await page.next?.()) {
      const messages = page.rows.map((row) =>
        Object.assign(withResult(blank, row), { parts: { ...sequence, index: index++, ...outer() } }),
      );
      // Records can go while they are being read, and a Join node must not wait for them.
      if (!page.next && index !== first.total) Object.assign(messages.at(-1) ?? {}, { complete: true });
      if (page.next) await sendAndWait(RED, node, msg, messages, () => send([messages]));
      else send([messages]);
    }
  }

  function deliver(msg: NodeMessage, result: Result, send: Send): Promise<void> | void {
    const { rows, next } = result;
    if (rows.length === 0 && next) return next().then((page) => deliver(msg, page, send));
    if (rows.length === 0) return send([null, RED.util.cloneMessage(msg)]);
    if (output === 'each') return sendEach(msg, result, send);
    if (output === 'first') return send(withResult(msg, rows[0]));
    return allRows(result).then((all) => send(withResult(msg, all)));
  }

  const configNode = requiredConfigNode<OrgNode>(RED, config.org, 'salesforce-org');
  startWith(configNode.acquire(), ({ org, release }) => {
    new CallNode<Result>(RED, node, {
      subject: mode === 'lookup' ? object : 'SOQL',
      joins: (batch) => batch.length < searchesAtOnce[mode],
      ask: (batch, signal) =>
        search(
          org,
          settings,
          batch.map((msg) => (path) => valueAt(RED, msg, path)),
          signal,
        ),
      deliver,
      afterClose: release,
    });
  });
}
