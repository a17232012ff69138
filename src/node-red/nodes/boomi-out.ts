import type { Node, NodeAPI } from 'node-red';
import { BoomiPublisher } from '../../boomi/publish/boomi-publisher.js';
import type { EnvironmentNode } from './boomi-environment.js';
import { startWith } from '../sharing.js';
import type { Config } from '../on-first-use.js';
import { runOutput } from '../output-node.js';
import { boomiOutProperties } from '../properties/boomi.js';
import { readAll } from '../properties/readers.js';
import { requiredConfigNode } from '../settings.js';

export function start(RED: NodeAPI, node: Node, config: Config): void {
  const { mode, contentType } = readAll(boomiOutProperties, config);
  const configNode = requiredConfigNode<EnvironmentNode>(RED, config.environment, 'boomi-environment');
  startWith(configNode.acquire(), ({ environment, release }) => {
    runOutput(RED, node, {
      publisher: new BoomiPublisher(environment, { mode, contentType }),
      config,
      destination: { label: 'Topic', value: config.topic, type: config.topicType },
      afterClose: release,
    });
  });
}
