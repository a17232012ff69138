import { randomUUID } from 'node:crypto';
import { Allowance } from '../allowance.js';
import { grpcCodes, GrpcError, type GrpcCall, type GrpcMethod } from '../server/grpc-server.js';
import type { World } from '../world.js';
import { decodeEvent, type Schemas } from './avro.js';
import type { Definition } from './definition.js';
import type { Org } from './org.js';
import { methodOf, replayIdBytes } from './pubsub-protocol.js';
import type { FetchRequest, ProducerEvent, PublishRequest } from './pubsub-protocol.js';
import { PubsubStream } from './pubsub-stream.js';
import type { AccessTokens } from './tokens.js';

const mostEventBytes = 1 << 20;
const overPublishLimit = 'LIMIT_EXCEEDED: The org has exceeded the hourly limit for publishing platform events.';

function authError(): GrpcError {
  const details = 'An authentication exception occurred. Provide valid authentication via metadata headers.';
  return new GrpcError(grpcCodes.unauthenticated, 'service.auth.error', details);
}

/** The Pub/Sub API. */
export class Pubsub {
  readonly methods = new Map<string, GrpcMethod>();
  readonly streams = new Set<PubsubStream>();
  private readonly publishCalls: Allowance;

  constructor(
    private readonly world: World,
    private readonly org: Org,
    private readonly tokens: AccessTokens,
    private readonly schemas: Schemas,
  ) {
    this.publishCalls = new Allowance(world.clock, 1000);
    const unary = (answer: (request: never, call: GrpcCall) => object) => (call: GrpcCall) => (request: never) => {
      call.send({ ...answer(request, call), rpcId: call.rpcId });
      call.end();
    };
    this.serve(
      'GetTopic',
      'getTopic',
      unary((request) => this.getTopic(request)),
    );
    this.serve(
      'GetSchema',
      'getSchema',
      unary((request) => this.getSchema(request)),
    );
    this.serve(
      'Publish',
      'publish',
      unary((request, call) => this.publish(request, call)),
    );
    this.serve('Subscribe', 'subscribe', (call) => this.subscription(call));
    tokens.revocationListeners.add(() => {
      for (const { call } of this.streams) {
        if (!tokens.use(call.headers.accesstoken as string, { connected: true })) call.end(authError());
      }
    });
  }

  private serve(name: Parameters<typeof methodOf>[0], kind: string, open: GrpcMethod['open']): void {
    const { path, requestDeserialize, responseSerialize } = methodOf(name);
    this.methods.set(path, {
      kind: `pubsub.${kind}`,
      decode: requestDeserialize,
      encode: responseSerialize,
      open: (call) => {
        this.authenticate(call);
        return open(call);
      },
    });
  }

  private authenticate({ headers }: GrpcCall): void {
    const blank = ['accesstoken', 'instanceurl', 'tenantid'].find((name) => !headers[name]);
    if (blank) {
      const details = `The auth headers value for key ${blank} is invalid. Provide valid auth headers. The auth headers can't be blank.`;
      throw new GrpcError(grpcCodes.unauthenticated, 'service.auth.headers.invalid', details);
    }
    const { accesstoken, instanceurl, tenantid } = headers as Record<string, string>;
    const isOurOrg = tenantid!.slice(0, 15) === this.org.id.slice(0, 15) && /^https?:\/\//.test(instanceurl!);
    if (!isOurOrg || accesstoken!.startsWith('eyJ') || !this.tokens.use(accesstoken)) throw authError();
  }

  /** Returns the topic's one type, if it has only one. */
  private checkTopic(topic: string): Definition | undefined {
    const subject = `org core/prod/${this.org.id} and topic ${topic}`;
    if (topic === '') throw new GrpcError(grpcCodes.invalidArgument, 'topic.validation.empty', 'The topic is blank.');
    if (!/^\/(?:event|data)\/\w+$/.test(topic)) {
      const details = `An error occurred while getting the metadata for ${subject}. Ensure the credentials and topic name are correct.`;
      throw new GrpcError(grpcCodes.permissionDenied, 'topic.meta.permission', details);
    }
    if (!this.org.channels.has(topic) || this.org.standardVolume.has(topic)) {
      const details = `The topic information for ${subject} not found. Ensure the topic name is correct and that the topic exists.`;
      throw new GrpcError(grpcCodes.notFound, 'topic.not.found', details);
    }
    return this.org.channels.definitionOf(topic);
  }

  private getTopic({ topicName }: { topicName: string }): object {
    const definition = this.checkTopic(topicName);
    const schemaId = definition && this.schemas.of(definition).id;
    const tenantGuid = `core/prod/${this.org.id}`;
    return { topicName, tenantGuid, canPublish: definition?.kind === 'event', canSubscribe: true, schemaId };
  }

  private getSchema({ schemaId }: { schemaId: string }): object {
    if (schemaId === '') {
      const details = "Schema validation failed. The schema ID can't be blank.";
      throw new GrpcError(grpcCodes.invalidArgument, 'schema.validation.failed', details);
    }
    const schema = this.schemas.find(schemaId);
    if (!schema) {
      const details = `The schema information for org core/prod/${this.org.id} and schema ID ${schemaId} is unavailable.`;
      throw new GrpcError(grpcCodes.unavailable, 'schema.api.unavailable', details);
    }
    return { schemaId, schemaJson: JSON.stringify(schema.json) };
  }

  private subscription(call: GrpcCall): (request: FetchRequest) => void {
    let stream: PubsubStream | undefined;
    call.onHalfClose = () => call.end();
    return (request) => {
      if (!stream) {
        this.checkTopic(request.topicName);
        if (this.streams.size >= this.org.allocations.clients.max) {
          const details = 'The org has exceeded its limit of concurrent clients.';
          throw new GrpcError(grpcCodes.resourceExhausted, 'concurrent.client.limit.exceeded', details);
        }
        stream = new PubsubStream(this.world, this.org, this.schemas, call, request);
        this.streams.add(stream);
        call.over.signal.addEventListener('abort', () => this.streams.delete(stream!));
      }
      stream.fetch(request);
    };
  }

  private publish({ topicName, events }: PublishRequest, call: GrpcCall): object {
    const { behaviour } = this.world;
    this.publishCalls.max = behaviour.publishCallsPerSecond;
    if (!this.publishCalls.take()) {
      const details =
        "The service received too many connections and doesn't have the resources to accept new connections.";
      throw new GrpcError(grpcCodes.resourceExhausted, 'service.protection.triggered', details);
    }
    const definition = this.checkTopic(topicName);
    if (definition?.kind !== 'event') {
      throw new GrpcError(
        grpcCodes.permissionDenied,
        'topic.cannot.publish',
        `${topicName} takes no published events.`,
      );
    }
    if (events.length === 0) {
      throw new GrpcError(grpcCodes.invalidArgument, 'publish.event.count.invalid', 'The request has no events.');
    }
    if (behaviour.publishLimitAs === 'status' && this.org.allocations.publishes.remaining < events.length) {
      throw new GrpcError(grpcCodes.resourceExhausted, 'publish.limit.exceeded', overPublishLimit);
    }
    const scripted = call.fault?.eventError;
    const results = events.map((event, index) => {
      const correlationKey = event.id || randomUUID();
      const isStruck = scripted && scripted.indexes?.includes(index) !== false;
      const outcome = isStruck ? (scripted.message ?? scripted.code) : this.store(definition, event, correlationKey);
      return typeof outcome === 'string'
        ? { correlationKey, error: { code: 'PUBLISH', msg: outcome } }
        : { correlationKey, replayId: replayIdBytes(outcome, behaviour.replayIdBytes) };
    });
    return { results, schemaId: this.schemas.of(definition).id };
  }

  /** Returns the replay id or an error. As in Salesforce, neither the fields nor the bytes are checked. */
  private store({ name }: Definition, { schemaId, payload }: ProducerEvent, eventId: string): number | string {
    const schema = this.schemas.find(schemaId);
    if (schema?.definition.name !== name) return `The schema ID ${schemaId} is not valid for this topic.`;
    if (payload.length > mostEventBytes) return 'The event exceeds the maximum size of 1 MB.';
    if (!this.org.allocations.publishes.take()) return overPublishLimit;
    const fields = decodeEvent(schema, payload);
    if (!fields) return this.org.publishRaw(`/event/${name}`, { schemaId, bytes: Buffer.from(payload), eventId });
    const automationRan = (fields.CreatedById as string).slice(0, 15) === this.org.userId.slice(0, 15);
    const { definition } = schema;
    return this.org.accept({ kind: 'platformEvent', definition, fields, eventId, via: 'pubsub', automationRan });
  }
}
