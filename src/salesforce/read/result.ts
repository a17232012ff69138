/// <reference lib="es2024.string" />
/** A query's rows, in the formats that events have. */
import { ContentFault } from '../../core/faults.js';
import { respell } from '../decode/temporal.js';
import type { Org } from '../org.js';
import { bytesOf } from '../records/page-size.js';
import { nextPage, queryPage, type Page, type Row } from '../rest/query.js';
import { RestFault } from '../rest/rest-fault.js';
import { describeIfAny } from './field-path.js';

export interface Result {
  /** As Salesforce counted at the start. */
  readonly total: number;
  readonly rows: Row[];
  /** Reads the next page. Undefined on the last. */
  readonly next: (() => Promise<Result>) | undefined;
}

/** Salesforce takes 16,384 bytes of address and headers. */
export const longestQuery = 14_000;
export const listLimits = { rows: 50_000, bytes: 100_000_000 };
const queriedTime = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}\+0000$/;

export function lengthInAddress(soql: string): number {
  return encodeURIComponent(soql.toWellFormed()).length;
}

export class Reader {
  constructor(
    readonly org: Org,
    private readonly includeDeleted: boolean,
    readonly signal: AbortSignal,
  ) {}

  async query(soql: string): Promise<Result> {
    if (lengthInAddress(soql) > longestQuery) {
      const message = `The query is longer than the ${longestQuery} characters that fit in a request. Use fewer values or fields.`;
      throw new ContentFault(message, 'TOO_LARGE');
    }
    const resource = this.includeDeleted ? 'queryAll' : 'query';
    const page = await queryPage(this.org, resource, soql.toWellFormed(), this.signal).catch((error: unknown) => {
      throw queryFault(error);
    });
    if (/^SELECT COUNT ?\( ?\)/i.test(soql)) return wholeResult([{ count: page.totalSize }]);
    return this.resultOf(page);
  }

  private async resultOf(page: Page): Promise<Result> {
    const { nextRecordsUrl } = page;
    const next = async (): Promise<Result> => this.resultOf(await nextPage(this.org, nextRecordsUrl, this.signal));
    return { total: page.totalSize, rows: await this.rowsOf(page.records), next: page.done ? undefined : next };
  }

  /** Whatever needs another call, such as a field's type, is looked up once for the whole page. */
  private async rowsOf(records: Row[]): Promise<Row[]> {
    const times = new Map<string, [row: Row, name: string][]>();
    const children: [row: Row, name: string, page: Page][] = [];
    const plain = ({ attributes, ...row }: Row): Row => {
      for (const name in row) {
        const value = row[name];
        if (typeof value === 'string' && value.length === 28 && queriedTime.test(value)) {
          const type = String((attributes as Row | undefined)?.type);
          if (!times.has(type)) times.set(type, []);
          times.get(type)!.push([row, name]);
        } else if (typeof value === 'object' && value !== null) {
          if ('attributes' in value) row[name] = plain(value);
          else if (Array.isArray((value as Page).records)) children.push([row, name, value as Page]);
        }
      }
      return row;
    };
    const rows = records.map(plain);
    for (const [row, name, page] of children) row[name] = await allRows(await this.resultOf(page));
    for (const [type, places] of times) {
      // Text can look like a time. An aggregate has no describe, and there the look must do.
      const description = type === 'AggregateResult' ? undefined : await describeIfAny(this.org, type, this.signal);
      const others = new Set(description?.fields.filter((field) => field.type !== 'datetime').map(({ name }) => name));
      for (const [row, name] of places) if (!others.has(name)) row[name] = respell(row[name] as string, 'datetime');
    }
    return rows;
  }
}

export function wholeResult(rows: Row[]): Result {
  return { total: rows.length, rows, next: undefined };
}

/** Rejects with a ContentFault past `listLimits`. */
export async function allRows(first: Result): Promise<Row[]> {
  const tooMuch = (what: string): ContentFault =>
    new ContentFault(`The result has ${what}. Set the output to one message for each row.`, 'TOO_MANY');
  const count = (number: number): string => number.toLocaleString('en');
  if (first.total > listLimits.rows)
    throw tooMuch(`${count(first.total)} rows, and a list holds ${count(listLimits.rows)}`);
  if (!first.next) return first.rows;
  const rows: Row[] = [];
  let bytes = 0;
  for (let page: Result | undefined = first; page; page = await page.next?.()) {
    rows.push(...page.rows);
    for (const row of page.rows) bytes += bytesOf(row);
    if (bytes > listLimits.bytes) throw tooMuch(`more than the ${count(listLimits.bytes)} bytes that a list holds`);
  }
  return rows;
}

/** Salesforce calls a wrong name or a syntax error the content's fault, but a query's text is the node's setting. */
function queryFault(error: unknown): unknown {
  const isByValue = error instanceof RestFault && /FILTER_OPERATOR$|^NUMBER_OUTSIDE|^MALFORMED_ID$/.test(error.code);
  const isByType = error instanceof RestFault && /value of filter criterion/.test(error.message);
  return isByValue || isByType ? new ContentFault(error.message, error.code) : error;
}
