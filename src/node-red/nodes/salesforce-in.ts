import type { Node, NodeAPI } from 'node-red';
import { retentionMsOf } from '../../salesforce/channel.js';
import { actionsOf } from '../../salesforce/streaming/actions.js';
import type { Start } from '../../salesforce/streaming/position.js';
import { SalesforceReader } from '../../salesforce/streaming/reader.js';
import { feedSettings } from '../feed-settings.js';
import type { Config } from '../on-first-use.js';
import { definePushTopic } from '../push-topic-definers.js';
import { requiredConfigNode } from '../settings.js';
import { startWith } from '../sharing.js';
import { runSource } from '../source-node.js';
import type { OrgNode } from '../org-node.js';

export function start(RED: NodeAPI, node: Node, config: Config): void {
  const settings = feedSettings(config);
  const { channel, pushTopic } = settings;
  const configNode = requiredConfigNode<OrgNode>(RED, config.org, 'salesforce-org');
  startWith(configNode.acquire(), ({ org, release }) => {
    if (pushTopic) definePushTopic(node, { id: String(config.org), loginUrl: org.settings.login.loginUrl }, pushTopic);
    const reader = new SalesforceReader(org, settings, (message) => node.warn(message));
    runSource(RED, node, {
      ...{ reader, config, afterClose: release },
      subject: channel.name,
      mode: 'exclusive',
      // Any other start asks for events that a deleted node's place would leave out.
      adopts: settings.start === 'latest',
      start: describe(settings.start),
      retentionMs: retentionMsOf(channel),
      actions: actionsOf(reader, org),
    });
  });
}

function describe(start: Start): string {
  if (typeof start === 'object') return `after replay id ${start.afterShown}`;
  return { latest: 'with new events', earliest: 'with the oldest retained event', snapshot: 'with a snapshot' }[start];
}
