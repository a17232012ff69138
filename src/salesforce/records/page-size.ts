import type { Row } from '../rest/query.js';

/** A reply past this is given up and asked for in smaller pages. */
const mostPageBytes = 32 * 1024 * 1024;
const wantedPageBytes = mostPageBytes / 4;
export const mostRows = 2000;
const rowsPerSample = 16;

/** About how much memory a record takes. */
export function bytesOf(record: Row | undefined): number {
  let bytes = 100;
  for (const name in record) {
    const value = record[name];
    bytes += typeof value === 'string' ? 32 + value.length : 16;
  }
  return bytes;
}

/** How many rows of one object to ask for: as many as save API calls without a page of long texts filling memory. */
export class PageSize {
  rows: number;

  /** Until rows have been seen, their width is all there is to go by. */
  constructor(fields: number) {
    this.rows = rowsFor(bytesOf(undefined) + 32 * fields);
  }

  /** One row cannot be split, so it has only the network's own limit. */
  get maxBytes(): number | undefined {
    return this.rows > 1 ? mostPageBytes : undefined;
  }

  learn(records: readonly Row[]): void {
    const sample = records.filter((_, index) => index % rowsPerSample === 0);
    if (sample.length > 0) this.rows = rowsFor(sample.reduce((sum, row) => sum + bytesOf(row), 0) / sample.length);
  }

  /** False if it cannot be smaller. */
  shrink(): boolean {
    if (this.rows === 1) return false;
    this.rows = Math.ceil(this.rows / 8);
    return true;
  }
}

function rowsFor(rowBytes: number): number {
  return Math.min(mostRows, Math.ceil(wantedPageBytes / rowBytes));
}
