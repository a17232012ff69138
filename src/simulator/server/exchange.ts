/** What a simulated HTTP service is given, and what it gives back. */
import type { IncomingHttpHeaders } from 'node:http';
import type { Fault } from '../fault-script.js';

export interface Request {
  readonly method: string;
  /** Path and query, as sent. */
  readonly target: string;
  readonly path: string;
  readonly query: URLSearchParams;
  readonly headers: IncomingHttpHeaders;
  readonly rawHeaders: readonly string[];
  readonly body: string;
  readonly bodyBytes: number;
}

export interface Reply {
  status: number;
  headers?: Record<string, string | string[]>;
  body?: string;
}

/** A reply that comes later. The result is called if the caller leaves first. */
export type HeldReply = (send: (reply: Reply) => void) => () => void;

export interface Route {
  readonly kind: string;
  readonly message?: unknown;
  /** The service's own form of a scripted fault, if it has one. */
  refuse?(fault: Fault): Reply | undefined;
  answer(fault: Fault | undefined): Reply | HeldReply;
}

export interface Service {
  route(request: Request): Route | undefined;
}

/** Marks digits that `jsonText` is to write as a number, however many they are. */
export function bareNumber(digits: string): string {
  return `\0number ${digits}`;
}

export function jsonText(value: unknown): string {
  return JSON.stringify(value)?.replace(/"\\u0000number (-?[\d.]+)"/g, '$1');
}

export function jsonReply(status: number, value: unknown, headers?: Reply['headers']): Reply {
  const body = jsonText(value);
  return { status, headers: { 'Content-Type': 'application/json;charset=UTF-8', ...headers }, body };
}

export function htmlReply(status: number, title: string, content = ''): Reply {
  const body = `<!DOCTYPE html><html><head><title>${title}</title></head><body><h1>${title}</h1>${content}</body></html>`;
  return { status, headers: { 'Content-Type': 'text/html;charset=UTF-8' }, body };
}

/** Undefined unless the text is JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function bearerToken(request: Request): string | undefined {
  return /^(?:Bearer|OAuth) (\S+)$/.exec(request.headers.authorization ?? '')?.[1];
}

export function basicCredentials(request: Request): { user: string; password: string } | undefined {
  const encoded = /^Basic (\S+)$/.exec(request.headers.authorization ?? '')?.[1];
  if (encoded === undefined) return undefined;
  const [user = '', ...password] = Buffer.from(encoded, 'base64').toString().split(':');
  return { user, password: password.join(':') };
}
