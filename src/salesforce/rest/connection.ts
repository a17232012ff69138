import { Connection, type HttpRequest } from 'jsforce';
import type { RestRequest } from './request.js';

/**
 * jsforce's query, Tooling and record calls, sent through the org's login and network instead of its own. Errors are
 * the org's ConnectionFaults. Import this file lazily: it loads jsforce.
 */
export class OrgConnection extends Connection {
  constructor(
    private readonly org: { settings: { apiVersion: string }; request(request: RestRequest): Promise<unknown> },
    private readonly signal: AbortSignal | undefined,
  ) {
    super({ version: org.settings.apiVersion });
  }

  // jsforce's type also promises a `stream` method, which only its Bulk and Metadata clients use.
  override request<R>(
    request: string | HttpRequest,
    options: { noContentResponse?: unknown } = {},
  ): ReturnType<typeof Connection.prototype.request<R>> {
    const { url, method, headers, body } = typeof request === 'string' ? ({ url: request } as HttpRequest) : request;
    return this.org
      .request({
        path: url,
        method: method as RestRequest['method'],
        headers,
        body: body as string | undefined,
        signal: this.signal,
      })
      .then((reply) => reply ?? options.noContentResponse) as ReturnType<typeof Connection.prototype.request<R>>;
  }
}
