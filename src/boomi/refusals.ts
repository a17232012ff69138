/** Boomi documents no error status or body, so nothing here relies on a body, and no status counts as final. */
import { ConnectionFault, type Pace } from '../core/faults.js';
import { jsonOf, retryAfterMs, type HttpReply } from '../net/reply.js';
import { fieldsOf } from './fields.js';

const longestQuote = 200;

/** A server's own words, made safe for a log line. */
export function quote(words: string, secrets: readonly string[]): string {
  const safe = secrets.reduce((text, secret) => text.replaceAll(secret, '[secret]'), words);
  return safe.slice(0, longestQuote).replace(/\s+/g, ' ').trim();
}

/** Such as `HTTP 400: Topic not found`. An HTML page is left out. */
export function describeReply(reply: HttpReply, secrets: readonly string[]): string {
  const json = jsonOf(reply);
  const { message, error, status } = fieldsOf(json);
  const words = json === undefined ? reply.body.toString() : (message ?? error ?? status);
  const quoted = typeof words === 'string' && !words.trimStart().startsWith('<') && quote(words, secrets);
  return quoted ? `HTTP ${reply.status}: ${quoted}` : `HTTP ${reply.status}`;
}

/** Some servers call any reply text/html, so the body must look the part. */
export function isWebPage({ headers, body }: HttpReply): boolean {
  const start = body.toString('utf8', 0, 200).trimStart();
  return (
    /^<(!doctype\s+)?html/i.test(start) || (start.startsWith('<') && /html/i.test(String(headers['content-type'])))
  );
}

const setting = '(topic|token|account|environment|tenant|subscription|grant|credentials?)';
const settingFaults = [
  new RegExp(
    `\\b(unknown|invalid|expired|missing|wrong|bad|no such)( (access|bearer|auth))? ${setting}( ?(id|name))?\\b(?! (number|code))`,
  ),
  new RegExp(
    `\\b${setting}( ?(id|name))?( \\S+)?( (is|was|has))? (not (found|valid|provisioned)|does not exist|unknown|invalid|expired|missing)`,
  ),
  /\b(unauthori[sz]ed|not authori[sz]ed|forbidden|authentication|authorization|permission|jwt|quota|backlog)\b/,
];
const parserTalk = /\b(json|xml|syntax|position|offset|column|character|field|property|payload)\b/;

/**
 * Services and gateways also answer 400 to a wrong address or token, and then no event is the guilty one. A word such
 * as "token" proves nothing, since parsers use it, and the reply may quote what was `sent`.
 */
export function blamesSetting(said: string, sent: string): boolean {
  const plain = (text: string): string => text.toLowerCase().replaceAll('_', ' ');
  const [words, content] = [plain(said), plain(sent)];
  if (parserTalk.test(words) && !/\bjwt\b|json web token/.test(words)) return false;
  return settingFaults.some((pattern) => {
    const phrase = pattern.exec(words)?.[0];
    return phrase !== undefined && !(content.includes(phrase) && /["'{]/.test(words));
  });
}

/** `right` is the token's right that the request needed, and `subject` what it asked for, such as `topic "orders"`. */
export function refusalFault(
  reply: HttpReply,
  said: string,
  right: 'produce' | 'consume',
  subject: string,
): ConnectionFault {
  const fault = (code: string, pace: Pace, message: string): ConnectionFault =>
    new ConnectionFault(message, { code, pace, retryAfterMs: retryAfterMs(reply) });
  const { status } = reply;
  if (status === 401) {
    const advice = `Check that it is this environment's, has not expired and has the ${right} right.`;
    return fault('TOKEN_REFUSED', 'slow', `Boomi refused the token (${said}). ${advice}`);
  }
  if (status === 403) {
    const causes = `The token lacks the ${right} right or has expired, or this IP address made too many requests.`;
    return fault('FORBIDDEN', 'soon', `Boomi refused the request (${said}). ${causes}`);
  }
  if (status === 429) return fault('THROTTLED', 'soon', `Boomi is limiting requests from this IP address (${said}).`);
  if (status === 408 || status >= 500) return fault('UNAVAILABLE', 'soon', `Boomi is unavailable (${said}).`);
  if (status < 400) {
    const advice = 'Redirects are not followed: copy the URL again from View REST.';
    return fault('REDIRECTED', 'slow', `Boomi's address redirects elsewhere (${said}). ${advice}`);
  }
  const advice = "Check the name and the environment's URL.";
  if (status !== 404 && status !== 405)
    return fault('REQUEST_REFUSED', 'slow', `Boomi refused the request for ${subject} (${said}). ${advice}`);
  return fault('NOT_FOUND', 'slow', `Boomi does not offer ${subject} (${said}). ${advice}`);
}
