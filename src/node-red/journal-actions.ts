/** The event browser's requests, for the editor and for flows. They cover the stores of all running nodes. */
import { existsSync } from 'node:fs';
import type { NodeAPI } from 'node-red';
import { LiveOutbox } from '../core/browse/live-outbox.js';
import { LiveSource, type FailingOutput } from '../core/browse/live-source.js';
import type { Live } from '../core/browse/live.js';
import { answers } from '../core/browse/requests.js';
import type { BrowsedStore, RunningNode } from '../core/browse/view.js';
import { idOf } from '../store/schema.js';
import type { Store } from '../store/store.js';
import { monitoredNodes, type Monitored } from './monitor.js';
import { guarded, statePath } from './runtime.js';
import { choice, requiredText } from './settings.js';
import { acquireStore, journalFile } from './stores.js';
import type { StoredFlow } from './tracking/places.js';

type Action = keyof typeof answers;

export const journalActions = Object.keys(answers) as [Action, ...Action[]];

/** A live list asks every second, and opening the file takes a new thread. */
const keepOpenMs = 5000;

/** Takes and gives plain JSON: see `core/browse/api.ts`. Rejects with a message for the user. */
export async function journalAction(
  RED: NodeAPI,
  request: Record<string, unknown>,
  signal: AbortSignal,
): Promise<object> {
  const action = choice(requiredText(request.action, 'The action'), 'The action', journalActions);
  const stores = runningStores();
  // The file also has the events of nodes that are disabled, or have moved to a database.
  const isUnused = !stores.some(({ id }) => id === 'local') && existsSync(statePath(RED, journalFile) ?? '');
  const unused = isUnused ? acquireStore(RED, '', 'required') : undefined;
  try {
    return await answers[action](unused ? [...stores, browsed('local', unused.store, [])] : stores, request, signal);
  } finally {
    if (unused) setTimeout(() => void unused.release(), keepOpenMs).unref();
  }
}

function runningStores(): BrowsedStore[] {
  const all = [...monitoredNodes().values()];
  const failing = new Map(
    all.flatMap(({ node, outbox }) => (outbox?.outage ? [[node.id, outbox.outage] as const] : [])),
  );
  const stores = new Map<Store, { id: string; nodes: RunningNode[] }>();
  for (const monitored of all) {
    const { node, subject, journal } = monitored;
    if (!journal) continue;
    const { store } = journal;
    if (!stores.has(store)) stores.set(store, { id: store.engine.shared ? idOf(journal.id) : 'local', nodes: [] });
    stores.get(store)!.nodes.push({ nodeId: node.id, subject, live: liveOf(monitored, failing) });
  }
  return [...stores].map(([store, { id, nodes }]) => browsed(id, store, nodes));
}

function liveOf({ node, source, outbox }: Monitored, failing: ReadonlyMap<string, FailingOutput>): Live | undefined {
  if (source) return guarded(() => new LiveSource(source, source.requireSession(), failing));
  const rows = outbox?.rows;
  return rows?.consumerId === undefined
    ? undefined
    : new LiveOutbox(rows.consumerId, outbox!, rows, failing.get(node.id));
}

function browsed(id: string, store: Store, nodes: RunningNode[]): BrowsedStore {
  return { id, store, nodes, copiesIn };
}

function copiesIn(flow: unknown): ReturnType<BrowsedStore['copiesIn']> {
  const places = (flow as StoredFlow | undefined)?.places ?? [];
  return places.flatMap(({ node, copy }) =>
    copy && Object.keys(copy.value).length > 0 ? { nodeId: node, message: copy.value } : [],
  );
}
