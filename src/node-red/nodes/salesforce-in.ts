import type { Node, NodeAPI } from 'node-red';
import type { Session } from '../../core/source/session.js';
import type { Source } from '../../core/source/source.js';
import { objectOf, retentionMsOf } from '../../salesforce/channel.js';
import { actionsOf } from '../../salesforce/streaming/actions.js';
import { CaptureStatus } from '../../salesforce/streaming/capture-status.js';
import { ChangeFilter, wantedChanges } from '../../salesforce/streaming/change-filter.js';
import type { SalesforceCheckpoint, Start } from '../../salesforce/streaming/position.js';
import { SalesforceReader } from '../../salesforce/streaming/reader.js';
import { NoWatch, Watch } from '../../salesforce/watch/watch.js';
import { feedSettings } from '../feed-settings.js';
import type { Config } from '../on-first-use.js';
import { readAll } from '../properties/readers.js';
import { salesforceInProperties } from '../properties/salesforce-in.js';
import { definePushTopic } from '../push-topic-definers.js';
import { requiredConfigNode } from '../settings.js';
import { startWith } from '../sharing.js';
import { runSource } from '../source-node.js';
import type { OrgNode } from '../org-node.js';

export function start(RED: NodeAPI, node: Node, config: Config): void {
  const settings = feedSettings(config);
  const { channel, pushTopic, onExpired } = settings;
  const { changeTypes, ignoreOwn, watch: fields } = readAll(salesforceInProperties, config);
  const configNode = requiredConfigNode<OrgNode>(RED, config.org, 'salesforce-org');
  startWith(configNode.acquire(), ({ org, release }) => {
    if (pushTopic) definePushTopic(node, { id: String(config.org), loginUrl: org.settings.login.loginUrl }, pushTopic);
    const reader = new SalesforceReader(org, settings, (message) => node.warn(message));
    const session = (): Session => source.requireSession();
    const isWanted = wantedChanges(changeTypes, ignoreOwn ? org.settings.clientName : undefined);
    const captured = new CaptureStatus(reader, org, () => reader.channel);
    const watched =
      fields.length > 0
        ? new Watch(captured, session, org, { object: objectOf(channel)!, fields, onExpired, isWanted })
        : new NoWatch(captured, session);
    const source: Source<SalesforceCheckpoint> = runSource(RED, node, {
      ...{ reader: new ChangeFilter(watched, isWanted), config, afterClose: release },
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
