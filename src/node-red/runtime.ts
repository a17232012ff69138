import { join } from 'node:path';
import type { Node, NodeAPI } from 'node-red';
import { messageOf, SettingError } from '../core/faults.js';
import { defaultTimings, type Timings } from '../core/timings.js';

interface HostSettings {
  userDir?: string;
  readOnly?: boolean;
  salesforceBoomi?: { timings?: Partial<Timings> };
}

export function timingsOf(RED: NodeAPI): Timings {
  return { ...defaultTimings, ...(RED.settings as HostSettings).salesforceBoomi?.timings };
}

/** Where this package keeps one kind of state. Throws when Node-RED has no place that it may write to. */
export function stateFolder(RED: NodeAPI, kind: string): string {
  const { userDir, readOnly } = RED.settings as HostSettings;
  if (!userDir || readOnly) {
    throw new SettingError(
      `Node-RED ${userDir ? 'is read-only' : 'has no user directory'}, so ${kind} cannot be saved. ` +
        `Give it a writable userDir${kind === 'spools' ? '' : ', or select an event-store'}.`,
    );
  }
  return join(userDir, 'salesforce-boomi', kind);
}

/** Node-RED awaits a close handler only if it takes `done`, and an unhandled rejection would end the process. */
export function onClose(node: Node, close: () => Promise<void> | void): void {
  node.on('close', (_removed: boolean, done: () => void) => {
    new Promise<void>((resolve) => resolve(close()))
      .catch((error: unknown) => node.error(`Closing failed: ${messageOf(error)}`))
      .finally(done);
  });
}
