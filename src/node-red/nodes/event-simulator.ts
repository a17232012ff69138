import type { AddressInfo } from 'node:net';
import type { Node, NodeAPI } from 'node-red';
import { messageOf } from '../../core/faults.js';
import type { Commands } from '../../simulator/commands.js';
import type { SimulatorUse } from '../../simulator/shared-simulators.js';
import type { Publication } from '../../simulator/world.js';
import { type Config, load } from '../on-first-use.js';
import { eventSimulatorProperties } from '../properties/others.js';
import { readAll, type Values } from '../properties/readers.js';
import { onClose, stateFolder } from '../runtime.js';

type Simulators = typeof import('../../simulator/shared-simulators.js');

function journalFolder(RED: NodeAPI): string | undefined {
  try {
    return stateFolder(RED, 'simulator');
  } catch {
    return undefined;
  }
}

function webhookRoot(RED: NodeAPI): string {
  const { port } = RED.server.address() as AddressInfo;
  return `http://127.0.0.1:${port}${RED.settings.httpNodeRoot || '/'}boomi/`;
}

// Not import(), which would let the nodes that start beside a simulator find its ports still closed.
const simulators = (): Simulators => load('../simulator/shared-simulators.js') as Simulators;

/** The simulator that a node's values describe, deployed or not. */
export function simulatorFor(RED: NodeAPI, id: string, config: Values, warn: (text: string) => void): SimulatorUse {
  const { port, pubsubPort } = readAll(eventSimulatorProperties, config);
  const name = port === 0 ? id : String(port);
  return simulators().useSimulator({ name, port, pubsubPort, folder: journalFolder(RED), warn });
}

/** Adds to `undo` whatever must be undone when the node closes. */
async function start(RED: NodeAPI, node: Node, config: Config, undo: (() => void)[]): Promise<Commands> {
  const use = simulatorFor(RED, node.id, config, (text) => node.warn(text));
  undo.push(() => use.release());
  const simulator = await use.ready;

  const report = ({ service, topic, payload, properties }: Publication): void =>
    node.send({ topic, service, ...structuredClone({ payload, properties }) });
  const commands = new (simulators().Commands)(simulator, () => webhookRoot(RED));
  simulator.publicationListeners.add(report);
  undo.push(() => simulator.publicationListeners.delete(report));
  node.status({ fill: 'green', shape: 'dot', text: `ports ${simulator.port} and ${simulator.pubsubPort}` });
  return commands;
}

export function register(RED: NodeAPI): void {
  function EventSimulator(this: Node, config: Config): void {
    RED.nodes.createNode(this, config);
    const undo: (() => void)[] = [];
    const started = start(RED, this, config, undo);
    const settled = started.catch((error: unknown) => {
      this.error(messageOf(error));
      const status = { fill: 'red', shape: 'ring', text: 'not started · see log', fullText: messageOf(error) } as const;
      this.status(status);
    });

    this.on('input', (msg, send, done) => {
      started
        .then((commands) => {
          const payload = commands.run(msg);
          if (payload) send({ ...msg, payload });
          done();
        })
        .catch((error: unknown) => done(new Error(messageOf(error))));
    });
    onClose(this, async () => {
      await settled;
      for (const step of undo) step();
      this.status({});
    });
  }

  RED.nodes.registerType('event-simulator', EventSimulator);
}
