import { ContentFault, SettingError } from '../core/faults.js';
import type { BatchLimits, Outcome, Publisher } from '../core/output/publisher.js';
import type { Message } from '../core/message.js';
import { parseChannel } from '../salesforce/channel.js';
import type { Org } from '../salesforce/org.js';
import { subjectsOf } from '../salesforce/records/scope.js';
import { RestFault } from '../salesforce/rest/rest-fault.js';
import { Change } from './change.js';
import { looksLike, mayConvert } from './column-types.js';
import type { Definitions } from './definitions.js';
import type { Schema } from './schema.js';
import type { Table } from './table.js';
import { writeRows } from './write-rows.js';

/** Half of a source's default window, so that the flow fills the next batch while the database writes this one. */
const limits: BatchLimits = { count: 500, bytes: 8_000_000 };

/** Writes records to the tables of one schema, a batch to a transaction. */
export class TablePublisher implements Publisher<Change> {
  readonly listProperty = 'payload';
  /** By the start of an id. */
  private readonly topicObjects = new Map<string, string>();

  constructor(
    private readonly org: Org,
    private readonly schema: Schema,
    private readonly definitions: Definitions,
  ) {}

  destination(name: string): string {
    return name;
  }

  list(): undefined {
    return undefined;
  }

  item(msg: Message): Change {
    return new Change(msg);
  }

  listedItem(_element: unknown, _destination: string, msg: Message): Change {
    return this.item(msg);
  }

  limits(): BatchLimits {
    return limits;
  }

  async publish(_destination: string, changes: readonly Change[], signal: AbortSignal): Promise<readonly Outcome[]> {
    try {
      return await this.write(changes, signal);
    } catch (error) {
      if (error instanceof ContentFault) throw error;
      // Whatever mends the fault may be a change to a table.
      this.definitions.forget();
      if (!this.schema.wasAltered(error)) throw error;
      return this.write(changes, signal);
    }
  }

  private async write(changes: readonly Change[], signal: AbortSignal): Promise<Outcome[]> {
    const outcomes = new Map<Change, Outcome>();
    const writes: [Table, Change[]][] = [];
    for (const own of byObject(changes)) {
      const table = await this.tableFor(own, signal);
      if (table instanceof ContentFault) {
        for (const change of own) outcomes.set(change, table);
        continue;
      }
      const receipt = { table: table.label };
      for (const change of own) outcomes.set(change, faultIn(change, table) ?? receipt);
      writes.push([table, own.filter((change) => outcomes.get(change) === receipt)]);
    }
    await this.schema.transaction('share', signal, async (query) => {
      for (const [table, sound] of writes) await writeRows(query, table, sound);
    });
    return changes.map((change) => outcomes.get(change));
  }

  /** An object that the org does not show is the fault of its messages, and must not hold up other objects. */
  private async tableFor(changes: Change[], signal: AbortSignal): Promise<Table | ContentFault> {
    const first = changes.find(({ object }) => object) ?? changes[0]!;
    try {
      const object = first.object ?? (await this.topicObject(first, signal));
      return await this.definitions.tableFor(object, changes, signal);
    } catch (error) {
      if (!(error instanceof SettingError || (error instanceof RestFault && error.status === 404))) throw error;
      const message = `The org does not show this user the object of ${first.object ?? first.channel}. ${error.message}`;
      return new ContentFault(message, 'UNKNOWN_OBJECT');
    }
  }

  private async topicObject({ channel, id }: Change, signal: AbortSignal): Promise<string> {
    const prefix = id.slice(0, 3);
    const known = this.topicObjects.get(prefix);
    if (known) return known;
    const [subject] = await subjectsOf(this.org, parseChannel(channel!), signal);
    const { name, keyPrefix } = await this.org.describe(subject!.object, { signal });
    if (keyPrefix !== prefix) throw new SettingError(`Ids that start with ${prefix} are not those of ${name}.`);
    this.topicObjects.set(prefix, name);
    return name;
  }
}

/** A PushTopic's message names no object, but the start of its id stands for one. */
function byObject(changes: readonly Change[]): Iterable<Change[]> {
  const groups = new Map<string, Change[]>();
  const named = new Map<string, string>();
  for (const { id, object } of changes) if (object) named.set(id.slice(0, 3), object);
  for (const change of changes) {
    const prefix = change.id.slice(0, 3);
    const key = (change.object ?? named.get(prefix))?.toLowerCase() ?? prefix;
    const group = groups.get(key);
    if (group) group.push(change);
    else groups.set(key, [change]);
  }
  return groups.values();
}

function faultIn({ fields = [] }: Change, table: Table): ContentFault | undefined {
  for (const { name: field, value } of fields) {
    const type = table.columnOf(field)?.type;
    if (type === undefined) {
      const message = `"${field.slice(0, 100)}" is no field name: it must be a letter, then letters, digits or _.`;
      return new ContentFault(message, 'INVALID_FIELD', field);
    }
    if (!looksLike(type, value) && !mayConvert(type, value)) {
      return new ContentFault(
        `${field} must be a ${type} in ISO 8601, as Salesforce sends it.`,
        'INVALID_VALUE',
        field,
      );
    }
  }
  return undefined;
}
