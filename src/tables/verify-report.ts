/** What `verify` says of one table. The editor shares these types. */

/**
 * - `missing`: a record without a row.
 * - `changed`: a row with another modification time than its record's.
 * - `extra`: a row whose record is gone.
 * - `incomplete`: a row that may lack values, since it began with an update or is older than a column.
 */
export const differences = ['missing', 'changed', 'extra', 'incomplete'] as const;
export type Difference = (typeof differences)[number];

export interface VerifyReport extends Record<Difference, number> {
  type: 'verify';
  message: string;
  entity: string;
  table: string;
  /** Whether every row was compared, and none differed. */
  equal: boolean;
  /** The table has no column for a modification time, so a changed record goes unnoticed. */
  idsOnly: boolean;
  /** The org's records. */
  checked: number;
  repaired: number;
  /** Rows that were being written meanwhile, and are left to the next run. */
  busy: number;
  /** The first ids of each kind. */
  ids: Record<Difference, string[]>;
  /** Why the table could not be compared to its end, or a row could not be repaired. */
  error?: string;
}

/** How a run that the dialog started stands. It has ended once there are `reports` or a `problem`. */
export interface VerifyRun {
  current?: VerifyReport | undefined;
  reports?: VerifyReport[];
  problem?: string;
}

const mostIds = 100;

export function emptyReport(entity: string, table: string): VerifyReport {
  const counts = { checked: 0, missing: 0, changed: 0, extra: 0, incomplete: 0, repaired: 0, busy: 0 };
  const ids = { missing: [], changed: [], extra: [], incomplete: [] };
  return { type: 'verify', message: '', entity, table, equal: false, idsOnly: false, ...counts, ids };
}

export function addDifference(report: VerifyReport, difference: Difference, id: string): void {
  if (report[difference]++ < mostIds) report.ids[difference].push(id);
}

export function concluded(report: VerifyReport): VerifyReport {
  const count = (number: number): string => number.toLocaleString('en');
  const found = differences.filter((kind) => report[kind] > 0).map((kind) => `${count(report[kind])} ${kind}`);
  const equal = found.length === 0 && report.busy === 0 && report.error === undefined;
  for (const kind of differences) report.ids[kind].sort();
  const sentences = [
    `${report.table}: ${count(report.checked)} checked${equal ? ', all equal' : ''}.`,
    found.length > 0 && `Found ${found.join(', ')}; repaired ${count(report.repaired)}.`,
    report.idsOnly && 'Only ids were compared, since the table has no lastmodifieddate.',
    report.busy > 0 && `Left ${count(report.busy)} that were being written.`,
    report.error,
  ];
  return { ...report, equal, message: sentences.filter(Boolean).join(' ') };
}
