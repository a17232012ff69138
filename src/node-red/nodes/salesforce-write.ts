import type { Node, NodeAPI } from 'node-red';
import { RecordPublisher } from '../../salesforce/write/publisher.js';
import { startWith } from '../sharing.js';
import type { Config } from '../on-first-use.js';
import { runOutput } from '../output-node.js';
import { readAll } from '../properties/readers.js';
import { salesforceWriteProperties } from '../properties/salesforce-records.js';
import { requiredConfigNode } from '../settings.js';
import type { OrgNode } from '../org-node.js';

export function start(RED: NodeAPI, node: Node, config: Config): void {
  const { operation, externalId } = readAll(salesforceWriteProperties, config);
  const configNode = requiredConfigNode<OrgNode>(RED, config.org, 'salesforce-org');
  startWith(configNode.acquire(), ({ org, release }) => {
    runOutput(RED, node, {
      publisher: new RecordPublisher(org, operation, externalId),
      config,
      destination: { label: 'Object', value: config.object, type: config.objectType },
      afterClose: release,
    });
  });
}
