import type { IncomingMessage, ServerResponse } from 'node:http';
import type { NodeAPI } from 'node-red';
import { SettingError } from '../../core/faults.js';
import { routeOf } from '../webhook-routes.js';

export type Page = (request: IncomingMessage, response: ServerResponse) => void;

/** The pages of the running monitors. Express cannot remove a route, so one serves them all. */
export class MonitorRoutes {
  private readonly pages = new Map<string, Page>();

  constructor(private readonly RED: NodeAPI) {
    RED.httpNode.get(/\/(health|metrics)\/?$/i, (request, response, next) => {
      const page = this.pages.get(routeOf(request.path));
      if (page) page(request, response);
      else next();
    });
  }

  /** `path` is under `httpNodeRoot`, and ends in a slash. Returns the function that ends the routes. */
  add(path: string, pages: Record<'health' | 'metrics', Page>): () => void {
    if (this.RED.settings.httpNodeRoot === false) {
      throw new SettingError('The path cannot be served, because httpNodeRoot is false in the settings file.');
    }
    const routes = Object.entries(pages).map(([name, page]) => [routeOf(path + name), page] as const);
    if (routes.some(([route]) => this.pages.has(route)))
      throw new SettingError(`Another event-monitor node already serves ${path}.`);
    for (const [route, page] of routes) this.pages.set(route, page);
    return () => routes.forEach(([route]) => this.pages.delete(route));
  }
}
