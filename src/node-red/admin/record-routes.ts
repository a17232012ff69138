import type { NodeAPI } from 'node-red';
import { withOrg } from './org-routes.js';
import { adminRoute } from './route.js';

export function registerRecordRoutes(RED: NodeAPI): void {
  for (const name of ['objects', 'fields', 'record-fields', 'try-query'] as const) {
    adminRoute(RED, `org/${name}`, 'write', async (body, signal) => {
      const { recordAnswers } = await import('./record-answers.js');
      return withOrg<unknown>(RED, body.draft, (org) => recordAnswers[name](RED, org, body, signal));
    });
  }
}
