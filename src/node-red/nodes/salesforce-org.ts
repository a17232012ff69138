import type { Node, NodeAPI, NodeDef } from 'node-red';
import { Org } from '../../salesforce/org.js';
import { registerAdminRoutes } from '../admin/index.js';
import { grantStoresOf } from '../grant-stores.js';
import { lend, type Loan } from '../lending.js';
import { networkOf } from '../network-settings.js';
import { orgSettings } from '../org-settings.js';
import { timingsOf } from '../runtime.js';
import { registerSignInRoutes } from '../admin/sign-in-routes.js';

export interface OrgNode extends Node<Record<string, unknown>> {
  /** Throws the node's SettingError, if it has one. */
  borrow(): Loan<{ org: Org }>;
}

/** The org that a node's values describe, deployed or not. Whoever asks for it closes it. */
export function orgOf(RED: NodeAPI, config: Record<string, unknown>, credentials: Record<string, unknown>): Org {
  return new Org(
    orgSettings(config, credentials, () => grantStoresOf(RED)),
    networkOf(RED, config),
    timingsOf(RED),
  );
}

export function register(RED: NodeAPI): void {
  function SalesforceOrg(this: OrgNode, config: NodeDef & Record<string, unknown>): void {
    RED.nodes.createNode(this, config);
    this.borrow = lend(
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
