/** Nodes with one port share one simulator, and it outlasts a deploy, so that no connection or token is lost to one. */
import { join } from 'node:path';
import { journalledSimulator } from './journal.js';
import type { Simulator } from './simulator.js';

export { Commands } from './commands.js';

export interface Wanted {
  /** Nodes with the same name share a simulator. */
  name: string;
  port: number;
  pubsubPort: number;
  /** Where journals are kept, if anywhere. */
  folder: string | undefined;
  warn: (message: string) => void;
}

export interface SimulatorUse {
  ready: Promise<Simulator>;
  /** Must be called once, whether or not `ready` resolves. Without other users, the simulator closes after `lingerMs`. */
  release(lingerMs?: number): void;
}

interface Shared {
  readonly wanted: Wanted;
  readonly ready: Promise<Simulator>;
  users: number;
  linger?: NodeJS.Timeout;
}

const limits = { ledgerSize: 1000, ledgerBytes: 30_000_000, storageBytes: 100_000_000 };
const deployMs = 2000;
const running = new Map<string, Shared>();
/** A simulator starts only once those before it have freed their ports. */
let closing: Promise<unknown> = Promise.resolve();

async function open({ name, port, pubsubPort, folder, warn }: Wanted): Promise<Simulator> {
  await closing;
  const path = folder && join(folder, `${encodeURIComponent(name)}.jsonl`);
  const simulator = journalledSimulator({ path, warn }, limits);
  for (const topic of ['accounts', 'cases', 'contacts', 'dead-letters', 'readings']) simulator.boomi.createTopic(topic);
  const { deliveries, pushTopicDeliveries, genericDeliveries, publishes, apiCalls } = simulator.org.allocations;
  for (const each of [deliveries, pushTopicDeliveries, genericDeliveries, publishes, apiCalls]) each.max = 1_000_000;
  try {
    return await simulator.listen(port, pubsubPort);
  } catch (error) {
    const { code, port: busy } = error as { code?: string; port?: number };
    if (code !== 'EADDRINUSE') throw error;
    const advice = 'Stop what uses it, or choose another here and in the config nodes that point at the simulator.';
    throw new Error(`Port ${busy} is in use. ${advice}`, { cause: error });
  }
}

function close(shared: Shared): void {
  clearTimeout(shared.linger);
  if (running.get(shared.wanted.name) === shared) running.delete(shared.wanted.name);
  closing = Promise.allSettled([closing, shared.ready.then((simulator) => simulator.close())]);
}

export function useSimulator(wanted: Wanted): SimulatorUse {
  const fits = (shared: Shared): boolean => shared.wanted.pubsubPort === wanted.pubsubPort;
  const ports = [wanted.port, wanted.pubsubPort].filter((port) => port !== 0);
  for (const other of running.values()) {
    const isInTheWay =
      other.wanted.name === wanted.name
        ? !fits(other)
        : ports.includes(other.wanted.port) || ports.includes(other.wanted.pubsubPort);
    if (isInTheWay && other.users === 0) close(other);
  }
  const shared = running.get(wanted.name) ?? { wanted, ready: open(wanted), users: 0 };
  if (!fits(shared)) {
    throw new Error(
      `Another simulator node has this port, with Pub/Sub port ${shared.wanted.pubsubPort}. Use the same.`,
    );
  }
  running.set(wanted.name, shared);
  clearTimeout(shared.linger);
  shared.users++;
  shared.ready.catch(() => close(shared));
  return {
    ready: shared.ready,
    release: (lingerMs = deployMs) => {
      if (--shared.users === 0) shared.linger = setTimeout(() => close(shared), lingerMs).unref();
    },
  };
}
