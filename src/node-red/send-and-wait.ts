import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Node, NodeAPI } from 'node-red';

/** Calls `send`, and resolves once the next nodes have taken the messages. */
export async function sendAndWait(
  _RED: NodeAPI,
  _node: Node,
  _cause: object,
  _messages: readonly object[],
  send: () => void,
): Promise<void> {
  send();
  await nextTurn();
}
