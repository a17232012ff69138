/** A message as a change of one row. */
import { ContentFault } from '../core/faults.js';
import type { Item } from '../core/output/publisher.js';
import type { Message } from '../core/message.js';
import type { Row } from '../salesforce/rest/query.js';
import { apiName } from './names.js';

export type Value = string | number | boolean | null;

export interface Field {
  readonly name: string;
  readonly value: Value;
}

/** What is written to a row. */
export interface RowChange {
  readonly id: string;
  /** Undefined for a delete. */
  readonly fields: readonly Field[] | undefined;
  /** Whether no field with a value is left out. */
  readonly isWhole: boolean;
}

const recordId = /^[A-Za-z\d]{18}$/;
const recordChannel = /^\/(?:data|topic)\/\w+$/;
const fixedField = /^(?:id|isdeleted)$/i;
const wholeChanges = new Set<unknown>(['create', 'undelete', 'snapshot']);

export class Change implements RowChange, Item {
  readonly id: string;
  readonly fields: Field[] | undefined;
  readonly isWhole: boolean;
  /** A PushTopic's messages name no object, only their channel. */
  readonly object: string | undefined;
  readonly channel: string | undefined;
  readonly bytes: number;

  constructor(msg: Message) {
    const { recordId: id, entity, channel, changeType, kind, gap } = (msg.salesforce ?? {}) as Message;
    if (typeof id !== 'string' || !recordId.test(id)) {
      throw invalid(
        'msg.salesforce.recordId must be an id of 18 characters. ' +
          'Wire this node behind the first output of a salesforce in node on a change channel or PushTopic.',
      );
    }
    this.id = id;
    this.object = typeof entity === 'string' && apiName.test(entity) ? entity : undefined;
    this.channel = typeof channel === 'string' && recordChannel.test(channel) ? channel : undefined;
    if (!this.object && (entity !== undefined || !this.channel?.startsWith('/topic/'))) {
      throw invalid('msg.salesforce.entity must be the API name of an object, such as Account.');
    }
    this.fields = changeType === 'delete' ? undefined : fieldsOf(msg.payload);
    this.isWhole = wholeChanges.has(changeType) || kind === 'pushTopic' || gap === true;
    this.bytes = (this.fields ?? []).reduce(
      (sum, { value }) => sum + 16 + (typeof value === 'string' ? value.length : 0),
      100,
    );
  }

  get content(): string {
    return JSON.stringify([this.id, this.fields]);
  }
}

/** A copy of a record's fields, without the two that the table keeps by itself. */
export function fieldsOf(payload: unknown): Field[] {
  if (typeof payload !== 'object' || payload === null || Array.isArray(payload) || Buffer.isBuffer(payload)) {
    throw invalid("msg.payload must be an object of the record's fields.");
  }
  const fields: Field[] = [];
  for (const name of Object.keys(payload)) {
    const value = (payload as Row)[name];
    if (value !== undefined && !fixedField.test(name)) fields.push({ name, value: plain(value, name) });
  }
  return fields;
}

function plain(value: unknown, name: string): Value {
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) return value;
  if (typeof value === 'bigint') return String(value);
  if (typeof value === 'number' && Number.isFinite(value)) return value;
  // A Function node's dates are not instances of this context's Date.
  const json = typeof value === 'object' ? JSON.stringify(value) : 'null';
  if (json === 'null') throw new ContentFault(`${name} holds no value that a column can take.`, 'INVALID_VALUE', name);
  return json.startsWith('"') ? (JSON.parse(json) as string) : json;
}

function invalid(message: string): ContentFault {
  return new ContentFault(message, 'INVALID_MESSAGE');
}
