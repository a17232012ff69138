import type { NodeAPI } from 'node-red';
import { readFigures } from '../figures.js';
import { registerBoomiRoutes } from './boomi-routes.js';
import { testStore } from './database.js';
import { registerOrgRoutes } from './org-routes.js';
import { registerRecordRoutes } from './record-routes.js';
import { adminRoute } from './route.js';
import { actOnNode } from './running-nodes.js';
import { registerTableRoutes } from './table-routes.js';

/** The routes behind the dialogs and the sidebar. */
export function registerAdminRoutes(RED: NodeAPI): void {
  adminRoute(RED, 'health', 'read', readFigures);
  adminRoute(RED, 'action', 'write', actOnNode);
  adminRoute(RED, 'position', 'write', async (body, signal) => {
    const { storedPosition } = await import('./stored-position.js');
    return storedPosition(RED, body, signal);
  });
  adminRoute(RED, 'events', 'write', async (body, signal) => {
    const { journalAction } = await import('../journal-actions.js');
    return journalAction(RED, body, signal);
  });
  registerOrgRoutes(RED);
  registerRecordRoutes(RED);
  registerBoomiRoutes(RED);
  registerTableRoutes(RED);
  adminRoute(RED, 'store/test', 'write', ({ draft }) => testStore(RED, draft));
}
