/**
 * The one place where messages get their shape. Both transports decode into these.
 *
 * An event copies what it needs from the objects that it is built from. V8 allocates an object literal in its old
 * generation once such objects have been seen to live on, and that doubled the cost of an event.
 */
import { digitsOf } from '../../core/digits.js';
import type { Message } from '../../core/source/feed.js';
import type { Channel } from '../channel.js';
import type { Incomplete, ReplayId, WireEvent } from '../streaming/transport.js';
import type { Row } from './row.js';
import { formatDateTime } from './temporal.js';

export type Fields = Record<string, unknown>;

/** What the transport knows of an event apart from its content. */
export interface Envelope {
  readonly channel: Channel;
  readonly replayId: ReplayId;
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
  readonly row: Row;
  /** Flat and sorted: the transports list them in different orders. */
  readonly changedFields: readonly string[];
  readonly hasDiff: boolean;
}

const completeChanges = new Map([
  ['CREATE', 'create'],
  ['UPDATE', 'update'],
  ['DELETE', 'delete'],
  ['UNDELETE', 'undelete'],
  ['SNAPSHOT', 'snapshot'],
]);

export class ChangeEvent implements WireEvent {
  // `declare` keeps the fields from being written twice, first as undefined.
  declare readonly replayId: ReplayId;
  declare readonly bytes: number;
  declare readonly time: number;
  declare readonly recordIds: readonly string[];
  declare readonly entity: string;
  declare readonly changeType: string;
  declare readonly incomplete: Incomplete | undefined;
  declare private readonly channel: string;
  declare private readonly eventId: string | undefined;
  declare private readonly row: Row;
  declare private readonly changedFields: readonly string[];
  declare private readonly createdDate: string;
  declare private readonly changeOrigin: string;
  declare private readonly transactionKey: string;
  declare private readonly sequenceNumber: number;
  declare private readonly commitNumber: string;
  declare private readonly commitUser: string;

  constructor(envelope: Envelope, { header, row, changedFields, hasDiff }: Change) {
    const { recordIds, changeType, commitNumber } = header;
    if (recordIds.length === 0) throw new Error('the change event names no record');
    const complete = completeChanges.get(changeType);
    this.replayId = envelope.replayId;
    this.bytes = envelope.bytes;
    this.time = header.commitTimestamp;
    this.recordIds = recordIds.slice();
    this.entity = header.entityName;
    // A type that Salesforce adds later counts as a gap, so its records are fetched rather than guessed at.
    this.changeType = complete ?? completeChanges.get(changeType.replace('GAP_', '')) ?? 'update';
    if (changeType === 'GAP_OVERFLOW' || recordIds.some(isWildcard)) this.incomplete = 'overflow';
    else if (complete === undefined) this.incomplete = 'gap';
    else this.incomplete = hasDiff ? 'diff' : undefined;
    this.channel = envelope.channel.name;
    this.eventId = envelope.eventId;
    this.row = row;
    this.changedFields = changedFields;
    this.createdDate = formatDateTime(header.commitTimestamp);
    this.changeOrigin = header.changeOrigin;
    this.transactionKey = header.transactionKey;
    this.sequenceNumber = header.sequenceNumber;
    this.commitNumber = typeof commitNumber === 'number' ? digitsOf(commitNumber) : commitNumber;
    this.commitUser = header.commitUser;
  }

  message(index: number): Message {
    const recordId = this.recordIds[index];
    const salesforce: Fields = {
      kind: 'change',
      channel: this.channel,
      replayId: this.replayId.shown,
      changeType: this.changeType,
      entity: this.entity,
      recordId,
      changedFields: this.changedFields.slice(),
      createdDate: this.createdDate,
      changeOrigin: this.changeOrigin,
      transactionKey: this.transactionKey,
      sequenceNumber: this.sequenceNumber,
      commitNumber: this.commitNumber,
      commitUser: this.commitUser,
    };
    if (this.eventId !== undefined) salesforce.eventId = this.eventId;
    return messageOf(this.channel, this.row.payload(recordId), salesforce);
  }
}

const isWildcard = (id: string): boolean => id[id.length - 1] === '*';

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
}

const noRecords: readonly string[] = [];

/** A platform, PushTopic or generic event. */
export class PlainEvent implements WireEvent {
  declare readonly replayId: ReplayId;
  declare readonly bytes: number;
  declare readonly changeType: string | undefined;
  declare readonly entity: undefined;
  declare readonly incomplete: undefined;
  declare private readonly channel: Channel;
  declare private readonly eventId: string | undefined;
  declare private readonly payload: string | Fields;
  declare private readonly nested: boolean;
  declare private readonly createdDate: string | undefined;
  declare private readonly eventName: string | undefined;
  declare private readonly recordId: string | undefined;

  constructor(envelope: Envelope, content: Content) {
    this.replayId = envelope.replayId;
    this.bytes = envelope.bytes;
    this.changeType = content.changeType;
    this.channel = envelope.channel;
    this.eventId = envelope.eventId;
    this.payload = content.payload;
    this.nested = content.nested;
    this.createdDate = content.createdDate;
    this.eventName = content.eventName;
    this.recordId = content.recordId;
  }

  get recordIds(): readonly string[] {
    return this.recordId === undefined ? noRecords : [this.recordId];
  }

  /** Read for few events, so it is parsed on demand. */
  get time(): number {
    return Date.parse(this.createdDate ?? '') || 0;
  }

  message(): Message {
    const { channel, payload } = this;
    const salesforce: Fields = {};
    salesforce.kind = channel.kind;
    salesforce.channel = channel.name;
    salesforce.replayId = this.replayId.shown;
    if (this.changeType !== undefined) salesforce.changeType = this.changeType;
    if (this.recordId !== undefined) salesforce.recordId = this.recordId;
    if (this.eventName !== undefined) salesforce.entity = this.eventName;
    if (this.createdDate !== undefined) salesforce.createdDate = this.createdDate;
    if (this.eventId !== undefined) salesforce.eventId = this.eventId;
    const copy = typeof payload === 'string' ? payload : this.nested ? structuredClone(payload) : { ...payload };
    return messageOf(channel.name, copy, salesforce);
  }
}

function messageOf(topic: string, payload: unknown, salesforce: Fields): Message {
  const message: Message = {};
  message.topic = topic;
  message.payload = payload;
  message.salesforce = salesforce;
  return message;
}
