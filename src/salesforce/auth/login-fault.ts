import { ConnectionFault, type Pace } from '../../core/faults.js';
import { jsonOf, retryAfterMs, type HttpReply } from '../../net/reply.js';

/** The refresh token is dead, so only a new sign-in helps. */
export const signInNeeded = 'SIGN_IN_NEEDED';

const policies = 'In Setup, External Client App Manager, open the app';

/** Matched in order against "error: description". */
const advice: [pattern: RegExp, advice: string, pace?: Pace, code?: string][] = [
  [/already being processed/, 'Another renewal is under way.', 'soon'],
  [/retry your request|unknown_error|server_error|temporarily_unavailable/, 'Salesforce is having trouble.', 'soon'],
  [/maintenance|server_unavailable/, 'The org is down for maintenance.', 'soon'],
  [/rate.exceeded|rate.limit/, 'This user has logged in too often, and is blocked for up to an hour.', 'quota'],
  [/not supported on this domain/, "Set the login URL to the org's My Domain, such as https://acme.my.salesforce.com."],
  [/no client credentials user/, `${policies} and choose a "Run As" user under Policies, Client Credentials Flow.`],
  [/approved this consumer|not admin approved/, `${policies} and pre-authorize the user's profile under Policies.`],
  [/audience/, 'Set the audience to https://login.salesforce.com, or https://test.salesforce.com for a sandbox.'],
  [/expired access\/refresh token/, 'Open the salesforce-org node, sign in and deploy.', 'slow', signInNeeded],
  [/authorization code|code verifier/, 'The sign-in took too long or was used before. Start it again.'],
  [/authentication failure/, 'Check the username, and that the user is not locked or frozen (Setup, Users).'],
  [/not installed in this org/, 'Install the app in this org. A new app or sandbox can take some minutes.'],
  [/invalid assertion/, "Check that the private key belongs to the app's certificate, and this machine's clock."],
  [/ip restricted/, `${policies} and relax IP restrictions, or add this address to the profile's login IP ranges.`],
  [/inactive user/, 'Activate the user in Setup, Users, or choose another.'],
  [/inactive org/, 'The org is locked or has expired.'],
  [/redirect_uri/, `${policies} and add the callback URL shown in the dialog, exactly, under OAuth Settings.`],
  [/invalid_client_id/, "Copy the app's consumer key again, and check the login URL. A new app takes some minutes."],
  [/invalid_client/, "Copy the app's consumer secret again. For JWT, upload the key's certificate to the app."],
  [/unsupported_grant_type/, `${policies} and enable this flow under Settings, OAuth Settings, and under Policies.`],
  [/scope/, `${policies} and give it the scopes "api" and "refresh_token" under OAuth Settings.`],
  [/access_denied/, 'Allow the app access when Salesforce asks.'],
];

/**
 * An OAuth error, from the token endpoint or the sign-in callback, as a message that says what to change. `secrets`
 * are kept out of it, should the server quote them.
 */
export function oauthFault(error: string, description: unknown, secrets: readonly string[] = []): ConnectionFault {
  const said = typeof description === 'string' && description ? `${error}: ${description}` : error;
  const [, text = 'Setup, Login History shows more.', pace = 'slow', code = 'LOGIN_REFUSED'] =
    advice.find(([pattern]) => pattern.test(said.toLowerCase())) ?? [];
  const shown = secrets.reduce((rest, secret) => rest.replaceAll(secret, '…'), said).slice(0, 300);
  return new ConnectionFault(`Salesforce refused the login (${shown}). ${text}`, { code, pace });
}

/** For a reply of the token endpoint that holds no usable token. */
export function loginFault(reply: HttpReply, loginUrl: string, secrets: readonly string[]): ConnectionFault {
  const { status } = reply;
  const { error, error_description: description } = (jsonOf(reply) ?? {}) as Record<string, unknown>;
  const outage = status >= 500 || status === 429 || status === 408 || status === 200;
  if (typeof error === 'string' && !outage) return oauthFault(error, description, secrets);
  const hint = outage ? '' : " Set the login URL to the org's My Domain, such as https://acme.my.salesforce.com.";
  return new ConnectionFault(`The login at ${loginUrl} answered HTTP ${status} without a usable token.${hint}`, {
    code: 'LOGIN_FAILED',
    pace: outage ? 'soon' : 'slow',
    retryAfterMs: retryAfterMs(reply),
  });
}
