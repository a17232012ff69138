/** What each of Salesforce's status codes means, whether it refuses a whole request or one row of it. */
import type { Pace } from '../../core/faults.js';

/**
 * - `passing`: the same request will work later.
 * - `setting`: someone must change a right or a setting.
 * - `allocation`: the org has used up an allocation.
 * - `content`: what was sent is at fault, so sending it again cannot help.
 */
export type RefusalKind = 'passing' | 'setting' | 'allocation' | 'content';

export interface Verdict {
  readonly kind: RefusalKind;
  /** What to do about it. Empty where Salesforce's own message says enough. */
  readonly advice: string;
}

/** A record has an id, an owner and sharing of its own, so some refusals concern it alone. An event has none. */
export type RowType = 'event' | 'record';

export const paces: Record<RefusalKind, Pace> = {
  passing: 'soon',
  setting: 'slow',
  allocation: 'quota',
  content: 'slow',
};

interface Rule extends Verdict {
  readonly codes: RegExp;
  readonly message?: RegExp;
  readonly only?: RowType;
}

/** Codes are separated by spaces, and `*` stands for any run of characters. */
function codes(list: string): RegExp {
  return new RegExp(`^(?:${list.trim().replaceAll('*', '.*').split(/\s+/).join('|')})$`);
}

/** The first rule that matches decides. */
const rules: readonly Rule[] = [
  {
    kind: 'passing',
    codes: codes('*_DURING_MAINTENANCE *_IN_MAINTENANCE INVALID_READ_ONLY_USER_DML'),
    advice: 'The org is read-only during maintenance.',
  },
  {
    kind: 'passing',
    codes: codes('*LIMIT_EXCEEDED'),
    message: /\bConcurrent/i,
    advice: 'Too many long requests are running in the org.',
  },
  {
    kind: 'passing',
    codes: codes(`
      *_UNAVAILABLE *_UNAVAILABLE_ERROR *_TIMEOUT *_TIMED_OUT *_IN_PROGRESS *_ROLLED_BACK *_PUBLISH_FAILED
      *PROCESSING_HALTED UNABLE_TO_LOCK_ROW RECORD_IN_USE_BY_WORKFLOW COLLISION_DETECTED REQUEST_RUNNING_TOO_LONG
      TOO_MANY_APEX_REQUESTS TOO_MANY_JOBS *TOO_MANY_REQUESTS* INVALID_QUERY_LOCATOR INVALID_SESSION_ID SSO_SERVICE_DOWN
      ORG_IS_SIGNING_UP ORG_NOT_OWNED_BY_INSTANCE UNKNOWN_EXCEPTION INTERNAL_ERROR INTERNAL_SERVER_ERROR`),
    advice: '',
  },

  // LIMIT_EXCEEDED is also the code for one value or event that is too large.
  { kind: 'content', codes: codes('LIMIT_EXCEEDED'), message: /\b(size|length|too (large|long))\b/i, advice: '' },
  {
    kind: 'allocation',
    codes: codes('REQUEST_LIMIT_EXCEEDED'),
    advice: "The org's allocation of API requests is used up for now.",
  },
  {
    kind: 'allocation',
    codes: codes('LIMIT_EXCEEDED'),
    only: 'event',
    advice: "The org's hourly allocation of published events is used up.",
  },
  { kind: 'allocation', codes: codes('STORAGE_LIMIT_EXCEEDED'), advice: "The org's storage is full." },
  {
    kind: 'allocation',
    codes: codes('LIMIT_EXCEEDED LICENSE_LIMIT_EXCEEDED *MAIL_LIMIT_EXCEEDED EXCEEDED_QUOTA EXCEEDED_RATE_LIMIT'),
    advice: 'An allocation of the org is used up for now.',
  },

  // With any other message, this code reports that a trigger failed for the record.
  {
    kind: 'setting',
    codes: codes('CANNOT_INSERT_UPDATE_ACTIVATE_ENTITY'),
    message: /^entity type cannot be/i,
    advice: 'Check that the Salesforce user may create and edit this object.',
  },
  {
    kind: 'content',
    codes: codes('INSUFFICIENT_ACCESS_OR_READONLY NOT_FOUND CANNOT_INSERT_UPDATE_ACTIVATE_ENTITY'),
    only: 'record',
    advice: '',
  },
  { kind: 'content', codes: codes('INSUFFICIENT_ACCESS_ON_CROSS_REFERENCE_ENTITY'), advice: '' },
  {
    kind: 'setting',
    codes: codes('INSUFFICIENT_ACCESS* CANNOT_INSERT_UPDATE_ACTIVATE_ENTITY INVALID_TYPE NOT_FOUND'),
    only: 'event',
    advice: 'Check that the event exists, and that the Salesforce user has Create on it.',
  },
  {
    kind: 'setting',
    codes: codes('INSUFFICIENT_ACCESS* INVALID_TYPE INVALID_TYPE_FOR_OPERATION NOT_FOUND'),
    advice: "Check the name, the user's access to it, and that the org has this API version.",
  },
  {
    kind: 'setting',
    codes: codes('API_DISABLED_FOR_ORG API_CURRENTLY_DISABLED'),
    advice: `Check that the user has "API Enabled", and that the org's edition includes the API.`,
  },
  {
    kind: 'setting',
    codes: codes('INVALID_OPERATION_WITH_EXPIRED_PASSWORD PASSWORD_LOCKOUT LOGIN_*'),
    advice: 'The Salesforce user cannot log in. Check its password and login rules in Setup, Users.',
  },
  {
    kind: 'setting',
    codes: codes('ORG_LOCKED ORG_IS_DOT_ORG TRIAL_EXPIRED'),
    advice: 'The org is locked or has expired.',
  },
  {
    kind: 'setting',
    codes: codes('UNSUPPORTED_API_VERSION'),
    advice: 'Set an API version that the org has in the salesforce-org node.',
  },
  { kind: 'setting', codes: codes('*ENCRYPTION_ERROR'), advice: "Check the org's encryption keys." },
  {
    kind: 'setting',
    codes: codes(`
      FUNCTIONALITY_NOT_ENABLED REQUIRED_FEATURE_MISSING *PACKAGE_LICENSE* PACKAGE_DISABLED NO_*_PERMISSION
      UNAVAILABLE_RECORDTYPE_EXCEPTION APEX_DATA_ACCESS_RESTRICTION`),
    advice: 'The org or the Salesforce user lacks a feature, licence or permission.',
  },
  {
    kind: 'setting',
    codes: codes('INVALID_AUTH_HEADER MUTUAL_AUTHENTICATION_FAILED'),
    advice: 'Check the proxy and the TLS config node.',
  },

  {
    kind: 'content',
    codes: codes(`
      JSON_PARSER_ERROR MALFORMED_* MISSING_* REQUIRED_FIELD* FIELD_* STRING_TOO_LONG NUMBER_OUTSIDE_VALID_RANGE
      INVALID_*FIELD* INVALID_*INPUT INVALID_CROSS_REFERENCE_* INVALID_OR_NULL_* INVALID_EMAIL_ADDRESS
      INVALID_CURRENCY_* INVALID_QUERY_FILTER_OPERATOR DUPLICATE* ENTITY_IS_* DELETE_FAILED INACTIVE_OWNER_OR_USER
      CANNOT_* TEXT_DATA_OUTSIDE_* TOO_MANY_ENUM_VALUE EXCEEDED_* *_SIZE_EXCEEDED MAXIMUM_SIZE_*`),
    advice: '',
  },
];

/** Triggers and flows report a fault of their own writes under these codes, with its code in the message. */
const wrappers = codes(`
  CANNOT_INSERT_UPDATE_ACTIVATE_ENTITY CANNOT_EXECUTE_FLOW_TRIGGER FLOW_EXCEPTION *APEX_ERROR
  FIELD_CUSTOM_VALIDATION_EXCEPTION`);
const lockedRecord = /unable to obtain exclusive access|Record Currently Unavailable/i;

function byCode(code: string, message: string, rowType: RowType | undefined): Verdict | undefined {
  const ruleFor = (candidate: string): Rule | undefined =>
    rules.find(
      (rule) =>
        rule.codes.test(candidate) && (rule.only ?? rowType) === rowType && rule.message?.test(message) !== false,
    );
  if (!wrappers.test(code)) return ruleFor(code);
  const inner = lockedRecord.test(message) ? ['UNABLE_TO_LOCK_ROW'] : (message.match(/\b[A-Z]+(?:_[A-Z]+)+\b/g) ?? []);
  return inner.map(ruleFor).find((rule) => rule?.kind === 'passing' || rule?.kind === 'allocation') ?? ruleFor(code);
}

/** Salesforce has hundreds of codes for a row that breaks some rule, so one that is not known means content. */
export function judgeRow(code: string, message: string, rowType: RowType): Verdict {
  return byCode(code, message, rowType) ?? { kind: 'content', advice: '' };
}

/** The HTTP status decides where the code is not known. In doubt, the content is not to blame. */
export function judgeRequest(status: number, code: string, message: string): Verdict {
  const [verdict, general] = [byCode(code, message, undefined), byStatus(status)];
  // Only a 400 is about the content. A 404 or 500 with such a code is about the path or the server.
  return verdict && (verdict.kind !== 'content' || status === 400) ? verdict : general;
}

function byStatus(status: number): Verdict {
  const setting = (advice: string): Verdict => ({ kind: 'setting', advice });
  if (status === 300) return { kind: 'content', advice: 'Several records have this external id.' };
  if (status < 400) return setting("Redirects are not followed. Check the org's My Domain address.");
  if (status === 403) return setting('Check that the user has "API Enabled" and access to this resource.');
  if (status === 404) return setting("Check the name, the user's access to it, and that the org has this API version.");
  if (status === 410) return setting('This API version is retired. Set a newer one in the salesforce-org node.');
  if (status === 413 || status === 414) return { kind: 'content', advice: 'The request is too large.' };
  if (status === 420) {
    return { kind: 'passing', advice: 'Salesforce has no org at this address. It may have been deleted or renamed.' };
  }
  return status >= 500 || [401, 408, 429].includes(status) ? { kind: 'passing', advice: '' } : setting('');
}
