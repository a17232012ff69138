/** The position of a salesforce-in node that has not opened it: one that is disabled, stopped or on standby. */
import type { NodeAPI } from 'node-red';
import type { Position } from '../../core/source/feed.js';
import type { PositionKey } from '../../core/source/position-store.js';
import { positionIn, PositionRow } from '../../store/postgres/position-row.js';
import { positionName, retentionMsOf } from '../../salesforce/channel.js';
import { feedSettings } from '../feed-settings.js';
import { timingsOf } from '../runtime.js';
import { fileStoreOf } from '../stores.js';
import { withDatabase } from './database.js';
import { deployedConfig, type Values, withEnvironment } from './deployed.js';
import { withOrg } from './org-routes.js';
import type { StoredPosition } from './replies.js';
import { shownPosition } from './running-nodes.js';

function deployedDraft(RED: NodeAPI, type: string, id: unknown): Values | undefined {
  const config = deployedConfig(RED, type, String(id));
  return config && { id, config, credentials: RED.nodes.getCredentials(String(id)) };
}

function read(RED: NodeAPI, storeId: unknown, key: PositionKey): Promise<Position | undefined> {
  const store = deployedDraft(RED, 'event-store', storeId);
  if (!store) return fileStoreOf(RED).read(key);
  return withDatabase(RED, store, async ({ query }) => {
    const row = await new PositionRow(query, key, timingsOf(RED).leaseMs).read();
    return row && positionIn(row);
  });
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
