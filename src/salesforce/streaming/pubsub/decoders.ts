/** Importing this file loads avsc. */
import { messageOf } from '../../../core/faults.js';
import { avroDecoderOf, type AvroDecoder } from '../../decode/from-avro.js';
import type { PubsubClient } from './client.js';
import { UnknownSchema } from './schemas.js';

const mostDecoders = 200;

/** A decoder for each schema id. One stream can mix several objects, and several versions of each. */
export class Decoders {
  private readonly known = new Map<string, AvroDecoder>();
  private failedLoad: string | undefined;

  constructor(private readonly client: PubsubClient) {}

  get(schemaId: string): AvroDecoder | undefined {
    return this.known.get(schemaId);
  }

  /** An outage rejects. A schema that does not exist, or cannot be read, gives a decoder that throws the reason. */
  async load(schemaId: string, signal: AbortSignal): Promise<AvroDecoder> {
    this.failedLoad = schemaId;
    const schema = await this.client.getSchema(schemaId, signal).catch((error: unknown) => {
      if (error instanceof UnknownSchema) return error;
      throw error;
    });
    this.failedLoad = undefined;
    if (schema instanceof UnknownSchema) return refusing('Salesforce does not know its schema');
    let decoder: AvroDecoder;
    try {
      decoder = avroDecoderOf(JSON.parse(schema.json));
    } catch (error) {
      decoder = refusing(`its schema cannot be read (${messageOf(error).slice(0, 200)})`);
    }
    if (this.known.size === mostDecoders) this.known.delete(this.known.keys().next().value!);
    this.known.set(schemaId, decoder);
    return decoder;
  }

  /** Repeats a load that failed. Done before subscribing, so that an outage does not spend deliveries on each try. */
  async catchUp(signal: AbortSignal): Promise<void> {
    if (this.failedLoad !== undefined) await this.load(this.failedLoad, signal);
  }
}

function refusing(reason: string): AvroDecoder {
  return () => {
    throw new Error(reason);
  };
}
