/** The Verify button. A run can outlast a request, so the dialog starts it and then asks how it stands. */
import type { NodeAPI } from 'node-red';
import { messageOf, SettingError } from '../../core/faults.js';
import type { Verifier } from '../../tables/verifier.js';
import type { VerifyRun } from '../../tables/verify-report.js';
import type { TableNode } from '../nodes/salesforce-table.js';
import { adminRoute } from './route.js';

export function registerTableRoutes(RED: NodeAPI): void {
  const runs = new WeakMap<Verifier, VerifyRun>();

  adminRoute(RED, 'table/verify', 'write', ({ id, start }): VerifyRun => {
    const verifier = (RED.nodes.getNode(String(id)) as TableNode | null)?.verifier;
    if (!verifier) throw new SettingError('This node is not running. Deploy it first.');
    if (start === true) {
      const run: VerifyRun = {};
      runs.set(verifier, run);
      verifier.verify({ entity: undefined, repair: true }).then(
        (reports) => (run.reports = reports),
        (error: unknown) => (run.problem = messageOf(error)),
      );
    }
    const run = runs.get(verifier) ?? { problem: 'The node was restarted before verify had finished.' };
    return { ...run, current: verifier.current };
  });
}
