import type { IncomingMessage } from 'node:http';
import type { NodeAPI } from 'node-red';
import type { Webhook } from '../boomi/receive/webhook.js';
import { SettingError } from '../core/faults.js';
import { reserveBody } from './compat.js';

/** The running webhooks. Express cannot remove a route, so one serves them all. */
export class WebhookRoutes {
  private readonly webhooks = new Map<string, Webhook>();

  constructor(private readonly RED: NodeAPI) {
    RED.httpNode.post(/^\/boomi\//i, (request, response, next) => {
      const webhook = this.webhooks.get(routeOf(request.path));
      if (webhook) webhook.handle(request, response);
      else next();
    });
  }

  /** `path` is under `httpNodeRoot`. Returns the function that ends the route. */
  add(path: string, webhook: Webhook): () => void {
    const route = routeOf(path);
    if (this.RED.settings.httpNodeRoot === false) {
      throw new SettingError('A webhook cannot be served, because httpNodeRoot is false in the settings file.');
    }
    if (this.webhooks.has(route)) throw new SettingError(`Another boomi-in node already listens on ${path}.`);
    // An app that embeds Node-RED need not give it a server.
    const server = this.RED.server as NodeAPI['server'] | undefined;
    if (this.webhooks.size === 0) server?.prependListener('request', this.reserveBody);
    this.webhooks.set(route, webhook);
    return () => {
      this.webhooks.delete(route);
      if (this.webhooks.size === 0) server?.removeListener('request', this.reserveBody);
    };
  }

  /** On a shared root the admin app would parse a JSON body first: before the secret is checked, and rounding long ids. */
  private readonly reserveBody = (request: IncomingMessage): void => {
    if (request.method !== 'POST') return;
    const root = routeOf(this.RED.settings.httpNodeRoot || '');
    const route = routeOf(request.url ?? '');
    if (route.startsWith(root) && this.webhooks.has(route.slice(root.length))) reserveBody(request);
  };
}

/** As Express compares routes: in any letter case, and with or without a final slash. */
export function routeOf(url: string): string {
  return url.toLowerCase().replace(/\/?(\?.*)?$/, '');
}
