import type { Node, NodeAPI } from 'node-red';
import { MonitorRoutes } from '../monitoring/routes.js';
import { type Config, load, startOrRefuse } from '../on-first-use.js';
import type { Values } from '../properties/readers.js';

type Running = typeof import('../monitoring/run-monitor.js');

export function register(RED: NodeAPI): void {
  const routes = new MonitorRoutes(RED);

  function EventMonitor(this: Node<Values>, config: Config): void {
    RED.nodes.createNode(this, config);
    startOrRefuse(this, () => (load('./monitoring/run-monitor.js') as Running).runMonitor(RED, this, config, routes));
  }

  RED.nodes.registerType<Node<Values>, Config, object, Values>('event-monitor', EventMonitor, {
    credentials: { secret: { type: 'password' } },
  });
}
