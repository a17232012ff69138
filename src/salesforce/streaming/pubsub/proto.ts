/** The part of the service `eventbus.v1.PubSub` that this package uses, as a protobuf descriptor and as types. */
import type { MethodDefinition } from '@grpc/grpc-js';

export interface TopicInfo {
  canPublish: boolean;
  canSubscribe: boolean;
  /** Empty for a channel that carries several types of event. */
  schemaId: string;
}

export interface ProducerEvent {
  id: string;
  schemaId: string;
  payload: Buffer;
}

export interface FetchRequest {
  numRequested: number;
  /** Only the first request of a stream sets the position. */
  replayPreset?: 'LATEST' | 'EARLIEST' | 'CUSTOM';
  replayId?: Uint8Array;
}

export interface FetchResponse {
  events: { event: ProducerEvent | null; replayId: Buffer }[];
  latestReplayId: Buffer;
  pendingNumRequested: number;
}

export interface PublishResult {
  replayId: Buffer;
  error: { msg: string } | null;
}

export interface PublishResponse {
  results: PublishResult[];
  /** The topic's current schema. */
  schemaId: string;
}

export interface Service {
  GetTopic: MethodDefinition<{ topicName: string }, TopicInfo>;
  GetSchema: MethodDefinition<{ schemaId: string }, { schemaJson: string }>;
  Subscribe: MethodDefinition<FetchRequest & { topicName: string }, FetchResponse>;
  Publish: MethodDefinition<{ topicName: string; events: readonly ProducerEvent[] }, PublishResponse>;
}

/** Each field is `name: 'number type'`, with `[]` after the type if it repeats. */
const messages = {
  TopicRequest: { topicName: '1 string' },
  TopicInfo: { canPublish: '3 bool', canSubscribe: '4 bool', schemaId: '5 string' },
  SchemaRequest: { schemaId: '1 string' },
  SchemaInfo: { schemaJson: '1 string' },
  ProducerEvent: { id: '1 string', schemaId: '2 string', payload: '3 bytes' },
  ConsumerEvent: { event: '1 ProducerEvent', replayId: '2 bytes' },
  FetchRequest: { topicName: '1 string', replayPreset: '2 ReplayPreset', replayId: '3 bytes', numRequested: '4 int32' },
  FetchResponse: { events: '1 ConsumerEvent[]', latestReplayId: '2 bytes', pendingNumRequested: '4 int32' },
  PublishRequest: { topicName: '1 string', events: '2 ProducerEvent[]' },
  PublishResponse: { results: '1 PublishResult[]', schemaId: '2 string' },
  PublishResult: { replayId: '1 bytes', error: '2 Error' },
  Error: { msg: '2 string' },
};

function messageDescriptor(fields: Record<string, string>): object {
  const entries = Object.entries(fields).map(([name, definition]) => {
    const [id, type = ''] = definition.split(' ');
    const rule = type.endsWith('[]') ? 'repeated' : undefined;
    // Absent bytes would otherwise be an array, and not a Buffer.
    const options = type === 'bytes' ? { default: '' } : undefined;
    return [name, { id: Number(id), type: type.replace('[]', ''), rule, options }];
  });
  return { fields: Object.fromEntries(entries) as object };
}

/** Decoded messages are used as they are, with the zero values that the wire leaves off on their prototypes. */
export async function loadService(): Promise<Service> {
  const { default: protobuf } = await import('protobufjs/light.js');
  const root = protobuf.Root.fromJSON({
    nested: {
      ...Object.fromEntries(Object.entries(messages).map(([name, fields]) => [name, messageDescriptor(fields)])),
      ReplayPreset: { values: { LATEST: 0, EARLIEST: 1, CUSTOM: 2 } },
    },
  });
  const codec = <T>(name: string): [(value: T) => Buffer, (bytes: Buffer) => T] => {
    const type = root.lookupType(name);
    return [
      (value) => type.encode(type.fromObject(value as object)).finish() as Buffer,
      (bytes) => type.decode(bytes) as T,
    ];
  };
  const method = <Q, R>(name: string, request: string, response: string, streams = false): MethodDefinition<Q, R> => {
    const [requestSerialize, requestDeserialize] = codec<Q>(request);
    const [responseSerialize, responseDeserialize] = codec<R>(response);
    return {
      ...{ path: `/eventbus.v1.PubSub/${name}`, requestStream: streams, responseStream: streams },
      ...{ requestSerialize, requestDeserialize, responseSerialize, responseDeserialize },
    };
  };
  return {
    GetTopic: method('GetTopic', 'TopicRequest', 'TopicInfo'),
    GetSchema: method('GetSchema', 'SchemaRequest', 'SchemaInfo'),
    Subscribe: method('Subscribe', 'FetchRequest', 'FetchResponse', true),
    Publish: method('Publish', 'PublishRequest', 'PublishResponse'),
  };
}
