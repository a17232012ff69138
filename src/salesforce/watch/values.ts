/**
 * The remembered values of one record, and what an event does to them. A value that was read from the org can be newer
 * than the events that follow, so each value says when it was true. One that may be too new counts as unknown.
 */
import type { SourceEvent } from '../../core/source/reader.js';
import type { Remembered } from '../../store/memory.js';
import { roundingMs } from '../records/query-lag.js';
import type { FetchedEvent } from '../records/replica.js';
import type { Row } from '../rest/query.js';
import { detailsOf } from '../streaming/change-filter.js';
import type { Load } from '../streaming/position.js';

/**
 * `event`: an event gave the value, and `time` is that of its commit. Otherwise it was read from the org no later than
 * `time`, when the record had this `stamp`, and the flow was either `told` of any difference or it happened `silently`.
 */
export interface Origin {
  by: 'event' | 'told' | 'silently';
  time: number;
  stamp?: number | undefined;
}

/** Stored as JSON. Each field is in one group at most. */
export type RecordState = (Origin & { values: Row })[];

/** What was found when an event first came. Stored as JSON. */
export interface EventNote {
  previous: Row;
  fetched?: Row;
}

/** It is remembered beside the watched fields. */
export const deleted = 'IsDeleted';
/** Twice the 15 days of the recycle bin, which an org can have extended. */
const rememberDeletedMs = 30 * 86_400_000;

/** What one event says of the watched fields. */
export interface Change {
  /** It passes whatever is remembered. */
  certain: boolean;
  isCreate: boolean;
  /** The values that it carried itself. */
  own: Row;
  /** The values that were read from the org for it. Undefined stands for one that could not be read. */
  fetched: Row;
  fetchedStamp: number | undefined;
  /** When it happened. A row that no marker asked for is later than everything. */
  time: number;
  stamp: number | undefined;
  /** Salesforce did not say which fields changed. */
  isGap: boolean;
}

/** Undefined for an update that touches no watched field. `load` is given for a row of a snapshot or resync. */
export function changeOf(event: SourceEvent, fields: readonly string[], load?: Load): Change | undefined {
  const payload = event.message!.payload as Row;
  const { entry, record } = (event as FetchedEvent).fetched ?? {};
  const { changeType, changedFields = [], createdDate } = entry?.salesforce ?? detailsOf(event);
  const sent = load ? {} : ((entry?.payload ?? payload) as Row);
  const isWhole = Boolean(load) || entry?.incomplete === 'gap';
  const named = fields.filter((field) => changedFields.includes(field));
  if (changeType === 'update' && named.length === 0 && !isWhole) return undefined;

  const [own, fetched]: [Row, Row] = [{}, {}];
  // A fetch that finds the record gone makes a delete of any event, and an update of a delete that it finds undone.
  const isGone = detailsOf(event).changeType === 'delete';
  const isAsSent = !load && isGone === (changeType === 'delete');
  (isAsSent ? own : fetched)[deleted] = isGone;
  for (const field of changeType === 'update' && !isWhole ? named : fields) {
    if (field in sent) own[field] = sent[field];
    else if (changeType === 'create' && !entry?.incomplete) own[field] = null;
    // A record that was read can lack a field, as a person account lacks a joined name.
    else if (!isGone && (field in payload || !(record ?? load))) fetched[field] = payload[field];
  }
  return {
    certain: load ? load.reason === 'snapshot' : named.length > 0 || changeType !== 'update',
    isCreate: changeType === 'create',
    own,
    fetched,
    fetchedStamp: stampOf(record ?? payload),
    time: load ? (load.causedAt ?? Infinity) : Date.parse(createdDate!),
    stamp: stampOf(sent),
    isGap: isWhole && named.length === 0,
  };
}

export function stampOf({ LastModifiedDate }: Row): number | undefined {
  return typeof LastModifiedDate === 'string' ? Date.parse(LastModifiedDate) : undefined;
}

/** An upper bound for the time of a read that has just ended, since `Org.now` can be behind. */
export function readTime(now: number): number {
  return now + roundingMs;
}

/** The remembered values that are known to be from before the change. */
export function valuesBefore(state: RecordState, change: Change): Row {
  const previous: Row = {};
  for (const group of change.isCreate ? [] : state) if (precedes(group, change)) Object.assign(previous, group.values);
  return previous;
}

function precedes({ by, time, stamp }: Origin, change: Change): boolean {
  // A gap is measured against the last that the flow could know.
  if (change.isGap && by !== 'silently') return true;
  return change.time >= time || (change.stamp ?? NaN) > (stamp ?? NaN);
}

export function passes({ certain, own, fetched }: Change, previous: Row): boolean {
  return certain || Object.entries({ ...own, ...fetched }).some(([field, value]) => !isSame(previous[field], value));
}

/** An unknown value equals no other. Pub/Sub rounds a long amount, which a query gives as text. */
function isSame(one: unknown, other: unknown): boolean {
  if (typeof one === 'number' && typeof other === 'string') return one === Number(other);
  if (typeof one === 'string' && typeof other === 'number') return Number(one) === other;
  return one === other && one !== undefined;
}

/** The state with these values in place of earlier ones, and without fields that are no longer watched. */
export function withValues(state: RecordState, origin: Origin, values: Row, fields: readonly string[]): RecordState {
  const kept = [...fields, deleted].filter((field) => !(field in values));
  const groups = state.map((group) => ({ ...group, values: pick(group.values, kept) }));
  return [...groups, { ...origin, values }].filter((group) => Object.keys(group.values).length > 0);
}

export function pick(values: Row, fields: readonly string[]): Row {
  const picked: Row = {};
  for (const field of fields) if (values[field] !== undefined) picked[field] = values[field];
  return picked;
}

/** A deleted record is remembered for as long as it can be undeleted. */
export function remembered(record: string, state: RecordState): Remembered<RecordState> {
  const isDeleted = state.some(({ values }) => values[deleted] === true);
  return { record, state, expires: isDeleted ? Date.now() + rememberDeletedMs : undefined };
}
