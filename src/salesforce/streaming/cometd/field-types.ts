import { ConnectionFault } from '../../../core/faults.js';
import type { Channel } from '../../channel.js';
import { isObject, textOf, type FieldType } from '../../decode/from-json.js';
import { isTemporal } from '../../decode/temporal.js';
import type { Org } from '../../org.js';
import { parseTopicQuery } from '../../push-topic-rules.js';
import { malformedReply, RestFault } from '../../rest/rest-fault.js';
import { soqlText } from '../../rest/soql.js';

/** An event's schema id, or the channel of a PushTopic event, which has no schema. */
export type TypeSource = string | Channel;

type Types = ReadonlyMap<string, FieldType>;

const mostSources = 200;

/**
 * CometD's JSON does not tell a Date from a Date/Time at midnight, or a cleared compound field from a plain one. The
 * types cost API calls, so they are read only once an event raises such a doubt, and then kept.
 */
export class FieldTypes {
  private readonly known = new Map<string, { types: Types; readAt: number }>();
  private failedRead: TypeSource | undefined;

  constructor(private readonly org: Org) {}

  /** `unread` asks for a call of `read`. A field that is not known may be new, so it is asked for again now and then. */
  typeOf(source: TypeSource, field: string): FieldType | 'unread' | undefined {
    const entry = this.known.get(keyOf(source));
    if (!entry) return 'unread';
    return (
      entry.types.get(field) ??
      (performance.now() - entry.readAt > this.org.timings.definitionMs ? 'unread' : undefined)
    );
  }

  /** An outage rejects. Where the org refuses to tell, events go on with their values as Salesforce spelt them. */
  async read(source: TypeSource, signal: AbortSignal): Promise<void> {
    this.failedRead = source;
    const reading = typeof source === 'string' ? this.ofSchema(source, signal) : this.ofPushTopic(source, signal);
    const types = await reading.catch((error: unknown): Types => {
      if (error instanceof RestFault && error.pace !== 'soon') return new Map();
      throw error;
    });
    this.failedRead = undefined;
    if (this.known.size === mostSources) this.known.clear();
    this.known.set(keyOf(source), { types, readAt: performance.now() });
  }

  /** Repeats a reading that failed. Done before subscribing, so that an outage does not spend deliveries on each try. */
  async catchUp(signal: AbortSignal): Promise<void> {
    if (this.failedRead !== undefined) await this.read(this.failedRead, signal);
  }

  private async ofSchema(id: string, signal: AbortSignal): Promise<Types> {
    if (id === '') return new Map();
    const { layoutOf } = await import('../../decode/layout.js');
    const path = `/event/eventSchema/${encodeURIComponent(id)}?payloadFormat=COMPACT`;
    try {
      return new Map(layoutOf(await this.org.request({ path, signal })).fields.map((field) => [field.name, field]));
    } catch (error) {
      throw error instanceof ConnectionFault || signal.aborted
        ? error
        : malformedReply('a request for an event schema');
    }
  }

  private async ofPushTopic({ name }: Channel, signal: AbortSignal): Promise<Types> {
    const soql = `SELECT Query FROM PushTopic WHERE Name = ${soqlText(name.slice('/topic/'.length))}`;
    const page = await this.org.request({ path: `/query?q=${encodeURIComponent(soql)}`, signal });
    if (!isObject(page) || !Array.isArray(page.records)) throw malformedReply('a query for a PushTopic');
    const topic: unknown = page.records[0];
    const object = parseTopicQuery((isObject(topic) && textOf(topic.Query)) || '')?.object;
    if (object === undefined) return new Map();
    const { fields } = await this.org.describe(object, { signal });
    return new Map(
      fields.map(({ name, type }) => [name, { temporal: isTemporal(type) ? type : undefined, cleared: [name] }]),
    );
  }
}

function keyOf(source: TypeSource): string {
  return typeof source === 'string' ? source : source.name;
}
