import type { Row } from '../rest/query.js';
import { mostRows, PageSize } from './page-size.js';

/** Our own timeout is among them, since it is shorter than Salesforce's. */
const tooSlow = new Set(['QUERY_TIMEOUT', 'OPERATION_TOO_LARGE', 'REQUEST_RUNNING_TOO_LONG', 'TIMEOUT']);
const tooComplicated = 'QUERY_TOO_COMPLICATED';
const rowsFactor = 8;
/** Below this, a query's time goes into finding rows or computing fields. */
const fewRows = 32;
const leastPatience = 20;
const mostPatience = 1280;

interface Shape {
  lists: readonly string[];
  rows: number;
  byRange: boolean;
}

/** A query that failed. `searching` is whether its conditions could make it go through the whole object. */
export interface Failure {
  code: string;
  list: string;
  searching: boolean;
}

export function askedTooMuch(code: string): boolean {
  return code === tooComplicated || tooSlow.has(code);
}

/** How much of one object a query asks for: less after Salesforce could not cope, and more again when it does. */
export class QuerySize {
  private readonly pageSize: PageSize;
  private shape: Shape;
  /** What to go back to if asking for more fails. */
  private proven: Shape | undefined;
  /** How many pages must be read before asking for more. */
  private patience = leastPatience;
  private pages = 0;
  private attempts = 0;

  constructor(
    private readonly wholeLists: readonly string[],
    fields: number,
  ) {
    this.pageSize = new PageSize(fields);
    this.shape = { lists: wholeLists, rows: mostRows, byRange: false };
  }

  /** The SELECT lists that make up a record. Each starts with `Id`. */
  get lists(): readonly string[] {
    return this.shape.lists;
  }

  get rows(): number {
    return Math.min(this.shape.rows, this.pageSize.rows);
  }

  get maxBytes(): number | undefined {
    return this.pageSize.maxBytes;
  }

  /** Whether a search must keep to one range of ids at a time. */
  get byRange(): boolean {
    return this.shape.byRange;
  }

  /** False if there is no smaller query that could help. */
  shrink(failure: Failure): boolean {
    if (failure.code === 'REPLY_TOO_LARGE') return this.pageSize.shrink();
    if (!askedTooMuch(failure.code)) return false;
    const smaller = this.proven ?? this.smaller(failure);
    if (this.proven) this.patience = Math.min(mostPatience, 2 * this.patience);
    this.proven = undefined;
    this.pages = 0;
    this.shape = smaller ?? this.shape;
    return smaller !== undefined;
  }

  /** Small queries cost more API calls, so one bad moment must not keep them small. */
  learn(records: readonly Row[]): void {
    this.pageSize.learn(records);
    if (++this.pages < this.patience) return;
    this.pages = 0;
    const larger = this.larger();
    if (larger.length === 0) {
      this.proven = undefined;
      this.patience = leastPatience;
    } else {
      this.proven = this.shape;
      this.shape = larger[this.attempts++ % larger.length]!;
    }
  }

  private smaller({ code, list, searching }: Failure): Shape | undefined {
    const { shape, rows } = this;
    if (code === tooComplicated) return this.split(list);
    const fewer = rows > 1 ? { ...shape, rows: Math.ceil(rows / rowsFactor) } : undefined;
    if (rows > fewRows) return fewer;
    if (searching && !shape.byRange) return { ...shape, byRange: true };
    return this.split(list) ?? fewer;
  }

  /** The halves go first, so that a further failure costs no other query. */
  private split(list: string): Shape | undefined {
    const fields = list.split(',').slice(1);
    if (fields.length < 2) return undefined;
    const middle = Math.ceil(fields.length / 2);
    const halves = [fields.slice(0, middle), fields.slice(middle)].map((half) => ['Id', ...half].join(','));
    return { ...this.shape, lists: [...halves, ...this.lists.filter((other) => other !== list)] };
  }

  private larger(): Shape[] {
    const { shape, wholeLists } = this;
    return [
      ...(shape.byRange ? [{ ...shape, byRange: false }] : []),
      ...(shape.rows < mostRows ? [{ ...shape, rows: Math.min(mostRows, shape.rows * rowsFactor) }] : []),
      ...(shape.lists === wholeLists ? [] : [{ ...shape, lists: wholeLists }]),
    ];
  }
}
