import { isDate } from 'node:util/types';
import { SettingError } from './faults.js';

const earliestTime = Date.UTC(2000, 0, 1);
const isoTime = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i;

/** A value of a request, for an error message. */
export function shown(value: unknown): string {
  return typeof value === 'string' || typeof value === 'number' ? `"${String(value).slice(0, 60)}"` : typeof value;
}

/** A Date, epoch milliseconds, or ISO 8601. A date alone is midnight UTC. Throws a SettingError. */
export function parseTime(value: unknown, label: string): number {
  const time = typeof value === 'string' ? timeOfText(value.trim(), label) : numberOf(value);
  if (time >= earliestTime && time <= Number.MAX_SAFE_INTEGER) return time;
  throw new SettingError(
    `${label} is ${shown(value)}, but must be a time such as 2027-01-02T10:00:00Z, or epoch milliseconds.`,
  );
}

/** A Function node's Date is of another realm, so `instanceof` would miss it. */
function numberOf(value: unknown): number {
  return typeof value === 'number' || isDate(value) ? Number(value) : NaN;
}

function timeOfText(text: string, label: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  const [, date, clock, zone] = isoTime.exec(text) ?? [];
  if (clock !== undefined && zone === undefined) {
    throw new SettingError(`${label} is "${text}", which has no time zone. Add Z or an offset such as +01:00.`);
  }
  // Date.parse takes 30 February for a day in March.
  if (date === undefined || new Date(date).toJSON()?.slice(0, 10) !== date) return NaN;
  return Date.parse(`${date}T${clock ?? '00:00'}${zone?.toUpperCase() ?? 'Z'}`);
}
