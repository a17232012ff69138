import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Node, NodeAPI, NodeMessage } from 'node-red';

/** Sends messages by the first output, and resolves once the next nodes have taken them. */
export async function sendAndWait(
  _RED: NodeAPI,
  _node: Node,
  messages: NodeMessage[],
  send: (messages: NodeMessage[][]) => void,
): Promise<void> {
  send([messages]);
  await nextTurn();
}
