/** What the dialogs and the sidebar ask of a Salesforce org. */
import type { NodeAPI } from 'node-red';
import { parseChannel } from '../../salesforce/channel.js';
import type { Org } from '../../salesforce/org.js';
import { orgOf, type OrgNode } from '../org-node.js';
import { timingsOf } from '../runtime.js';
import { text } from '../settings.js';
import { draftOf } from './draft.js';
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
    const { readAllocations } = await import('../org-allocations.js');
    return { orgs: await readAllocations(RED, timingsOf(RED).definitionMs, signal) };
  });
}
