import { ConnectionFault, ContentFault } from '../../core/faults.js';
import { jsonOf, retryAfterMs, type HttpReply } from '../../net/reply.js';
import { refusedTokenHint, type Session } from '../auth/session.js';
import { judgeRequest, judgeRow, paces, type RefusalKind, type RowType } from './status-codes.js';

export interface RestError {
  errorCode: string;
  message: string;
  fields: string[];
}

/** A REST call that Salesforce refused. `code` is its first `errorCode`, or else such as `HTTP_503`. */
export class RestFault extends ConnectionFault {
  readonly status: number;
  readonly kind: RefusalKind;
  /** Empty when the body was not Salesforce's list of errors. */
  readonly errors: readonly RestError[];

  constructor(reply: HttpReply, path: string, session: Session) {
    const errors = errorsIn(jsonOf(reply));
    const code = errors[0]?.errorCode ?? `HTTP_${reply.status}`;
    const said = errors[0] ? `${code}: ${errors[0].message.replaceAll(session.accessToken, '…').slice(0, 500)}` : '';
    const { kind, advice: usual } = judgeRequest(reply.status, code, errors[0]?.message ?? '');
    const advice = reply.status === 401 && !usual ? `It refused a new token too. ${refusedTokenHint(session)}` : usual;
    const resource = path.replace(/^\/services\/data\/v[\d.]+|\?.*/g, '');
    super(`Salesforce answered HTTP ${reply.status} to ${resource}${said && ` (${said})`}. ${advice}`.trim(), {
      code,
      pace: paces[kind],
      retryAfterMs: retryAfterMs(reply),
    });
    this.status = reply.status;
    this.kind = kind;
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

/** Undefined if the org refuses for a reason that waiting does not mend, such as a missing right. */
export async function unlessRefused<T>(reading: Promise<T>): Promise<T | undefined> {
  try {
    return await reading;
  } catch (error) {
    if (error instanceof RestFault && error.pace === 'slow') return undefined;
    throw error;
  }
}

/** A whole request's refusal is a ContentFault if some row in it is to blame. Smaller batches then find that one. */
export function requestFault(error: unknown): unknown {
  if (!(error instanceof RestFault) || error.kind !== 'content') return error;
  return new ContentFault(error.message, error.code, error.errors[0]?.fields[0]);
}

/**
 * One row's refusal within an accepted request, from the `errors` of its result. If any of them is the row's own
 * fault, waiting would not help. Undefined if there is no error to go by.
 */
export function rowFault(errors: unknown, rowType: RowType): ConnectionFault | ContentFault | undefined {
  const faults = errorsIn(errors).map(({ errorCode: code, message: said, fields }) => {
    const { kind, advice } = judgeRow(code, said, rowType);
    const message = `${advice} Salesforce refused the ${rowType} (${code}: ${said.slice(0, 500)}).`.trim();
    return kind === 'content'
      ? new ContentFault(message, code, fields[0])
      : new ConnectionFault(message, { code, pace: paces[kind] });
  });
  return faults.find((fault) => fault instanceof ContentFault) ?? faults[0];
}

/** For a successful status with a body that is not what the API promises, such as a proxy's HTML page. */
export function malformedReply(what: string): ConnectionFault {
  return new ConnectionFault(`Salesforce's reply to ${what} is not in the expected form.`, {
    code: 'MALFORMED_REPLY',
    pace: 'soon',
  });
}
