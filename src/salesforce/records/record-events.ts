/** Messages whose content was read from the org. */
import type { Message, SourceEvent } from '../../core/source/feed.js';
import type { Channel } from '../channel.js';
import type { ChannelEvent } from '../streaming/channel-event.js';
import type { StreamPosition } from '../streaming/position.js';
import type { Row } from '../rest/query.js';
import type { Columns } from './columns.js';
import { bytesOf } from './page-size.js';
import type { StoredRecord } from './records.js';

/** What the rows of one page share. */
export interface PageContext {
  channel: Channel;
  columns: Columns;
  positionAfter: (id: string, index: number) => StreamPosition | undefined;
}

/** One record of a snapshot or resynchronisation. */
export class LoadedRecord implements SourceEvent<StreamPosition> {
  readonly key: string;
  readonly bytes: number;
  readonly joinsPrevious = false;
  /** Undefined for a deleted record. */
  private readonly values: unknown[] | undefined;

  constructor(
    record: StoredRecord,
    private readonly index: number,
    private readonly page: PageContext,
  ) {
    this.key = record.Id;
    this.bytes = bytesOf(record);
    this.values = record.IsDeleted === true ? undefined : page.columns.valuesOf(record);
  }

  message(redelivered: boolean): Message {
    const { channel, columns } = this.page;
    const { values } = this;
    const changeType = values ? 'snapshot' : 'delete';
    const salesforce: Message = { kind: channel.kind, channel: channel.name, changeType, recordId: this.key };
    if (channel.kind === 'change') salesforce.entity = columns.object;
    if (redelivered) salesforce.redelivered = true;
    return { topic: channel.name, payload: values ? columns.payloadOf(values) : { Id: this.key }, salesforce };
  }

  position(): StreamPosition | undefined {
    return this.page.positionAfter(this.key, this.index);
  }
}

/** An event that was completed from the record as it is now. */
export class CompletedEvent implements SourceEvent<StreamPosition> {
  readonly key: string | undefined;
  readonly bytes: number;
  readonly joinsPrevious: boolean;

  /** `current` is the record's payload, or undefined if it is gone. */
  constructor(
    private readonly event: ChannelEvent,
    private readonly current: Row | undefined,
    private readonly fullRecord: boolean,
  ) {
    this.key = event.key;
    this.bytes = event.bytes + bytesOf(current);
    this.joinsPrevious = event.joinsPrevious;
  }

  message(redelivered: boolean): Message {
    const message = this.event.message(redelivered);
    const salesforce = message.salesforce as Message;
    const payload = message.payload as Row;
    const { current } = this;
    if (!current) {
      salesforce.changeType = 'delete';
      if (salesforce.changedFields) salesforce.changedFields = [];
      message.payload = { Id: this.key };
    } else if (this.fullRecord || this.event.wire.incomplete === 'gap') {
      // It exists, so it has been undeleted since.
      if (salesforce.changeType === 'delete') salesforce.changeType = 'update';
      message.payload = { ...current };
    } else if (salesforce.changeType === 'undelete') {
      message.payload = { ...current, ...payload };
    } else {
      for (const name of salesforce.changedFields as string[]) {
        if (!(name in payload) && name in current) payload[name] = current[name];
      }
    }
    return message;
  }

  position(): StreamPosition | undefined {
    return this.event.position();
  }
}
