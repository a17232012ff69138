import { SettingError } from '../../core/faults.js';
import type { BatchLimits, Outcome, Publisher } from '../../core/output/publisher.js';
import type { Org } from '../org.js';
import { listIn } from '../publish/payload.js';
import { remembered } from '../publish/remembered.js';
import { objectName } from '../records/names.js';
import { GivenRecord } from './given-record.js';
import { ObjectWriter } from './object-writer.js';
import type { Operation } from './record-rules.js';

type Message = Record<string, unknown>;

const batchLimits: BatchLimits = { count: 200, bytes: 4_000_000 };
/** The first version whose collections can upsert. */
const oldestApiVersion = 46;

/** Records, for the output core. A destination is an object. */
export class RecordPublisher implements Publisher<GivenRecord> {
  readonly listProperty = 'payload';
  private readonly spellings = new Map<string, string>();
  private readonly writers = new Map<string, ObjectWriter>();

  constructor(
    private readonly org: Org,
    private readonly operation: Operation,
    private readonly externalId: string,
  ) {
    if (Number(org.settings.apiVersion) < oldestApiVersion) {
      throw new SettingError(
        `Writing records needs API version ${oldestApiVersion}.0 or later in the salesforce-org node.`,
      );
    }
  }

  /** Salesforce ignores letter case here, so the first spelling stands for all, and they share one order. */
  destination(typed: string): string {
    return remembered(this.spellings, typed.toLowerCase(), () => objectName(typed));
  }

  list({ payload }: Message): readonly unknown[] | undefined {
    return listIn(payload);
  }

  item(msg: Message, destination: string): GivenRecord {
    return this.listedItem(msg.payload, destination, msg);
  }

  /** To delete a record, its id or external id alone is enough. */
  listedItem(payload: unknown, _destination: string, msg: Message): GivenRecord {
    const isBare = typeof payload === 'number' || (typeof payload === 'string' && !/^\s*\{/.test(payload));
    const record = this.operation === 'delete' && isBare ? { [this.externalId || 'Id']: payload } : payload;
    return new GivenRecord(record, msg.salesforce !== undefined);
  }

  limits(): BatchLimits {
    return batchLimits;
  }

  publish(object: string, records: readonly GivenRecord[], signal: AbortSignal): Promise<readonly Outcome[]> {
    const create = (): ObjectWriter => new ObjectWriter(this.org, object, this.operation, this.externalId);
    return remembered(this.writers, object, create).write(records, signal);
  }
}
