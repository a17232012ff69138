import type { IncomingMessage } from 'node:http';
import type { NodeAPI } from 'node-red';
import type { WebhookFeed } from '../boomi/receive/webhook-feed.js';
import { SettingError } from '../core/faults.js';

/** The running webhooks. Express cannot remove a route, so one serves them all. */
export class WebhookRoutes {
  private readonly feeds = new Map<string, WebhookFeed>();

  constructor(private readonly RED: NodeAPI) {
    RED.httpNode.post(/^\/boomi\//i, (request, response, next) => {
      const feed = this.feeds.get(routeOf(request.path));
      if (feed) feed.handle(request, response);
      else next();
    });
  }

  /** `path` is under `httpNodeRoot`. Returns the function that ends the route. */
  add(path: string, feed: WebhookFeed): () => void {
    const route = routeOf(path);
    if (this.RED.settings.httpNodeRoot === false) {
      throw new SettingError('A webhook cannot be served, because httpNodeRoot is false in the settings file.');
    }
    if (this.feeds.has(route)) throw new SettingError(`Another boomi-in node already listens on ${path}.`);
    // An app that embeds Node-RED need not give it a server.
    const server = this.RED.server as NodeAPI['server'] | undefined;
    if (this.feeds.size === 0) server?.prependListener('request', this.reserveBody);
    this.feeds.set(route, feed);
    return () => {
      this.feeds.delete(route);
      if (this.feeds.size === 0) server?.removeListener('request', this.reserveBody);
    };
  }

  /**
   * On a shared root the admin app would parse a JSON body first: before the secret is checked, and rounding long ids.
   * Its parser passes over a request that has `_body` set, which Node-RED's HTTP In node relies on too.
   */
  private readonly reserveBody = (request: IncomingMessage & { _body?: boolean }): void => {
    if (request.method !== 'POST') return;
    const root = routeOf(this.RED.settings.httpNodeRoot || '');
    const route = routeOf(request.url ?? '');
    if (route.startsWith(root) && this.feeds.has(route.slice(root.length))) request._body = true;
  };
}

/** As Express compares routes: in any letter case, and with or without a final slash. */
function routeOf(url: string): string {
  return url.toLowerCase().replace(/\/?(\?.*)?$/, '');
}
