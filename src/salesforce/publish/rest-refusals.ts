/** Tells which of Salesforce's REST refusals are an event's own fault. */
import { ConnectionFault, ContentFault, type Pace } from '../../core/faults.js';
import { RestFault } from '../rest/rest-fault.js';

const notTheEvents: readonly (readonly [RegExp, Pace, string])[] = [
  [/LIMIT_EXCEEDED$/, 'quota', "The org's hourly allocation of published events is used up."],
  [
    /UNAVAILABLE$|^UNKNOWN_EXCEPTION$|^UNABLE_TO_LOCK_ROW$|_PUBLISH_FAILED$|_ROLLED_BACK$/,
    'soon',
    'Salesforce could not publish just now.',
  ],
  [/ENCRYPTION_ERROR$/, 'slow', "Check the org's event bus encryption key."],
  [
    /^INSUFFICIENT_ACCESS|^CANNOT_INSERT_UPDATE_ACTIVATE_ENTITY$|^INVALID_TYPE$|^NOT_FOUND$|^FUNCTIONALITY_NOT_ENABLED$/,
    'slow',
    'Check that the event exists, and that the Salesforce user has Create on it.',
  ],
];

const causedByContent =
  /^(JSON_PARSER_ERROR|INVALID_(FIELD|ID_FIELD|INPUT|TYPE_ON_FIELD)|STRING_TOO_LONG|REQUIRED_FIELD|MALFORMED_ID|NUMBER_OUTSIDE|EXCEEDED_|FIELD_)/;

/** One record's refusal within an accepted request. */
export function rowFault(code: string, said: string, field: string | undefined): ConnectionFault | ContentFault {
  const [, pace, advice] = notTheEvents.find(([pattern]) => pattern.test(code)) ?? [];
  const message = `Salesforce refused the event (${code}: ${said.slice(0, 500)}).`;
  return pace ? new ConnectionFault(`${advice} ${message}`, { code, pace }) : new ContentFault(message, code, field);
}

/** A whole request's refusal is a ContentFault if some event in it is to blame. Smaller batches then find that one. */
export function requestFault(error: unknown): unknown {
  if (!(error instanceof RestFault)) return error;
  const blamed = error.status === 413 || (error.status === 400 && causedByContent.test(error.code));
  return blamed ? new ContentFault(error.message, error.code, error.errors[0]?.fields[0]) : error;
}
