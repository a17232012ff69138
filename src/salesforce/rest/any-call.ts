/** A call that the flow spells out, to the org's own host. */
import { ContentFault } from '../../core/faults.js';
import { toJson } from '../../core/output/serialise.js';
import type { HttpRequest } from '../../net/network.js';
import { jsonOf, type HttpReply } from '../../net/reply.js';
import type { Org } from '../org.js';
import { RestFault } from './rest-fault.js';
import { judgeRow } from './status-codes.js';

export interface Call {
  method: HttpRequest['method'];
  /** As `requestPath` gives it. */
  path: string;
  payload: unknown;
  headers: unknown;
}

export interface Response {
  statusCode: number;
  headers: HttpReply['headers'];
  payload: unknown;
}

const largestBodyBytes = 100_000_000;
/** These belong to the login or the connection. */
const ownHeaders =
  /^(authorization|cookie|host|connection|keep-alive|upgrade|expect|te|proxy-.*|content-length|(transfer|accept)-encoding)$/;
/** The statuses with which a resource refuses one call, and may take the next. */
const refusals = [300, 400, 404, 405, 406, 409, 412, 413, 414, 415, 422, 428, 431];

/** Rejects with a ContentFault if Salesforce refuses this call in particular, and else with a ConnectionFault. */
export async function makeCall(
  org: Org,
  { method, path, payload, headers }: Call,
  signal: AbortSignal,
): Promise<Response> {
  const body = method === 'GET' || method === 'DELETE' ? undefined : bodyOf(payload);
  const { reply, session } = await org.call({ method, path, body, headers: headersIn(headers), signal });
  const { status } = reply;
  if (status < 300 || status === 304) {
    const shared = Object.entries(reply.headers).filter(([name]) => name !== 'set-cookie');
    return { statusCode: status, headers: Object.fromEntries(shared), payload: payloadOf(reply) };
  }

  const fault = new RestFault(reply, path, session);
  const [said] = fault.errors;
  const isOwn = refusals.includes(status) || fault.code === 'APEX_ERROR';
  if (!isOwn || judgeRow(fault.code, said?.message ?? '', 'record').kind !== 'content') throw fault;
  // Apex and actions explain a refusal in a form of their own.
  const text = said
    ? ''
    : reply.body.toString().replaceAll(session.accessToken, '…').replace(/\s+/g, ' ').slice(0, 500);
  throw Object.assign(new ContentFault(`${fault.message} ${text}`.trim(), fault.code), { statusCode: status });
}

function bodyOf(payload: unknown): HttpRequest['body'] {
  if (payload === undefined || payload === null) return undefined;
  return typeof payload === 'string' || Buffer.isBuffer(payload) ? payload : toJson(payload, largestBodyBytes);
}

function headersIn(given: unknown): Record<string, string> {
  if (given === undefined || given === null) return {};
  const refuse = (problem: string): never => {
    throw new ContentFault(`msg.requestHeaders ${problem}.`, 'INVALID_HEADER');
  };
  if (typeof given !== 'object' || Array.isArray(given)) refuse('must be an object');
  const entries = Object.entries(given).map(([typed, value]) => {
    const [name, text] = [typed.trim().toLowerCase(), String(value).trim()];
    const isPlain = /^[\w-]+$/.test(name) && typeof value !== 'object' && /^[ -~]*$/.test(text);
    if (!isPlain || ownHeaders.test(name))
      refuse(`cannot set ${JSON.stringify(typed.slice(0, 60))}${isPlain ? '' : ' to that'}`);
    return [name, text] as const;
  });
  return Object.fromEntries(entries);
}

function payloadOf(reply: HttpReply): unknown {
  const type = String(reply.headers['content-type']);
  if (reply.body.length === 0) return '';
  const parsed = /[/+]json/i.test(type) ? jsonOf(reply) : undefined;
  if (parsed !== undefined) return parsed;
  return /^text\/|[/+](json|xml)/i.test(type) ? reply.body.toString() : reply.body;
}
