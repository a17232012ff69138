/** The one place where messages get their shape. Both transports decode into these. */
import type { Message } from '../../core/message.js';
import type { Channel } from '../channel.js';
import type { Incomplete, ReplayId, WireEvent } from '../streaming/transport.js';
import { formatDateTime } from './temporal.js';

export type Fields = Record<string, unknown>;
export type FieldList = [name: string, value: unknown][];

/** What the transport knows of an event apart from its content. */
export interface Envelope {
  readonly channel: Channel;
  readonly replayId: ReplayId;
  /** Salesforce's UUID, where the transport gives one. */
  readonly eventId: string | undefined;
  readonly bytes: number;
}

export interface ChangeHeader {
  readonly entityName: string;
  readonly recordIds: readonly string[];
  readonly changeType: string;
  readonly changeOrigin: string;
  readonly transactionKey: string;
  readonly sequenceNumber: number;
  readonly commitTimestamp: number;
  /** Text where a number would not be exact. */
  readonly commitNumber: number | string;
  readonly commitUser: string;
}

export interface Change {
  readonly header: ChangeHeader;
  /** Flat, under the names that SOQL uses. No value is an object. Where a name repeats, its last value counts. */
  readonly fields: Readonly<FieldList>;
  /** Flat and sorted: the transports list them in different orders. */
  readonly changedFields: readonly string[];
  readonly hasDiff: boolean;
  /** Whether a value was left out because it has no flat form, as with a user's list of preferences. */
  readonly hasUnflattened: boolean;
}

const completeChanges = new Map([
  ['CREATE', 'create'],
  ['UPDATE', 'update'],
  ['DELETE', 'delete'],
  ['UNDELETE', 'undelete'],
  ['SNAPSHOT', 'snapshot'],
]);

/** A type that Salesforce adds later counts as a gap, so its records are read rather than guessed at. */
function isGap({ changeType }: ChangeHeader): boolean {
  return !completeChanges.has(changeType);
}

function incompleteOf({ header, hasDiff, hasUnflattened }: Change): Incomplete | undefined {
  if (header.changeType === 'GAP_OVERFLOW' || header.recordIds.some((id) => id.endsWith('*'))) return 'overflow';
  if (isGap(header) || (hasUnflattened && header.changeType !== 'DELETE')) return 'gap';
  return hasDiff ? 'diff' : undefined;
}

export class ChangeEvent implements WireEvent {
  readonly replayId: ReplayId;
  readonly bytes: number;
  readonly time: number;
  readonly recordIds: readonly string[];
  readonly entity: string;
  readonly changeType: string;
  readonly incomplete: Incomplete | undefined;
  private readonly channel: string;
  private readonly createdDate: string;

  constructor(
    envelope: Envelope,
    private readonly change: Change,
  ) {
    const { recordIds, changeType, entityName, commitTimestamp } = change.header;
    if (recordIds.length === 0) throw new Error('the change event names no record');
    this.replayId = envelope.replayId;
    this.bytes = envelope.bytes;
    this.time = commitTimestamp;
    this.recordIds = recordIds;
    this.entity = entityName;
    this.changeType =
      completeChanges.get(changeType) ?? completeChanges.get(changeType.replace('GAP_', '')) ?? 'update';
    this.incomplete = incompleteOf(change);
    this.channel = envelope.channel.name;
    this.createdDate = formatDateTime(commitTimestamp);
  }

  message(index: number): Message {
    const { header, fields, changedFields } = this.change;
    const { transactionKey, sequenceNumber } = header;
    const recordId = this.recordIds[index];
    const salesforce: Fields = {
      kind: 'change',
      channel: this.channel,
      replayId: this.replayId.shown,
      // Salesforce's UUID would not do: merged records share it, and CometD does not send it.
      eventId: `${transactionKey}:${sequenceNumber}:${recordId}`,
      changeType: this.changeType,
      entity: this.entity,
      recordId,
      changedFields: [...changedFields],
      createdDate: this.createdDate,
      changeOrigin: header.changeOrigin,
      transactionKey,
      sequenceNumber,
      commitNumber: String(header.commitNumber),
      commitUser: header.commitUser,
    };
    if (isGap(header)) salesforce.gap = true;
    const payload: Fields = { Id: recordId };
    // The header names the record, and a merged event has several.
    for (const [name, value] of fields) if (name !== 'Id') payload[name] = value;
    return { topic: this.channel, payload, salesforce };
  }
}

export interface Content {
  /** A generic event's text, or the fields of any other. */
  readonly payload: string | Fields;
  /** Whether a field holds an object or a list, as in some standard platform events. */
  readonly nested: boolean;
  readonly createdDate: string | undefined;
  /** Platform events only: the API name, such as `Order__e`. */
  readonly eventName?: string | undefined;
  /** PushTopic events only. */
  readonly changeType?: string | undefined;
  readonly recordId?: string | undefined;
  readonly incomplete?: Incomplete | undefined;
}

/** A platform, PushTopic or generic event. */
export class PlainEvent implements WireEvent {
  readonly replayId: ReplayId;
  readonly bytes: number;
  readonly recordIds: readonly string[];
  readonly changeType: string | undefined;
  readonly entity = undefined;
  readonly incomplete: Incomplete | undefined;

  constructor(
    private readonly envelope: Envelope,
    private readonly content: Content,
  ) {
    this.replayId = envelope.replayId;
    this.bytes = envelope.bytes;
    this.recordIds = content.recordId === undefined ? [] : [content.recordId];
    this.changeType = content.changeType;
    this.incomplete = content.incomplete;
  }

  /** Read for few events, so it is parsed on demand. */
  get time(): number {
    return Date.parse(this.content.createdDate ?? '') || 0;
  }

  message(): Message {
    const { kind, name } = this.envelope.channel;
    const { payload, nested, createdDate, eventName, changeType, recordId } = this.content;
    const salesforce: Fields = { kind, channel: name, replayId: this.replayId.shown, eventId: this.eventId() };
    if (changeType !== undefined) salesforce.changeType = changeType;
    if (recordId !== undefined) salesforce.recordId = recordId;
    if (eventName !== undefined) salesforce.entity = eventName;
    if (createdDate !== undefined) salesforce.createdDate = createdDate;
    const copy = typeof payload === 'string' ? payload : nested ? structuredClone(payload) : { ...payload };
    return { topic: name, payload: copy, salesforce };
  }

  /** Replay ids can be reset, so the date is part of an id that is made here. */
  private eventId(): string {
    const { channel, eventId } = this.envelope;
    if (eventId && channel.kind === 'platformEvent') return eventId;
    const { createdDate = '', recordId } = this.content;
    return `${channel.name}:${createdDate}:${this.replayId.shown}${recordId ? `:${recordId}` : ''}`;
  }
}
