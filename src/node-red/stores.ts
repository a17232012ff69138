import type { NodeAPI } from 'node-red';
import { FilePositions } from '../store/file-positions.js';
import type { PositionStore } from '../core/source/position-store.js';
import { stateFolder } from './runtime.js';
import { configNode } from './settings.js';

export function fileStoreOf(RED: NodeAPI): FilePositions {
  return new FilePositions(stateFolder(RED, 'positions'));
}

/** The selected event-store's, or else files under the user directory. */
export function positionStoreOf(RED: NodeAPI, storeId: unknown): PositionStore {
  return configNode<{ positions: PositionStore }>(RED, storeId, 'event-store')?.positions ?? fileStoreOf(RED);
}
