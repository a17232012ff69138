import type { Node, NodeAPI } from 'node-red';
import { PollFeed } from '../boomi/receive/poll-feed.js';
import { PollReader } from '../boomi/receive/poll-reader.js';
import { Webhook } from '../boomi/receive/webhook.js';
import type { EnvironmentNode } from './nodes/boomi-environment.js';
import { boomiInProperties } from './properties/boomi.js';
import { readAll, type Settings } from './properties/readers.js';
import { statePath } from './runtime.js';
import { requiredConfigNode } from './settings.js';
import { startWith } from './sharing.js';
import { runSource } from './source-node.js';
import type { WebhookRoutes } from './webhook-routes.js';

type Fields = Record<string, unknown>;
type Properties = Settings<typeof boomiInProperties>;

export function start(RED: NodeAPI, node: Node<Fields>, config: Fields, routes: WebhookRoutes): void {
  const properties = readAll(boomiInProperties, { ...config, secret: node.credentials?.secret });
  if (properties.mode === 'webhook') runWebhook(RED, node, config, properties, routes);
  else runPoll(RED, node, config, properties);
}

function runWebhook(
  RED: NodeAPI,
  node: Node,
  config: Fields,
  { path, secret }: Properties,
  routes: WebhookRoutes,
): void {
  const subject = `/boomi/${path}`;
  const webhook = new Webhook(path, secret);
  startWith({ release: routes.add(subject, webhook) }, ({ release }) => {
    webhook.source = runSource(RED, node, {
      reader: webhook,
      config,
      subject,
      mode: 'perInstance',
      afterClose: release,
    });
  });
}

function runPoll(RED: NodeAPI, node: Node, config: Fields, names: Properties): void {
  const configNode = requiredConfigNode<EnvironmentNode>(RED, config.environment, 'boomi-environment');
  startWith(configNode.acquire(), ({ environment, release }) => {
    const feed = new PollFeed(environment, names, statePath(RED, 'spools'));
    const subject = feed.name.channel;
    const detail = `Another boomi-in node polls ${subject}. Give each node a subscription of its own.`;
    runSource(RED, node, {
      ...{ config, subject, afterClose: release },
      reader: new PollReader(feed),
      mode: 'exclusive',
      keepsUnread: true,
      // With a database, the other node is most likely this one on another instance.
      ...(!config.store && { standby: { level: 'failing', state: 'in use', detail } }),
    });
  });
}
