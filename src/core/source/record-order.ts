import { BriefMap } from '../brief-map.js';
import type { Attempt } from './attempt.js';
import { seqAfter } from './reader.js';

/** An old event of a record has reached a node late, so the later ones must follow it once more. */
export interface Repair {
  readonly key: string;
  readonly stream: string;
  nodeId: string;
  /** For the events that have reached the node since, in order and the old one first: the entry after each. */
  inOrder: number[];
  /** The rows of attempts that have finished. They stay until the repair is under way, in case of a crash. */
  readonly finished: number[];
}

interface RecordState {
  /** Its attempts in the flow, and how many of those make later ones wait. */
  started: number;
  blocking: number;
  newestStarted: number;
  waiting: Attempt[] | undefined;
  repair: Repair | undefined;
}

/** Lets the events of one record into the flow one after the other, while other records go on. */
export class RecordOrder {
  private readonly records = new BriefMap<string, RecordState>();
  /** The records whose next event may start. */
  private due = new Set<string>();

  /** Whether the attempt may start now. If not, `takeDue` gives it when its turn has come. */
  mayStart(attempt: Attempt): boolean {
    const record = this.recordOf(attempt);
    if (!record || (record.blocking === 0 && !record.repair && !record.waiting?.length)) return true;
    (record.waiting ??= []).push(attempt);
    return false;
  }

  /** Adds an attempt that is in the flow to its record's counts, or takes it from them. */
  count(attempt: Attempt, change: 1 | -1): void {
    const { key } = attempt.event;
    if (key === undefined) return;
    let record = this.recordOf(attempt);
    if (!record) {
      record = { started: 0, blocking: 0, newestStarted: 0, waiting: undefined, repair: undefined };
      this.records.add(key, record);
    }
    attempt.record = change > 0 ? record : undefined;
    record.started += change;
    if (attempt.blocksRecord) record.blocking += change;
    if (attempt.id < record.newestStarted) attempt.overtaken = true;
    else record.newestStarted = attempt.id;
  }

  /** Called when one of the record's attempts has changed its state. */
  settle(key: string | undefined): void {
    const record = key === undefined ? undefined : this.records.get(key);
    if (!record || record.blocking > 0) return;
    if (record.repair || record.waiting?.length) this.due.add(key!);
    else if (record.started === 0) this.records.delete(key!);
  }

  sharesRecord(attempt: Attempt): boolean {
    return attempt.late || (this.recordOf(attempt)?.started ?? 0) > 1;
  }

  takeDue(): { attempts: Attempt[]; repairs: Repair[] } | undefined {
    if (this.due.size === 0) return undefined;
    const taken = { attempts: [] as Attempt[], repairs: [] as Repair[] };
    const { due } = this;
    this.due = new Set();
    for (const key of due) {
      const record = this.records.get(key);
      if (!record || record.blocking > 0) continue;
      const next = record.repair ? undefined : record.waiting?.shift();
      if (next) taken.attempts.push(next);
      if (!record.repair) continue;
      taken.repairs.push(record.repair);
      record.repair = undefined;
      record.blocking++;
    }
    return taken;
  }

  /** Takes the attempts that wait behind this one out, when it is parked. Its repair begins anew with its next try. */
  takeWaiting(attempt: Attempt): Attempt[] {
    const record = this.recordOf(attempt);
    if (record?.repair?.finished.length === 0) record.repair = undefined;
    return record?.waiting?.splice(0) ?? [];
  }

  removeWaiting(attempt: Attempt): void {
    const record = this.recordOf(attempt);
    if (record) record.waiting = record.waiting?.filter((other) => other !== attempt);
  }

  handed(attempt: Attempt, nodeId: string, late: boolean): void {
    const { key, stream } = attempt.event;
    const [record, next] = [this.recordOf(attempt), seqAfter(attempt.event)];
    if (!record || key === undefined || stream === undefined || next === undefined) return;
    const { repair } = record;
    if (!repair) {
      const overtaken = attempt.overtaken || attempt.id < record.newestStarted;
      if (late && overtaken) record.repair = { key, stream, nodeId, inOrder: [next], finished: [] };
    } else if (repair.nodeId !== nodeId) {
      if (late) Object.assign(repair, { nodeId, inOrder: [Math.min(next, repair.inOrder[0]!)] });
    } else {
      while ((repair.inOrder.at(-1) ?? -1) >= next) repair.inOrder.pop();
      repair.inOrder.push(next);
    }
  }

  repairOf(attempt: Attempt): Repair | undefined {
    return this.recordOf(attempt)?.repair;
  }

  waitingOf(key: string): readonly Attempt[] {
    return this.records.get(key)?.waiting ?? [];
  }

  /** Ends a repair that `takeDue` gave. The events that must follow go before any that wait. */
  repaired({ key }: Repair, following: Attempt[]): void {
    const record = this.records.get(key)!;
    record.waiting = following.concat(record.waiting ?? []);
    record.blocking--;
    this.settle(key);
  }

  private recordOf({ record, event: { key } }: Attempt): RecordState | undefined {
    return (record as RecordState | undefined) ?? (key === undefined ? undefined : this.records.get(key));
  }
}
