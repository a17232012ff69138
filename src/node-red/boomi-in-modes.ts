import type { Node, NodeAPI } from 'node-red';
import { PollFeed } from '../boomi/receive/poll-feed.js';
import { Spool } from '../boomi/receive/spool.js';
import { WebhookFeed } from '../boomi/receive/webhook-feed.js';
import { parseWebhookPath } from '../boomi/receive/webhook-path.js';
import type { EnvironmentNode } from './nodes/boomi-environment.js';
import { startWith } from './lending.js';
import { stateFolder } from './runtime.js';
import { choice, requiredConfigNode, requiredText } from './settings.js';
import { deliverySettings, runSource } from './source-node.js';
import type { WebhookRoutes } from './webhook-routes.js';

type Fields = Record<string, unknown>;

export function start(RED: NodeAPI, node: Node<Fields>, config: Fields, routes: WebhookRoutes): void {
  if (choice(config.mode, 'Mode', ['webhook', 'poll']) === 'webhook') runWebhook(RED, node, config, routes);
  else runPoll(RED, node, config);
}

function runWebhook(RED: NodeAPI, node: Node<Fields>, config: Fields, routes: WebhookRoutes): void {
  const path = parseWebhookPath(requiredText(config.path, 'Path'));
  const secret = requiredText(node.credentials?.secret, 'Secret').replace(/^Bearer\s+/i, '');
  const subject = `/boomi/${path}`;
  const delivery = deliverySettings(config);
  const feed = new WebhookFeed(path, secret);
  runSource(RED, node, { feed, subject, ...delivery, afterClose: routes.add(subject, feed) });
}

function runPoll(RED: NodeAPI, node: Node, config: Fields): void {
  const topic = requiredText(config.topic, 'Topic');
  const subscription = requiredText(config.subscription, 'Subscription');
  const store = new Spool(stateFolder(RED, 'spools'));
  const lender = requiredConfigNode<EnvironmentNode>(RED, config.environment, 'boomi-environment');
  startWith(lender.borrow(), ({ environment, release }) => {
    const feed = new PollFeed(environment, store, { topic, subscription });
    const subject = `${feed.topic}/${feed.subscription}`;
    runSource(RED, node, { feed, subject, store, ...deliverySettings(config), afterClose: release });
  });
}
