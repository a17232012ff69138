/** Reads the arguments of the `rewind` and `resync` actions, and the replay id setting. Throws SettingErrors. */
import { isDate } from 'node:util/types';
import { SettingError } from '../../core/faults.js';
import { namesIn } from '../records/names.js';
import { longId } from '../records/record-id.js';
import { parseReplayId } from '../replay-id.js';
import type { Load, Start } from './position.js';

const mostIds = 10_000;
const earliestTime = Date.UTC(2000, 0, 1);
const isoTime = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i;
/** The options, and what the nodes of Node-RED and of this package leave on a message. */
const resyncProperty = new RegExp(
  '^(?:_.*|action|entity|ids|since|payload|topic|parts|complete|reset|error|status|req|res|headers|cookies|statusCode|' +
    'url|method|responseUrl|responseCookies|redirectList|retry|qos|retain|filename|rc|salesforce|boomi)$',
);

function shown(value: unknown): string {
  return typeof value === 'string' || typeof value === 'number' ? `"${String(value).slice(0, 60)}"` : typeof value;
}

function isAbsent(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === 'string' && value.trim() === '');
}

/** A Date, epoch milliseconds, or ISO 8601. A date alone is midnight UTC. */
function parseTime(value: unknown, label: string, now: number): number {
  const time = typeof value === 'string' ? timeOfText(value.trim(), label) : numberOf(value);
  if (!(time >= earliestTime)) {
    throw new SettingError(
      `${label} is ${shown(value)}, but must be a time such as 2027-01-02T10:00:00Z, or epoch milliseconds.`,
    );
  }
  if (time > now + 60_000) throw new SettingError(`${label} is ${shown(value)}, which is in the future.`);
  return time;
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

/** Undefined stands for the node's own start. A number is a replay id, so a time must be a Date or ISO 8601. */
export function parseRewind({ to }: Record<string, unknown>, now: number): Start | { time: number } | undefined {
  if (isAbsent(to)) return undefined;
  const word = typeof to === 'string' ? to.trim().toLowerCase() : '';
  if (word === 'earliest' || word === 'latest' || word === 'snapshot') return word;
  if (isDate(to) || /^\d{4}-/.test(word)) return { time: parseTime(to, 'msg.to', now) };
  const start = parseReplayId(to);
  if (start) return start;
  throw new SettingError(
    `msg.to is ${shown(to)}, but must be earliest, latest, snapshot, a replay id or a time such as 2027-01-02T10:00:00Z.`,
  );
}

/** A misspelt option would load every record, or the wrong ones. */
export function parseResync(request: Record<string, unknown>, now: number, marginMs: number): Load {
  const unknown = Object.keys(request).find((name) => request[name] !== undefined && !resyncProperty.test(name));
  if (unknown !== undefined) {
    throw new SettingError(
      `A resync takes msg.entity, msg.ids and msg.since, and does not know msg.${unknown.slice(0, 60)}. Correct or delete it.`,
    );
  }
  const { entity, ids, since } = request;
  const load: Load = { reason: 'resync', objects: parseEntity(entity) };
  if (ids === undefined || ids === null) {
    return { ...load, since: isAbsent(since) ? undefined : parseTime(since, 'msg.since', now) - marginMs };
  }
  if (!isAbsent(since)) throw new SettingError('A resync takes msg.ids or msg.since, not both.');
  const given: unknown[] = typeof ids === 'string' ? ids.split(/[\s,;]+/) : Array.isArray(ids) ? ids : [ids];
  if (given.length > mostIds) {
    throw new SettingError(
      `msg.ids has ${given.length} ids; a resync takes ${mostIds}. Resync by time, or everything.`,
    );
  }
  return { ...load, ids: [...new Set(given.filter((id) => !isAbsent(id)).map(parseId))] };
}

function parseEntity(entity: unknown): string[] | undefined {
  if (isAbsent(entity)) return undefined;
  const given: unknown[] = [entity].flat();
  const names = given.every((name) => typeof name === 'string') ? namesIn(given.join()) : [];
  if (names.length > 0) return names;
  throw new SettingError(`msg.entity is ${shown(entity)}, but must be an object's API name, or a list of them.`);
}

function parseId(value: unknown): string {
  const id = typeof value === 'string' ? longId(value.trim()) : undefined;
  if (id === undefined) throw new SettingError(`${shown(value)} in msg.ids is no record id.`);
  return id;
}
