/** Dates and times as messages carry them: `2027-01-02`, `10:30:00.000Z` and `2027-01-02T10:30:00.000Z`. */

export type Temporal = 'date' | 'time' | 'datetime';

const dayMs = 86_400_000;
const padded = (count: number, width: number, suffix: string): string[] =>
  Array.from({ length: count }, (_, value) => String(value).padStart(width, '0') + suffix);
const hoursAndMinutes = padded(60, 2, ':');
const seconds = padded(60, 2, '.');
const milliseconds = padded(1000, 3, 'Z');

// `toISOString` would be the dearest step of decoding an event, and a stream keeps returning to the same few days.
const dates = new Map<number, string>();
const mostDates = 4096;

/** Throws a RangeError for a number that is no date. */
function formatDate(epochMs: number): string {
  const day = Math.floor(epochMs / dayMs);
  let date = dates.get(day);
  if (date === undefined) {
    if (dates.size === mostDates) dates.clear();
    date = new Date(day * dayMs).toISOString().slice(0, -'T00:00:00.000Z'.length);
    dates.set(day, date);
  }
  return date;
}

function formatTime(epochMs: number): string {
  const ms = (epochMs - Math.floor(epochMs / dayMs) * dayMs) | 0;
  const hour = hoursAndMinutes[(ms / 3_600_000) | 0]!;
  return (
    hour + hoursAndMinutes[((ms / 60_000) | 0) % 60]! + seconds[((ms / 1000) | 0) % 60]! + milliseconds[ms % 1000]!
  );
}

// Records are stamped in whole seconds, so a burst of changes repeats one time.
let lastMs = NaN;
let lastDateTime = '';

export function formatDateTime(epochMs: number): string {
  if (epochMs !== lastMs) lastDateTime = `${formatDate(epochMs)}T${formatTime(epochMs)}`;
  lastMs = epochMs;
  return lastDateTime;
}

export const temporalFormats: Record<Temporal, (epochMs: number) => string> = {
  date: formatDate,
  time: formatTime,
  datetime: formatDateTime,
};

/** Respells a timestamp from JSON, such as a query's `2027-01-02T10:30:00.000+0000`. Other text stays as it is. */
export function respell(text: string, type: Temporal): string {
  const epochMs = text[10] === 'T' ? Date.parse(text) : NaN;
  return Number.isNaN(epochMs) ? text : temporalFormats[type](epochMs);
}

/** Whether `respell` might change this text, so that the type of its field is worth knowing. */
export function mayNeedRespelling(text: string): boolean {
  if (text.length === 24) return text[10] === 'T' && (text.endsWith('T00:00:00.000Z') || text.startsWith('1970-01-01'));
  return (text.length === 20 || text.length === 28) && text[10] === 'T' && text[13] === ':';
}

export function isTemporal(type: string): type is Temporal {
  return Object.hasOwn(temporalFormats, type);
}
