/** The REST calls that publish events or make records. */
import { randomUUID } from 'node:crypto';
import type { Fault } from '../fault-script.js';
import { isObject } from '../server/exchange.js';
import type { World } from '../world.js';
import { ApiError, notFound } from './api-error.js';
import type { Definition } from './definition.js';
import { checkGenericPayload, type Org } from './org.js';

const mostEventBytes = 1 << 20;

export interface WriteContext {
  readonly origin: string;
  readonly fault: Fault | undefined;
}

export function objectIn(value: unknown): Record<string, unknown> {
  if (!isObject(value)) throw new ApiError('JSON_PARSER_ERROR', 'The request is not a JSON object');
  return value;
}

export function listIn(value: unknown, name: string): unknown[] {
  const list = objectIn(value)[name];
  if (!Array.isArray(list)) throw new ApiError('JSON_PARSER_ERROR', `The request has no list named ${name}`);
  return list;
}

/** Fails the row at `index` of a request, if a scripted fault says so. */
export function strike({ fault }: WriteContext, index: number): void {
  const scripted = fault?.eventError;
  if (scripted && scripted.indexes?.includes(index) !== false) {
    throw new ApiError(scripted.code, scripted.message ?? scripted.code);
  }
}

export function insertOne(
  org: Org,
  definition: Definition,
  record: Record<string, unknown>,
  context: WriteContext,
): object {
  if (definition.kind === 'event') return prepareEvent(org, definition, record, context, 0)();
  return { id: org.create(definition.name, record, { origin: context.origin }), success: true, errors: [] };
}

/** Checks one event, and returns the work that publishes it. */
export function prepareEvent(
  org: Org,
  definition: Definition,
  record: Record<string, unknown>,
  context: WriteContext,
  index: number,
): () => object {
  const fields = org.eventFields(definition, record);
  const bytes = Object.values(fields).reduce<number>((sum, value) => sum + String(value).length, 0);
  if (bytes > mostEventBytes) throw new ApiError('LIMIT_EXCEEDED', 'The event message exceeds the 1 MB size limit');
  return () => {
    strike(context, index);
    if (!org.allocations.publishes.take()) {
      const message = 'The number of platform event messages published from an external app exceeded the hourly limit.';
      throw new ApiError('LIMIT_EXCEEDED', message);
    }
    const eventId = randomUUID();
    org.accept({ kind: 'platformEvent', definition, fields, eventId, via: 'rest', automationRan: true });
    const errors = [{ statusCode: 'OPERATION_ENQUEUED', message: eventId, fields: [] }];
    return { id: `${definition.keyPrefix}xx0000000001AAA`, success: true, errors };
  };
}

export function pushGeneric(world: World, org: Org, channel: string, body: unknown): object[] {
  const events = listIn(body, 'pushEvents').map((event) => {
    const { payload, userIds = [] } = objectIn(event);
    checkGenericPayload(payload);
    return { payload, userIds: listIn({ userIds }, 'userIds').map(String) };
  });
  const isWatched = org.bus.log(channel).listeners.size > 0;
  return events.map(({ payload, userIds }) => {
    const isOurs = (id: string): boolean => id.slice(0, 15) === org.userId.slice(0, 15);
    if (userIds.length === 0 || userIds.some(isOurs)) org.publish(channel, payload);
    world.counters.published++;
    world.announce({ service: 'salesforce', topic: channel, payload });
    const online = userIds.map((id) => [id, isWatched && isOurs(id)] as const);
    const fanoutCount = !isWatched ? 0 : userIds.length === 0 ? -1 : online.filter(([, is]) => is).length;
    return { fanoutCount, userOnlineStatus: Object.fromEntries(online) };
  });
}

/** Makes a channel or channel member from the Tooling API's `FullName` and `Metadata`. */
export function insertMetadata(org: Org, object: string, body: unknown): object {
  const fullName = String(objectIn(body).FullName);
  const metadata = objectIn(objectIn(body).Metadata);
  let id: string;
  if (object === 'PlatformEventChannel') {
    id = org.createChannel(`/${String(metadata.channelType)}/${fullName}`, metadata.label as string);
  } else if (object === 'PlatformEventChannelMember') {
    const entity = String(metadata.selectedEntity);
    const definition = org.catalogue.objectOfChangeEvent(entity) ?? org.channels.definitionOf(`/event/${entity}`);
    if (!definition) throw new ApiError('INVALID_FIELD', `${entity} is not a change event or platform event`);
    if (fullName.includes('__')) {
      throw new ApiError('FIELD_INTEGRITY_EXCEPTION', 'FullName cannot contain two consecutive underscores');
    }
    const enriched = metadata.enrichedFields ? listIn(metadata, 'enrichedFields') : [];
    id = org.addToChannel(String(metadata.eventChannel), definition.name, {
      filter: metadata.filterExpression as string | undefined,
      enrichedFields: enriched.map((field) => String(objectIn(field).name)),
    });
  } else {
    throw notFound();
  }
  return { id, success: true, errors: [], warnings: [], infos: [] };
}
