import type { SourceEvent } from '../../core/source/reader.js';
import type { Org } from '../org.js';
import type { Row } from '../rest/query.js';
import { timeOf, type EventEntry } from '../streaming/entries.js';
import { overlaid } from './completion.js';
import { longestLag } from './query-lag.js';

interface Change {
  /** What the record's events have set. Undefined after a delete. */
  fields: Row | undefined;
  sentAt: number;
}

/**
 * The events that were sent while a load runs, for as long as a page may be older than they are. A row that follows
 * such an event must not undo it, since nothing would set the record right again.
 */
export class RecentChanges {
  /** By record, the one that was sent longest ago first. */
  private readonly changes = new Map<string, Change>();
  /** No page is older than this, in the org's time. */
  private pageTime = 0;

  constructor(private readonly org: Org) {}

  /** Forgets what a query must show by now. */
  beforeQuery(): void {
    const { visibleMs, timeMarginMs } = this.org.timings;
    const lagMs = longestLag * visibleMs;
    this.pageTime = this.org.now() - lagMs - timeMarginMs;
    for (const [id, { sentAt }] of this.changes) {
      if (sentAt >= performance.now() - lagMs) break;
      this.changes.delete(id);
    }
  }

  note(events: readonly SourceEvent[]): void {
    const sentAt = performance.now();
    for (const { key, message } of events) {
      const entry = message as EventEntry;
      const earlier = this.changes.get(key!);
      // A backlog's events are in every page, and would only fill memory.
      if (!earlier && (timeOf(entry) || Infinity) < this.pageTime) continue;
      const payload = entry.salesforce.changeType === 'delete' ? undefined : (entry.payload as Row);
      this.changes.delete(key!);
      this.changes.set(key!, {
        fields: payload && earlier?.fields ? { ...earlier.fields, ...payload } : payload,
        sentAt,
      });
    }
  }

  /** Whether an event has told otherwise of the record's existence. Events alone then settle it. */
  contradicts(id: string, isDeleted: boolean): boolean {
    const change = this.changes.get(id);
    return change !== undefined && isDeleted !== (change.fields === undefined);
  }

  appliedTo(id: string, row: Row): Row {
    const fields = this.changes.get(id)?.fields;
    return fields ? overlaid(row, fields) : row;
  }
}
