import type { NodeAPI } from 'node-red';
import { explain } from '../../salesforce/catalogue/explain.js';
import { timingsOf } from '../runtime.js';
import { valuesOf } from './deployed.js';

export type Answer = (body: Record<string, unknown>, signal: AbortSignal) => unknown;

/**
 * Serves `POST salesforce-boomi/<path>` with JSON both ways; a failure is `{ error }` with status 400. Whatever uses a
 * stored secret, takes an address or changes anything needs `write`: the right to deploy, which could do the same.
 */
export function adminRoute(RED: NodeAPI, path: string, access: 'read' | 'write', answer: Answer): void {
  RED.httpAdmin.post(`/salesforce-boomi/${path}`, RED.auth.needsPermission(`flows.${access}`), (request, response) => {
    // Any web page can make a browser post a form here, but not JSON.
    if (!request.is('application/json')) {
      response.status(415).json({ error: 'The request must be JSON.' });
      return;
    }
    const ending = new AbortController();
    const timer = setTimeout(() => ending.abort(new Error('No answer came in time.')), timingsOf(RED).requestMs);
    response.on('close', () => {
      clearTimeout(timer);
      ending.abort();
    });
    new Promise((resolve) => resolve(answer(valuesOf(request.body), ending.signal)))
      .then((reply) => response.json(reply ?? {}))
      .catch((error: unknown) => response.status(400).json({ error: explain(error) }));
  });
}
