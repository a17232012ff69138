import type { Org } from '../org.js';
import { malformedReply } from './rest-fault.js';

export type Row = Record<string, unknown>;
export type QueryResource = 'query' | 'queryAll' | 'tooling/query';

export interface Page {
  records: Row[];
  /** False when Salesforce held back some rows, as it does with wide ones. */
  done: boolean;
  totalSize: number;
  nextRecordsUrl?: unknown;
}

export function queryPage(
  org: Org,
  resource: QueryResource,
  soql: string,
  signal: AbortSignal,
  maxBytes?: number,
): Promise<Page> {
  return pageAt(org, `/${resource}?q=${encodeURIComponent(soql)}`, signal, maxBytes);
}

/** Every page of a result that is known to be small. */
export async function queryRows(org: Org, resource: QueryResource, soql: string, signal: AbortSignal): Promise<Row[]> {
  let page = await queryPage(org, resource, soql, signal);
  const rows = page.records;
  while (!page.done) {
    if (rows.length >= page.totalSize || page.records.length === 0) throw malformedReply('a query');
    page = await nextPage(org, page.nextRecordsUrl, signal);
    rows.push(...page.records);
  }
  return rows;
}

/** `url` is the `nextRecordsUrl` of a page that is not the last. */
export async function nextPage(org: Org, url: unknown, signal: AbortSignal): Promise<Page> {
  const page = typeof url === 'string' && url.startsWith('/services/') ? await pageAt(org, url, signal) : undefined;
  if (!page || (!page.done && page.nextRecordsUrl === url)) throw malformedReply('a query');
  return page;
}

async function pageAt(org: Org, path: string, signal: AbortSignal, maxBytes?: number): Promise<Page> {
  const page = (await org.request({ path, maxBytes, signal })) as Partial<Page> | undefined;
  const wellFormed =
    Array.isArray(page?.records) &&
    typeof page.done === 'boolean' &&
    typeof page.totalSize === 'number' &&
    page.records.every((record) => typeof record === 'object' && record !== null);
  if (!wellFormed) throw malformedReply('a query');
  return page as Page;
}
