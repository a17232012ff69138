/** Opens the store that a node has selected, or else this Node-RED's own. */
import type { NodeAPI } from 'node-red';
import { namesIn } from '../store/durable-file.js';
import type { Engine } from '../store/engine.js';
import { importPositionFiles, importUndecodable } from '../store/migrations/format-1-files.js';
import { importPositionRows } from '../store/migrations/format-1-table.js';
import { moveFromLocalStore } from '../store/migrations/move.js';
import { SqliteEngine } from '../store/sqlite/engine.js';
import { inMemory } from '../store/sqlite/protocol.js';
import { Store, type Migration } from '../store/store.js';
import { deployedConfig, withEnvironment } from './admin/deployed.js';
import { runtimeOf } from './compat.js';
import type { EventStoreNode } from './event-store-node.js';
import { keepDays } from './properties/common.js';
import { guarded, journalBytesOf, refuseWithoutDisk, statePath, timingsOf } from './runtime.js';
import { configNode } from './settings.js';
import { Wiring } from './tracking/wiring.js';

export interface AcquiredStore {
  store: Store;
  release: () => Promise<void> | void;
}

export const journalFile = 'journal.sqlite';
/** Long enough for a deploy and the first login after it. */
const restMs = 10_000;
/** The file can be open only once, so all nodes share one store, and the next waits until the last has closed. */
let local: { path: string; store: Store; users: number } | undefined;
let closing: Promise<void> = Promise.resolve();

/** With `optional`, a Node-RED that may not write gets a store in memory. Otherwise that is a SettingError. */
export function acquireStore(RED: NodeAPI, storeId: unknown, disk: 'required' | 'optional'): AcquiredStore {
  const selected = configNode<EventStoreNode>(RED, storeId, 'event-store');
  if (selected) return selected.acquire();
  const path = statePath(RED, journalFile) ?? (disk === 'optional' ? inMemory : refuseWithoutDisk(RED, 'events'));
  if (local?.path !== path) {
    const engine = new SqliteEngine(path, { free: closing, restMs });
    const store = storeOn(RED, engine, ofFiles(RED, importPositionFiles, importUndecodable));
    local = { path, store, users: 0 };
  }
  const shared = local;
  let isReleased = false;
  shared.users++;
  const release = async (): Promise<void> => {
    if (isReleased) return;
    isReleased = true;
    if (--shared.users > 0) return;
    if (local === shared) local = undefined;
    await (closing = shared.store.close());
  };
  return { store: shared.store, release };
}

export function postgresStore(RED: NodeAPI, engine: Engine): Store {
  const withLocal = async <T>(work: (store: Store) => Promise<T>): Promise<T | undefined> => {
    // A container's disk may be read-only, which is one reason to use a database. It then has nothing to move.
    const names = await namesIn(statePath(RED, '') ?? '').catch((): string[] => []);
    const hasPositions =
      names.includes('positions') &&
      (await namesIn(statePath(RED, 'positions')!)).some((name) => name.endsWith('.json'));
    if (!hasPositions && !names.includes(journalFile)) return undefined;
    const acquired = acquireStore(RED, '', 'required');
    return work(acquired.store).finally(() => acquired.release());
  };
  return storeOn(RED, engine, [importPositionRows, ...ofFiles(RED, importUndecodable), moveFromLocalStore(withLocal)]);
}

/** From the org or environment that the node has selected. */
export function keepMsOf(RED: NodeAPI, config: Record<string, unknown>): number {
  const [type, id] = config.org ? ['salesforce-org', config.org] : ['boomi-environment', config.environment];
  const values = withEnvironment(RED, String(id), deployedConfig(RED, type, String(id)) ?? {});
  return Math.round((guarded(() => keepDays(values)) ?? keepDays({})) * 86_400_000);
}

/** Migrations from the folder of format 1, where this Node-RED can have one. */
function ofFiles(RED: NodeAPI, ...imports: ((folder: string) => Migration)[]): Migration[] {
  const folder = statePath(RED, 'positions');
  return folder === undefined ? [] : imports.map((importFrom) => importFrom(folder));
}

function storeOn(RED: NodeAPI, engine: Engine, migrations: Migration[]): Store {
  // Asked seldom, and also before the flows have started.
  const wiring = (): Wiring => new Wiring(runtimeOf(RED));
  return new Store(engine, {
    timings: timingsOf(RED),
    mostBytes: journalBytesOf(RED),
    nodeExists: (id) => id === '' || wiring().configOf(id) !== undefined,
    nodeRuns: (id) => wiring().isEnabled(id),
    migrations,
  });
}
