import { randomInt } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { GrantChange } from './salesforce/oauth.js';
import type { WitnessedDeed } from './salesforce/org.js';
import { withChecksum } from './salesforce/table.js';
import { isObject, parseJson } from './server/exchange.js';
import { Simulator, type SimulatorOptions } from './simulator.js';

const format = 1;
const mostBytes = 10_000_000;

interface Journal {
  /** Undefined where nothing can be stored. */
  path: string | undefined;
  warn(message: string): void;
}

/** Positions are kept by org id, so none that was saved for an earlier org can be mistaken for one in this. */
function newOrgId(): string {
  return withChecksum(`00Dxx${String(randomInt(10 ** 10)).padStart(10, '0')}`);
}

/** Throws if the journal cannot be followed. */
function replay(path: string, options: SimulatorOptions): { simulator: Simulator; bytes: number } {
  const content = readFileSync(path);
  // A kill can leave half a line, whose deed no subscriber has seen.
  const bytes = content.lastIndexOf('\n') + 1;
  const [header, ...entries] = content.toString('utf8', 0, bytes).trimEnd().split('\n').map(parseJson);
  if (!isObject(header) || header.format !== format) throw new Error(`it is not a journal of format ${format}`);
  const simulator = new Simulator({ ...options, orgId: String(header.orgId) });
  const { org, clock } = simulator;
  for (const entry of entries as (WitnessedDeed | GrantChange)[]) {
    if ('grant' in entry) {
      simulator.oauth.restore(entry);
      continue;
    }
    const { time, lastId, deed } = entry;
    org.bus.lastId = lastId;
    clock.at(time, () => org.perform(deed));
    clock.advance(Math.max(0, time - clock.now()));
  }
  truncateSync(path, bytes);
  return { simulator, bytes };
}

/**
 * A simulator whose org outlives the process, as a real one does: each deed is appended to a file before any
 * subscriber hears of it, and repeated at the next start. Without a usable journal the org is a new one.
 */
export function journalledSimulator(journal: Journal, options: SimulatorOptions): Simulator {
  const { path } = journal;
  let restored: ReturnType<typeof replay> | undefined;
  try {
    if (path !== undefined && existsSync(path)) restored = replay(path, options);
  } catch (error) {
    journal.warn(`The simulator starts with a new org, because ${path} cannot be used: ${String(error)}`);
  }
  const simulator = restored?.simulator ?? new Simulator({ ...options, orgId: newOrgId() });
  if (path === undefined) return simulator;

  let bytes = restored?.bytes ?? 0;
  simulator.org.witness = simulator.oauth.witness = (entry: object) => write(() => append(entry));
  if (!restored) write(begin);
  return simulator;

  function begin(): void {
    mkdirSync(dirname(path!), { recursive: true, mode: 0o700 });
    writeFileSync(path!, '', { mode: 0o600 });
    append({ format, orgId: simulator.org.id });
  }

  function append(entry: object): void {
    const line = Buffer.from(`${JSON.stringify(entry)}\n`);
    if ((bytes += line.length) > mostBytes) throw new Error('its journal is full');
    appendFileSync(path!, line);
  }

  function write(work: () => void): void {
    try {
      work();
    } catch (error) {
      simulator.org.witness = simulator.oauth.witness = undefined;
      journal.warn(`The simulated org will start empty after a restart: ${(error as Error).message}`);
      try {
        rmSync(path!);
      } catch {
        // What cannot be written often cannot be removed either, and the warning has been given.
      }
    }
  }
}
