import type { FlowMessage } from '../compat.js';
import type { Context } from './context.js';
import { takeSerial, type Hold, type Place } from './hold.js';

/** Beyond this many, messages that a node has passed over are confirmed without waiting out the grace period. */
const mostPassedOver = 10_000;
/** How deep in a message a gathered payload is looked for. */
const gatheredDepth = 3;

/** The messages of which one node has not said what became of them. */
export class Silence {
  /** Oldest first. */
  readonly holds = new Set<Hold>();
  /** Holds up to this serial are confirmed, also those that are only in the store. */
  confirmedUpTo = -1;
  /** The node has sent something that came of a hold with this serial, or after it. */
  private passedUpTo = -1;
  /** Those whose answer is still due, since the node last sent anything; `evictedDue` more are only in the store. */
  private readonly due = new Set<Hold>();
  private evictedDue = 0;
  private hasEvicted = false;
  private recall: { at: number; upTo: number } | undefined;
  /** The holds that the node may have gathered, by the JSON of their payloads, and those not in there yet. */
  private readonly byPayload = new Map<string, Hold[]>();
  private unindexed: Hold[] = [];

  constructor(
    private readonly place: Place,
    private readonly context: Context,
  ) {}

  get dueCount(): number {
    return this.due.size + this.evictedDue;
  }

  add(hold: Hold): void {
    this.holds.add(hold);
    if (!hold.isDone && !hold.hasSent && hold.serial > this.passedUpTo) this.due.add(hold);
    if (hold.isDone) this.unindexed.push(hold);
  }

  remove(hold: Hold): void {
    if (this.holds.size === 0 || !this.holds.delete(hold)) return;
    hold.confirmAt = undefined;
    const isEvicted = hold.group.standing !== 'tracked';
    this.hasEvicted ||= isEvicted;
    if (this.due.delete(hold) && isEvicted) this.evictedDue++;
    if (this.holds.size > 0) return;
    this.byPayload.clear();
    this.unindexed = [];
  }

  /** The node has lost its state. */
  reset(): void {
    this.evictedDue = 0;
  }

  /** The node has sent on, or finished, the hold with this serial. Without one, it has sent something newer than all. */
  passed(serial = takeSerial()): void {
    this.passedUpTo = Math.max(this.passedUpTo, serial);
    this.evictedDue = 0;
    if (this.due.size > 0) this.due.clear();
    if (this.hasEvicted) this.recall ??= { at: Date.now() + this.context.timings.lateErrorMs, upTo: serial };
  }

  /** Those since the last message that the node sent. */
  notPassedOver(): Hold[] {
    return [...this.holds].filter(({ serial }) => serial > this.passedUpTo);
  }

  /** The kept messages whose payloads are in what the node sends, as in a gathered list. */
  carriedBy(msg: FlowMessage, leastDepth: number): Hold[] {
    for (const hold of this.unindexed.splice(0)) {
      const json = this.holds.has(hold) ? jsonOf(hold.copy?.payload) : undefined;
      if (json === undefined) continue;
      const same = this.byPayload.get(json) ?? [];
      this.byPayload.set(json, same);
      same.push(hold);
    }
    const carried: Hold[] = [];
    const look = (value: unknown, depth: number): void => {
      if (this.byPayload.size === 0) return;
      const json = depth >= leastDepth ? jsonOf(value) : undefined;
      const same = this.byPayload.get(json ?? '') ?? [];
      let hold = same.shift();
      while (hold && !this.holds.has(hold)) hold = same.shift();
      if (same.length === 0) this.byPayload.delete(json ?? '');
      if (hold) carried.push(hold);
      else if (depth < gatheredDepth && typeof value === 'object' && value !== null && !ArrayBuffer.isView(value)) {
        for (const part of Object.values(value))
          if (typeof part === 'object' || Array.isArray(value)) look(part, depth + 1);
      }
    };
    look(msg.payload, 0);
    return carried;
  }

  /** Confirms what the node passed over a grace period ago. */
  age(now: number): void {
    const { lateErrorMs } = this.context.timings;
    let surplus = this.holds.size - mostPassedOver;
    for (const hold of this.holds) {
      const isPassedOver = hold.serial <= this.passedUpTo;
      if (isPassedOver) hold.confirmAt ??= now + lateErrorMs;
      if ((hold.confirmAt ?? Infinity) <= now || (isPassedOver && surplus-- > 0)) this.place.end(hold);
    }
    if (this.byPayload.size + this.unindexed.length > 2 * this.holds.size + 100) {
      this.byPayload.clear();
      this.unindexed = [...this.holds].filter(({ isDone }) => isDone);
    }
    if (!this.recall || this.recall.at > now) return;
    this.confirmedUpTo = this.recall.upTo;
    this.recall = undefined;
    this.hasEvicted = false;
    this.context.recall(this.place.id);
  }
}

function jsonOf(value: unknown): string | undefined {
  try {
    return JSON.stringify(value);
  } catch {
    return undefined;
  }
}
