/** A dialog can point at an event-simulator node that is not deployed yet. */
import type { NodeAPI } from 'node-red';
import { valuesOf, withEnvironment } from './deployed.js';

/** Long enough to finish a sign-in, or to choose a channel. */
const lingerMs = 600_000;

/** Starts the simulator that a draft names, unless it runs already. A deploy of its node takes it over as it is. */
export async function startSimulatorOf(RED: NodeAPI, draft: unknown): Promise<void> {
  const { id, config } = valuesOf(valuesOf(draft).simulator);
  if (typeof id !== 'string') return;
  const { simulatorFor } = await import('../nodes/event-simulator.js');
  const use = simulatorFor(RED, id, withEnvironment(RED, id, valuesOf(config)), (text) => RED.log.warn(text));
  await use.ready.finally(() => use.release(lingerMs));
}
