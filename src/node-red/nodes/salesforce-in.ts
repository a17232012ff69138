import { join } from 'node:path';
import type { Node, NodeAPI } from 'node-red';
import { retentionMsOf } from '../../salesforce/channel.js';
import { actionsOf } from '../../salesforce/streaming/actions.js';
import { SalesforceFeed } from '../../salesforce/streaming/salesforce-feed.js';
import { feedSettings } from '../feed-settings.js';
import { startWith } from '../lending.js';
import type { Config } from '../on-first-use.js';
import { stateFolder } from '../runtime.js';
import type { OrgNode } from './salesforce-org.js';
import { requiredConfigNode } from '../settings.js';
import { deliverySettings, runSource } from '../source-node.js';
import { positionStoreOf } from '../stores.js';

/** With an event-store, Node-RED need not have a place that it may write to. */
function undecodableFolder(RED: NodeAPI, node: Node): string | undefined {
  try {
    return join(stateFolder(RED, 'positions'), 'undecodable', encodeURIComponent(node.id));
  } catch {
    return undefined;
  }
}

export function start(RED: NodeAPI, node: Node, config: Config): void {
  const settings = feedSettings(config);
  const { channel } = settings;
  const delivery = deliverySettings({ ack: config.ack, maxInFlight: config.maxInFlight });
  const store = positionStoreOf(RED, config.store);
  const lender = requiredConfigNode<OrgNode>(RED, config.org, 'salesforce-org');
  startWith(lender.borrow(), ({ org, release }) => {
    const feed = new SalesforceFeed(org, settings, undecodableFolder(RED, node));
    runSource(RED, node, {
      ...delivery,
      feed,
      subject: channel.name,
      store,
      retentionMs: retentionMsOf(channel),
      actions: actionsOf(feed, org, channel),
      afterClose: release,
    });
  });
}
