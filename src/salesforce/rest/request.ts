import type { HttpRequest } from '../../net/network.js';

export interface RestRequest {
  /** Under the version's root, such as `/limits`, unless it starts with `/services/`. Already escaped. */
  path: string;
  method?: HttpRequest['method'];
  /** JSON text. */
  body?: HttpRequest['body'];
  headers?: HttpRequest['headers'];
  maxBytes?: HttpRequest['maxBytes'];
  signal?: AbortSignal | undefined;
}
