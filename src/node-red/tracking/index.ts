/** Follows events through flows. Everything that this package knows of Node-RED's internals is in this folder. */
import type { Node, NodeAPI } from 'node-red';
import type { Timings } from '../../core/timings.js';
import type { Tracked } from '../../core/source/tracked.js';
import { type AckMode, currentTracker, FlowCourier } from './flow-courier.js';
import { type FlowMessage, labelOf, runtimeOf } from './internals.js';
import { wasStamped } from './manifest.js';
import { Wiring } from './wiring.js';

export type { AckMode };

export function courierFor(
  RED: NodeAPI,
  node: Node,
  ack: AckMode,
  timings: Timings,
  onChange: (redeployed: boolean) => void,
): FlowCourier {
  return new FlowCourier(runtimeOf(RED), node as never, ack, timings, onChange);
}

/** Whether a node is in the flows, even disabled. */
export function nodeExists(RED: NodeAPI, id: string): boolean {
  return new Wiring(runtimeOf(RED)).configOf(id) !== undefined;
}

/** The source event that a message belongs to, while a source waits for it. */
export function trackedEvent(msg: object): Tracked | undefined {
  return currentTracker()?.manifest.find(msg as FlowMessage);
}

/** Whether a message may come from a source. Under node-red-node-test-helper nothing is tracked, so any may. */
export function comesFromSource(RED: NodeAPI, msg: object): boolean {
  return !runtimeOf(RED).hooks || wasStamped(msg as FlowMessage);
}

/** Finishes a manually acknowledged event. A tracked one goes on, but no HTTP status on its way here fails it. */
export function acknowledge(msg: object): void {
  const cargo = currentTracker()?.manifest.find(msg as FlowMessage);
  for (const refusal of cargo?.refusals ?? []) refusal.dealtWith = true;
  for (const trip of cargo?.trips ?? []) if (trip.awaitsAck) trip.acknowledge();
}

export function requestRetry(msg: object, by: Node): void {
  currentTracker()
    ?.manifest.find(msg as FlowMessage)
    ?.setBack(undefined, `${labelOf(by)} asked for another try.`);
}
