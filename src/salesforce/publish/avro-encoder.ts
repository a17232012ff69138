import type { Type } from 'avsc';
import { ContentFault, messageOf } from '../../core/faults.js';
import type { Schema } from '../streaming/pubsub/schemas.js';
import { malformedReply } from '../rest/rest-fault.js';
import type { Definition, Row } from './definition.js';

/** What Pub/Sub, unlike REST, wants the publisher to fill in. */
export interface Stamp {
  CreatedDate: number;
  CreatedById: string;
}

/** Writes checked rows in one version of an event's Avro schema, matching fields by name. */
export class AvroEncoder {
  /** For each field of the schema, its place in a row; -1 if the definition lacks it. */
  private readonly columns: readonly { name: string; place: number; empty: unknown }[];
  /** Places in a row that this version of the schema has no field for. */
  private readonly strays: readonly number[];
  /** Filled anew for each event, which costs far less than growing an object field by field. */
  private readonly record: Record<string, unknown>;

  private constructor(
    readonly schemaId: string,
    readonly definition: Definition,
    private readonly type: Type & { fields: { name: string; type: Type; defaultValue(): unknown }[] },
  ) {
    const places = new Map(definition.fields.map(({ name }, place) => [name, place]));
    this.columns = type.fields.map((field) => {
      const place = places.get(field.name) ?? -1;
      places.delete(field.name);
      const empty = field.defaultValue() ?? (field.type.typeName === 'boolean' ? false : null);
      return { name: field.name, place, empty: definition.fields[place]?.fallback ?? empty };
    });
    this.strays = [...places.values()];
    this.record = Object.fromEntries(this.columns.map(({ name }) => [name, null]));
  }

  static async of(schema: Schema, definition: Definition): Promise<AvroEncoder> {
    const { default: avro } = await import('avsc');
    try {
      const type = avro.Type.forSchema(JSON.parse(schema.json) as Parameters<typeof avro.Type.forSchema>[0]);
      return new AvroEncoder(schema.id, definition, type as AvroEncoder['type']);
    } catch {
      throw malformedReply(`a request for the schema of ${definition.name}`);
    }
  }

  /** The name of a field that some row has a value for and the schema lacks. */
  missingField(rows: readonly Row[]): string | undefined {
    const place = this.strays.find((stray) => rows.some((row) => row[stray] !== undefined));
    return place === undefined ? undefined : this.definition.fields[place]?.name;
  }

  encode(row: Row, stamp: Stamp): Buffer | ContentFault {
    const { record } = this;
    for (const { name, place, empty } of this.columns) record[name] = place < 0 ? empty : (row[place] ?? empty);
    record.CreatedDate = stamp.CreatedDate;
    record.CreatedById = stamp.CreatedById;
    try {
      return this.type.toBuffer(record);
    } catch (error) {
      const field = this.type.fields.find(({ name, type }) => !type.isValid(record[name]))?.name;
      const message = `${field ?? 'The event'} does not fit the event's schema: ${messageOf(error).slice(0, 200)}.`;
      return new ContentFault(message, 'INVALID_TYPE', field);
    }
  }
}
