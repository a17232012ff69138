import type { Node, NodeAPI } from 'node-red';
import { SalesforcePublisher } from '../../salesforce/publish/publisher.js';
import { startWith } from '../sharing.js';
import type { Config } from '../on-first-use.js';
import { runOutput } from '../output-node.js';
import type { OrgNode } from '../org-node.js';
import { readAll } from '../properties/readers.js';
import { salesforceOutProperties } from '../properties/salesforce-out.js';
import { requiredConfigNode } from '../settings.js';

export function start(RED: NodeAPI, node: Node, config: Config): void {
  const { transport } = readAll(salesforceOutProperties, config);
  const configNode = requiredConfigNode<OrgNode>(RED, config.org, 'salesforce-org');
  startWith(configNode.acquire(), ({ org, release }) => {
    runOutput(RED, node, {
      publisher: new SalesforcePublisher(org, transport, (message) => node.warn(message)),
      config,
      destination: { label: 'Channel', value: config.channel, type: config.channelType },
      afterClose: release,
    });
  });
}
