import { setTimeout as sleep } from 'node:timers/promises';
import type { Memory } from '../../store/memory.js';
import type { Org } from '../org.js';
import { Columns } from '../records/columns.js';
import { roundingMs } from '../records/query-lag.js';
import { QuerySize } from '../records/query-size.js';
import { RecordReader } from '../records/records.js';
import type { Description } from '../rest/describe.js';
import { deleted, pick, readTime, remembered, stampOf, withValues } from './values.js';
import type { EventNote, RecordState } from './values.js';

export type WatchMemory = Memory<RecordState, EventNote>;

/** How far a load has come. It is stored in the checkpoint. */
export interface LoadProgress {
  fields: string[];
  afterId?: string | undefined;
  read?: number;
  total?: number | undefined;
}

export interface FirstLoad {
  org: Org;
  description: Description;
  memory: WatchMemory;
  /** All watched fields, of which some may be remembered already. */
  watched: readonly string[];
}

/** Remembers fields of every record, and gives its progress after each page. */
export async function* loadValues(
  { org, description, memory, watched }: FirstLoad,
  start: LoadProgress,
  signal: AbortSignal,
): AsyncGenerator<LoadProgress> {
  const { fields } = start;
  const columns = new Columns(description, { kind: 'change', names: [...fields, 'LastModifiedDate'] });
  const reader = new RecordReader(org, columns.object, new QuerySize(columns.lists, columns.names.length), signal);
  const search = { conditions: [], withDeleted: true };
  let { afterId, read = 0, total } = start;
  let time = 0;
  await sleep(org.timings.visibleMs, undefined, { signal });
  do {
    const { records, lastId } = await reader.page(search, afterId);
    if (records.length > 0) time = readTime(org.now());
    const known = fields.length < watched.length ? await memory.states(records.map(({ Id }) => Id)) : undefined;
    const states = records.map((record) => {
      const row = columns.payloadOf(columns.valuesOf(record));
      const values = { ...pick(row, fields), [deleted]: record.IsDeleted === true };
      const origin = { by: 'silently', time, stamp: stampOf(row) } as const;
      return remembered(record.Id, withValues(known?.get(record.Id) ?? [], origin, values, watched));
    });
    await memory.write(states);
    // Counting a very large object can time out, and only the status needs it.
    if (afterId === undefined && lastId !== undefined) total = await reader.count(search).catch(() => undefined);
    afterId = lastId;
    read += records.length;
    if (afterId !== undefined) yield { fields, afterId, read, total };
  } while (afterId !== undefined);
  // Once the load has ended, every change must be seen to be later than it, and commit times are in whole seconds.
  await sleep(Math.max(0, Math.ceil(time / roundingMs) * roundingMs - org.now()), undefined, { signal });
}
