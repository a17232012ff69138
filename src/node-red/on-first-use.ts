/** Keeps Node-RED's start quick: a node's code is loaded when the first such node is deployed. */
import { createRequire } from 'node:module';
import type { Node, NodeAPI, NodeDef } from 'node-red';

export type Config = NodeDef & Record<string, unknown>;

/** Throws if the node cannot start. */
type Start = (RED: NodeAPI, node: Node, config: Config) => void;

/** Loads a module named from this folder. Not `import()`, since a node must take messages once it is constructed. */
export const load = createRequire(__filename);

const refusals = (): typeof import('./refuse-to-start.js') => load('./refuse-to-start.js') as never;

export function startOrRefuse(node: Node, start: () => void): void {
  try {
    start();
  } catch (error) {
    refusals().refuseToStart(node, error);
  }
}

/** Registers a type whose file in `nodes/` exports `start`. An `output` that cannot start keeps its messages. */
export function onFirstUse(type: string, role?: 'output'): (RED: NodeAPI) => void {
  return (RED) => {
    RED.nodes.registerType(type, function (this: Node, config: Config) {
      RED.nodes.createNode(this, config);
      startOrRefuse(this, () => {
        try {
          (load(`./nodes/${type}.js`) as { start: Start }).start(RED, this, config);
        } catch (error) {
          if (role !== 'output') throw error;
          refusals().keepUntilMended(RED, this, config, error);
        }
      });
    });
  };
}
