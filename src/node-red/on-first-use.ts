/** Keeps Node-RED's start quick: a node's code is loaded when the first such node is deployed. */
import { createRequire } from 'node:module';
import type { Node, NodeAPI, NodeDef } from 'node-red';

export type Config = NodeDef & Record<string, unknown>;

/** Throws if the node cannot start. */
type Start = (RED: NodeAPI, node: Node, config: Config) => void;

/** Loads a module named from this folder. Not `import()`, since a node must take messages once it is constructed. */
export const load = createRequire(__filename);

export function startOrRefuse(node: Node, start: () => void): void {
  try {
    start();
  } catch (error) {
    (load('./refuse-to-start.js') as typeof import('./refuse-to-start.js')).refuseToStart(node, error);
  }
}

/** Registers a type whose file in `nodes/` exports `start`. */
export function onFirstUse(type: string): (RED: NodeAPI) => void {
  return (RED) => {
    RED.nodes.registerType(type, function (this: Node, config: Config) {
      RED.nodes.createNode(this, config);
      startOrRefuse(this, () => (load(`./nodes/${type}.js`) as { start: Start }).start(RED, this, config));
    });
  };
}
