/** What each Bayeux error means: how soon to try again, and what to tell the user. */
import { ConnectionFault, type Pace } from '../../../core/faults.js';
import { isObject, textOf } from '../../decode/from-json.js';
import type { Fields } from '../../decode/wire-events.js';
import { replayIdRefused } from '../transport.js';

export const tokenRefused = 'COMETD_TOKEN_REFUSED';
const sessionEnded = 'COMETD_SESSION_ENDED';
const noAccess = 'COMETD_NO_ACCESS';
const badRequest = 'COMETD_BAD_REQUEST';
const clientLimit = 'COMETD_CLIENT_LIMIT';

/** The first pattern that matches decides. `%` stands for the channel. */
const reactions: readonly (readonly [pattern: RegExp, code: string, pace: Pace, says: string])[] = [
  [
    /^401::Request requires/,
    'COMETD_TOKEN_MISSING',
    'slow',
    'The access token did not reach Salesforce. Check that no proxy removes the Authorization header.',
  ],
  [/^401::/, tokenRefused, 'now', 'Salesforce refused the access token.'],
  [/^40[23]::(Unknown client|Client has not completed)/, sessionEnded, 'now', 'Salesforce dropped the CometD session.'],
  [
    /^400::.*(cookie present|user id does not match)/,
    'COMETD_COOKIES',
    'now',
    'Salesforce did not get its own cookies back. If this repeats, check that no proxy removes or shares them.',
  ],
  [
    /^400::The replayId .*you provided was invalid/,
    replayIdRefused,
    'soon',
    'Salesforce refused the replay id for %: it has expired or is not valid.',
  ],
  [
    /^400::The replayId for channel/,
    badRequest,
    'slow',
    'Salesforce found no replay id for % in the request. Check the spelling of the channel.',
  ],
  [
    /^403::.*daily limit/,
    'COMETD_DELIVERY_LIMIT',
    'quota',
    "The org's daily allocation of event deliveries is used up. Events stay in Salesforce meanwhile.",
  ],
  [
    /^403::.*concurrent user limit/,
    clientLimit,
    'slow',
    'The org has reached its limit of concurrent CometD clients. Stop some that are not needed.',
  ],
  [
    /^403::Subscription limit/,
    clientLimit,
    'slow',
    '% has reached its limit of subscribers. Stop some that are not needed.',
  ],
  [/^403::To protect all customers|^503::/, 'COMETD_BUSY', 'soon', 'Salesforce is too busy to stream events just now.'],
  [/^413::/, badRequest, 'slow', 'The request to subscribe to % is too large. Shorten its filter.'],
  [
    /^400::.*API version/,
    'COMETD_API_VERSION',
    'slow',
    'Salesforce does not stream with this API version. Set one that the org has, 37.0 or later, in the salesforce-org node.',
  ],
  [
    /^400::Query fields/,
    'COMETD_BAD_FILTER',
    'slow',
    'The filter of % names a field that is not in its PushTopic. Add the field to the query, or mend the filter.',
  ],
  [
    /^400::.*channel you requested|^404::|create_denied|^403::Cannot create channel/,
    'COMETD_CHANNEL_NOT_FOUND',
    'slow',
    'Salesforce has no channel % that this user may see. Check the name and its letter case, and for change events that Change Data Capture is on for the object.',
  ],
  [
    /^400::Channel (name|subscriptions)/,
    badRequest,
    'slow',
    'Salesforce does not accept % as a channel name. Choose the channel again.',
  ],
  [
    /^403::Unable to create channel/,
    'COMETD_CHANNEL_LIMIT',
    'slow',
    '% does not exist, and the org has reached its limit of generic channels. Delete one that is not needed.',
  ],
  [
    /^403::User not enabled for streaming/,
    noAccess,
    'slow',
    'The Salesforce user may not stream events. Give it "API Enabled", and switch on the Streaming API in Setup.',
  ],
  [
    /^403::.*View All Data/,
    noAccess,
    'slow',
    'The Salesforce user needs "View All" on the objects of %, or "View All Data".',
  ],
  [
    /^403::Subscriber does not have access/,
    noAccess,
    'slow',
    "The Salesforce user needs Read on the object of %, and on each field in its query's WHERE clause.",
  ],
  [
    /^403::(Restricted channel|No access on channel)/,
    noAccess,
    'slow',
    'The Salesforce user has no access to %. Give it Read on the channel.',
  ],
  [/^400::/, badRequest, 'slow', 'Salesforce refused the request for %.'],
];

/** For an unsuccessful reply. Its `failureReason` comes first: overload can look like a refused token. */
export function bayeuxFault(reply: Fields, channel: string, accessToken: string): ConnectionFault {
  const sfdc = isObject(reply.ext) ? reply.ext.sfdc : undefined;
  const reason = (isObject(sfdc) && textOf(sfdc.failureReason)) || textOf(reply.error) || 'no reason given';
  const said = reason.replaceAll(accessToken, '…').slice(0, 400);
  const [, code = 'COMETD_REFUSED', pace = 'soon', says = 'Salesforce refused the subscription to %.'] =
    reactions.find(([pattern]) => pattern.test(said)) ?? [];
  return new ConnectionFault(`${says.replace('%', () => channel)} (${said})`, { code, pace });
}

export function endedByServer(): ConnectionFault {
  return new ConnectionFault('Salesforce ended the CometD session.', { code: sessionEnded, pace: 'now' });
}
