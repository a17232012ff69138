import type { Node, NodeAPI } from 'node-red';
import { type Config, load, startOrRefuse } from '../on-first-use.js';
import { WebhookRoutes } from '../webhook-routes.js';

type Fields = Record<string, unknown>;
type Modes = typeof import('../boomi-in-modes.js');

export function register(RED: NodeAPI): void {
  const routes = new WebhookRoutes(RED);

  function BoomiIn(this: Node<Fields>, config: Config): void {
    RED.nodes.createNode(this, config);
    startOrRefuse(this, () => (load('./boomi-in-modes.js') as Modes).start(RED, this, config, routes));
  }

  RED.nodes.registerType<Node<Fields>, Config, object, Fields>('boomi-in', BoomiIn, {
    credentials: { secret: { type: 'password' } },
  });
}
