import { Allowance } from '../allowance.js';
import { dayMs, hourMs } from '../clock.js';
import type { World } from '../world.js';
import { ApiError, notFound } from './api-error.js';
import { Bus } from './bus.js';
import { Catalogue } from './catalogue.js';
import { ChangeCapture, type ChangeOptions } from './change-capture.js';
import { Channels, entityIdOf } from './channels.js';
import type { Definition, Field, Values } from './definition.js';
import type { Content, PlatformEvent, RawEvent } from './events.js';
import { floodBuilder } from './flood.js';
import type { Defined } from './from-describe.js';
import type { Operation } from './push-topic.js';
import { everyColumn, RecordWriter, type Change } from './record-writer.js';
import { recordMaker } from './sample-records.js';
import { checkedValues } from './values.js';

type Given = Record<string, unknown>;

/** What changes the org's records, channels or time. The journal stores these, so their shape is a stored format. */
export type Deed =
  | ({ deed: 'change' } & Change)
  | ({ deed: 'define' } & Defined)
  | { deed: 'seed'; object: string; count: number; fields: Given }
  | { deed: 'keepalive'; channel: string }
  | { deed: 'advance'; ms: number }
  | { deed: 'expire'; migrates: boolean }
  | { deed: 'publish'; channel: string; fields: Values | string; eventId?: string }
  | { deed: 'everything'; object: string; changeType: string; recordId: string };

/** A deed with all that is needed to repeat it exactly: its time, and the last replay id before it. */
export interface WitnessedDeed {
  time: number;
  lastId: number;
  deed: Deed;
}

interface DefineOptions {
  capture?: boolean;
  keyPrefix?: string;
  isEvent?: boolean;
}

const mostGenericBytes = 3000;

export function checkGenericPayload(payload: unknown): asserts payload is string {
  if (typeof payload !== 'string') throw new ApiError('JSON_PARSER_ERROR', 'payload must be a string');
  if (Buffer.byteLength(payload) > mostGenericBytes) {
    throw new ApiError('STRING_TOO_LONG', `payload exceeds ${mostGenericBytes} single-byte characters`, ['payload']);
  }
}

/** A Salesforce org: its definitions, records and events. */
export class Org {
  readonly userId = '005xx0000000001AAA';
  readonly catalogue: Catalogue;
  readonly channels: Channels;
  readonly bus: Bus;
  /** Set `max` or `used` on any of these. */
  readonly allocations: Record<
    'deliveries' | 'pushTopicDeliveries' | 'genericDeliveries' | 'publishes' | 'apiCalls',
    Allowance
  > & { clients: { max: number } };
  /** Ids of records that another transaction holds, so that no collection can change them. */
  readonly locked = new Set<string>();
  /** The user's rights, as UserPermissionAccess gives them. */
  readonly permissions = { PermissionsViewAllData: true, PermissionsQueryAllFiles: false };
  /** The channels of standard-volume events, which Pub/Sub does not carry. */
  readonly standardVolume = new Set<string>();
  /** Told of each deed before any subscriber is. */
  witness: ((deed: WitnessedDeed) => void) | undefined;
  private readonly capture: ChangeCapture;
  private readonly writer: RecordWriter;

  constructor(
    private readonly world: World,
    readonly id: string,
  ) {
    this.catalogue = new Catalogue(world);
    this.channels = new Channels(this.catalogue, world);
    this.bus = new Bus(world);
    this.capture = new ChangeCapture(world, this.bus, this.channels, this.userId);
    this.writer = new RecordWriter(world, this, this.capture);
    this.allocations = {
      deliveries: new Allowance(world.clock, dayMs),
      pushTopicDeliveries: new Allowance(world.clock, dayMs),
      genericDeliveries: new Allowance(world.clock, dayMs),
      publishes: new Allowance(world.clock, hourMs),
      apiCalls: new Allowance(world.clock, dayMs),
      clients: { max: 1000 },
    };
  }

  /** Defines a platform event (a name ending `__e`), or an object with Change Data Capture on unless told otherwise. */
  define(
    name: string,
    fields: Field[],
    { capture = true, keyPrefix, isEvent = name.endsWith('__e') }: DefineOptions = {},
  ): void {
    const isNew = !this.catalogue.find(name);
    this.perform({ deed: 'define', name, isEvent, fields, keyPrefix });
    if (isNew && !isEvent && capture) this.addToChannel('ChangeEvents', name);
  }

  /** Adds a field, or replaces the one of its name. */
  addField(object: string, field: Field): void {
    this.catalogue.setField(object, field);
  }

  removeField(object: string, name: string): void {
    this.catalogue.removeField(object, name);
  }

  /** From now on, an Account with a `LastName` is a person. */
  enablePersonAccounts(): void {
    this.addField('Account', { name: 'Name', type: 'switchableName' });
  }

  /** Takes a name such as `/data/Sales__chn`. */
  createChannel(channel: string, label?: string): string {
    const [, ChannelType, DeveloperName] = /^\/(data|event)\/(\w+)__chn$/.exec(channel) ?? [];
    return this.create('PlatformEventChannel', { DeveloperName, ChannelType, MasterLabel: label ?? DeveloperName });
  }

  /** Puts an object or platform event on `ChangeEvents` or on a channel such as `Sales__chn`. */
  addToChannel(channel: string, object: string, options: { filter?: string; enrichedFields?: string[] } = {}): string {
    const { definition } = this.catalogue.table(object);
    const name = channel.replace(/^\/\w+\//, '');
    const custom = this.records('PlatformEventChannel').find(({ DeveloperName }) => `${DeveloperName}__chn` === name);
    const isEvent = definition.kind === 'event';
    return this.create('PlatformEventChannelMember', {
      DeveloperName: `${name}_${isEvent ? definition.name : definition.changeEventName}`.replaceAll('__', '_'),
      EventChannel: custom?.Id ?? name,
      SelectedEntity: isEvent ? entityIdOf(definition) : definition.changeEventName,
      FilterExpression: options.filter,
      EnrichedFields: options.enrichedFields?.join(),
    });
  }

  /** Returns the id. PushTopic and StreamingChannel records are made this way too. */
  create(object: string, fields: Given, options: ChangeOptions = {}): string {
    const table = this.catalogue.table(object);
    const id = table.idAt(table.size);
    this.perform({ deed: 'change', operation: 'CREATE', object, ids: [id], fields, options });
    return id;
  }

  /** Several ids of one object give one merged change event, here and in `delete`. */
  update(ids: string | string[], fields: Given, options: ChangeOptions = {}): void {
    this.change('UPDATE', [ids].flat(), fields, options);
  }

  delete(ids: string | string[], options: ChangeOptions = {}): void {
    this.change('DELETE', [ids].flat(), {}, options);
  }

  undelete(ids: string | string[], options: ChangeOptions = {}): void {
    for (const id of [ids].flat()) this.change('UNDELETE', [id], {}, options);
  }

  /** The changes that `work` makes share a transaction key. */
  transaction<T>(work: () => T): T {
    return this.capture.transaction(work);
  }

  overflow(object: string): void {
    this.perform({ deed: 'everything', object, changeType: 'GAP_OVERFLOW', recordId: '000000000000000AAA' });
  }

  wildcard(object: string): void {
    const recordId = `${this.catalogue.table(object).definition.keyPrefix}*`;
    this.perform({ deed: 'everything', object, changeType: 'UPDATE', recordId });
  }

  /** Adds records without events, checks or memory. `make` must always give the same for an index. */
  seed(object: string, count: number, make: (index: number) => Values): void {
    this.writer.seed(object, count, make);
  }

  /** The records that are not deleted, in id order, with every field. */
  records(object: string): Values[] {
    const table = this.catalogue.table(object);
    return table.live().map((values) => everyColumn(table.definition, values));
  }

  /** Also finds a record in the recycle bin. */
  record(id: string): Values | undefined {
    const table = this.catalogue.tableOfId(id);
    const values = table.current(table.indexOf(id));
    return values && everyColumn(table.definition, values);
  }

  emptyRecycleBin(): void {
    for (const table of this.catalogue.all()) table.emptyRecycleBin();
  }

  /** Publishes a platform event's fields or a generic event's text, as Apex would. Returns the replay id. */
  publish(channel: string, given: Given | string, eventId?: string): number {
    const fields = channel.startsWith('/u/')
      ? (given as string)
      : this.eventFields(this.eventOf(channel), given as Given);
    return this.perform({ deed: 'publish', channel, fields, eventId });
  }

  /** Puts anything on a channel, such as bytes that do not decode. Returns the replay id. */
  publishRaw(channel: string, raw: Omit<RawEvent, 'kind'>): number {
    return this.bus.log(channel).append({ kind: 'raw', ...raw });
  }

  /** Takes an event from a client. Returns the replay id. */
  accept(event: PlatformEvent & { eventId: string }): number {
    const channel = `/event/${event.definition.name}`;
    this.world.counters.published++;
    this.world.announce({ service: 'salesforce', topic: channel, payload: event.fields });
    const { fields, eventId } = event;
    return this.witnessed({ deed: 'publish', channel, fields, eventId }, () => this.route(event));
  }

  /** The checked fields of a new platform event. */
  eventFields(definition: Definition, given: Given): Values {
    const CreatedDate = new Date(this.world.clock.now()).toISOString();
    return { CreatedDate, CreatedById: this.userId, ...checkedValues(definition, given) };
  }

  /**
   * Puts many events on one channel at no cost: each is made when it is read, unchecked, and no record changes.
   * On a PushTopic or change channel each creates a record of its own, unless `make` gives an `Id`: then it updates.
   * With `distinct`, that many are made and encoded once, then used in turn. `object` is for multi-type channels.
   */
  flood(
    channel: string,
    count: number,
    make: (index: number) => Values | string = (index) => (channel.startsWith('/u/') ? String(index) : {}),
    { distinct, object }: { distinct?: number; object?: string } = {},
  ): void {
    const build = floodBuilder(this, this.capture, { channel, object, stamps: this.writer.stamps(true) });
    const content = (index: number): Content => build(make(index), index);
    const cycle = distinct && Array.from({ length: distinct }, (_, index) => content(index));
    this.bus
      .log(channel)
      .append(cycle ? (index) => cycle[index % cycle.length]! : content, { count, repeats: !!cycle });
  }

  /** The ledger: every event of a channel, expired or not. */
  events(channel: string): Record<string, unknown>[] {
    return this.bus
      .log(channel)
      .all()
      .map(({ replayId, eventId, time, content }) => {
        const { definition, ...rest } = content as Content & { definition?: Definition };
        return { ...rest, entity: definition?.name, replayId, eventId, time };
      });
  }

  allowanceFor(channel: string): Allowance {
    if (channel.startsWith('/topic/')) return this.allocations.pushTopicDeliveries;
    return channel.startsWith('/u/') ? this.allocations.genericDeliveries : this.allocations.deliveries;
  }

  /** Returns the replay id, if the deed makes one. */
  perform(deed: Deed): number {
    return this.witnessed(deed, () => {
      if (deed.deed === 'publish') return this.put(deed.channel, deed.fields, deed.eventId);
      if (deed.deed === 'keepalive') return this.bus.log(deed.channel).mark();
      if (deed.deed === 'advance') this.world.clock.advance(deed.ms);
      else if (deed.deed === 'expire') this.bus.expire(deed.migrates);
      else if (deed.deed === 'change') this.writer.write(deed);
      else if (deed.deed === 'define') this.redefine(deed);
      else if (deed.deed === 'seed') this.seedSamples(deed.object, deed.count, deed.fields);
      else this.capture.raiseForAll(this.catalogue.table(deed.object).definition, deed.changeType, deed.recordId);
      return 0;
    });
  }

  private witnessed(deed: Deed, work: () => number): number {
    const [time, { lastId }] = [this.world.clock.now(), this.bus];
    const replayId = this.world.clock.at(time, work);
    this.witness?.({ time, lastId, deed });
    return replayId;
  }

  private redefine({ name, isEvent, fields, keyPrefix }: Defined): void {
    const kind = isEvent ? 'event' : 'object';
    const known = this.catalogue.find(name)?.definition;
    if (known && known.kind !== kind) throw new ApiError('INVALID_TYPE', `The simulator's ${name} cannot be replaced.`);
    const owned = fields.map((field) =>
      field.name === 'OwnerId' ? { ...field, required: true, defaultValue: this.userId } : field,
    );
    this.catalogue.define(known?.name ?? name, kind, owned, keyPrefix);
  }

  private seedSamples(object: string, count: number, fields: Given): void {
    const { definition, size } = this.catalogue.table(object);
    if (definition.kind !== 'object') throw new ApiError('INVALID_TYPE', `${definition.name} cannot be seeded.`);
    const make = recordMaker(definition, fields, size + count);
    this.seed(object, count, (index) => make(size + index + 1));
  }

  private change(operation: Operation, ids: string[], fields: Given, options: ChangeOptions): void {
    if (ids.length === 0) return;
    const object = this.catalogue.tableOfId(ids[0]!).definition.name;
    this.perform({ deed: 'change', operation, object, ids, fields, options });
  }

  private put(channel: string, fields: Values | string, eventId: string | undefined): number {
    if (!channel.startsWith('/u/')) {
      return this.route({
        kind: 'platformEvent',
        definition: this.eventOf(channel),
        fields: fields as Values,
        eventId,
      });
    }
    if (!this.channels.has(channel)) throw notFound(`The org has no generic channel ${channel}`);
    checkGenericPayload(fields);
    return this.bus.log(channel).append({ kind: 'generic', payload: fields });
  }

  private route(event: PlatformEvent): number {
    const carriers = this.channels.membershipsOf(event.definition).filter(({ passes }) => passes(event.fields));
    return carriers.map(({ channel }) => this.bus.log(channel).append(event))[0]!;
  }

  private eventOf(channel: string): Definition {
    const definition = this.channels.definitionOf(channel);
    if (definition?.kind !== 'event') throw notFound(`The org has no platform event ${channel}`);
    return definition;
  }
}
