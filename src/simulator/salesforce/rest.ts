import type { Allowance } from '../allowance.js';
import { bearerToken, htmlReply, jsonReply, parseJson } from '../server/exchange.js';
import type { Reply, Request, Route, Service } from '../server/exchange.js';
import type { World } from '../world.js';
import { ApiError, notFound } from './api-error.js';
import type { Schema, Schemas } from './avro.js';
import { Collections } from './collections.js';
import type { Definition } from './definition.js';
import { describe, describeChangeEvent, summarise, summariseChangeEvent } from './describe.js';
import type { Org } from './org.js';
import { projection, Queries } from './queries.js';
import { insertMetadata, insertOne, objectIn, pushGeneric } from './rest-writes.js';
import type { WriteContext } from './rest-writes.js';
import type { AccessTokens } from './tokens.js';

export const newestApiVersion = 68;
const mostUriBytes = 16_384;

interface Context extends WriteContext {
  readonly request: Request;
  /** The API's path, with its version. */
  readonly base: string;
  readonly body: unknown;
}

/** Method and path, kind of call, handler, and status if it is not 200. The handler gets the path's groups. */
type Endpoint = [RegExp, string, (context: Context, ...groups: string[]) => unknown, number?];

/** The REST and Tooling APIs. */
export class RestApi implements Service {
  readonly queries: Queries;

  // prettier-ignore
  private readonly endpoints: Endpoint[] = [
    [/^POST \/composite\/sobjects$/, 'publish', (context) => this.collections(context).insert(context.body)],
    [/^PATCH \/composite\/sobjects$/, 'record', (context) => this.collections(context).update(context.body)],
    [/^PATCH \/composite\/sobjects\/(\w+)\/(\w+)$/, 'record', (context, name, key) => this.collections(context).upsert(context.body, name, key)],
    [/^DELETE \/composite\/sobjects$/, 'record', (context) => this.collections(context).delete(context.request.query.get('ids') ?? '')],
    [/^GET \/limits$/, 'limits', () => this.limits()],
    [/^GET \/(query|queryAll)$/, 'query', (context, verb) => this.query(context, verb)],
    [/^GET \/(?:query|queryAll)\/([\w-]+)$/, 'query', (_, locator) => this.queries.more(locator)],
    [/^GET \/sobjects$/, 'describeGlobal', () => this.describeGlobal()],
    [/^GET \/sobjects\/(\w+)\/describe$/, 'describe', (_, name) => this.describe(name)],
    [/^GET \/sobjects\/(\w+)\/eventSchema$/, 'schema', (context, name) => this.schema(context, this.schemaOf(name))],
    [/^GET \/event\/eventSchema\/([\w-]+)$/, 'schema', (context, id) => this.schema(context, this.schemas.find(id))],
    [/^POST \/sobjects\/StreamingChannel\/(\w+)\/push$/, 'push', ({ body }, id) => this.push(id, body)],
    [/^GET \/sobjects\/StreamingChannel\/(\w+)\/push$/, 'record', (_, id) => this.listeners(id)],
    [/^POST \/sobjects\/(\w+__e)$/, 'publish', (context, name) => this.insert(context, name), 201],
    [/^POST \/sobjects\/(\w+)$/, 'record', (context, name) => this.insert(context, name), 201],
    [/^GET \/sobjects\/(\w+)\/(\w+)$/, 'record', (context, name, id) => this.retrieve(context, name, id)],
    [/^PATCH \/sobjects\/\w+\/(\w+)$/, 'record', ({ body, origin }, id) => this.org.update(id, objectIn(body), { origin }), 204],
    [/^DELETE \/sobjects\/\w+\/(\w+)$/, 'record', ({ origin }, id) => this.org.delete(id, { origin }), 204],
    [/^GET \/(tooling)\/query$/, 'tooling', (context, verb) => this.query(context, verb)],
    [/^POST \/tooling\/sobjects\/(\w+)$/, 'tooling', ({ body }, name) => insertMetadata(this.org, name, body), 201],
    [/^DELETE \/tooling\/sobjects\/\w+\/(\w+)$/, 'tooling', (_, id) => this.org.delete(id), 204],
  ];

  constructor(
    private readonly world: World,
    private readonly org: Org,
    private readonly tokens: AccessTokens,
    private readonly schemas: Schemas,
  ) {
    this.queries = new Queries(world, org.catalogue);
  }

  route(request: Request): Route | undefined {
    if (/^\/services\/data\/?$/.test(request.path)) {
      const version = `${newestApiVersion}.0`;
      const versions = [{ label: "Winter '27", url: `/services/data/v${version}`, version }];
      return { kind: 'rest.versions', answer: () => jsonReply(200, versions) };
    }
    const [, base, version, resource] = /^(\/services\/data\/v(\d+\.0))(.*?)\/?$/.exec(request.path) ?? [];
    if (!base) return undefined;
    const line = `${request.method} ${resource}`;
    const [pattern, kind = 'unknown', handle, status = 200] = this.endpoints.find(([each]) => each.test(line)) ?? [];
    const client = /client=([^,;\s]+)/.exec(String(request.headers['sforce-call-options']))?.[1];
    const origin = `com/salesforce/api/rest/${version}${client ? `;client=${client}` : ''}`;
    return {
      kind: `rest.${kind === 'publish' && this.holdsRecords(request) ? 'record' : kind}`,
      answer: (fault) =>
        this.answer(request, status, () => {
          if (Number(version) <= 30) throw new ApiError('UNSUPPORTED_API_VERSION', 'This version is retired', [], 410);
          if (!handle || Number(version) > newestApiVersion) throw notFound();
          const body = request.body ? parseJson(request.body) : undefined;
          return handle({ request, base, body, origin, fault }, ...pattern!.exec(line)!.slice(1));
        }),
    };
  }

  private answer(request: Request, status: number, work: () => unknown): Reply {
    const headerBytes = request.rawHeaders.reduce((sum, text) => sum + text.length + 2, 0);
    if (request.target.length > mostUriBytes) return htmlReply(414, 'URI Too Long');
    if (request.target.length + headerBytes > mostUriBytes) return htmlReply(431, 'Request Header Fields Too Large');
    if (!this.tokens.use(bearerToken(request))) {
      return jsonReply(401, [{ message: 'Session expired or invalid', errorCode: 'INVALID_SESSION_ID' }]);
    }
    const { apiCalls } = this.org.allocations;
    const isAllowed = apiCalls.take();
    const headers = { 'Sforce-Limit-Info': `api-usage=${apiCalls.used}/${apiCalls.max}` };
    try {
      if (!isAllowed) throw new ApiError('REQUEST_LIMIT_EXCEEDED', 'TotalRequests Limit exceeded.', [], 403);
      if (request.body && !request.headers['content-type']?.startsWith('application/json')) {
        throw new ApiError('UNSUPPORTED_MEDIA_TYPE', 'The media type is not supported by this resource', [], 415);
      }
      const result = work();
      return status === 204 ? { status, headers } : jsonReply(status, result, headers);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const { message, errorCode, fields } = error;
      return jsonReply(error.status, [{ message, errorCode, fields: fields.length ? fields : undefined }], headers);
    }
  }

  /** One resource both publishes events and creates records. */
  private holdsRecords({ body }: Request): boolean {
    return this.org.catalogue.find(/"type":\s*"(\w+)"/.exec(body)?.[1] ?? '')?.definition.kind === 'object';
  }

  private collections(context: Context): Collections {
    return new Collections(this.org, context);
  }

  private definition(name: string): Definition {
    const definition = this.org.catalogue.find(name)?.definition;
    if (!definition || definition.kind === 'tooling') throw notFound();
    return definition;
  }

  private limits(): object {
    const { allocations } = this.org;
    const limit = ({ max, remaining }: Allowance): object => ({ Max: max, Remaining: remaining });
    const clients = allocations.clients.max;
    return {
      DailyApiRequests: limit(allocations.apiCalls),
      DailyDeliveredPlatformEvents: limit(allocations.deliveries),
      DailyDurableGenericStreamingApiEvents: limit(allocations.genericDeliveries),
      DailyDurableStreamingApiEvents: limit(allocations.pushTopicDeliveries),
      DurableStreamingApiConcurrentClients: {
        Max: clients,
        Remaining: Math.max(0, clients - this.world.counters.sessions),
      },
      HourlyPublishedPlatformEvents: limit(allocations.publishes),
    };
  }

  private query({ request, base }: Context, verb: string): object {
    const batchSize = Number(/batchSize=(\d+)/.exec(String(request.headers['sforce-query-options']))?.[1] ?? Infinity);
    const options = { base, batchSize, withDeleted: verb === 'queryAll', tooling: verb === 'tooling' };
    return this.queries.run(request.query.get('q') ?? '', options);
  }

  private describeGlobal(): object {
    const definitions = this.org.catalogue.all().map(({ definition }) => definition);
    const sobjects = [
      ...definitions.filter(({ kind }) => kind !== 'tooling').map(summarise),
      ...definitions.filter(({ kind }) => kind === 'object').map(summariseChangeEvent),
    ];
    return { encoding: 'UTF-8', maxBatchSize: 200, sobjects };
  }

  private describe(name: string): object {
    const changed = this.org.catalogue.objectOfChangeEvent(name);
    return changed ? describeChangeEvent(changed) : describe(this.definition(name));
  }

  private schemaOf(name: string): Schema | undefined {
    const definition = this.org.catalogue.objectOfChangeEvent(name) ?? this.org.channels.definitionOf(`/event/${name}`);
    return definition && this.schemas.of(definition);
  }

  /** Only the compact form is valid Avro, and it is not the default. */
  private schema({ request }: Context, schema: Schema | undefined): object {
    if (!schema) throw notFound();
    const isCompact = request.query.get('payloadFormat') === 'COMPACT';
    return { ...schema.json, type: isCompact ? 'record' : 'expanded-record', uuid: schema.id };
  }

  private insert(context: Context, name: string): object {
    return insertOne(this.org, this.definition(name), objectIn(context.body), context);
  }

  private retrieve({ request, base }: Context, name: string, id: string): object {
    const project = projection(
      this.org.catalogue,
      this.definition(name),
      request.query.get('fields')?.split(','),
      base,
    );
    const table = this.org.catalogue.table(name);
    const row = table.visible(table.indexOf(id));
    if (!row || row.IsDeleted) throw notFound();
    return project(row);
  }

  private genericChannel(id: string): string {
    const table = this.org.catalogue.table('StreamingChannel');
    const record = table.current(table.indexOf(id));
    if (!record || record.IsDeleted) throw notFound();
    return record.Name as string;
  }

  private push(id: string, body: unknown): object {
    return pushGeneric(this.world, this.org, this.genericChannel(id), body);
  }

  private listeners(id: string): object {
    const ChannelName = this.genericChannel(id);
    return { OnlineUserIds: this.org.bus.log(ChannelName).listeners.size > 0 ? [this.org.userId] : [], ChannelName };
  }
}
