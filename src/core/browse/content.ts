/** What the browser reads in a message, in the form in which it is stored. */
import type { Message } from '../message.js';
import type { EventRow } from './api.js';

const stamps = /^((Created|LastModified)(Date|ById)|SystemModstamp)$/;
const longestValue = 120;
const hidden = '[hidden]';
const secretAnywhere = /^(proxy-)?authorization$/i;
const secretHeader = /^((set-)?cookie|x-.*(key|token|secret)|api-?key)$/i;
const credentials =
  /\b(authorization(?:\\?["']\s*:\s*\\?["']|\s*[:=]\s*["']?(?=basic |bearer |digest )))[^"'\\\r\n]+/gi;

export function isObject(value: unknown): value is Message {
  return typeof value === 'object' && value !== null;
}

/** Markers stand for gaps and the like, and for events that were erased. */
export function isEvent(entry: unknown): entry is Message {
  return isObject(entry) && !('marker' in entry);
}

/** `msg.salesforce` or `msg.boomi`. */
export function detailsOf(message: Message | undefined): Message {
  const details = message?.salesforce ?? message?.boomi;
  return isObject(details) ? details : {};
}

export function detail(message: Message | undefined, name: string): string | undefined {
  const value = detailsOf(message)[name];
  return typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;
}

export function serviceIdOf(message: Message | undefined): string | undefined {
  return detail(message, 'replayId') ?? detail(message, 'messageId');
}

/** When the service says that it happened. */
export function timeOf(message: Message): number | undefined {
  return Date.parse(detail(message, 'createdDate') ?? '') || undefined;
}

/** All that the journal keeps of an erased entry: enough to find a place in the channel. */
export function remainsOf(entry: unknown): unknown {
  return isEvent(entry) ? { marker: 'erased', time: timeOf(entry) ?? 0, replayId: detail(entry, 'replayId') } : entry;
}

/** A copy without authorization headers, however deep they lie, and even where an error quotes one. */
export function withoutSecrets<T>(value: T, parent = ''): T {
  if (typeof value === 'string') return value.replace(credentials, `$1${hidden}`) as T;
  if (!isObject(value)) return value;
  if (Array.isArray(value)) return value.map((item: unknown) => withoutSecrets(item, parent)) as T;
  const areHeaders = /(headers|properties)$/i.test(parent);
  const isSecret = (name: string): boolean => secretAnywhere.test(name) || (areHeaders && secretHeader.test(name));
  return Object.fromEntries(
    Object.entries(value).map(([name, field]) => [name, isSecret(name) ? hidden : withoutSecrets(field, name)]),
  ) as T;
}

/** The record's id has a column of its own, and the fields that Salesforce stamps on every event say little. */
export function fieldsOf(message: Message, searched: RegExp | undefined, most: number): EventRow['fields'] {
  const payload = withoutSecrets(message.payload);
  const all = isObject(payload) && !Array.isArray(payload) ? Object.entries(payload) : [['', payload] as const];
  const fields = all.flatMap(([name, value]) => {
    const text = typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
    const at = searched ? text.search(searched) : -1;
    if (name === 'Id' || (at < 0 && stamps.test(name))) return [];
    const start = at > longestValue / 2 ? at - 20 : 0;
    const end = start + longestValue;
    const short = `${start > 0 ? '…' : ''}${text.slice(start, end)}${end < text.length ? '…' : ''}`;
    return { name, short, rank: at >= 0 ? 0 : value === null || name === 'OwnerId' ? 2 : 1 };
  });
  fields.sort((one, other) => one.rank - other.rank);
  return fields.slice(0, most).map(({ name, short }) => [name, short]);
}
