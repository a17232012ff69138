/** Reads the arguments of the `rewind` and `resync` actions, and the replay id setting. Throws SettingErrors. */
import { isDate } from 'node:util/types';
import { SettingError } from '../../core/faults.js';
import { parseTime, shown } from '../../core/time.js';
import { namesIn } from '../records/names.js';
import { longId } from '../records/record-id.js';
import { parseReplayId } from '../replay-id.js';
import type { Load, Start } from './position.js';

const mostIds = 10_000;
/** The options, and what the nodes of Node-RED and of this package leave on a message. */
const resyncProperty = new RegExp(
  '^(?:_.*|action|entity|ids|since|payload|topic|parts|complete|reset|error|status|req|res|headers|cookies|statusCode|' +
    'url|method|responseUrl|responseCookies|redirectList|retry|qos|retain|filename|rc|salesforce|boomi)$',
);

function isAbsent(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === 'string' && value.trim() === '');
}

function parsePastTime(value: unknown, label: string, now: number): number {
  const time = parseTime(value, label);
  if (time > now + 60_000) throw new SettingError(`${label} is ${shown(value)}, which is in the future.`);
  return time;
}

/** Undefined stands for the node's own start. A number is a replay id, so a time must be a Date or ISO 8601. */
export function parseRewind({ to }: Record<string, unknown>, now: number): Start | { time: number } | undefined {
  if (isAbsent(to)) return undefined;
  const word = typeof to === 'string' ? to.trim().toLowerCase() : '';
  if (word === 'earliest' || word === 'latest' || word === 'snapshot') return word;
  if (isDate(to) || /^\d{4}-/.test(word)) return { time: parsePastTime(to, 'msg.to', now) };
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
    return { ...load, since: isAbsent(since) ? undefined : parsePastTime(since, 'msg.since', now) - marginMs };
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
