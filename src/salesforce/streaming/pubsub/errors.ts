/** What each Pub/Sub error means: how soon to try again, and what to tell the user. */
import type { StatusObject } from '@grpc/grpc-js';
import { ConnectionFault, type Pace } from '../../../core/faults.js';
import { refusedTokenHint, type Session } from '../../auth/session.js';
import { replayIdRefused } from '../transport.js';

export const tokenRefused = 'PUBSUB_TOKEN_REFUSED';
export const notLicensed = 'PUBSUB_NOT_LICENSED';
export const topicNotFound = 'PUBSUB_TOPIC_NOT_FOUND';
export const schemaUnavailable = 'PUBSUB_SCHEMA_UNAVAILABLE';
export const schemaRefused = 'PUBSUB_SCHEMA_REFUSED';
export const streamEnded = 'PUBSUB_STREAM_ENDED';
export const tooMuchCredit = 'PUBSUB_TOO_MUCH_CREDIT';
export const rateLimited = 'PUBSUB_THROTTLED';
export const timedOut = 'PUBSUB_TIMEOUT';
/** Something answered that is not the Pub/Sub API, such as a web filter. */
export const notGrpc = 'PUBSUB_NOT_GRPC';

interface Reaction {
  code: string;
  pace: Pace;
  /** `%` stands for the channel or schema that the call was about. */
  says: string;
  retryAfterMs?: number;
}

const refusedToken: Reaction = { code: tokenRefused, pace: 'now', says: 'Pub/Sub refused the access token.' };
const refusedReplayId: Reaction = {
  code: replayIdRefused,
  pace: 'soon',
  says: 'Pub/Sub refused the replay id for %: it has expired or is not valid.',
};
const missingTopic: Reaction = {
  code: topicNotFound,
  pace: 'slow',
  says: 'Pub/Sub has no channel %. Check the name, and for change events that Change Data Capture is on for the object.',
};
const noAccess: Reaction = {
  code: 'PUBSUB_NO_ACCESS',
  pace: 'slow',
  says: 'The Salesforce user has no access to %, or the name is wrong. Subscribing needs Read on it, and publishing Create.',
};
const throttled: Reaction = { code: rateLimited, pace: 'soon', says: 'Pub/Sub is limiting the rate of calls.' };
const outage: Reaction = { code: 'PUBSUB_UNAVAILABLE', pace: 'soon', says: 'Pub/Sub is unavailable.' };
const timeout: Reaction = { code: timedOut, pace: 'soon', says: 'Pub/Sub did not answer in time.' };
const badRequest: Reaction = { code: 'PUBSUB_BAD_REQUEST', pace: 'slow', says: 'Pub/Sub refused the request for %.' };
const otherServer: Reaction = { code: notGrpc, pace: 'soon', says: 'The answer did not come from the Pub/Sub API.' };
const routineEnd: Reaction = { code: streamEnded, pace: 'now', says: 'Pub/Sub ended the call for %.' };
const inUse: Reaction = { code: 'PUBSUB_ALREADY_ACTIVE', pace: 'slow', says: 'Another client is using %.' };

/** Matched against the `error-code` trailer. Salesforce's list is incomplete, so the status decides the rest. */
const byErrorCode: readonly (readonly [RegExp, Reaction])[] = [
  [/auth\.(error|refresh\.invalid)$/, refusedToken],
  [
    /auth\.headers\.invalid$/,
    {
      code: 'PUBSUB_BAD_SESSION',
      pace: 'slow',
      says: 'The login gave no org id or instance URL that Pub/Sub accepts. Check the login URL.',
    },
  ],
  [/replayid\.(corrupted|validation\.failed)$/, refusedReplayId],
  [/topic\.not\.found$/, missingTopic],
  [/(meta\.permission|topic\.cannot\.(subscribe|publish))$/, noAccess],
  [
    /tenant\.license$/,
    { code: notLicensed, pace: 'slow', says: 'This org has no licence for the Pub/Sub API, or its edition lacks it.' },
  ],
  [/schema\.api\.unavailable$/, { code: schemaUnavailable, pace: 'soon', says: 'Pub/Sub could not supply %.' }],
  [/schema\.validation\.failed$/, { ...badRequest, code: schemaRefused }],
  [
    /subscription\.limit\.exceeded$/,
    {
      code: 'PUBSUB_DELIVERY_LIMIT',
      pace: 'quota',
      says: "The org's daily allocation of event deliveries is used up. Events stay in Salesforce meanwhile.",
    },
  ],
  [
    /client\.limit\.exceeded$/,
    {
      code: 'PUBSUB_CLIENT_LIMIT',
      pace: 'slow',
      says: 'The org has reached its limit of concurrent Pub/Sub clients. Stop some that are not needed.',
    },
  ],
  [
    /publish.*limit\.exceeded$/,
    { code: 'LIMIT_EXCEEDED', pace: 'quota', says: "The org's hourly allocation of published events is used up." },
  ],
  [/service\.protection\./, throttled],
  [
    /org\.migrated$/,
    {
      code: 'PUBSUB_ORG_MIGRATED',
      pace: 'quota',
      says: 'Salesforce is moving the org, and asks for 30 minutes between attempts.',
      retryAfterMs: 30 * 60_000,
    },
  ],
  [
    /fetch\.overflow$/,
    { code: tooMuchCredit, pace: 'now', says: 'Pub/Sub was asked for too many events of % at once.' },
  ],
  [/sweeper\.timeout$/, routineEnd],
];

/** gRPC status numbers. They are spelt out so that this file loads without the gRPC library. */
const byStatus: Readonly<Record<number, Reaction>> = {
  0: routineEnd, // OK: what a stream without credit ends with
  3: badRequest, // INVALID_ARGUMENT
  4: timeout, // DEADLINE_EXCEEDED
  5: missingTopic, // NOT_FOUND
  6: inUse, // ALREADY_EXISTS
  7: noAccess, // PERMISSION_DENIED
  8: throttled, // RESOURCE_EXHAUSTED
  12: otherServer, // UNIMPLEMENTED
  16: refusedToken, // UNAUTHENTICATED
};

function reactionTo({ code, details, metadata }: StatusObject): Reaction {
  const errorCode = metadata.get('error-code')[0]?.toString();
  if (errorCode !== undefined)
    return byErrorCode.find(([pattern]) => pattern.test(errorCode))?.[1] ?? byStatus[code] ?? outage;
  // grpc-js turns a plain HTTP error into a status, which must not pass for Salesforce's verdict on a token or right.
  if (/^Received HTTP status code [34]/.test(details)) return otherServer;
  if (details.startsWith('Received RST_STREAM with code 0')) return routineEnd;
  return byStatus[code] ?? outage;
}

/** What Pub/Sub says of an event that it does not carry, such as a standard-volume one, is not documented. */
export function mayNotCarry({ code }: ConnectionFault): boolean {
  return [missingTopic, noAccess, badRequest].some((reaction) => reaction.code === code);
}

/** `subject` names what the call was about, such as a channel. */
export function pubsubFault(status: StatusObject, subject: string): ConnectionFault {
  const { says, ...details } = reactionTo(status);
  const cause = status.details === 'OK' || status.details === '' ? '' : ` (${status.details.slice(0, 400)})`;
  return new ConnectionFault(says.replace('%', () => subject) + cause, details);
}

/** Pub/Sub has refused a token that was only just issued, so another login would not help. */
export function freshTokenFault(session: Session): ConnectionFault {
  const message = `Pub/Sub refused a new access token. ${refusedTokenHint(session)}`;
  return new ConnectionFault(message, { code: 'PUBSUB_NEW_TOKEN_REFUSED', pace: 'slow' });
}
