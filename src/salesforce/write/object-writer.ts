/** Writes batches of one object's records through sObject Collections. */
import type { Connection } from 'jsforce';
import { ConnectionFault, ContentFault } from '../../core/faults.js';
import type { Outcome } from '../../core/output/publisher.js';
import type { Org } from '../org.js';
import { Checker } from '../publish/checker.js';
import { shown } from '../publish/fields.js';
import { Lookup } from '../read/lookup.js';
import { Reader } from '../read/result.js';
import { malformedReply, requestFault, rowFault } from '../rest/rest-fault.js';
import type { GivenRecord } from './given-record.js';
import { RecordRules, type Change, type Operation } from './record-rules.js';

interface SaveResult {
  success?: unknown;
  id?: unknown;
  created?: unknown;
  errors?: unknown;
}

/** A record that is still to be sent, and its place in the batch. */
type Pending = readonly [index: number, change: Change];

const path = '/composite/sobjects';
const gone = /^(ENTITY_IS_DELETED|INVALID_CROSS_REFERENCE_KEY|NOT_FOUND)$/;
/** Triggers and flows share their limits among all the records of a call. */
const transactionLimit = /System\.LimitException|\bLimit Exceeded\b|Too many SOQL/i;

export class ObjectWriter {
  private readonly checker: Checker<GivenRecord, Change, RecordRules>;

  constructor(
    private readonly org: Org,
    object: string,
    operation: Operation,
    externalId: string,
  ) {
    this.checker = new Checker(org, object, {
      define: (description) => new RecordRules(description, operation, externalId),
      notFound: `Salesforce has no object ${object}. Check the name (a custom one ends in __c), that the user may read it,`,
    });
  }

  async write(records: readonly GivenRecord[], signal: AbortSignal): Promise<Outcome[]> {
    const { definition: rules, results } = await this.checker.check(records, signal);
    const outcomes: Outcome[] = results.map((result) => (result instanceof ContentFault ? result : undefined));
    let pending = results.flatMap((result, index): Pending[] =>
      result instanceof ContentFault ? [] : [[index, result]],
    );
    if (rules.externalId && rules.operation !== 'upsert')
      pending = await this.withIds(rules, pending, outcomes, signal);
    pending = independent(rules, pending);
    if (pending.length === 0) return outcomes;

    const changes = pending.map(([, change]) => change);
    const saved: unknown = await send(await this.org.connection(signal), rules, changes).catch((error: unknown) => {
      throw requestFault(error);
    });
    if (!Array.isArray(saved) || saved.length !== changes.length) throw malformedReply(path);
    const answers = changes.map((change, at) => outcomeOf(rules.operation, change, saved[at] as SaveResult | null));
    // Nothing was saved, so smaller batches can follow.
    const [first] = answers;
    const isOverLimit = (answer: Outcome): boolean => answer instanceof Error && transactionLimit.test(answer.message);
    if (answers.length > 1 && answers.every((answer) => answer instanceof Error) && answers.some(isOverLimit)) {
      throw new ContentFault((first as Error).message, 'LIMIT_EXCEEDED');
    }
    pending.forEach(([index], at) => (outcomes[index] = answers[at]));
    return outcomes;
  }

  /** Only an upsert can name its record by an external id, so updates and deletes look the id up first. */
  private async withIds(
    rules: RecordRules,
    pending: Pending[],
    outcomes: Outcome[],
    signal: AbortSignal,
  ): Promise<Pending[]> {
    const keyField = rules.externalId!.name;
    const lookup = await Lookup.open(new Reader(this.org, false, signal), {
      object: rules.name,
      fields: ['Id'],
      keyField,
    });
    const results = await Promise.all(lookup.find(pending.map(([, { externalId }]) => externalId)));
    return pending.filter(([index, change], at) => {
      const { total, rows } = results[at]!;
      if (total === 1) change.id = String(rows[0]?.Id);
      if (change.id !== undefined) return true;
      const key = `${keyField} ${shown(change.externalId)}`;
      if (total > 1)
        outcomes[index] = new ContentFault(`${total} records have the ${key}.`, 'DUPLICATE_EXTERNAL_ID', keyField);
      else if (rules.operation === 'delete') outcomes[index] = { id: null };
      else outcomes[index] = new ContentFault(`No ${rules.name} has the ${key}.`, 'NOT_FOUND', keyField);
      return false;
    });
  }
}

/**
 * Salesforce applies the rows of one call in no order. So a second write to a record waits for the next call, and so
 * does a record whose parent comes earlier in the batch.
 */
function independent({ externalId }: RecordRules, pending: Pending[]): Pending[] {
  const earlier = new Set<string>();
  const keyOf = (value: unknown): string => externalId?.keyOf(value) ?? String(value).toLowerCase();
  return pending.filter(([, { id, externalId: given, parents }]) => {
    const key = id ?? (given === undefined ? undefined : keyOf(given));
    const waits = (key !== undefined && earlier.has(key)) || parents.some((parent) => earlier.has(keyOf(parent)));
    if (key !== undefined) earlier.add(key);
    return !waits;
  });
}

function send(api: Connection, { name, operation, externalId }: RecordRules, changes: Change[]): Promise<unknown> {
  if (operation === 'delete')
    return api.destroy(
      name,
      changes.map(({ id }) => id!),
    );
  if (operation === 'update')
    return api.update(
      name,
      changes.map(({ id, fields }) => ({ ...fields, Id: id! })),
    );
  if (operation === 'create')
    return api.create(
      name,
      changes.map(({ fields }) => fields),
    );
  // jsforce takes the number 0 for a missing external id. Salesforce reads numbers from text too.
  const records = changes.map(({ fields, externalId: key }) =>
    key === 0 ? { ...fields, [externalId!.name]: '0' } : fields,
  );
  return api.upsert(name, records, externalId!.name);
}

function outcomeOf(operation: Operation, change: Change, result: SaveResult | null): Outcome {
  const id = result?.id ?? change.id;
  if (result?.success === true) {
    return operation === 'delete' ? { id } : { id, created: operation === 'create' || result.created === true };
  }
  const fault = (result?.success === false && rowFault(result.errors, 'record')) || malformedReply(path);
  return operation === 'delete' && !(fault instanceof ConnectionFault) && gone.test(fault.code) ? { id } : fault;
}
