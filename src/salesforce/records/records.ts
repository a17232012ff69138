/** Reads records by SOQL, in several requests where an object has too many fields for one. */
import { ConnectionFault } from '../../core/faults.js';
import { formatDateTime } from '../decode/temporal.js';
import type { Org } from '../org.js';
import { queryPage, type QueryResource, type Row } from '../rest/query.js';
import { malformedReply, RestFault } from '../rest/rest-fault.js';
import { soqlText } from '../rest/soql.js';
import type { Columns } from './columns.js';
import { mostRows } from './page-size.js';
import { askedTooMuch, type QuerySize } from './query-size.js';

export const idsPerQuery = 200;

export type StoredRecord = Row & { Id: string; IsDeleted?: unknown };

export interface Search {
  conditions: readonly string[];
  withDeleted: boolean;
}

export interface RecordPage {
  records: StoredRecord[];
  /** Where the next page starts; undefined after the last. */
  lastId: string | undefined;
}

export function changedSince({ stamp }: Columns, time: number | undefined): string[] {
  if (stamp === undefined || time === undefined) return [];
  return [`${stamp} >= ${formatDateTime(Math.max(0, time)).slice(0, -'.000Z'.length)}Z`];
}

export class RecordReader {
  /** The SELECT list of the latest query. */
  private list = 'Id';

  constructor(
    private readonly org: Org,
    private readonly object: string,
    private readonly size: QuerySize,
    private readonly signal: AbortSignal,
  ) {}

  async count(search: Search): Promise<number> {
    const soql = `SELECT COUNT() FROM ${this.object}${whereClause(search.conditions)}`;
    return (await queryPage(this.org, resourceFor(search), soql, this.signal)).totalSize;
  }

  /** Pages go by Id rather than by Salesforce's cursor, which would not outlive a restart or a slow flow. */
  page(search: Search, afterId: string | undefined): Promise<RecordPage> {
    const searching = search.conditions.length > 0;
    return this.fitted(searching, () =>
      searching && this.size.byRange ? this.pageOfRange(search, afterId) : this.wholeRecords(search, afterId),
    );
  }

  /** The records that exist and meet the conditions, of at most `idsPerQuery` ids. */
  async byIds(ids: readonly string[], conditions: readonly string[] = []): Promise<StoredRecord[]> {
    const search = { conditions: [...conditions, `Id IN (${ids.map(soqlText).join(',')})`], withDeleted: true };
    const records: StoredRecord[] = [];
    let afterId: string | undefined;
    do {
      const page = await this.fitted(false, () => this.wholeRecords(search, afterId));
      records.push(...page.records.filter((record) => record.IsDeleted !== true));
      afterId = page.lastId;
    } while (afterId !== undefined);
    return records;
  }

  /** Reads again with smaller queries for as long as they are too much for Salesforce. */
  private async fitted(searching: boolean, read: () => Promise<RecordPage>): Promise<RecordPage> {
    for (;;) {
      try {
        const page = await read();
        this.size.learn(page.records);
        return page;
      } catch (error) {
        if (!(error instanceof ConnectionFault)) throw error;
        if (this.size.shrink({ code: error.code, list: this.list, searching })) continue;
        if (error instanceof RestFault && askedTooMuch(error.code)) {
          error.message += ` The query is as small as it can be: ${this.list} of ${this.object}.`;
        }
        throw error;
      }
    }
  }

  /** A limit does not shorten a search that few records match, but a range of ids does. The page may be empty. */
  private async pageOfRange(search: Search, afterId: string | undefined): Promise<RecordPage> {
    const { lastId: end } = await this.select('Id', { ...search, conditions: [] }, afterId, mostRows);
    const page = await this.wholeRecords(end === undefined ? search : upTo(end, search), afterId);
    return { ...page, lastId: page.lastId ?? end };
  }

  private async wholeRecords(search: Search, afterId: string | undefined): Promise<RecordPage> {
    const [first = 'Id', ...others] = this.size.lists;
    const page = await this.select(first, search, afterId, this.size.rows);
    const end = page.records.at(-1)?.Id;
    if (end === undefined) return page;
    for (const list of others) {
      const parts = await this.selectAll(list, upTo(end, search), afterId);
      // A record that is missing from one part was deleted meanwhile, and its event follows.
      page.records = page.records.filter(({ Id }) => parts.has(Id));
      for (const record of page.records) Object.assign(record, parts.get(record.Id));
    }
    return page;
  }

  private async selectAll(list: string, search: Search, afterId: string | undefined): Promise<Map<string, Row>> {
    const records = new Map<string, Row>();
    do {
      // One row to spare shows that a range of exactly one page is whole.
      const page = await this.select(list, search, afterId, this.size.rows + 1);
      for (const record of page.records) records.set(record.Id, record);
      afterId = page.lastId;
    } while (afterId !== undefined);
    return records;
  }

  private async select(list: string, search: Search, afterId: string | undefined, limit: number): Promise<RecordPage> {
    const { object } = this;
    const conditions = afterId === undefined ? search.conditions : [...search.conditions, `Id > ${soqlText(afterId)}`];
    const soql = `SELECT ${list} FROM ${object}${whereClause(conditions)} ORDER BY Id LIMIT ${limit}`;
    this.list = list;
    const page = await queryPage(this.org, resourceFor(search), soql, this.signal, this.size.maxBytes);
    const records = page.records as StoredRecord[];
    const lastId = records.at(-1)?.Id;
    const stuck = lastId === undefined ? !page.done : lastId === afterId;
    if (stuck || !records.every(({ Id }) => typeof Id === 'string')) throw malformedReply(`a query of ${object}`);
    return { records, lastId: page.done && records.length < limit ? undefined : lastId };
  }
}

function upTo(id: string, search: Search): Search {
  return { ...search, conditions: [...search.conditions, `Id <= ${soqlText(id)}`] };
}

function resourceFor({ withDeleted }: Search): QueryResource {
  return withDeleted ? 'queryAll' : 'query';
}

function whereClause(conditions: readonly string[]): string {
  return conditions.length === 0 ? '' : ` WHERE ${conditions.map((condition) => `(${condition})`).join(' AND ')}`;
}
