import { randomUUID } from 'node:crypto';
import type { NodeAPI } from 'node-red';
import { messageOf, SettingError } from '../../core/faults.js';
import type { Network } from '../../net/network.js';
import { oauthFault } from '../../salesforce/auth/login-fault.js';
import { SignIn, type SignedIn } from '../../salesforce/auth/sign-in.js';
import { checkSignInPage } from '../../salesforce/auth/sign-in-check.js';
import { draftOf } from './draft.js';
import { adminRoute } from './route.js';
import { startSimulatorOf } from './simulator-draft.js';
import { grantStoresOf } from '../grant-stores.js';
import { networkOf } from '../network-settings.js';
import { browserApp } from '../org-settings.js';
import { timingsOf } from '../runtime.js';
import { requiredText } from '../settings.js';

interface Attempt {
  signIn: SignIn;
  network: Network;
  calledBack: boolean;
  outcome?: SignedIn | Error;
}

const mostAttempts = 100;

/** The pages are fixed text: whoever opens the callback chooses its parameters, and may not be the editor's user. */
const pages = {
  done: 'Signed in. Close this window, then save the dialog in Node-RED and deploy.',
  failed: 'The sign-in failed. Close this window: the dialog in Node-RED says why.',
  unknown: 'This sign-in has expired or was already used. Start it again from Node-RED.',
};

/** Browser sign-in. It works from a dialog's values, so the node need not be deployed. */
export function registerSignInRoutes(RED: NodeAPI): void {
  /** By ticket, which only the dialog knows; the state also passes through the browser's history and Salesforce. */
  const attempts = new Map<unknown, Attempt>();

  adminRoute(RED, 'sign-in/start', 'write', async (body, signal) => {
    const { config, credentials } = draftOf(RED, 'salesforce-org', body.org);
    const redirectUri = requiredText(body.redirectUri, 'The callback URL');
    if (!URL.parse(redirectUri)?.protocol.startsWith('http')) {
      throw new SettingError('The callback URL must be a whole address, starting with https:// or http://localhost.');
    }
    const signIn = new SignIn(browserApp(config, credentials), redirectUri);
    await startSimulatorOf(RED, body.org);
    const network = networkOf(RED, config);
    await checkSignInPage(signIn.url, (request) => network.request({ ...request, signal })).finally(() =>
      network.close(),
    );
    const ticket = randomUUID();
    attempts.set(ticket, { signIn, network: networkOf(RED, config), calledBack: false });
    if (attempts.size > mostAttempts) attempts.delete(attempts.keys().next().value);
    setTimeout(() => attempts.delete(ticket), timingsOf(RED).signInMs).unref();
    return { url: signIn.url, ticket };
  });

  adminRoute(RED, 'sign-in/status', 'write', ({ ticket }) => {
    const attempt = attempts.get(ticket);
    if (!attempt) throw new Error('The sign-in was not finished in time. Start it again.');
    if (!attempt.outcome) return { state: 'waiting' };
    attempts.delete(ticket);
    if (attempt.outcome instanceof Error) throw attempt.outcome;
    const { tokenKey, session } = attempt.outcome;
    return { state: 'done', tokenKey, orgId: session.orgId, userId: session.userId, instanceUrl: session.instanceUrl };
  });

  // A redirect from Salesforce carries no editor token, so the single-use state is this route's guard.
  RED.httpAdmin.get('/salesforce-boomi/sign-in/callback', ({ query }, response) => {
    const show = (status: number, page: string): void => {
      response.status(status).set('Cache-Control', 'no-store').type('text/plain').send(page);
    };
    const attempt = [...attempts.values()].find(
      ({ signIn, calledBack }) => !calledBack && signIn.state === query.state,
    );
    if (!attempt) return show(400, pages.unknown);
    attempt.calledBack = true;
    finish(RED, attempt, query).then(
      (signedIn) => {
        attempt.outcome = signedIn;
        show(200, pages.done);
      },
      (error: unknown) => {
        attempt.outcome = new Error(messageOf(error));
        show(400, pages.failed);
      },
    );
  });
}

async function finish(RED: NodeAPI, { signIn, network }: Attempt, query: Record<string, unknown>): Promise<SignedIn> {
  const { code, error, error_description: description } = query;
  try {
    if (typeof code !== 'string')
      throw oauthFault(typeof error === 'string' ? error : 'no code came back', description);
    return await signIn.finish(code, (request) => network.request(request), grantStoresOf(RED).main);
  } finally {
    await network.close();
  }
}
