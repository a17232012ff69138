import { ConnectionFault } from '../../core/faults.js';
import { oauthFault } from './login-fault.js';
import type { Send } from './token-request.js';

/**
 * Asks for the sign-in page as the browser is about to. Salesforce shows a wrong consumer key or callback URL only on
 * that page, and never calls back, so the dialog would wait in vain. Any answer but a plain refusal counts as good.
 */
export async function checkSignInPage(url: string, send: Send): Promise<void> {
  const { origin, pathname, search } = new URL(url);
  const { status, body } = await send({ origin, path: pathname + search, method: 'GET', maxBytes: 5 * 1024 * 1024 });
  const refusal = new URLSearchParams(body.toString('utf8', 0, 1000).trim());
  const error = refusal.get('error');
  if (error && status >= 400 && status < 500) throw oauthFault(error, refusal.get('error_description'));
  if (status !== 404 && status !== 420) return;
  const advice = "Set the login URL to the org's My Domain, such as https://acme.my.salesforce.com.";
  throw new ConnectionFault(`There is no Salesforce login at ${origin}. ${advice}`, {
    code: 'LOGIN_FAILED',
    pace: 'slow',
  });
}
