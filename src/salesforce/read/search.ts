/** The two ways of salesforce-query to find records. */
import type { Org } from '../org.js';
import type { Template } from '../soql/template.js';
import { bound } from './bind.js';
import { Lookup, type LookupSettings } from './lookup.js';
import { Reader, type Result } from './result.js';

export interface Search extends LookupSettings {
  mode: 'soql' | 'lookup';
  query: Template;
  /** Where a message has its key. */
  key: string;
  includeDeleted: boolean;
}

/** Gives a message's value at a path. */
export type Values = (path: string) => unknown;

/** How many messages may be under way together. */
export const searchesAtOnce = { soql: 8, lookup: 2000 };

/** A result for each message. */
export async function search(
  org: Org,
  settings: Search,
  messages: Values[],
  signal: AbortSignal,
): Promise<Promise<Result>[]> {
  const reader = new Reader(org, settings.includeDeleted, signal);
  if (settings.mode === 'soql') {
    return messages.map(async (values) => reader.query(await bound(org, settings.query, values, signal)));
  }
  return (await Lookup.open(reader, settings)).find(messages.map((values) => values(settings.key)));
}
