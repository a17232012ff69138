import { messageOf } from '../../core/faults.js';
import { ask } from '../admin.js';
import { formDraft } from '../drafts.js';
import type { Form } from '../form.js';
import { textOf } from '../text.js';
import { button, copyButton, element, note, showOutcome } from '../widgets.js';

type SignInState = { state: 'waiting' } | { state: 'done'; tokenKey: string; instanceUrl: string };

const text = textOf('salesforce-org');
const pollMs = 500;

function defaultCallbackUrl(): string {
  const url = new URL(`${RED.settings.apiRootUrl ?? ''}salesforce-boomi/sign-in/callback`, document.baseURI);
  // Node-RED announces itself as 127.0.0.1, but Salesforce takes plain http only for the name localhost.
  if (url.protocol === 'http:' && url.hostname === '127.0.0.1') url.hostname = 'localhost';
  return url.href;
}

/**
 * Salesforce's pages cut a pop-up off from its opener, after which it reads as closed. So only the runtime can tell how
 * a sign-in ended, and it is asked until then, or until the user starts another or leaves the dialog.
 */
async function outcomeOf(ticket: string, isWanted: () => boolean, onWait: () => unknown): Promise<SignInState> {
  let outcome: SignInState = { state: 'waiting' };
  while (outcome.state === 'waiting' && isWanted()) {
    await new Promise((resolve) => setTimeout(resolve, pollMs));
    outcome = await ask<SignInState>('sign-in/status', { ticket });
    if (outcome.state === 'waiting' && isWanted()) onWait();
  }
  return outcome;
}

/** A saved sign-in can have been revoked, or have expired. */
function savedSignIn(form: Form): Promise<JQuery> {
  return ask<{ name: string }>('org/user', { draft: formDraft(form) }).then(
    ({ name }) => note('good', text('signIn.signedIn', { name })),
    (error: unknown) => note('error', text('signIn.broken', { reason: messageOf(error) })),
  );
}

/** Browser sign-in. It ends with the key of the stored refresh token in the dialog's `tokenKey` credential. */
export function addSignIn(form: Form): void {
  const callbackUrl = (): string => form.text('callbackUrl') || defaultCallbackUrl();
  form.field('callbackUrl').attr('placeholder', defaultCallbackUrl());
  form.part('.sfb-callback').append(copyButton(text('signIn.copy'), callbackUrl));

  const warning = note('warning', text('signIn.needsHttps')).appendTo(form.part('.sfb-callback'));
  form.watch(['callbackUrl'], () => warning.toggle(/^http:\/\/(?!localhost[:/])/i.test(callbackUrl())));

  const state = element('div').attr('role', 'status');
  let attempts = 0;
  let isFirstLook = true;
  form.watch(['auth', 'loginUrl', 'clientId'], () => {
    attempts++;
    // Asking at each key that is typed would cost as many logins.
    const asks = isFirstLook && form.text('auth') === 'browser' && form.text('tokenKey') !== '';
    isFirstLook = false;
    if (asks) void showOutcome(state, () => savedSignIn(form), text('signIn.checking'));
    else state.empty().append(note('plain', text(form.text('tokenKey') ? 'signIn.unchecked' : 'signIn.notYet')));
  });
  /** The wait goes on, but no longer looks like work. The note itself stays, so that the outcome replaces it. */
  const showClosed = (): unknown => state.children('.sfb-busy').removeClass('sfb-busy').text(text('signIn.unfinished'));
  const signIn = async (): Promise<JQuery> => {
    const attempt = ++attempts;
    // Browsers allow a pop-up only straight after a click, before its address is known.
    const popUp = window.open('', '_blank', 'width=560,height=720');
    if (!popUp) throw new Error(text('signIn.blocked'));
    popUp.opener = null;
    try {
      const org = formDraft(form);
      delete org.credentials.tokenKey;
      const { url, ticket } = await ask<{ url: string; ticket: string }>('sign-in/start', {
        org,
        redirectUri: callbackUrl(),
      });
      popUp.location.href = url;
      const isWanted = (): boolean => form.isOpen && attempt === attempts;
      const outcome = await outcomeOf(ticket, isWanted, () => popUp.closed && showClosed());
      if (outcome.state === 'waiting') return element('div');
      form.set('tokenKey', outcome.tokenKey);
      return note('good', text('signIn.done', { address: outcome.instanceUrl }));
    } finally {
      popUp.close();
    }
  };
  const start = button('sign-in', text('signIn.start'), () => void showOutcome(state, signIn, text('signIn.waiting')));
  form.part('.sfb-sign-in').append(start, state);
}
