/** CometD events: the `data` of a Bayeux message. */
import type { WireEvent } from '../streaming/transport.js';
import { partName } from './compound-names.js';
import { RowBuilder, sameNames } from './row.js';
import { mayNeedRespelling, respell, type Temporal } from './temporal.js';
import { ChangeEvent, PlainEvent, type ChangeHeader, type Envelope, type Fields } from './wire-events.js';

/** What JSON does not say about a field. */
export interface FieldType {
  readonly temporal: Temporal | undefined;
  /** The flat names that are null once the whole field is cleared. */
  readonly cleared: readonly string[];
}

/** Called only for a value that cannot be read without its type: a timestamp that may be a Date, or a cleared field. */
export type TypeLookup = (field: string) => FieldType | undefined;

export interface EventData {
  readonly event: Fields;
  readonly schema?: unknown;
  readonly payload?: unknown;
  readonly sobject?: unknown;
}

export function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function textOf(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

const pushTopicChanges = new Map<unknown, string>([
  ['created', 'create'],
  ['updated', 'update'],
  ['deleted', 'delete'],
  ['undeleted', 'undelete'],
]);

/** Takes `data` over. Throws, with the reason, if it is not an event of the channel's kind. */
export function decodeJson(envelope: Envelope, data: EventData, typeOf: TypeLookup): WireEvent {
  const { kind, name } = envelope.channel;
  const payload = kind === 'pushTopic' ? data.sobject : data.payload;
  let createdDate = textOf(data.event.createdDate);
  let nested = false;
  let eventName, changeType, recordId;
  if (kind === 'generic') {
    if (typeof payload !== 'string') throw new Error('its payload is not text');
  } else {
    if (!isObject(payload)) throw new Error('it has no fields');
    if (kind === 'change') return decodeChange(envelope, payload, typeOf);
    nested = respellFields(payload, typeOf);
    if (kind === 'pushTopic') {
      changeType = pushTopicChanges.get(data.event.type) ?? 'update';
      recordId = textOf(payload.Id);
    } else {
      createdDate = textOf(payload.CreatedDate) ?? createdDate;
      eventName = textOf(data.event.EventApiName) ?? name.slice('/event/'.length);
    }
  }
  return new PlainEvent(envelope, { payload, nested, createdDate, eventName, changeType, recordId });
}

/** Returns whether any field holds an object or a list. */
function respellFields(fields: Fields, typeOf: TypeLookup): boolean {
  let nested = false;
  for (const name in fields) {
    const value = fields[name];
    if (typeof value === 'string' && mayNeedRespelling(value)) fields[name] = respellField(name, value, typeOf);
    else if (typeof value === 'object' && value !== null) nested = true;
  }
  return nested;
}

function respellField(name: string, text: string, typeOf: TypeLookup): string {
  const temporal = typeOf(name)?.temporal;
  return temporal ? respell(text, temporal) : text;
}

function decodeChange(envelope: Envelope, payload: Fields, typeOf: TypeLookup): WireEvent {
  const header = payload.ChangeEventHeader;
  if (!isChangeHeader(header)) throw new Error('its ChangeEventHeader is missing or malformed');
  const isUpdate = header.changeType === 'UPDATE';
  // One of Salesforce's guides has updates without this list. All that such an update carries has changed.
  const listed =
    header.changedFields ?? (isUpdate ? Object.keys(payload).filter((name) => payload[name] !== header) : []);
  const fields = new RowBuilder();
  let hasDiff = false;
  for (const name in payload) {
    const value = payload[name];
    if (typeof value === 'string')
      fields.add(name, mayNeedRespelling(value) ? respellField(name, value, typeOf) : value);
    else if (typeof value !== 'object') fields.add(name, value);
    else if (value === null || value === header) continue;
    else if ('diff' in value) hasDiff = true;
    else addParts(fields, name, value as Fields);
  }
  const changed: string[] = [];
  for (const path of listed) {
    const value = payload[path];
    if (typeof value !== 'object' && value !== undefined) changed.push(path);
    else noteChange(path, payload, typeOf, fields, changed);
  }
  return new ChangeEvent(envelope, { header, row: fields.build(), changedFields: sorted(changed), hasDiff });
}

// A bulk edit changes the same fields in event after event.
let lastUnsorted: readonly string[] = [];
let lastSorted: readonly string[] = [];

function sorted(names: readonly string[]): readonly string[] {
  if (!sameNames(names, lastUnsorted)) {
    lastUnsorted = names;
    lastSorted = names.toSorted();
  }
  return lastSorted;
}

function addParts(fields: RowBuilder, compound: string, parts: Fields): void {
  for (const part in parts) if (typeof parts[part] !== 'object') fields.add(partName(compound, part), parts[part]);
}

/** Lists a changed field under its flat names, and sets those to null that were cleared. */
function noteChange(path: string, payload: Fields, typeOf: TypeLookup, fields: RowBuilder, changed: string[]): void {
  const note = (name: string, value: unknown): void => {
    if (value === null) fields.add(name, null);
    changed.push(name);
  };
  const dot = path.indexOf('.');
  const name = dot < 0 ? path : path.slice(0, dot);
  const value = payload[name];
  if (dot >= 0) {
    // A compound with nothing but cleared parts can be null itself, or absent.
    const part = path.slice(dot + 1);
    note(partName(name, part), isObject(value) ? (value[part] ?? null) : null);
  } else if (value === null) {
    for (const cleared of typeOf(name)?.cleared ?? [name]) note(cleared, null);
  } else if (isObject(value) && !('diff' in value)) {
    for (const part in value) note(partName(name, part), value[part]);
  } else {
    changed.push(name);
  }
}

function isChangeHeader(header: unknown): header is ChangeHeader & { changedFields?: string[] } {
  return (
    isObject(header) &&
    typeof header.entityName === 'string' &&
    typeof header.changeType === 'string' &&
    typeof header.commitTimestamp === 'number' &&
    isTextList(header.recordIds) &&
    (header.changedFields === undefined || isTextList(header.changedFields))
  );
}

function isTextList(list: unknown): boolean {
  return Array.isArray(list) && list.every((item) => typeof item === 'string');
}
