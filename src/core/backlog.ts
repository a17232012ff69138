import type { AttemptSummary } from '../store/consumer.js';

/** A record with a parked event. */
interface Blocked {
  parked: Set<number>;
  /** Its later events, in order. */
  behind: number[];
}

/** The ids of a source's or outbox's attempts that wait in the store, and when each is to be loaded. Their data stays there. */
export class Backlog {
  /** To be loaded before any new event is taken, in order. */
  ready: number[] = [];
  /** `due` is absent from the moment that it is being tried. */
  private readonly parked = new Map<number, { key: string | undefined; due: number | undefined }>();
  private readonly blocked = new Map<string, Blocked>();
  private readonly unconfirmed = new Map<string, number[]>();
  private behindCount = 0;
  private timer: NodeJS.Timeout | undefined;
  private timerDue = Infinity;

  constructor(private readonly onDue: () => void) {}

  get counts(): Record<'waiting' | 'parked' | 'unconfirmed', number> {
    let unconfirmed = 0;
    for (const ids of this.unconfirmed.values()) unconfirmed += ids.length;
    return { waiting: this.ready.length + this.behindCount, parked: this.parked.size, unconfirmed };
  }

  get parkedCount(): number {
    return this.parked.size;
  }

  get oldestParked(): number | undefined {
    return this.parked.keys().next().value;
  }

  /** The attempts whose age decides the lag, and when a parked one is tried next. It goes through all parked ones. */
  outlook(): Record<'firstReady' | 'firstParked' | 'nextDue', number | undefined> {
    const firstReady = this.ready.find((id) => !this.parked.has(id));
    if (this.parked.size === 0) return { firstReady, firstParked: undefined, nextDue: undefined };
    let [firstParked, nextDue] = [Infinity, Infinity];
    for (const [id, { due = 0 }] of this.parked) {
      firstParked = Math.min(firstParked, id);
      nextDue = Math.min(nextDue, due);
    }
    return { firstReady, firstParked, nextDue };
  }

  /** Takes the stored attempts in order. */
  restore({ id, key, outcome, due }: AttemptSummary): void {
    if (outcome === 'parked') this.park(id, key ?? undefined, due ?? 0);
    else if (!this.holdBack(id, key ?? undefined)) this.ready.push(id);
  }

  dueOf(id: number): number | undefined {
    return this.parked.get(id)?.due;
  }

  isParked(id: number): boolean {
    return this.parked.has(id);
  }

  park(id: number, key: string | undefined, due: number): void {
    this.parked.set(id, { key, due });
    this.wakeAt(due);
    if (key === undefined) return;
    const blocked = this.blocked.get(key) ?? { parked: new Set(), behind: [] };
    blocked.parked.add(id);
    this.blocked.set(key, blocked);
  }

  /** Notes the attempt as waiting if an earlier one of its record is parked. */
  holdBack(id: number, key: string | undefined): boolean {
    const blocked = key === undefined || this.blocked.size === 0 ? undefined : this.blocked.get(key);
    if (!blocked || ![...blocked.parked].some((parked) => parked < id)) return false;
    this.parked.delete(id);
    blocked.parked.delete(id);
    blocked.behind.push(id);
    this.behindCount++;
    return true;
  }

  /** A parked attempt is through or skipped, so the later events of its record may go. */
  release(id: number): void {
    const key = this.parked.get(id)?.key;
    this.parked.delete(id);
    const blocked = key === undefined ? undefined : this.blocked.get(key);
    if (!blocked) return;
    blocked.parked.delete(id);
    if (blocked.parked.size === 0) this.blocked.delete(key!);
    this.behindCount -= blocked.behind.length;
    // Some of the record's later events may be in the list already.
    this.makeReady(blocked.behind.splice(0));
  }

  /** These attempts have been given up, wherever they wait. */
  drop(ids: ReadonlySet<number>): void {
    const others = (list: number[]): number[] => list.filter((id) => !ids.has(id));
    for (const blocked of this.blocked.values()) {
      this.behindCount -= blocked.behind.length;
      blocked.behind = others(blocked.behind);
      this.behindCount += blocked.behind.length;
    }
    for (const id of ids) this.release(id);
    for (const [nodeId, list] of this.unconfirmed) this.unconfirmed.set(nodeId, others(list));
    this.ready = others(this.ready);
  }

  /** Makes parked attempts due now: these, or else all. */
  retry(ids: Iterable<number> = this.parked.keys()): void {
    const due: number[] = [];
    for (const id of ids) {
      const parked = this.parked.get(id);
      if (parked?.due === undefined) continue;
      parked.due = undefined;
      due.push(id);
    }
    this.makeReady(due);
  }

  addUnconfirmed(id: number, nodeId: string): void {
    const ids = this.unconfirmed.get(nodeId) ?? [];
    ids.push(id);
    this.unconfirmed.set(nodeId, ids);
  }

  recall(nodeId: string): void {
    this.makeReady(this.unconfirmed.get(nodeId) ?? []);
    this.unconfirmed.delete(nodeId);
  }

  stop(): void {
    clearTimeout(this.timer);
  }

  private makeReady(ids: number[]): void {
    if (ids.length === 0) return;
    const inOrder = ids.every((id, index) => id > (ids[index - 1] ?? this.ready.at(-1) ?? -Infinity));
    for (const id of ids) this.ready.push(id);
    if (!inOrder) this.ready.sort((one, other) => one - other);
    this.onDue();
  }

  private wakeAt(due: number): void {
    if (due >= this.timerDue) return;
    clearTimeout(this.timer);
    this.timerDue = due;
    // Events that were parked together are woken together, so that the list is not gone through for each.
    const waitMs = Math.max(0, due - Date.now()) + Math.min(1000, this.parked.size / 10);
    this.timer = setTimeout(() => this.wake(), Math.min(waitMs, 2 ** 31 - 1));
  }

  private wake(): void {
    const now = Date.now();
    const due: number[] = [];
    let next = (this.timerDue = Infinity);
    for (const [id, parked] of this.parked) {
      if (parked.due !== undefined && parked.due <= now) due.push(id);
      else next = Math.min(next, parked.due ?? Infinity);
    }
    this.wakeAt(next);
    this.retry(due);
  }
}
