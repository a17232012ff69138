/** What the dialogs and the sidebar ask of a Salesforce org. */
import type { Node, NodeAPI } from 'node-red';
import { explain } from '../../salesforce/catalogue/explain.js';
import { parseChannel } from '../../salesforce/channel.js';
import type { Org } from '../../salesforce/org.js';
import { monitoredNodes } from '../monitor.js';
import { orgOf, type OrgNode } from '../org-node.js';
import { text } from '../settings.js';
import { canvasId } from '../compat.js';
import { deployedConfig, withEnvironment } from './deployed.js';
import { draftOf } from './draft.js';
import type { OrgAllocations } from './replies.js';
import { adminRoute } from './route.js';
import { startSimulatorOf } from './simulator-draft.js';

type Work = (org: Org, body: Record<string, unknown>, signal: AbortSignal) => Promise<unknown>;

/** A deployed org that the draft does not change is used as it is, which spares a login, unless `newLogin` is set. */
export async function withOrg<T>(
  RED: NodeAPI,
  posted: unknown,
  work: (org: Org) => Promise<T>,
  { newLogin = false } = {},
): Promise<T> {
  const { config, credentials, unchanged } = draftOf(RED, 'salesforce-org', posted);
  await startSimulatorOf(RED, posted);
  const loan = newLogin ? undefined : (unchanged as OrgNode | undefined)?.acquire();
  const org = loan?.org ?? orgOf(RED, config, credentials);
  // Holding the loan would make a deploy wait for this request; closing the org ends the request instead.
  loan?.release();
  try {
    return await work(org);
  } finally {
    if (!loan) await org.close();
  }
}

/** In a subflow, each instance can choose the org by a variable, or run its own copy of the config node. */
function orgNodeOf(RED: NodeAPI, node: Node): OrgNode | undefined {
  const { org } = withEnvironment(RED, node.id, { org: deployedConfig(RED, node.type, canvasId(node))?.org });
  if (typeof org !== 'string') return undefined;
  return (RED.nodes.getNode(org) ?? RED.nodes.getNode(`${node.z}-${org}`)) as OrgNode | undefined;
}

/** The orgs that running nodes use, by their ids on the canvas. */
function orgsInUse(RED: NodeAPI): Map<string, Org> {
  const orgs = new Map<string, Org>();
  for (const { node } of monitoredNodes().values()) {
    const orgNode = orgNodeOf(RED, node);
    if (!orgNode) continue;
    try {
      const { org, release } = orgNode.acquire();
      release();
      orgs.set(canvasId(orgNode), org);
    } catch {
      // An org that cannot start has its reason in the states of those nodes.
    }
  }
  return orgs;
}

export function registerOrgRoutes(RED: NodeAPI): void {
  const route = (path: string, work: Work): void =>
    adminRoute(RED, `org/${path}`, 'write', (body, signal) =>
      withOrg(RED, body.draft, (org) => work(org, body, signal)),
    );

  adminRoute(RED, 'org/test', 'write', async ({ draft }, signal) => {
    const { testConnection } = await import('../../salesforce/catalogue/connection-test.js');
    return { checks: await withOrg(RED, draft, (org) => testConnection(org, signal), { newLogin: true }) };
  });
  route('user', async (org, _body, signal) => {
    const { userName } = await import('../../salesforce/catalogue/connection-test.js');
    return { name: await userName(org, signal) };
  });
  route('person-accounts', async (org, _body, signal) => {
    const { hasPersonAccounts } = await import('../../salesforce/catalogue/capture.js');
    return { enabled: await hasPersonAccounts(org, signal) };
  });
  route('channels', async (org, _body, signal) => {
    const { listChannels } = await import('../../salesforce/catalogue/channels.js');
    return listChannels(org, signal);
  });
  route('event-fields', async (org, { channel }, signal) => {
    const { eventShape } = await import('../../salesforce/catalogue/event-shape.js');
    return eventShape(org, parseChannel(text(channel, 'The channel')), signal);
  });
  route('enable-capture', async (org, { channel }, signal) => {
    const { enableCapture } = await import('../../salesforce/catalogue/set-up.js');
    await enableCapture(org, parseChannel(text(channel, 'The channel')), signal);
  });
  route('create-channel', async (org, { name }, signal) => {
    const { createGenericChannel } = await import('../../salesforce/catalogue/set-up.js');
    return { channel: await createGenericChannel(org, text(name, 'The name'), signal) };
  });

  adminRoute(RED, 'org/allocations', 'write', async (_body, signal) => {
    const { allocationsOf } = await import('../../salesforce/catalogue/allocations.js');
    const read = ([id, org]: [string, Org]): Promise<OrgAllocations> =>
      allocationsOf(org, signal).then(
        (allocations) => ({ id, allocations }),
        (error: unknown) => ({ id, allocations: [], problem: explain(error) }),
      );
    return { orgs: await Promise.all([...orgsInUse(RED)].map(read)) };
  });
}
