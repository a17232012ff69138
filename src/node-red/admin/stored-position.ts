/** The position of a salesforce-in node that has not opened it: one that is disabled, stopped or on standby. */
import type { NodeAPI } from 'node-red';
import type { Position } from '../../core/position.js';
import type { ConsumerName } from '../../store/consumers.js';
import { positionName, retentionMsOf } from '../../salesforce/channel.js';
import { shownPosition } from '../figures.js';
import { feedSettings } from '../feed-settings.js';
import { openDatabase } from '../database.js';
import { requiredText } from '../settings.js';
import { acquireStore } from '../stores.js';
import { draftOf } from './draft.js';
import { deployedConfig, type Values, withEnvironment } from './deployed.js';
import { withOrg } from './org-routes.js';
import type { StoredPosition } from './replies.js';

function deployedDraft(RED: NodeAPI, type: string, id: unknown): Values | undefined {
  const config = deployedConfig(RED, type, String(id));
  return config && { id, config, credentials: RED.nodes.getCredentials(String(id)) };
}

async function read(RED: NodeAPI, storeId: unknown, name: ConsumerName): Promise<Position | undefined> {
  // A config node whose users are all disabled need not be running.
  const draft = deployedDraft(RED, 'event-store', storeId);
  const url = draft && requiredText(draftOf(RED, 'event-store', draft).credentials.url, 'The PostgreSQL URL');
  const own = url === undefined ? undefined : openDatabase(RED, url).store;
  const acquired = own ? { store: own, release: () => own.close() } : acquireStore(RED, '', 'required');
  return (await acquired.store.checkpointOf(name).finally(() => acquired.release()))?.position;
}

/** `nodeId` is the node on the canvas, and `id` what it runs as. Positions are kept by org id, so this logs in. */
export async function storedPosition(RED: NodeAPI, body: Values, signal: AbortSignal): Promise<StoredPosition> {
  const id = String(body.id);
  const config = withEnvironment(RED, id, deployedConfig(RED, 'salesforce-in', String(body.nodeId)) ?? {});
  const org = deployedDraft(RED, 'salesforce-org', config.org);
  if (!org || !(config.channel || config.pushTopic)) return {};
  const { channel } = feedSettings(config.channel ? { channel: config.channel } : { pushTopic: config.pushTopic });
  const { orgId } = await withOrg(RED, org, (loggedIn) => loggedIn.session(signal));
  const position = await read(RED, config.store, { owner: orgId, channel: positionName(channel), nodeId: id });
  return { position: shownPosition(position), positionExpiresAt: position && position.time + retentionMsOf(channel) };
}
