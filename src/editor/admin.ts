import { common } from './text.js';

/** Calls one of our admin routes. Only jQuery with a relative URL gets the editor's token and `httpAdminRoot`. */
export function ask<Reply>(route: string, body: object = {}, signal?: AbortSignal): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const abort = (): void => request.abort();
    signal?.throwIfAborted();
    signal?.addEventListener('abort', abort);
    const request = $.ajax({
      url: `salesforce-boomi/${route}`,
      method: 'POST',
      contentType: 'application/json',
      dataType: 'json',
      data: JSON.stringify(body),
      success: resolve,
      complete: () => signal?.removeEventListener('abort', abort),
      error({ status, responseJSON }) {
        const reason = status === 413 ? common('tooLarge') : (responseJSON as { error?: string } | undefined)?.error;
        reject(new Error(status === 401 ? common('notAllowed') : (reason ?? common('noAnswer'))));
      },
    });
  });
}
