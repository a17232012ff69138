import { ConnectionFault, type Pace } from '../../core/faults.js';
import { jsonOf, retryAfterMs, type HttpReply } from '../../net/reply.js';
import { refusedTokenHint, type Session } from '../auth/session.js';

export interface RestError {
  errorCode: string;
  message: string;
  fields: string[];
}

/** A REST call that Salesforce refused. `code` is its first `errorCode`, or else such as `HTTP_503`. */
export class RestFault extends ConnectionFault {
  readonly status: number;
  /** Empty when the body was not Salesforce's list of errors. */
  readonly errors: readonly RestError[];

  constructor(reply: HttpReply, path: string, session: Session) {
    const errors = errorsIn(jsonOf(reply));
    const code = errors[0]?.errorCode ?? `HTTP_${reply.status}`;
    const said = errors[0] ? `${code}: ${errors[0].message.replaceAll(session.accessToken, '…').slice(0, 500)}` : '';
    const [pace, advice] = judge(reply.status, code, session);
    const resource = path.replace(/^\/services\/data\/v[\d.]+|\?.*/g, '');
    super(`Salesforce answered HTTP ${reply.status} to ${resource}${said && ` (${said})`}. ${advice}`.trim(), {
      code,
      pace,
      retryAfterMs: retryAfterMs(reply),
    });
    this.status = reply.status;
    this.errors = errors.map((error) => ({ ...error, message: error.message.replaceAll(session.accessToken, '…') }));
  }
}

function errorsIn(body: unknown): RestError[] {
  if (!Array.isArray(body)) return [];
  return (body as (Record<string, unknown> | null)[]).flatMap((entry) => {
    const errorCode = entry?.errorCode ?? entry?.statusCode;
    if (!entry || typeof errorCode !== 'string') return [];
    const message = typeof entry.message === 'string' ? entry.message : '';
    return { errorCode, message, fields: Array.isArray(entry.fields) ? entry.fields.map(String) : [] };
  });
}

function judge(status: number, code: string, session: Session): [Pace, string] {
  if (code === 'REQUEST_LIMIT_EXCEEDED') return ['quota', "The org's allocation of API requests is used up for now."];
  if (code === 'LIMIT_EXCEEDED') return ['quota', 'An allocation of the org is used up for now.'];
  if (/^(PLATFORM_EVENT_PUBLISHING_UNAVAILABLE|SERVER_UNAVAILABLE|UNABLE_TO_LOCK_ROW|QUERY_TIMEOUT)$/.test(code)) {
    return ['soon', ''];
  }
  if (status === 401) return ['soon', `It refused a new token too. ${refusedTokenHint(session)}`];
  if (status === 403) return ['slow', 'Check that the user has "API Enabled" and access to this resource.'];
  if (status === 404)
    return ['slow', "Check the name, the user's access to it, and that the org has this API version."];
  if (status === 410) return ['slow', 'This API version is retired. Set a newer one in the salesforce-org node.'];
  if (status === 420) return ['soon', 'Salesforce has no org at this address. It may have been deleted or renamed.'];
  if (status >= 300 && status < 400) return ['slow', "Redirects are not followed. Check the org's My Domain address."];
  return [status >= 500 || status === 429 || status === 408 ? 'soon' : 'slow', ''];
}

/** For a successful status with a body that is not what the API promises, such as a proxy's HTML page. */
export function malformedReply(what: string): ConnectionFault {
  return new ConnectionFault(`Salesforce's reply to ${what} is not in the expected form.`, {
    code: 'MALFORMED_REPLY',
    pace: 'soon',
  });
}
