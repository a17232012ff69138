import type { NodeAPI, NodeDef } from 'node-red';
import { registerAdminRoutes } from '../admin/index.js';
import { registerSignInRoutes } from '../admin/sign-in-routes.js';
import { orgOf, type OrgNode } from '../org-node.js';
import { share } from '../sharing.js';

export function register(RED: NodeAPI): void {
  function SalesforceOrg(this: OrgNode, config: NodeDef & Record<string, unknown>): void {
    RED.nodes.createNode(this, config);
    this.acquire = share(
      this,
      () => ({ org: orgOf(RED, config, this.credentials ?? {}) }),
      ({ org }) => org.close(),
    );
  }

  registerAdminRoutes(RED);
  registerSignInRoutes(RED);
  RED.nodes.registerType<OrgNode, NodeDef & Record<string, unknown>, object, Record<string, unknown>>(
    'salesforce-org',
    SalesforceOrg,
    {
      credentials: {
        clientId: { type: 'text' },
        clientSecret: { type: 'password' },
        privateKey: { type: 'password' },
        tokenKey: { type: 'password' },
      },
    },
  );
}
