/** CometD events: the `data` of a Bayeux message. */
import type { WireEvent } from '../streaming/transport.js';
import { partName } from './compound-names.js';
import { mayNeedRespelling, respell, type Temporal } from './temporal.js';
import {
  ChangeEvent,
  PlainEvent,
  type Change,
  type ChangeHeader,
  type Envelope,
  type FieldList,
  type Fields,
} from './wire-events.js';

/** What JSON does not say about a field. */
export interface FieldType {
  readonly temporal: Temporal | undefined;
  /** The flat names that are null once the whole field is cleared. */
  readonly cleared: readonly string[];
  readonly hasFlatForm?: boolean;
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
  const createdDate = textOf(data.event.createdDate);
  if (kind === 'generic') {
    if (typeof payload !== 'string') throw new Error('its payload is not text');
    return new PlainEvent(envelope, { payload, nested: false, createdDate });
  }
  if (!isObject(payload)) throw new Error('it has no fields');
  if (kind === 'change') return decodeChange(envelope, payload, typeOf);
  const nested = respellFields(payload, typeOf);
  if (kind === 'platformEvent') {
    const eventName = textOf(data.event.EventApiName) ?? name.slice('/event/'.length);
    return new PlainEvent(envelope, {
      payload,
      nested,
      createdDate: textOf(payload.CreatedDate) ?? createdDate,
      eventName,
    });
  }
  const changeType = pushTopicChanges.get(data.event.type) ?? 'update';
  const recordId = textOf(payload.Id);
  if (!nested || recordId === undefined || changeType === 'delete') {
    return new PlainEvent(envelope, { payload, nested, createdDate, changeType, recordId });
  }
  // A query gives such a field in another form: Opportunity.Fiscal is text there.
  const flat = Object.fromEntries(Object.entries(payload).filter(([, value]) => isScalar(value)));
  return new PlainEvent(envelope, {
    payload: flat,
    nested: false,
    createdDate,
    changeType,
    recordId,
    incomplete: 'gap',
  });
}

function isScalar(value: unknown): boolean {
  return typeof value !== 'object' || value === null;
}

/** Returns whether any field holds an object or a list. */
function respellFields(fields: Fields, typeOf: TypeLookup): boolean {
  let nested = false;
  for (const name in fields) {
    const value = fields[name];
    if (typeof value === 'string' && mayNeedRespelling(value)) fields[name] = respellField(name, value, typeOf);
    else if (!isScalar(value)) nested = true;
  }
  return nested;
}

function respellField(name: string, text: string, typeOf: TypeLookup): string {
  const temporal = typeOf(name)?.temporal;
  return temporal ? respell(text, temporal) : text;
}

type ChangeSoFar = { -readonly [Key in keyof Change]: Change[Key] } & { fields: FieldList; changedFields: string[] };

function decodeChange(envelope: Envelope, payload: Fields, typeOf: TypeLookup): WireEvent {
  const header = payload.ChangeEventHeader;
  if (!isChangeHeader(header)) throw new Error('its ChangeEventHeader is missing or malformed');
  const isUpdate = header.changeType === 'UPDATE';
  // One of Salesforce's guides has updates without this list. All that such an update carries has changed.
  const listed =
    header.changedFields ?? (isUpdate ? Object.keys(payload).filter((name) => payload[name] !== header) : []);
  const change: ChangeSoFar = { header, fields: [], changedFields: [], hasDiff: false, hasUnflattened: false };
  const { fields } = change;
  for (const name in payload) {
    const value = payload[name];
    if (typeof value === 'string')
      fields.push([name, mayNeedRespelling(value) ? respellField(name, value, typeOf) : value]);
    else if (typeof value !== 'object') fields.push([name, value]);
    else if (value === null || value === header) continue;
    else if ('diff' in value) change.hasDiff = true;
    else if (!hasFlatForm(name, value)) change.hasUnflattened = true;
    else for (const part in value) if (value[part] !== null) fields.push([partName(name, part)!, value[part]]);
  }
  for (const path of listed) {
    const value = payload[path];
    if (typeof value !== 'object' && value !== undefined) change.changedFields.push(path);
    else noteChange(change, path, payload, typeOf);
  }
  change.changedFields.sort();
  return new ChangeEvent(envelope, change);
}

function hasFlatForm(name: string, value: unknown): value is Fields {
  return isObject(value) && partName(name, '') !== undefined && Object.values(value).every(isScalar);
}

/** Lists a changed field under its flat names, and sets those to null that were cleared. */
function noteChange(change: ChangeSoFar, path: string, payload: Fields, typeOf: TypeLookup): void {
  const { fields, changedFields } = change;
  const note = (flatName: string, value: unknown): void => {
    if (value === null) fields.push([flatName, null]);
    changedFields.push(flatName);
  };
  const dot = path.indexOf('.');
  const name = dot < 0 ? path : path.slice(0, dot);
  const value = payload[name];
  // A compound with nothing but cleared parts can be null itself, or absent.
  const parts = value ?? {};
  if (dot >= 0 && hasFlatForm(name, parts)) {
    const part = path.slice(dot + 1);
    note(partName(name, part)!, parts[part] ?? null);
  } else if (dot >= 0 || (value === null && typeOf(name)?.hasFlatForm === false)) {
    change.hasUnflattened = true;
    if (!changedFields.includes(name)) changedFields.push(name);
  } else if (value === null) {
    for (const cleared of typeOf(name)?.cleared ?? [name]) note(cleared, null);
  } else if (hasFlatForm(name, value) && !('diff' in value)) {
    for (const part in value) note(partName(name, part)!, value[part]);
  } else {
    changedFields.push(name);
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
