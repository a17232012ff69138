import { ContentFault, SettingError } from '../core/faults.js';
import type { BatchLimits, Outcome, Publisher } from '../core/output/publisher.js';
import type { Message } from '../core/source/feed.js';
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
  /** By channel and key prefix, since a PushTopic can be given another object. */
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
    for (const [object, own] of await this.byObject(changes, signal)) {
      const table = await this.definitions.tableFor(object, own, signal).catch((error: unknown) => {
        throw unlessUnknown(error, object);
      });
      const receipt = { table: table.label };
      for (const change of own) outcomes.set(change, faultIn(change, table) ?? receipt);
      writes.push([table, own.filter((change) => outcomes.get(change) === receipt)]);
    }
    await this.schema.transaction('share', signal, async (query) => {
      for (const [table, sound] of writes) await writeRows(query, table, sound);
    });
    return changes.map((change) => outcomes.get(change));
  }

  private async byObject(changes: readonly Change[], signal: AbortSignal): Promise<Map<string, Change[]>> {
    const groups = new Map<string, Change[]>();
    for (const change of changes) {
      const object = (change.object ?? (await this.topicObject(change, signal))).toLowerCase();
      const group = groups.get(object);
      if (group) group.push(change);
      else groups.set(object, [change]);
    }
    return groups;
  }

  private async topicObject({ channel, id }: Change, signal: AbortSignal): Promise<string> {
    const prefix = id.slice(0, 3);
    const known = this.topicObjects.get(channel + prefix);
    if (known) return known;
    const [subject] = await subjectsOf(this.org, parseChannel(channel!), signal).catch((error: unknown) => {
      throw error instanceof SettingError ? new ContentFault(error.message, 'UNKNOWN_OBJECT') : error;
    });
    const { name, keyPrefix } = await this.org.describe(subject!.object, { signal });
    if (keyPrefix !== prefix) throw new ContentFault(`${id} is not the id of a record of ${name}.`, 'UNKNOWN_OBJECT');
    this.topicObjects.set(channel + prefix, name);
    return name;
  }
}

/** An object that the org does not describe is the fault of its messages, and must not hold up other objects. */
function unlessUnknown(error: unknown, object: string): unknown {
  if (!(error instanceof RestFault && error.status === 404)) return error;
  return new ContentFault(`The org has no object ${object} that the user may read. ${error.message}`, 'UNKNOWN_OBJECT');
}

function faultIn({ values }: Change, table: Table): ContentFault | undefined {
  for (const field in values) {
    const type = table.columnOf(field)?.type;
    if (type === undefined) {
      const message = `"${field.slice(0, 100)}" is no field name: it must be a letter, then letters, digits or _.`;
      return new ContentFault(message, 'INVALID_FIELD', field);
    }
    if (!looksLike(type, values[field]!) && !mayConvert(type, values[field]!)) {
      return new ContentFault(
        `${field} must be a ${type} in ISO 8601, as Salesforce sends it.`,
        'INVALID_VALUE',
        field,
      );
    }
  }
  return undefined;
}
