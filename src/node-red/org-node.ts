/** What other nodes and the editor's routes use of a `salesforce-org` node. */
import type { Node, NodeAPI } from 'node-red';
import { Org } from '../salesforce/org.js';
import { grantStoresOf } from './grant-stores.js';
import { networkOf } from './network-settings.js';
import { orgSettings } from './org-settings.js';
import { timingsOf } from './runtime.js';
import type { Acquired } from './sharing.js';

export interface OrgNode extends Node<Record<string, unknown>> {
  /** Throws the node's SettingError, if it has one. */
  acquire(): Acquired<{ org: Org }>;
}

/** The org that a node's values describe, deployed or not. Whoever asks for it closes it. */
export function orgOf(RED: NodeAPI, config: Record<string, unknown>, credentials: Record<string, unknown>): Org {
  return new Org(
    orgSettings(config, credentials, () => grantStoresOf(RED)),
    networkOf(RED, config),
    timingsOf(RED),
  );
}
