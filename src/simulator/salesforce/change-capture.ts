import type { World } from '../world.js';
import type { Bus } from './bus.js';
import type { Channels } from './channels.js';
import type { Definition, Values } from './definition.js';
import type { ChangeEvent } from './events.js';
import type { Operation } from './push-topic.js';
import { textDiff, worthwhileDiff } from './text-diff.js';

export interface ChangeOptions {
  /** Raises a `GAP_*` event in place of the change event. */
  gap?: boolean;
  /** Sends these text fields, or all if true, as diffs however short they are. */
  diff?: boolean | string[];
  /** Raises no event at all, as for the changes that an overflow stands for. */
  silent?: boolean;
  /** As through the Bulk API: raises no PushTopic event. */
  bulk?: boolean;
  /** Leaves `LastModifiedDate` as it is, so that the event can lack a top-level bitmap. */
  keepModifiedDate?: boolean;
  origin?: string;
}

export interface RowChange {
  readonly before: Values | undefined;
  readonly after: Values;
}

const firstCommitNumber = 1794437524557225998n;
const mostEventBytes = 1_000_000;
const none: readonly string[] = [];

/** The fields of a new or undeleted record, as its change event has them. */
export function filledFields(definition: Definition, values: Values): Values {
  const fields: Values = {};
  for (const { name, queryOnly } of definition.columns) {
    if (!queryOnly && (values[name] ?? null) !== null) fields[name] = values[name];
  }
  if (definition.isPerson(fields)) delete fields.Name;
  return fields;
}

function updatedFields(definition: Definition, rows: readonly RowChange[], options: ChangeOptions): Values {
  const fields: Values = {};
  const { after } = rows[0]!;
  const isPerson = definition.isPerson(after);
  for (const { name, queryOnly } of definition.columns) {
    if (queryOnly || (isPerson && name === 'Name')) continue;
    const changed =
      name === 'LastModifiedDate'
        ? !options.keepModifiedDate
        : rows.some((row) => (row.before![name] ?? null) !== (row.after[name] ?? null));
    if (changed) fields[name] = after[name] ?? null;
  }
  // A list names all its checkboxes that are on, changed or not.
  const lists = new Set(Object.keys(fields).map((name) => definition.column(name).list));
  for (const { name, list } of definition.columns) if (list && lists.has(list)) fields[name] = after[name] ?? false;
  return fields;
}

/** Replaces texts by diffs where Salesforce would, and names them. */
function applyDiffs(definition: Definition, fields: Values, before: Values, { diff }: ChangeOptions): string[] {
  return Object.keys(fields).filter((name) => {
    const [old, now] = [before[name] ?? '', fields[name]];
    if (typeof old !== 'string' || typeof now !== 'string') return false;
    const isForced = diff === true ? definition.column(name).type === 'longtext' : diff && diff.includes(name);
    const text = isForced ? textDiff(old, now).text : worthwhileDiff(old, now);
    if (text !== undefined) fields[name] = text;
    return text !== undefined;
  });
}

function isOversize(fields: Values): boolean {
  let bytes = 0;
  for (const value of Object.values(fields)) bytes += typeof value === 'string' ? Buffer.byteLength(value) : 8;
  return bytes > mostEventBytes;
}

/** Raises the PushTopic and change events that an org would for a change of records. */
export class ChangeCapture {
  private commits = 0;
  /** The number of events so far in the open transaction. */
  private sequence: number | undefined;

  constructor(
    private readonly world: World,
    private readonly bus: Bus,
    private readonly channels: Channels,
    private readonly userId: string,
  ) {}

  transaction<T>(work: () => T): T {
    this.commits++;
    this.sequence = 0;
    try {
      return work();
    } finally {
      this.sequence = undefined;
    }
  }

  /** Several rows make one merged change event. */
  raise(definition: Definition, operation: Operation, rows: readonly RowChange[], options: ChangeOptions): void {
    if (options.silent) return;
    for (const [channel, topic] of this.channels.pushTopics()) {
      if (options.bulk || topic.definition.name !== definition.name) continue;
      for (const { before, after } of rows) {
        const event = topic.eventFor(operation, before, after);
        if (event) this.bus.log(channel).append(event);
      }
    }

    const memberships = this.channels.membershipsOf(definition);
    if (memberships.length === 0) return;
    const event = this.eventFor(definition, operation, rows, options);
    const isGap = event.changeType !== operation;
    for (const { channel, passes, enrichedFields } of memberships) {
      const passing = isGap ? rows : rows.filter(({ after }) => passes(after));
      if (passing.length === 0) continue;
      const log = this.bus.log(channel);
      if (enrichedFields.length === 0 || isGap) {
        const recordIds = passing.map(({ after }) => after.Id as string);
        log.append(passing.length === rows.length ? event : { ...event, recordIds });
        continue;
      }
      const split = passing.map(({ after }) => {
        const enriched = enrichedFields.filter((name) => (after[name] ?? null) !== null);
        const fields = { ...Object.fromEntries(enriched.map((name) => [name, after[name]])), ...event.fields };
        return { ...event, recordIds: [after.Id as string], fields };
      });
      log.append((offset) => split[offset]!, { count: split.length, step: 0 });
    }
  }

  /** An event that stands for any of an object's records. */
  raiseForAll(definition: Definition, changeType: string, recordId: string): void {
    const event = this.header(definition, changeType, [recordId]);
    for (const { channel } of this.channels.membershipsOf(definition)) this.bus.log(channel).append(event);
  }

  /** An event without fields, in the open transaction or one of its own. */
  header(definition: Definition, changeType: string, recordIds: string[], changeOrigin = ''): ChangeEvent {
    if (this.sequence === undefined) this.commits++;
    const now = this.world.clock.now();
    return {
      kind: 'change',
      definition,
      changeType,
      recordIds,
      fields: {},
      changedFields: none,
      diffFields: none,
      changeOrigin,
      transactionKey: `0001ae4b-0000-0000-0000-${this.commits.toString(16).padStart(12, '0')}`,
      sequenceNumber: this.sequence === undefined ? 1 : ++this.sequence,
      commitTimestamp: now - (now % 1000),
      commitNumber: String(firstCommitNumber + BigInt(this.commits - 1)),
      commitUser: this.userId,
    };
  }

  private eventFor(
    definition: Definition,
    operation: Operation,
    rows: readonly RowChange[],
    options: ChangeOptions,
  ): ChangeEvent {
    const recordIds = rows.map(({ after }) => after.Id as string);
    const header = this.header(definition, operation, recordIds, options.origin);
    const { before, after } = rows[0]!;
    let event = header;
    if (operation === 'UPDATE') {
      const fields = updatedFields(definition, rows, options);
      // A person account's fields that come from its contact are captured only together with Contact.
      const personFields = Object.keys(fields).filter((name) => /^Person[A-Z]|__pc$/.test(name));
      if (
        personFields.length > 0 &&
        definition.name === 'Account' &&
        !this.channels.names().includes('/data/ContactChangeEvent')
      ) {
        for (const name of personFields) delete fields[name];
      }
      const diffFields = rows.length === 1 ? applyDiffs(definition, fields, before!, options) : none;
      event = { ...header, fields, changedFields: Object.keys(fields), diffFields };
    } else if (operation !== 'DELETE') {
      event = { ...header, fields: filledFields(definition, after) };
    }
    return options.gap || isOversize(event.fields) ? { ...header, changeType: `GAP_${operation}` } : event;
  }
}
