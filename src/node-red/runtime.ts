import { join } from 'node:path';
import type { Node, NodeAPI } from 'node-red';
import { messageOf, SettingError } from '../core/faults.js';
import { defaultTimings, type Timings } from '../core/timings.js';

interface HostSettings {
  userDir?: string;
  readOnly?: boolean;
  salesforceBoomi?: { timings?: Partial<Timings>; journalMB?: unknown };
}

export function timingsOf(RED: NodeAPI): Timings {
  return { ...defaultTimings, ...(RED.settings as HostSettings).salesforceBoomi?.timings };
}

export function journalBytesOf(RED: NodeAPI): number {
  const given = (RED.settings as HostSettings).salesforceBoomi?.journalMB ?? 1000;
  const megabytes = typeof given === 'string' || typeof given === 'number' ? Number(given) : NaN;
  if (megabytes >= 1) return megabytes * 1_000_000;
  throw new SettingError('salesforceBoomi.journalMB in settings.js must be a number of megabytes, 1 or more.');
}

/** Where this package keeps one kind of state. Undefined when Node-RED has no place that it may write to. */
export function statePath(RED: NodeAPI, name: string): string | undefined {
  const { userDir, readOnly } = RED.settings as HostSettings;
  return userDir && !readOnly ? join(userDir, 'salesforce-boomi', name) : undefined;
}

export function stateFolder(RED: NodeAPI, kind: string): string {
  return statePath(RED, kind) ?? refuseWithoutDisk(RED, kind);
}

export function refuseWithoutDisk(RED: NodeAPI, what: string): never {
  const problem = (RED.settings as HostSettings).userDir ? 'is read-only' : 'has no user directory';
  throw new SettingError(
    `Node-RED ${problem}, so ${what} cannot be saved. Give it a writable userDir, or select an event-store.`,
  );
}

/** Undefined if `work` throws. */
export function guarded<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** Node-RED clones a message for Catch and Complete nodes. Outside an input handler, a throw from that would end the process. */
export function finishSafely(node: Node, finish: () => void, error: unknown): void {
  try {
    finish();
  } catch (thrown) {
    const problem = `No Catch or Complete node could be given the message: ${messageOf(thrown)}`;
    if (error) node.error(`${messageOf(error)} ${problem}`);
    else node.warn(problem);
  }
}

/** Node-RED awaits a close handler only if it takes `done`, and an unhandled rejection would end the process. */
export function onClose(node: Node, close: (removed: boolean) => Promise<void> | void): void {
  node.on('close', (removed: boolean, done: () => void) => {
    new Promise<void>((resolve) => resolve(close(removed)))
      .catch((error: unknown) => node.error(`Closing failed: ${messageOf(error)}`))
      .finally(done);
  });
}
