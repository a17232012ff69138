import { jsonText } from '../server/exchange.js';
import type { World } from '../world.js';
import { nested, type Schemas } from './avro.js';
import type { Column, Value } from './definition.js';
import type { BusEvent, ChangeEvent, Content } from './events.js';
import { jsonValue } from './values.js';

/** Writes events as the JSON text that CometD sends. */
export class CometdEvents {
  private readonly kept = new WeakMap<Content, string>();
  private lastTime = { time: 0, text: '' };

  constructor(
    private readonly world: World,
    private readonly schemas: Schemas,
  ) {}

  /** `channel` is already JSON. Undefined for an event that CometD cannot carry. */
  write(event: BusEvent, channel: string, apiVersion: number): string | undefined {
    const { content, replayId } = event;
    if (content.kind === 'raw') {
      const data = content.data && { ...content.data, event: { ...(content.data.event as object), replayId } };
      return data && `{"data":${JSON.stringify(data)},"channel":${channel}}`;
    }
    let body = event.repeats ? this.kept.get(content) : undefined;
    if (body === undefined) {
      body = this.body(content);
      if (event.repeats) this.kept.set(content, body);
    }
    let more = '';
    if (content.kind === 'pushTopic' || content.kind === 'generic') {
      more = `,"createdDate":"${this.isoTime(event.time)}"`;
      if (content.kind === 'pushTopic') more += `,"type":"${content.type}"`;
    } else if (content.kind === 'platformEvent') {
      if (apiVersion >= 52) more = `,"EventUuid":${JSON.stringify(event.eventId)}`;
      if (apiVersion >= 55 && channel.endsWith('__chn"')) more += `,"EventApiName":"${content.definition.name}"`;
    }
    return `{"data":{${body},"event":{"replayId":${replayId}${more}}},"channel":${channel}}`;
  }

  private isoTime(time: number): string {
    if (time !== this.lastTime.time) this.lastTime = { time, text: new Date(time).toISOString() };
    return this.lastTime.text;
  }

  private body(content: Exclude<Content, { kind: 'raw' }>): string {
    if (content.kind === 'generic') return `"payload":${JSON.stringify(content.payload)}`;
    const { definition, fields } = content;
    if (content.kind === 'change')
      return `"schema":"${this.schemas.of(definition).id}","payload":${this.change(content)}`;
    const flat: Record<string, unknown> = {};
    for (const { name } of content.kind === 'platformEvent' ? definition.columns : []) flat[name] = null;
    for (const name in fields) flat[name] = this.spelt(definition.findColumn(name), fields[name] ?? null);
    if (content.kind === 'pushTopic' && typeof flat.Fiscal === 'string') {
      const [FiscalYear, FiscalQuarter] = flat.Fiscal.split(' ').map(Number);
      flat.Fiscal = { FiscalYear, FiscalQuarter };
    }
    if (content.kind === 'pushTopic') return `"sobject":${jsonText(flat)}`;
    return `"schema":"${this.schemas.of(definition).id}","payload":${jsonText(flat)}`;
  }

  private change(event: ChangeEvent): string {
    const { definition, recordIds, changeType, changeOrigin, transactionKey, sequenceNumber, commitTimestamp } = event;
    const changedFields = event.changedFields.map((name) => {
      const { compound, list = name } = definition.findColumn(name) ?? {};
      return compound ? `${compound.field.name}.${compound.part}` : list;
    });
    const header = JSON.stringify({
      entityName: definition.name,
      recordIds,
      changeType,
      changeOrigin,
      transactionKey,
      sequenceNumber,
      commitTimestamp,
      commitUser: event.commitUser,
      changedFields: [...new Set(changedFields)],
    });
    const fields = jsonText(
      nested(definition, event.fields, (column, value) =>
        event.diffFields.includes(column.name) ? { diff: value } : this.spelt(column, value),
      ),
    );
    // The commit number is a JSON number with more digits than JSON.stringify can write.
    const start = `{"ChangeEventHeader":{"commitNumber":${event.commitNumber},${header.slice(1)}`;
    return fields === '{}' ? `${start}}` : `${start},${fields.slice(1)}`;
  }

  private spelt(column: Column | undefined, value: Value): Value {
    const asDateTime = column?.type === 'date' && value !== null && this.world.behaviour.cometdDates === 'datetime';
    return asDateTime ? `${value}T00:00:00.000Z` : column ? jsonValue(column, value) : value;
  }
}
