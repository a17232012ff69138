/** Everything that the sidebar, the alerts and the metrics show of the running nodes and their journals. */
import type { Delays, JournalSize } from '../core/health.js';
import type { Position } from '../core/position.js';
import type { Store } from '../store/store.js';
import type { Journal, RunningNode, RunningNodes } from './admin/replies.js';
import { monitoredNodes, type Monitored } from './monitor.js';

/** A store that hangs must not hold up the report that says so. */
const storeAnswersWithinMs = 2000;

/** Asks the store one question at a time for each subject, and keeps the answer for a while. */
class Lookups<Subject extends object, Answer> {
  private readonly asked = new WeakMap<Subject, { answer: Promise<Answer | undefined>; until: number }>();

  /** Undefined if the store fails or is slow. */
  get(subject: Subject, keepMs: number, ask: () => Promise<Answer>): Promise<Answer | undefined> {
    const known = this.asked.get(subject);
    if (known && performance.now() < known.until) return known.answer;
    const answer = new Promise<Answer | undefined>((resolve) => {
      const timer = setTimeout(() => resolve(undefined), storeAnswersWithinMs).unref();
      void ask()
        .catch(() => undefined)
        .then((result) => {
          clearTimeout(timer);
          Object.assign(entry, { answer: Promise.resolve(result), until: performance.now() + keepMs });
          resolve(result);
        });
    });
    const entry = { answer, until: Infinity };
    this.asked.set(subject, entry);
    return answer;
  }
}

const delayLookups = new Lookups<Monitored, Delays>();
const sizeLookups = new Lookups<Store, JournalSize>();

/** A feed keeps more in its position than users need, such as the ids that a snapshot has reached. */
export function shownPosition(position: Position | undefined): Position | undefined {
  return position && { transport: position.transport, time: position.time, replayId: position.replayId };
}

async function figuresOf(monitored: Monitored): Promise<RunningNode> {
  const { node, subject, act, delays } = monitored;
  const looked = delays && (await delayLookups.get(monitored, 0, delays));
  const health = monitored.health();
  return {
    id: node.id,
    type: node.type,
    name: node.name ?? '',
    subject,
    takesActions: act !== undefined,
    health: { ...health, ...looked, position: shownPosition(health.position) },
  };
}

async function journals(): Promise<Journal[]> {
  const stores = new Map<string, Store>();
  for (const { journal } of monitoredNodes().values())
    if (journal?.store.engine.durable) stores.set(journal.id, journal.store);
  return Promise.all(
    [...stores].map(async ([id, store]) => ({
      id,
      size: await sizeLookups.get(store, store.options.timings.pruneMs, () => store.pruner.size()),
    })),
  );
}

export async function readFigures(): Promise<RunningNodes> {
  const [nodes, sizes] = await Promise.all([Promise.all([...monitoredNodes().values()].map(figuresOf)), journals()]);
  return { now: Date.now(), nodes, journals: sizes };
}
