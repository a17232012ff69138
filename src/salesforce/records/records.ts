/** Reads records by SOQL, in several requests where an object has too many fields for one. */
import { ConnectionFault } from '../../core/faults.js';
import { abortable } from '../../net/abortable.js';
import { formatDateTime } from '../decode/temporal.js';
import type { Org } from '../org.js';
import { queryPage, type Page, type Row } from '../rest/query.js';
import { malformedReply, RestFault } from '../rest/rest-fault.js';
import { soqlText } from '../rest/soql.js';
import type { Columns } from './columns.js';
import type { Found } from './completion.js';
import { mostRows } from './page-size.js';
import { askedTooMuch, type QuerySize } from './query-size.js';
import { Visibility } from './visibility.js';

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
    return (await this.query('COUNT()', search, '')).totalSize;
  }

  /** Pages go by Id rather than by Salesforce's cursor, which would not outlive a restart or a slow flow. */
  page(search: Search, afterId: string | undefined): Promise<RecordPage> {
    const searching = search.conditions.length > 0;
    return this.fitted(searching, () =>
      searching && this.size.byRange ? this.pageOfRange(search, afterId) : this.wholeRecords(search, afterId),
    );
  }

  /**
   * What has become of each of at most `idsPerQuery` ids. A record that does not meet the conditions counts as deleted.
   * `hasChangeEvents` says that the user receives this object's change events.
   */
  async lookUp(
    ids: readonly string[],
    { conditions = [], hasChangeEvents }: { conditions?: readonly string[]; hasChangeEvents: boolean },
  ): Promise<Map<string, Found<StoredRecord>>> {
    const found = new Map<string, Found<StoredRecord>>();
    for (const record of await this.withIds(ids, conditions)) {
      found.set(record.Id, record.IsDeleted === true ? 'deleted' : record);
    }
    const missing = ids.filter((id) => !found.has(id));
    if (missing.length === 0) return found;
    const seesAll = await abortable(this.org.shared(Visibility).seesAll(this.object, hasChangeEvents), this.signal);
    const mayBeExcluded = !seesAll && conditions.length > 0;
    const excluded = mayBeExcluded ? await this.selectAll('Id', searchByIds(missing, []), undefined) : undefined;
    for (const id of missing) found.set(id, seesAll || excluded?.has(id) ? 'deleted' : 'hidden');
    return found;
  }

  private async withIds(ids: readonly string[], conditions: readonly string[]): Promise<StoredRecord[]> {
    const records: StoredRecord[] = [];
    let afterId: string | undefined;
    do {
      const page = await this.fitted(false, () => this.wholeRecords(searchByIds(ids, conditions), afterId));
      records.push(...page.records);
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
    this.list = list;
    const page = await this.query(list, { ...search, conditions }, ` ORDER BY Id LIMIT ${limit}`);
    const records = page.records as StoredRecord[];
    const lastId = records.at(-1)?.Id;
    const stuck = lastId === undefined ? !page.done : lastId === afterId;
    if (stuck || !records.every(({ Id }) => typeof Id === 'string')) throw malformedReply(`a query of ${object}`);
    return { records, lastId: page.done && records.length < limit ? undefined : lastId };
  }

  /** Only `queryAll` gives archived activities, so it is used also where deleted records are not wanted. */
  private query(list: string, { conditions, withDeleted }: Search, ending: string): Promise<Page> {
    const canBeDeleted = this.size.lists.some((each) => /,IsDeleted(,|$)/.test(each));
    const all = canBeDeleted && !withDeleted ? [...conditions, 'IsDeleted = false'] : conditions;
    const soql = `SELECT ${list} FROM ${this.object}${whereClause(all)}${ending}`;
    return queryPage(
      this.org,
      canBeDeleted || withDeleted ? 'queryAll' : 'query',
      soql,
      this.signal,
      this.size.maxBytes,
    );
  }
}

function searchByIds(ids: readonly string[], conditions: readonly string[]): Search {
  return { conditions: [...conditions, `Id IN (${ids.map(soqlText).join(',')})`], withDeleted: true };
}

function upTo(id: string, search: Search): Search {
  return { ...search, conditions: [...search.conditions, `Id <= ${soqlText(id)}`] };
}

function whereClause(conditions: readonly string[]): string {
  return conditions.length === 0 ? '' : ` WHERE ${conditions.map((condition) => `(${condition})`).join(' AND ')}`;
}
